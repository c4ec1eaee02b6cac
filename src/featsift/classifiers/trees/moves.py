"""What dropping each member of a subset, or adding each outsider, is worth, from one fit.

Both are estimated out of fold, as changes in squared error: the Brier loss, for classes.

A member is dropped by giving each row the value of the row most like it in the other members, so
one that they can stand in for costs little. An outsider is added by how much of the residuals it
explains: alone, within the leaves of some trees, or beside one member.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from featsift._core.arrays import Array, Floats, Ints
from featsift._core.compiling import kernel
from featsift.classifiers.trees.bins import Binned
from featsift.classifiers.trees.boosting import Boosting, Fit
from featsift.classifiers.trees.growing import COLUMN, leaves
from featsift.classifiers.trees.model import TreePredictor
from featsift.classifiers.trees.rounds import route

MOST_STAND_INS = 300
N_TREES, N_PARTNERS = 4, 10
# A number is cut into this many groups: alone, and within other cells.
FINE, COARSE = 6, 3
# An interaction is the best of many, so it must stand this many standard errors above noise.
CAUTION = 1.5


class Moves(NamedTuple):
    """By column of the table, with 0 where a move does not apply.

    Losses are shares of that of guessing the mean.
    """

    loss: float
    dropping: Floats
    """The loss that dropping each member would add."""
    adding: Floats
    """The loss that adding each outsider would remove."""
    gains: Floats
    """Each member's share of the trees' gains on the training rows."""


def estimate_moves(predictor: TreePredictor, members: Ints, outsiders: Ints) -> Moves:
    model, table, rows = predictor.model, predictor.table, predictor.rows
    assert isinstance(model, Boosting)

    def in_fold(weights: Floats, test: Ints) -> tuple[Fit, Floats, Floats]:
        fit = model._boost(table, members, rows, weights)
        finish = partial(model._finish, n_trees=1, n_classes=rows.n_classes)
        guesses, dropping = finish(fit.sums(test)), np.zeros(len(table.codes))
        residuals = (
            np.eye(rows.n_classes)[rows.y[test]] if rows.n_classes else rows.y[test, None]
        ) - guesses
        used = np.flatnonzero(fit.rounds.gains)
        for column, shift in zip(used, _shifts(fit, table, used, test), strict=True):
            # The other row's value adds its own variance, which a true drop would not.
            change = guesses - finish(fit.sums(test) + fit.scale * shift.T)
            dropping[column] = rows.weights[test] @ (change * (2 * residuals + change / 2)).sum(
                axis=1
            )
        return fit, residuals, dropping

    fits, residuals, dropping = zip(*predictor.by_fold(model, in_fold), strict=True)
    tested = np.concatenate([test for _, test in predictor.folds])
    errors, weights = np.vstack(residuals), rows.weights[tested]
    gains, adding = np.sum([fit.rounds.gains for fit in fits], axis=0), np.zeros(len(table.codes))
    if len(outsiders):
        partners = members[np.argsort(-gains[members], kind="stable")[:N_PARTNERS]]
        trees = fits[0].trees()[len(fits[0].start) :]
        cells = [
            leaves(each.nodes, table.codes, tested)
            for each in trees[:: len(trees) // (2 * N_TREES) + 1][:N_TREES]
        ]
        cells += list(_grouped(table, partners, tested, COARSE))
        adding[outsiders] = _explained(table, outsiders, tested, cells, errors, weights)
    targets = np.eye(rows.n_classes)[rows.y] if rows.n_classes else rows.y[:, None]
    spread = (targets - np.average(targets, axis=0, weights=rows.weights)) ** 2
    total = weights.sum() * np.average(spread.sum(axis=1), weights=rows.weights)
    loss = float(weights @ (errors**2).sum(axis=1) / total)
    return Moves(loss, np.sum(dropping, axis=0) / total, adding / total, gains / (gains.sum() or 1))


def _shifts(fit: Fit, table: Binned, used: Ints, test: Ints) -> Floats:
    """(used column, output, test row): the change in the trees' sum if the column is replaced."""
    own = Binned(
        table.codes[used][:, test].copy(),
        table.n_bins[used],
        table.categorical[used],
        table.has_gaps[used],
    )
    values = own.codes.astype(np.float64)
    for place in np.flatnonzero(own.categorical):
        # A category stands for the mean sum of its rows.
        codes = own.codes[place]
        values[place] = (np.bincount(codes, fit.sums(test)[:, 0]) / np.bincount(codes).clip(1))[
            codes
        ]
    likeness = np.random.default_rng(0).random(values.shape) * 1e-6
    best = np.argsort(-fit.rounds.gains[used], kind="stable")[:MOST_STAND_INS]
    standard = values[best] - values[best].mean(axis=1, keepdims=True)
    standard /= np.sqrt((standard**2).sum(axis=1, keepdims=True)) + 1e-9
    # Each column as the others predict it. The ridge keeps few rows from being fitted exactly.
    precision = np.linalg.inv(
        standard @ standard.T + np.eye(len(best)) * (len(best) / len(test) + 1e-3)
    )
    likeness[best] += standard - precision @ standard / precision.diagonal()[:, None]
    order = np.argsort(likeness, axis=1)
    others = np.empty_like(own.codes)
    np.put_along_axis(others, order, np.take_along_axis(own.codes, np.roll(order, 1, axis=1), 1), 1)
    nodes = fit.rounds.nodes.copy()
    nodes[..., COLUMN] = np.where(
        nodes[..., COLUMN] < 0, -1, np.searchsorted(used, nodes[..., COLUMN])
    )
    shifts = np.zeros((len(used), len(fit.start), len(test)), np.float32)
    _replace_each(own, others, nodes, fit.rounds.values, fit.rounds.sizes, shifts)
    return shifts


