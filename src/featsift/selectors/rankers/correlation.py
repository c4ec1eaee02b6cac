"""Absolute correlation between columns, for numbers and categories alike."""

import numpy as np

from featsift._core.arrays import Floats, Ints
from featsift.classifiers.base import Rows
from featsift.selectors.rankers.anova import (
    crossed_counts,
    explained_by_groups,
    group_codes,
    unit_columns,
)


class Correlation:
    """|Pearson| for two numbers, Cramér's V for two categories, else the correlation ratio.

    All three agree on a column with two levels.
    """

    def __init__(self, rows: Rows) -> None:
        self._numeric = ~rows.categorical
        self._units = unit_columns(rows.X if self._numeric.all() else rows.X[:, self._numeric])
        self._places = np.cumsum(self._numeric) - 1
        self._levels = {
            column: group_codes(rows.X[:, column])
            for column in np.flatnonzero(rows.categorical).tolist()
        }

    def with_column(self, column: int) -> Floats:
        strengths = np.empty(len(self._numeric))
        if self._numeric[column]:
            unit = self._units[:, self._places[column]].copy()
            strengths[self._numeric] = np.abs(np.einsum("ij,i->j", self._units, unit))
            for other, levels in self._levels.items():
                sums = np.bincount(levels, unit)
                strengths[other] = np.sqrt((sums**2 / np.bincount(levels)).sum())
        else:
            own = self._levels[column]
            strengths[self._numeric] = np.sqrt(explained_by_groups(self._units, own))
            for other, levels in self._levels.items():
                strengths[other] = _cramers_v(own, levels)
        return strengths


def _cramers_v(first: Ints, second: Ints) -> float:
    rows, columns, counts = crossed_counts(first, second)
    phi_squared = (counts**2 / (np.bincount(first)[rows] * np.bincount(second)[columns])).sum() - 1
    return float(np.sqrt(max(phi_squared, 0.0) / max(min(int(first.max()), int(second.max())), 1)))
