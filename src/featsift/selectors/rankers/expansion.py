"""A table as plain numbers, for rankers whose mathematics knows no categories."""

from dataclasses import dataclass

import numpy as np

from featsift._core.arrays import Bools, Floats, Ints
from featsift.classifiers.base import commonest
from featsift.classifiers.scaling import Scaler
from featsift.selectors.rankers.binning import MAX_LEVELS

# Two different levels then lie 1 apart, as the ends of a scaled number do.
INDICATOR = 0.5**0.5


@dataclass(frozen=True)
class Expansion:
    """Min-max scaled numbers, then indicators of each category column's commonest levels."""

    scaler: Scaler
    numeric: Ints
    levels: dict[int, Floats]

    @classmethod
    def fit(cls, X: Floats, categorical: Bools) -> Expansion:
        columns = np.flatnonzero(categorical).tolist()
        levels = {at: commonest(X[:, at], MAX_LEVELS) for at in columns}
        return cls(Scaler.fit(X, categorical, "minmax"), np.flatnonzero(~categorical), levels)

    def transform(self, X: Floats) -> Floats:
        if not self.levels:
            return self.scaler.transform(X)
        indicators = [(X[:, [at]] == levels) * INDICATOR for at, levels in self.levels.items()]
        return np.hstack([self.scaler.transform(X)[:, self.numeric], *indicators])

    def by_column(self, scores: Floats) -> Floats:
        """Sum the scores of expanded columns into the columns they came from."""
        indicators = [np.full(len(levels), at) for at, levels in self.levels.items()]
        return np.asarray(np.bincount(np.concatenate([self.numeric, *indicators]), scores), float)
