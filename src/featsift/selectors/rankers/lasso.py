"""The elastic net as a ranker."""

import warnings
from dataclasses import dataclass

import numpy as np

from featsift._core.arrays import Floats
from featsift._core.checks import number, positive_number
from featsift._core.threads import single_threaded
from featsift.classifiers.base import Rows
from featsift.selectors.rankers.base import Ranker
from featsift.selectors.rankers.expansion import Expansion

# The penalties run from the least that keeps no column down to this share of it.
N_PENALTIES, WEAKEST_PENALTY = 16, 0.02


@dataclass(frozen=True)
class Lasso(Ranker):
    """A column's mean absolute coefficient in elastic nets, from a strong penalty to a weak one.

    Columns are standardised, and classes are fitted as indicators that share their columns.
    """

    l1_ratio: float = 0.7
    """1 is the lasso, which keeps one of several alike columns. Lower values share the credit."""
    weighting = "weights"

    def check(self) -> None:
        super().check()
        number("l1_ratio", positive_number("l1_ratio", self.l1_ratio), 0, 1)

    def scores(self, rows: Rows, seed: int, n_jobs: int) -> Floats:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import enet_path

        expansion = Expansion.fit(rows.X, rows.categorical)
        X = _standard(expansion.transform(rows.X), rows.weights)
        is_many = rows.n_classes > 2
        Y = _standard(np.eye(rows.n_classes)[rows.y] if is_many else rows.y[:, None], rows.weights)
        # Only the order matters, which settles long before the coefficients do.
        with (
            single_threaded(),
            warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
        ):
            path = enet_path(
                X, Y if is_many else Y[:, 0], l1_ratio=self.l1_ratio, alphas=N_PENALTIES,
                eps=WEAKEST_PENALTY, tol=1e-3, max_iter=100, random_state=seed,
            )[1]  # fmt: skip
            alone = np.abs(X.T @ Y).max(axis=1) / len(X)
        sizes = np.linalg.norm(path.reshape(-1, X.shape[1], N_PENALTIES), axis=0).mean(axis=1)
        # Columns that never enter follow by their correlation.
        return expansion.by_column(sizes + 1e-9 * alone)


def _standard(values: Floats, weights: Floats) -> Floats:
    """Centred and scaled, and weighted so that plain least squares is the weighted one."""
    centred = (values - np.average(values, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    spread = np.sqrt((centred**2).mean(axis=0))
    return np.asarray(centred / np.where(spread > 1e-12, spread, np.inf))
