"""The F statistic of each column against the target."""

from dataclasses import dataclass

import numpy as np

from featsift._core.arrays import Array, Floats, Ints
from featsift._core.compiling import kernel
from featsift.classifiers.base import Rows
from featsift.classifiers.scaling import scale
from featsift.selectors.rankers.base import Ranker

# An unexplained share of variance below this is rounding, so F is infinite.
ROUNDING = 1e-13


@dataclass(frozen=True)
class Anova(Ranker):
    """One-way ANOVA F, or the regression F for a numeric target.

    A categorical column counts as all its indicator columns together, so its codes' order is
    irrelevant and one with two levels scores as it would as a number.
    """

    def scores(self, rows: Rows, seed: int, n_jobs: int) -> Floats:
        n_rows, n_columns = rows.X.shape
        numeric = ~rows.categorical
        numbers = rows.X if numeric.all() else rows.X[:, numeric]
        explained, freedom = np.zeros(n_columns), np.ones(n_columns)
        if rows.n_classes:
            classes = rows.y if np.bincount(rows.y).all() else group_codes(rows.y)
            explained[numeric] = explained_by_groups(numbers, classes)
            freedom[:] = classes.max()
        else:
            target = unit_columns(rows.y[:, None])
            explained[numeric] = np.einsum("ij,i->j", unit_columns(numbers), target[:, 0]) ** 2
        for column in np.flatnonzero(rows.categorical):
            levels = group_codes(rows.X[:, column])
            if rows.n_classes:
                explained[column] = _indicators_explained(levels, classes)
            else:
                explained[column] = explained_by_groups(target, levels)[0]
                freedom[column] = levels.max()
        spare = n_rows - 1 - freedom
        unexplained = np.where(1 - explained > ROUNDING, 1 - explained, 0.0)
        with np.errstate(divide="ignore", invalid="ignore"):
            statistic = explained * spare / (unexplained * freedom)
        return np.where((explained > 0) & (freedom > 0) & (spare > 0), statistic, 0.0)


def group_codes(values: Array) -> Ints:
    """Codes from 0 with none unused."""
    return np.unique(values, return_inverse=True)[1]


def unit_columns(X: Floats) -> Floats:
    """Centre each column and give it length 1, or 0 if it is constant."""
    # Min-max first, so that squares of huge values cannot overflow.
    units = scale(X, np.zeros(X.shape[1], dtype=bool), "minmax")
    units -= units.mean(axis=0)
    lengths = np.sqrt(np.einsum("ij,ij->j", units, units))
    units /= np.where(lengths > 0, lengths, 1)
    return units


def explained_by_groups(X: Floats, groups: Ints) -> Floats:
    """The share of each column's variance that lies between the groups, none of them empty."""
    sizes = np.bincount(groups)
    work, sums = np.zeros((4, X.shape[1])), np.zeros((len(sizes), X.shape[1]))
    _group_sums(np.ascontiguousarray(X), groups, work, sums)
    between, total = np.einsum("gc,gc,g->c", sums, sums, 1 / sizes), work[3]
    return np.asarray(between / np.where(total > 0, total, 1))


@kernel()
def _group_sums(X: Floats, groups: Ints, work: Floats, sums: Floats) -> None:
    """Sum the centred columns by group, and their squares into the last row of `work`."""
    n_rows, n_columns = X.shape
    centre, reach, factor, squares = work[0], work[1], work[2], work[3]
    share = 1 / n_rows
    for row in range(n_rows):
        for column in range(n_columns):
            offset = X[row, column] - X[0, column]
            centre[column] += offset * share
            reach[column] = abs(offset) if abs(offset) > reach[column] else reach[column]
    for column in range(n_columns):
        # Scaled, so that squares of huge values cannot overflow.
        factor[column] = 1 / reach[column] if reach[column] > 1e-300 else 0.0
    for row in range(n_rows):
        own = sums[groups[row]]
        for column in range(n_columns):
            value = (X[row, column] - X[0, column] - centre[column]) * factor[column]
            own[column] += value
            squares[column] += value * value


def crossed_counts(first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """The pairs of codes that occur, and how often. Empty cells take no memory."""
    width = second.max() + 1
    cells, counts = np.unique(first * width + second, return_counts=True)
    return cells // width, cells % width, counts


def _indicators_explained(levels: Ints, classes: Ints) -> float:
    """The share of the summed variance of a column's indicators that lies between classes."""
    _, class_of_cell, counts = crossed_counts(levels, classes)
    of_means = (np.bincount(levels) ** 2).sum() / len(levels)
    between = (counts**2 / np.bincount(classes)[class_of_cell]).sum() - of_means
    return float(max(between, 0.0) / (len(levels) - of_means)) if levels.any() else 0.0
