"""Splitting rows, so that related rows never fall on both sides."""

from copy import copy
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from featsift._core.arrays import Bools, Floats, Folds, Ints
from featsift._core.compiling import kernel
from featsift.errors import DataError, OptionError
from featsift.evaluation.dataset import Dataset
from featsift.tables import row_ids
from featsift.tables.audit.copies import merged
from featsift.tables.frames import factorize

# With fewer distinct rows than this, a table may simply have run out of combinations.
FEW_DISTINCT_ROWS, FEW_VALUES = 50, 10
RARE_CLASS_ROWS = 200
# A class this small teaches a model next to nothing, so it can be spared for scoring.
TINY_CLASS_ROWS = 4
# In a panel, the share of the recurring groups whose future is scored. The others' past trains.
SCORED_GROUPS = 1 / 3


class Splitter:
    """Makes stratified splits of one data set, or past-to-future splits if it has times."""

    def __init__(self, data: Dataset, seed: int) -> None:
        self.data, self.seed = data, seed
        self.notes: list[str] = []

    @cached_property
    def units(self) -> Ints:
        """Equal numbers, from 0, for rows that share a group or have identical features."""
        copies, groups = row_ids(self.data.frame), self.data.groups
        sizes = np.bincount(copies)
        by_chance = sizes[copies] > 0.9 * len(copies)
        if len(sizes) < FEW_DISTINCT_ROWS and _repeat_by_chance(self.data, copies):
            by_chance[:] = True
        if by_chance.any() and len(sizes) < len(copies):
            self.notes.append(
                "The columns take so few values that rows repeat by chance. Such rows fall on "
                "both sides of a split, as they will in new data."
            )
            apart = np.where(by_chance, len(sizes) + np.arange(len(copies)), copies)
            copies = np.unique(apart, return_inverse=True)[1]
        return copies if groups is None else merged(copies, groups)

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
        held = self._deal(shares) == 1
        if len(self.data.classes):
            self._hold_out_every_class(held)
        return np.flatnonzero(~held), np.flatnonzero(held)

    def sample(self, size: int) -> Ints:
        """About `size` rows in the classes' proportions, with more of the rare classes."""
        strata = self._strata()
        counts = np.bincount(strata)
        floor = min(RARE_CLASS_ROWS, size // (2 * len(counts)) + 1)
        quotas = np.maximum(counts * size // len(strata), np.minimum(counts, floor))
        order = np.lexsort((np.random.default_rng(self.seed).random(len(strata)), strata))
        rank_in_class = np.arange(len(strata)) - np.repeat(counts.cumsum() - counts, counts)
        return np.sort(order[rank_in_class < np.repeat(quotas, counts)])

    def _hold_out_every_class(self, held: Bools) -> None:
        """Give each class that `held` lacks its smallest unit that training can spare."""
        y, sizes = self.data.y, np.bincount(self.units)
        counts = np.bincount(y)
        for label in np.flatnonzero(counts).tolist():
            own = np.unique(self.units[y == label]) if not held[y == label].any() else y[:0]
            for unit in own[np.argsort(sizes[own], kind="stable")]:
                moved = held | (self.units == unit)
                trained = np.bincount(y[~moved], minlength=len(counts)) > 0
                if (trained | (counts <= TINY_CLASS_ROWS)).all() and trained.sum() > 1:
                    held |= moved
                    break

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
            what = "1 sample" if len(strata) == 1 else "one group, or one row and its repeats"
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
        """A unit with rows on both sides keeps only those of one."""
        units, past, future = self.units, periods < period, periods == period
        recurring = np.intersect1d(units[past], units[future])
        if 2 * np.isin(units[past], recurring).sum() > past.sum():
            order = np.random.default_rng([self.seed, period]).permutation(recurring)
            future &= ~np.isin(units, order[max(round(SCORED_GROUPS * len(order)), 1) :])
            note = "Groups recur over time, so the future of some is scored on the past of others."
            self.notes += [note] * (note not in self.notes)
        past &= ~np.isin(units, units[future])
        if not past.any():
            raise DataError(
                "Every earlier row shares its group or its features with a later one, so past and "
                "future cannot be kept apart. Use only one of --time and --group."
            )
        return np.flatnonzero(past), np.flatnonzero(future)


def _repeat_by_chance(data: Dataset, copies: Ints) -> bool:
    """Whether rows repeat about as often as their columns' values would make them.

    Values that come in many kinds and always with one target are copies all the same.
    """
    sizes, distinct = np.bincount(copies), data.frame.take(np.unique(copies, return_index=True)[1])
    counts = [
        np.bincount(factorize(distinct.iloc[:, column])[0] + 1, sizes)
        for column in range(distinct.shape[1])
    ]
    expected = np.prod([((each / len(copies)) ** 2).sum() for each in counts])
    n_outcomes = len(np.unique(np.column_stack([copies, data.y]), axis=0))
    is_plain = max(map(np.count_nonzero, counts)) <= FEW_VALUES or n_outcomes > 1.5 * len(sizes)
    return bool(is_plain and 8 * expected > ((sizes / len(copies)) ** 2).sum())


def check_classes_scored(data: Dataset, held_out: Ints) -> None:
    """A score that leaves out a class would pass for one of them all."""
    counts, scored = np.bincount(data.y), np.unique(data.y[held_out])
    if absent := data.classes[np.setdiff1d(np.flatnonzero(counts), scored)].tolist():
        cause = (
            "They all lie before the held-out period. Hold out more (--holdout), leave out --time"
            if data.times is not None
            else "They all belong to one group, or repeat one row. Add rows, use other groups"
        )
        raise DataError(
            f"No row of the class {', '.join(map(repr, absent[:10]))} can be held out, so no "
            f"score would cover it. {cause}, or remove those rows."
        )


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
