"""Find columns that give the target away too perfectly to be chance.

Evidence is measured in nats: the log of the odds against so good a match by luck, after allowing
for the number of columns tried. A real measurement can separate a few dozen rows perfectly, so a
threshold on numbers needs far more evidence than a column that restates the labels.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsift._core.arrays import Array, Bools, Ints
from featsift.tables.encoding import as_floats
from featsift.tables.frames import factorize, kind_of

_RESTATING_NATS = 10
_MEASURING_NATS = 80
_FINER_NATS = 30
# A trait can follow exactly from a class, as milk does from mammal. A flag needs less evidence.
_FLAG_NATS, _GROUPING_NATS = 150, 1000
# Mistakes made with the column, as a share of those made by always guessing the commonest class.
_LEAK_MISTAKES, _SUSPECT_MISTAKES = 0.005, 0.02
_LEAK_CORRELATION, _SUSPECT_CORRELATION = 0.9995, 0.995
_SCREEN_ROWS = 400


@dataclass(frozen=True)
class Finding:
    reason: str
    is_leak: bool


class ClassLeaks:
    """Judges columns against a target of classes."""

    def __init__(self, y: pd.Series, n_columns: int) -> None:
        self.labels = factorize(y)[0]
        self.counts = np.bincount(self.labels)
        self.luck = np.log(n_columns)
        shuffled = np.random.default_rng(0).permutation(len(y))
        place = pd.Series(shuffled).groupby(self.labels[shuffled]).cumcount().to_numpy()
        self.sample = shuffled[place < max(4, _SCREEN_ROWS // len(self.counts))]

    def screen(self, by_column: Array) -> Bools:
        """Which columns of a numeric block deserve a closer look."""
        values, labels = by_column[:, self.sample], self.labels[self.sample]
        in_order = labels[np.argsort(values, axis=1)]
        changes = (in_order[:, 1:] != in_order[:, :-1]).sum(axis=1) - (len(self.counts) - 1)
        by_chance = len(labels) - (np.bincount(labels) ** 2).sum() / len(labels)
        of_class = values[:, np.unique(labels, return_index=True)[1][labels]]
        follows = (values == of_class).all(axis=1) & (values != values[:, :1]).any(axis=1)
        passes: Bools = (changes < 0.4 * by_chance) | follows
        return passes

    def judge(self, column: pd.Series) -> Finding | None:
        kind, n_classes = kind_of(column), len(self.counts)
        if kind == "category":
            codes = factorize(column)[0] + 1
        else:
            codes = np.unique(as_floats(column, kind), return_inverse=True)[1]
        pairs, counts = np.unique(codes * n_classes + self.labels, return_counts=True)
        order = np.lexsort((counts, pairs // n_classes))
        commonest = order[np.diff(pairs[order] // n_classes, append=-1) != 0]
        guesses, n_values = pairs[commonest] % n_classes, len(commonest)

        # A value seen once proves nothing, unless its neighbours in order have its class.
        sizes = np.bincount(codes)
        unproven = int((sizes == 1).sum()) if n_values > n_classes else 0
        rules = n_values
        if kind != "category":
            rules = int((np.diff(guesses) != 0).sum()) + 1
            unproven = min(unproven, max(0, rules - n_classes + 1) // 2)
        mistakes = len(codes) - int(counts[commonest].sum()) + unproven
        share = mistakes / (len(codes) - self.counts.max())
        information = _information(self.counts)
        evidence = information - rules * np.log(n_classes) - self.luck
        if share <= _SUSPECT_MISTAKES and evidence > _RESTATING_NATS:
            restates = kind == "category" or n_values == n_classes
            # Real measurements come close: in N-BaIoT one misses only 13 of 14,873 rows.
            is_exact = mistakes == 0 or n_values <= 10 * n_classes
            measures_too_well = is_exact and evidence > _MEASURING_NATS
            return Finding(
                f"alone gives the class of {len(codes) - mistakes:,} of {len(codes):,} rows",
                bool(share <= _LEAK_MISTAKES and (restates or measures_too_well)),
            )
        # Values seen once hide this from the count above, as the rare kinds of an attack do.
        is_code = kind == "category" or n_classes < rules <= n_values <= 10 * n_classes
        is_finer = is_code and len(pairs) == n_values and share < 0.1
        if is_finer and n_values * np.log(n_classes) + self.luck + _FINER_NATS < information:
            return Finding("is a finer form of the target: each of its values has one class", True)
        is_flag = n_values == 2 and column.notna().all()
        needed = (_FLAG_NATS if is_flag else _GROUPING_NATS) + self.luck + n_classes
        if len(pairs) == n_classes and _information(sizes) > needed:
            return Finding("is a coarser form of the target: each class has one value of it", True)
        return None


class QuantityLeaks:
    """Judges columns against a numeric target."""

    def __init__(self, y: pd.Series, n_columns: int) -> None:
        self.y = y.to_numpy(dtype=np.float64)
        self.luck = np.log(n_columns)
        order = np.argsort(self.y, kind="stable")
        self.sample = order[np.unique(np.linspace(0, len(y) - 1, _SCREEN_ROWS).astype(int))]

    def screen(self, by_column: Array) -> Bools:
        """Which columns of a numeric block mostly rise, or mostly fall, with the target."""
        values, gap = by_column[:, self.sample], max(1, len(self.sample) // 5)
        rises = (values[:, gap:] > values[:, :-gap]).sum(axis=1)
        falls = (values[:, gap:] < values[:, :-gap]).sum(axis=1)
        passes: Bools = np.minimum(rises, falls) < 0.05 * np.maximum(rises, falls)
        return passes

    def judge(self, column: pd.Series) -> Finding | None:
        kind = kind_of(column)
        if kind == "category":
            codes, distinct = factorize(column)
            values = pd.Series(self.y).groupby(codes).transform("mean").to_numpy()
            if 5 * len(distinct) > len(column):
                return None
        else:
            values = as_floats(column, kind)
        known = ~np.isnan(values)
        x, y = values[known], self.y[known]
        counts = np.unique(x, return_counts=True)[1]
        if len(counts) < 2 or 2 * len(x) < len(values) or y.min() == y.max():
            return None
        evidence = _information(counts) - self.luck
        correlation = abs(np.corrcoef(pd.Series(x).rank(), pd.Series(y).rank())[0, 1])
        if correlation >= _SUSPECT_CORRELATION and evidence > 2 * _RESTATING_NATS:
            reason = f"rises or falls with the target, at rank correlation {correlation:.4f}"
            return Finding(reason, correlation >= _LEAK_CORRELATION)
        if len(counts) > 2 and evidence > _FLAG_NATS and _are_bands(x, y):
            return Finding("cuts the target into bands that never overlap", True)
        return None


def _are_bands(x: Array, y: Array) -> bool:
    bands = pd.Series(y).groupby(x).agg(["min", "max"]).sort_values("min").to_numpy()
    return bool(5 * len(bands) < len(x) and (bands[1:, 0] > bands[:-1, 1]).all())


def _information(counts: Ints) -> float:
    """The nats needed to spell out a column whose values occur this often."""
    counts = counts[counts > 0]
    return float(-(counts * np.log(counts / counts.sum())).sum())