@kernel()
def _replace_each(
    table: Binned, others: Array, nodes: Ints, values: Floats, sizes: Ints, shifts: Floats
) -> None:
    n_rows = table.codes.shape[1]
    before, after, last_tree = (
        np.empty(n_rows, np.uint8),
        np.empty(n_rows, np.uint8),
        np.full(len(others), -1),
    )
    for number in range(len(sizes)):
        tree, steps = nodes[number, : sizes[number]], values[number]
        route(table, tree, before)
        for node in range(len(tree)):
            column = tree[node, COLUMN]
            if column < 0 or last_tree[column] == number:
                continue
            last_tree[column], shift = number, shifts[column, number % shifts.shape[1]]
            _swap(table.codes[column], others[column])
            route(table, tree, after)
            _swap(table.codes[column], others[column])
            for row in range(n_rows):
                shift[row] += steps[after[row]] - steps[before[row]]


@kernel(inner=True, _nrt=False)
def _swap(first: Array, second: Array) -> None:
    for at in range(len(first)):
        first[at], second[at] = second[at], first[at]


def _grouped(table: Binned, columns: Ints, rows: Ints, count: int) -> Array:
    """Each number in `count` groups of bins, and one for gaps. Categories stay as they are."""
    codes, n_values = table.codes[columns][:, rows], table.n_bins[columns, None] - 1
    groups = (
        codes.astype(np.uint16) * np.uint16(count) + (n_values - 1).astype(np.uint16)
    ) // n_values.astype(np.uint16)
    return np.ascontiguousarray(np.where(table.categorical[columns, None], codes, groups), np.uint8)


def _explained(
    table: Binned, outsiders: Ints, rows: Ints, cells: list[Array], errors: Floats, weights: Floats
) -> Floats:
    # Of two classes, one's residuals mirror the other's.
    residuals = np.sqrt(2) * errors[:, 1:] if errors.shape[1] == 2 else errors
    terms = np.column_stack(
        [residuals * weights[:, None], weights, (residuals**2).sum(axis=1) * weights**2]
    )
    noise = terms[:, -1].sum() / weights.sum() / np.sqrt(residuals.shape[1])

    def within(groups: Array, cell: Array) -> tuple[Floats, Floats]:
        found, base = np.empty((len(groups), 2)), np.empty((1, 2))
        _between(groups, cell.astype(np.uint8), terms, found)
        _between(np.zeros_like(groups[:1]), cell.astype(np.uint8), terms, base)
        return found[:, 0] - base[0, 0], noise * np.sqrt(2 * (found[:, 1] - base[0, 1]))

    alone, _ = within(_grouped(table, outsiders, rows, FINE), np.zeros(len(rows)))
    coarse = _grouped(table, outsiders, rows, COARSE)
    jointly = (gain - CAUTION * error for gain, error in (within(coarse, cell) for cell in cells))
    return np.asarray(np.max([alone, *jointly], axis=0))


@kernel()
def _between(groups: Array, cells: Array, terms: Floats, found: Floats) -> None:
    """Per column: the squares between its groups within cells, less noise, and their count."""
    width, n_cells = terms.shape[1], np.int64(cells.max()) + 1
    sums = np.zeros(((np.int64(groups.max()) + 1) * n_cells, width))
    for column in range(len(groups)):
        for row in range(len(cells)):
            at = np.uint32(groups[column, row] * n_cells + cells[row])
            for term in range(width):
                sums[at, term] += terms[row, term]
        total = count = 0.0
        for cell in range(len(sums)):
            if sums[cell, -2] > 0:
                squares = -sums[cell, -1]
                for term in range(width - 2):
                    squares += sums[cell, term] ** 2
                total, count = total + squares / sums[cell, -2], count + 1
                for term in range(width):
                    sums[cell, term] = 0
        found[column, 0], found[column, 1] = total, count
