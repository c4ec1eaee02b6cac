"""Label-free scaling of numeric columns. Categorical columns keep their codes."""

from dataclasses import dataclass

import numpy as np

from featsift._core.arrays import Bools, Floats
from featsift._core.checks import one_of

SCALINGS = ("minmax", "quantile", "standard")
N_QUANTILES = 256
ROWS_PER_BLOCK = 64


@dataclass
class Scaler:
    """Maps each column on its own, so a subset scales as it does within the whole table."""

    offset: Floats
    span: Floats
    knots: dict[int, Floats]
    """For quantile scaling: column to (values, their quantiles)."""

    @classmethod
    def fit(cls, X: Floats, categorical: Bools, scaling: str) -> Scaler:
        one_of("scaling", scaling, SCALINGS)
        offset, span = np.zeros(X.shape[1]), np.ones(X.shape[1])
        if scaling == "quantile":
            numeric = np.flatnonzero(~categorical).tolist()
            return cls(offset, span, {column: _knots(X[:, column]) for column in numeric})
        low, high = _down_columns(np.minimum, X), _down_columns(np.maximum, X)
        centre, spread = (low, high - low) if scaling == "minmax" else (X.mean(0), X.std(0))
        offset[~categorical] = centre[~categorical]
        varies = ~categorical & (high > low) & (spread > 0)
        span[varies] = spread[varies]
        return cls(offset, span, {})

    def transform(self, X: Floats) -> Floats:
        scaled: Floats = X - self.offset
        scaled /= self.span
        for column, (values, quantiles) in self.knots.items():
            scaled[:, column] = np.interp(X[:, column], values, quantiles)
        return scaled


def scale(X: Floats, categorical: Bools, scaling: str) -> Floats:
    return Scaler.fit(X, categorical, scaling).transform(X)


def _down_columns(pick: np.ufunc, X: Floats) -> Floats:
    """numpy is slow over short rows, so blocks of them are first laid end to end."""
    n_laid = len(X) // ROWS_PER_BLOCK * ROWS_PER_BLOCK
    if n_laid > ROWS_PER_BLOCK and X.size and X.flags.c_contiguous:
        laid = pick.reduce(X[:n_laid].reshape(-1, ROWS_PER_BLOCK * X.shape[1]))
        X = np.vstack([laid.reshape(ROWS_PER_BLOCK, -1), X[n_laid:]])
    return np.asarray(pick.reduce(X))


def _knots(column: Floats) -> Floats:
    """Mid-ranks of up to N_QUANTILES values, stretched to run from 0 to 1."""
    ordered = np.sort(column)
    values = np.unique(ordered[np.linspace(0, len(ordered) - 1, N_QUANTILES).round().astype(int)])
    ranks = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return np.stack([values, (ranks - ranks[0]) / max(ranks[-1] - ranks[0], 1)])
