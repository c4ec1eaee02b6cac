"""Splitting rows, so that related rows never fall on both sides."""

from copy import copy
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from featsift.arrays import Floats, Folds, Ints
from featsift.compiling import kernel
from featsift.errors import DataError, OptionError
from featsift.evaluation.dataset import Dataset
from featsift.tables import row_ids

# A table that mostly repeats fewer distinct rows than this cannot be split by them.
FEWEST_DISTINCT_ROWS = 50
RARE_CLASS_ROWS = 200


class Splitter:
    """Makes stratified splits of one data set, or past-to-future splits if it has times."""

    def __init__(self, data: Dataset, seed: int) -> None:
        self.data, self.seed = data, seed
        self.notes: list[str] = []

    @cached_property
    def units(self) -> Ints:
        """Equal numbers, from 0, for rows that share a group or have identical features."""
        copies, groups = row_ids(self.data.frame), self.data.groups
        if groups is None:
            units, n_distinct = np.arange(len(copies)), copies.max() + 1
        else:
            units, copies = np.unique(groups, return_inverse=True)[1], _connected(copies, groups)
            n_distinct = copies.max() + 1
        n_units, largest = units.max() + 1, np.bincount(copies).max()
        few = n_distinct < min(FEWEST_DISTINCT_ROWS, n_units / 2)
        if n_distinct < n_units and (few or largest > 0.9 * len(copies)):
            self.notes.append(
                "Too few rows are distinct to keep identical ones on one side of each split, so "
                "scores describe rows like those seen, not new patterns."
            )
            return units
        return copies

    def folds(self, cv: Any) -> Folds:
        """`cv` is a number of folds, or anything that scikit-learn takes."""
        if not isinstance(cv, Integral):
            return self._given_folds(cv)
        if int(cv) < 2:
            raise OptionError(f"Cross-validation needs at least 2 folds, not {cv}.")
        if self.data.times is not None:
            periods = self._periods(np.ones(int(cv) + 1))
            return [self._past_and_future(periods, each) for each in np.unique(periods)[1:]]
        n_folds = min(int(cv), self.units.max() + 1)
        if len(self.data.classes):
            counts = np.bincount(self.data.y, minlength=len(self.data.classes))
            if rare := self.data.classes[(counts > 0) & (counts < n_folds)].tolist():
                self.notes.append(
                    f"Classes with fewer rows than folds, which some folds lack: {rare[:10]}."
                )
        parts = self._deal(np.ones(max(n_folds, 2)))
        return [
            (np.flatnonzero(parts != each), np.flatnonzero(parts == each))
            for each in np.unique(parts)
        ]

    def holdout(self, share: float) -> tuple[Ints, Ints]:
        shares = np.array([1 - share, share])
        if self.data.times is not None:
            return self._past_and_future(self._periods(shares), 1)
        parts = self._deal(shares)
        return np.flatnonzero(parts == 0), np.flatnonzero(parts == 1)

    def sample(self, size: int) -> Ints:
        """About `size` rows in the classes' proportions, with more of the rare classes."""
        strata = self._strata()
        counts = np.bincount(strata)
        floor = min(RARE_CLASS_ROWS, size // (2 * len(counts)) + 1)
        quotas = np.maximum(counts * size // len(strata), np.minimum(counts, floor))
        order = np.lexsort((np.random.default_rng(self.seed).random(len(strata)), strata))
        rank_in_class = np.arange(len(strata)) - np.repeat(counts.cumsum() - counts, counts)
        return np.sort(order[rank_in_class < np.repeat(quotas, counts)])

    def _strata(self) -> Ints:
        return self.data.y if len(self.data.classes) else np.zeros(len(self.data), np.int64)

    def _given_folds(self, cv: Any) -> Folds:
        from sklearn.model_selection import check_cv

        data = self.data
        try:
            splitter = check_cv(cv, data.y, classifier=bool(len(data.classes)))
            if getattr(splitter, "random_state", 0) is None:
                splitter = copy(splitter)
                splitter.random_state = self.seed
            folds = list(splitter.split(data.frame, data.y, data.groups))
            rows = np.arange(len(data))
            folds = [(rows[train], rows[test]) for train, test in folds]
        except (ValueError, TypeError, IndexError) as error:
            raise OptionError(f"cv cannot split these {len(data):,} rows: {error}") from error
        if not folds or not all(len(train) and len(test) for train, test in folds):
            raise OptionError("cv must give at least one fold, each with training and test rows.")
        return folds

    def _deal(self, shares: Floats) -> Ints:
        sizes, strata = np.bincount(self.units), self._strata()
        if len(sizes) < 2:
            what = "1 sample" if self.data.groups is None else "one group"
            raise DataError(f"The rows cannot be split, since they form only {what}.")
        # A unit that holds several classes is dealt with its rarest.
        rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
        unit_strata = np.full(len(sizes), len(rarity))
        np.minimum.at(unit_strata, self.units, rarity[strata])
        order = np.lexsort(
            (np.random.default_rng(self.seed).random(len(sizes)), -sizes, unit_strata)
        )
        parts = _deal_units(order, unit_strata, sizes, shares / shares.sum())
        if parts.min() == parts.max():
            parts[order[-1]] = 1 - parts[0]
        return parts[self.units]

    def _periods(self, shares: Floats) -> Ints:
        """Consecutive periods with about these shares of the rows. Equal times stay together."""
        assert self.data.times is not None
        _, moments, counts = np.unique(self.data.times, return_inverse=True, return_counts=True)
        if len(counts) < 2:
            raise DataError("The time column has one value here, so there is no past and future.")
        middles = (counts.cumsum() - counts / 2) / counts.sum()
        periods = np.searchsorted(shares.cumsum() / shares.sum(), middles)
        periods[0], periods[-1] = 0, len(shares) - 1
        return np.asarray(periods[moments])

    def _past_and_future(self, periods: Ints, period: int) -> tuple[Ints, Ints]:
        future = np.flatnonzero(periods == period)
        past = np.flatnonzero((periods < period) & ~np.isin(self.units, self.units[future]))
        if not len(past):
            raise DataError(
                "Every earlier row shares its group or its features with a later one, so past and "
                "future cannot be kept apart. Use only one of --time and --group."
            )
        return past, future


def _connected(copies: Ints, groups: Ints) -> Ints:
    """Merge groups that share a row."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = len(copies) + groups.max() + 1
    links = coo_array((np.ones(len(copies)), (copies, len(copies) + groups)), shape=(size, size))
    return np.unique(connected_components(links, directed=False)[1][copies], return_inverse=True)[1]


@kernel()
def _deal_units(order: Ints, strata: Ints, sizes: Ints, shares: Floats) -> Ints:
    """Give each unit in turn to the part that is furthest behind its share of the unit's class."""
    parts = np.empty(len(order), np.int64)
    in_class, in_all, stratum = np.zeros(len(shares)), np.zeros(len(shares)), -1
    for unit in order:
        best, least = 0, np.inf
        for part in range(len(shares)):
            if strata[unit] != stratum:
                in_class[part] = 0
            fill = (in_class[part] + sizes[unit] / 2 + 1e-9 * in_all[part]) / shares[part]
            if fill < least:
                best, least = part, fill
        parts[unit], stratum = best, strata[unit]
        in_class[best] += sizes[unit]
        in_all[best] += sizes[unit]
    return parts
