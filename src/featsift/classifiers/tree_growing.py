"""Decision trees on binned columns: the one grower behind `tree`, `forest` and `boosting`.

Binning uses no labels, so a search does it once for all its subsets.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from featsift.arrays import Floats, Ints
from featsift.compiling import kernel

MAX_BINS = 256
# The fields of a node. Its right child follows its left; a leaf has no column.
COLUMN, CUT, LEFT = range(3)


class Growth(NamedTuple):
    max_depth: int
    min_samples_leaf: int
    n_tried: int
    """Columns tried at each node, not counting constant ones."""
    random_cuts: bool
    l2: float
    min_gain: float


def bin_edges(X: Floats) -> Floats:
    """Per column, up to MAX_BINS - 1 midpoints between its values, padded with infinity."""
    ordered = np.array(X.T, order="C")
    ordered.sort(axis=1)
    return _edges(ordered)


@kernel()
def _edges(ordered: Floats) -> Floats:
    n_columns, n_rows = ordered.shape
    edges = np.full((n_columns, min(MAX_BINS - 1, n_rows)), np.inf)
    starts = np.zeros(n_rows + 1, np.int64)
    for column in range(n_columns):
        values, n_values = ordered[column], 1
        for row in range(1, n_rows):
            starts[n_values] = row
            n_values += values[row] != values[row - 1]
        starts[n_values] = n_rows
        n_edges = bin_start = 0
        for value in range(1, n_values):
            start, n_free = starts[value], MAX_BINS - 1 - n_edges
            # A bin closes once the next value would overfill it, so common values stand alone.
            overfills = (starts[value + 1] - bin_start) * (n_free + 1) > n_rows - bin_start
            if n_free and (overfills or n_values - value <= n_free):
                middle = values[start - 1] / 2 + values[start] / 2
                edges[column, n_edges] = middle if middle < values[start] else values[start - 1]
                n_edges, bin_start = n_edges + 1, start
    return edges


@kernel()
def to_bins(X: Floats, edges: Floats) -> Ints:
    """Return bin numbers as (columns, rows)."""
    bins = np.empty((X.shape[1], len(X)), np.uint8)
    for column in range(X.shape[1]):
        for row in range(len(X)):
            low, size = 0, edges.shape[1]
            while size > 1:
                half = size // 2
                low += half * (edges[column, low + half - 1] < X[row, column])
                size -= half
            bins[column, row] = low + (edges[column, low] < X[row, column])
    return bins


@kernel(fastmath={"reassoc", "nsz", "contract"})
def grow(
    bins: Ints,
    columns: Ints,
    weights: Floats,
    outputs: Ints,
    targets: Floats,
    n_outputs: int,
    growth: Growth,
    seed: int,
    gains: Floats,
) -> tuple[Ints, Floats]:
    """Grow one tree on the rows with positive weight; return its nodes and their mean targets.

    Row i adds `targets[i]` to the outputs from `outputs[i]` on: its weight to its class, or its
    weighted value or gradients from output 0. Splits maximise the sum over outputs of
    total ** 2 / weight, which is the Gini, squared-error and Newton gain alike. Each split's gain
    is added to its column in `gains`.
    """
    rows, n_rows = np.empty(len(weights) + 1, np.uint32), 0
    for row in range(len(weights)):
        rows[n_rows] = row
        n_rows += weights[row] > 0
    capacity = 2 * min(max(n_rows, 1), 1 << min(growth.max_depth, 30))
    nodes, values = np.empty((capacity, 3), np.int32), np.empty((capacity, n_outputs))
    # Per node: its rows' range, its depth, and how many of `untried` are known to be constant.
    spans = np.empty((capacity, 4), np.int32)
    spans[0, 0], spans[0, 1], spans[0, 2], spans[0, 3] = 0, n_rows, 0, 0
    pending, n_pending, n_nodes = np.zeros(capacity, np.int32), 1, 1
    untried, width = columns.copy(), targets.shape[1]
    # Per bin: the outputs' totals, then weight and row count.
    histogram, present = np.zeros((MAX_BINS, n_outputs + 2)), np.zeros(MAX_BINS // 64, np.int64)
    totals, lows = np.empty(n_outputs), np.empty(n_outputs)
    filled, moved = np.empty(MAX_BINS + 1, np.uint32), np.empty(n_rows + 1, np.uint32)
    state = np.uint64(seed)

    while n_pending:
        n_pending -= 1
        node = pending[n_pending]
        start, end, depth, n_constant = (
            spans[node, 0],
            spans[node, 1],
            spans[node, 2],
            spans[node, 3],
        )
        members, weight, squares = rows[start:end], 0.0, 0.0
        for output in range(n_outputs):
            totals[output] = 0
        for row in members:
            weight += weights[row]
            own = 0.0
            for j in range(width):
                totals[outputs[row] + j] += targets[row, j]
                own += targets[row, j] * targets[row, j]
            squares += own / weights[row]
        unsplit = 0.0
        for output in range(n_outputs):
            values[node, output] = totals[output] / (weight + growth.l2)
            unsplit += totals[output] * values[node, output]
        nodes[node, COLUMN] = nodes[node, CUT] = nodes[node, LEFT] = -1
        # No split can gain more than one that gives each row its own leaf.
        pure = squares - unsplit <= max(1e-12 * squares, growth.min_gain)
        if pure or depth >= growth.max_depth or len(members) < 2 * growth.min_samples_leaf:
            continue

        best, best_column, best_cut, n_tried = unsplit + growth.min_gain, -1, 0, 0
        while n_tried < growth.n_tried and n_constant + n_tried < len(untried):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            place = n_constant + n_tried
            drawn = place + (np.int64(state >> np.uint64(33)) * (len(untried) - place) >> 31)
            column = untried[drawn]
            untried[drawn], untried[place] = untried[place], column
            codes = bins[column]
            for row in members:
                code = codes[row]
                if width == 1:
                    histogram[code, outputs[row]] += targets[row, 0]
                else:
                    for j in range(width):
                        histogram[code, j] += targets[row, j]
                histogram[code, n_outputs] += weights[row]
                histogram[code, n_outputs + 1] += 1
            n_filled = 0
            if len(members) > MAX_BINS // 2:
                for code in range(MAX_BINS):
                    filled[n_filled] = code
                    n_filled += histogram[code, n_outputs + 1] > 0
            else:
                for row in members:
                    present[codes[row] >> 6] |= np.int64(1) << (codes[row] & 63)
                for word in range(len(present)):
                    while present[word]:
                        filled[n_filled] = 64 * word + trailing_zeros(present[word])
                        present[word] &= present[word] - 1
                        n_filled += 1
            only = np.int64((state >> np.uint64(12)) & np.uint64(0xFFFF)) * (n_filled - 1) >> 16
            low_weight = low_count = 0.0
            for output in range(n_outputs):
                lows[output] = 0
            for i in range(n_filled):
                code = filled[i]
                low_weight += histogram[code, n_outputs]
                low_count += histogram[code, n_outputs + 1]
                histogram[code, n_outputs] = histogram[code, n_outputs + 1] = 0
                low = high = 0.0
                for output in range(n_outputs):
                    total = lows[output] + histogram[code, output]
                    lows[output], histogram[code, output] = total, 0
                    low += total * total
                    high += (totals[output] - total) ** 2
                if growth.random_cuts and i != only:
                    continue
                high_weight = weight - low_weight
                if (
                    min(low_count, len(members) - low_count) >= growth.min_samples_leaf
                    and high_weight > 0
                ):
                    split = low / (low_weight + growth.l2) + high / (high_weight + growth.l2)
                    if split > best:
                        best, best_column, best_cut = split, column, (code + filled[i + 1] - 1) // 2
            if n_filled == 1:
                untried[place], untried[n_constant] = untried[n_constant], column
                n_constant += 1
            else:
                n_tried += 1
        if best_column < 0:
            continue

        gains[best_column] += max(best - unsplit, 0.0)
        codes, n_low, n_high = bins[best_column], 0, 0
        for row in members:
            members[n_low] = moved[n_high] = row
            goes_low = codes[row] <= best_cut
            n_low, n_high = n_low + goes_low, n_high + (not goes_low)
        for i in range(n_high):
            members[n_low + i] = moved[i]
        nodes[node, COLUMN], nodes[node, CUT], nodes[node, LEFT] = best_column, best_cut, n_nodes
        for first, last in ((np.int64(start), start + n_low), (start + n_low, np.int64(end))):
            spans[n_nodes, 0], spans[n_nodes, 1] = first, last
            spans[n_nodes, 2], spans[n_nodes, 3] = depth + 1, n_constant
            pending[n_pending] = n_nodes
            n_pending, n_nodes = n_pending + 1, n_nodes + 1
    return nodes[:n_nodes].copy(), values[:n_nodes].copy()


@kernel()
def leaves(nodes: Ints, bins: Ints, rows: Ints) -> Ints:
    """The leaf that each of `rows` ends in."""
    reached = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        node = 0
        while nodes[node, COLUMN] >= 0:
            node = nodes[node, LEFT] + (bins[nodes[node, COLUMN], rows[i]] > nodes[node, CUT])
        reached[i] = node
    return reached
