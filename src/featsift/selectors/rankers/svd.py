"""The directions that hold most of a table's variance, as a ranker and as a projection."""

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from featsift._core.arrays import Bools, Floats
from featsift.classifiers.base import Rows, categorical_mask
from featsift.errors import OptionError
from featsift.selectors.rankers.base import Ranker
from featsift.selectors.rankers.expansion import Expansion

if TYPE_CHECKING:
    from featsift.search.search import Search


class SVDProjection(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Project centred, min-max scaled rows onto the fewest components holding `energy` of Σσ².

    `categorical_features` (a boolean mask, positions or None) marks columns of category codes.
    Each becomes indicators of its 256 commonest levels, with two different levels 1 apart.

    Fitting sets `components_`, `singular_values_`, `n_components_` and `column_scores_`, the
    variance of each input column that the kept components hold.
    """

    def __init__(self, energy: float = 0.98, categorical_features: Any = None) -> None:
        self.energy = energy
        self.categorical_features = categorical_features

    def fit(self, X: Any, y: Any = None) -> SVDProjection:
        _check_energy(self.energy)
        X = validate_data(self, X, dtype=np.float64)
        return self._fit(X, categorical_mask(self.categorical_features, X.shape[1]))

    def _fit(self, X: Floats, categorical: Bools) -> SVDProjection:
        self.expansion_ = Expansion.fit(X, categorical)
        expanded = self.expansion_.transform(X)
        self.mean_ = np.einsum("ij->j", expanded) / len(expanded)
        expanded -= self.mean_
        # The smaller of the two Gram matrices is much quicker to decompose than the table, and
        # loses precision only in components too small to be kept.
        tall = len(expanded) > expanded.shape[1]
        squares, vectors = np.linalg.eigh(expanded.T @ expanded if tall else expanded @ expanded.T)
        squares = np.where(squares > 1e-13 * squares[-1], squares, 0)[::-1]
        held = np.cumsum(squares)
        self.n_components_ = int(np.searchsorted(held, self.energy * held[-1])) + 1
        self.singular_values_ = np.sqrt(squares[: self.n_components_])
        kept = vectors.T[::-1][: self.n_components_]
        if not tall:
            kept = kept @ expanded / np.maximum(self.singular_values_, 1e-300)[:, None]
        largest = kept[np.arange(len(kept)), np.abs(kept).argmax(axis=1)]
        self.components_ = kept * np.sign(largest)[:, None]
        self.column_scores_ = self.expansion_.by_column(self.singular_values_**2 @ kept**2)
        self._n_features_out = self.n_components_
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, reset=False)
        return np.asarray((self.expansion_.transform(X) - self.mean_) @ self.components_.T)


@dataclass(frozen=True)
class SVD(Ranker):
    """Scores a column by its share in the components that `SVDProjection` keeps. Label-free."""

    energy: float = 0.98
    by_components: bool = False
    """As a method, keep as many columns as components instead of choosing the size by BEFS."""

    def check(self) -> None:
        super().check()
        _check_energy(self.energy)

    def scores(self, rows: Rows, seed: int, n_jobs: int) -> Floats:
        return np.asarray(self._fitted(rows).column_scores_)

    def run(self, search: Search) -> None:
        if not self.by_components:
            super().run(search)
            return
        order = self.search_order(search)
        size = self._fitted(search.data.rows.take(columns=search.space.allowed)).n_components_
        search.evaluate(search.space.prefixes(order, [size]))

    def _fitted(self, rows: Rows) -> SVDProjection:
        return SVDProjection(self.energy)._fit(rows.X, rows.categorical)


def _check_energy(energy: object) -> None:
    if not isinstance(energy, Real) or not 0 < float(energy) <= 1:
        raise OptionError(f"energy is a share above 0 and at most 1, such as 0.98, not {energy!r}.")
