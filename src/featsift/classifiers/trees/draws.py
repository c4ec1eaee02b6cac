"""A deep tree's splits: each node draws a few columns, and counts its rows on each.

A split maximises the sum over outputs of total ** 2 / weight, which is the Gini gain for classes
and the squared-error gain for a number.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from featsift._core.arrays import Floats, Ints
from featsift._core.compiling import kernel
from featsift.classifiers.trees.bins import MAX_BINS, Binned
from featsift.classifiers.trees.growing import (
    COLUMN,
    CUT,
    END,
    FINDERS,
    GAPS_RIGHT,
    NO_SPLIT,
    PARENT,
    START,
    Growing,
    Growth,
    grow,
    may_split,
    send_right,
    sort_by,
    start_set,
    step,
)

# In a node with more rows, they go to two histograms in turn, or a run of rows in one bin would
# wait on its own sums.
MANY_ROWS = 1024
# A category is placed as if this many average rows were added to it, so a rare one stays central.
SMOOTHING_ROWS = 10
# Sorting categories by their own targets gains about this many rows' impurity for each, by luck.
LUCK_PER_CATEGORY = 0.6


class Draws(NamedTuple):
    weights: Floats
    outputs: Ints
    targets: Floats
    """Row i adds `targets[i]` to `outputs[i]`: its weight to its class, or its weighted number."""
    untried: Ints
    n_tried: int
    """Columns tried at each node, not counting constant ones."""
    random_cuts: bool
    random: Ints
    values: Floats
    n_constant: Ints
    """Per node: how many of `untried` are known to be constant in it."""
    histogram: Floats
    """Per bin: the outputs' totals, then weight and row count."""
    lows: Floats
    keys: Floats
    present: Ints
    filled: Ints

    @classmethod
    def make(
        cls,
        outputs: Ints,
        n_outputs: int,
        columns: Ints,
        n_tried: int,
        random_cuts: bool,
        size: int,
    ) -> Draws:
        """Room for trees of `size` nodes. Each needs its own weights, targets and seed."""
        return cls(
            np.empty(0), outputs, np.empty(0), columns.copy(), n_tried, random_cuts,
            np.zeros(1, np.uint64), np.empty((size, n_outputs)), np.empty(size, np.int32),
            np.zeros((2 * MAX_BINS, n_outputs + 2)), np.empty((2, n_outputs)), np.empty(MAX_BINS),
            np.zeros(MAX_BINS // 64, np.int64), np.empty(MAX_BINS + 1, np.uint32),
        )  # fmt: skip


@kernel()
def grow_deep(draws: Draws, table: Binned, growth: Growth, tree: Growing, gains: Floats) -> int:
    """Grow on the rows with positive weight. Each split's gain is added to its column's."""
    n_rows = 0
    for row in range(len(draws.weights)):
        tree.rows[n_rows] = row
        n_rows += draws.weights[row] > 0
    n_nodes = grow(draws, table, growth, tree, n_rows)
    for node in range(n_nodes):
        if tree.nodes[node, COLUMN] >= 0:
            gains[tree.nodes[node, COLUMN]] += max(tree.gains[node], 0.0)
    return n_nodes


@step
def _find(draws: Draws, table: Binned, growth: Growth, tree: Growing, node: int) -> float:
    span, split, untried, filled = tree.spans[node], tree.nodes[node], draws.untried, draws.filled
    members, totals, histogram = tree.rows[span[START] : span[END]], draws.lows[1], draws.histogram
    weight, squares = _add_up(draws, members, totals)
    unsplit, leading = 0.0, 0
    for output in range(len(totals)):
        draws.values[node, output] = totals[output] / weight
        unsplit += totals[output] * totals[output] / weight
        leading = output if totals[output] > totals[leading] else leading
    if squares - unsplit <= 1e-12 * squares or not may_split(growth, tree, node):
        return NO_SPLIT
    best, n_tried, n_constant = NO_SPLIT, 0, draws.n_constant[span[PARENT]] if node else 0
    while n_tried < draws.n_tried and n_constant + n_tried < len(untried):
        state = draws.random[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        draws.random[0], place = state, n_constant + n_tried
        drawn = place + (np.int64(state >> np.uint64(33)) * (len(untried) - place) >> 31)
        column = untried[drawn]
        untried[drawn], untried[place] = untried[place], column
        _count(draws, table.codes[column], members)
        n_filled = _filled_bins(table.codes[column], members, histogram, draws.present, filled)
        is_set = table.categorical[column]
        for at in range(n_filled if is_set and not draws.random_cuts else 0):
            total, own = histogram[filled[at], leading], histogram[filled[at], -2]
            smoothing = SMOOTHING_ROWS * weight / len(members)
            draws.keys[at] = (total - own * totals[leading] / weight) / (own + smoothing)
            if at == n_filled - 1:
                sort_by(draws.keys, filled, n_filled)
        only = np.int64((state >> np.uint64(12)) & np.uint64(0xFFFF)) * (n_filled - 1) >> 16
        # With gaps, the first pass sends them left, and the second right.
        for first in range(1 + (filled[0] == 0 and n_filled > 2 and not is_set)):
            order = filled[first:n_filled]
            gain, at, low_weight = _scan(draws, growth, order, len(members), weight, only - first)
            gain -= unsplit
            if is_set and gain > 0:
                luck = LUCK_PER_CATEGORY * (n_filled - 2) * (squares - unsplit) / len(members)
                gain = max(gain - luck, gain / 100)
            if gain <= best:
                continue
            # What the node has not seen follows most of its rows.
            best, most_go_right = gain, 2 * low_weight < weight
            if is_set:
                start_set(split, column, most_go_right)
                for place_in_order in range(n_filled):
                    send_right(split, order[place_in_order], place_in_order > at)
            else:
                split[COLUMN], split[CUT] = (
                    column,
                    (order[at] + order[at + 1] - 1) // 2 * (order[at] > 0),
                )
                split[GAPS_RIGHT] = first if filled[0] == 0 else most_go_right
        for at in range(n_filled):
            for output in range(histogram.shape[1]):
                histogram[filled[at], output] = 0
        if n_filled == 1:
            untried[place], untried[n_constant] = untried[n_constant], column
        n_constant, n_tried = n_constant + (n_filled == 1), n_tried + (n_filled > 1)
    draws.n_constant[node] = n_constant
    return best


FINDERS[Draws] = _find


@step
def _scan(
    draws: Draws, growth: Growth, order: Ints, n_rows: int, weight: float, only: Any
) -> tuple[float, int, float]:
    """The best criterion of a cut in this order of bins, the last bin left, and the weight left."""
    histogram, lows, totals = draws.histogram, draws.lows[0], draws.lows[1]
    best, best_at, best_weight, low_weight, low_count = NO_SPLIT, 0, 0.0, 0.0, 0.0
    for output in range(len(lows)):
        lows[output] = 0
    for at in range(len(order) - 1):
        cell, low, high = histogram[order[at]], 0.0, 0.0
        low_weight, low_count = low_weight + cell[len(lows)], low_count + cell[len(lows) + 1]
        for output in range(len(lows)):
            lows[output] = total = lows[output] + cell[output]
            low, high = low + total * total, high + (totals[output] - total) ** 2
        is_allowed = min(low_count, n_rows - low_count) >= growth.min_samples_leaf
        if is_allowed and low_weight < weight and (at == only or not draws.random_cuts):
            criterion = low / low_weight + high / (weight - low_weight)
            if criterion > best:
                best, best_at, best_weight = criterion, at, low_weight
    return best, best_at, best_weight


@step
def _add_up(draws: Draws, members: Ints, totals: Floats) -> tuple[float, float]:
    """Fill `totals`. Return the members' weight, and the criterion with a leaf for each."""
    weight = squares = 0.0
    for output in range(len(totals)):
        totals[output] = 0
    for row in members:
        weight += draws.weights[row]
        totals[draws.outputs[row]] += draws.targets[row]
        squares += draws.targets[row] * draws.targets[row] / draws.weights[row]
    return weight, squares


@step
def _count(draws: Draws, codes: Ints, members: Ints) -> None:
    """Add the members to the first half of the histogram. The second is scratch, and left zero."""
    histogram, n_outputs = draws.histogram, draws.histogram.shape[1] - 2
    half, other_half = np.uint32(0), np.uint32(MAX_BINS * (len(members) > MANY_ROWS))
    for row in members:
        code, half = np.uint32(codes[row] + half), np.uint32(half ^ other_half)
        histogram[code, draws.outputs[row]] += draws.targets[row]
        histogram[code, n_outputs] += draws.weights[row]
        histogram[code, n_outputs + 1] += 1
    for first in range(other_half):
        for j in range(n_outputs + 2):
            histogram[first, j] += histogram[first + MAX_BINS, j]
            histogram[first + MAX_BINS, j] = 0


@step
def _filled_bins(codes: Ints, members: Ints, histogram: Floats, present: Ints, filled: Ints) -> int:
    """List in `filled` the bins that hold a member, in order, and return how many they are."""
    n_filled = 0
    if len(members) > MAX_BINS // 2:
        for code in range(MAX_BINS):
            filled[n_filled] = code
            n_filled += histogram[code, -1] > 0
        return n_filled
    for row in members:
        present[codes[row] >> 6] |= np.int64(1) << (codes[row] & 63)
    for word in range(len(present)):
        while present[word]:
            filled[n_filled] = 64 * word + trailing_zeros(present[word])
            present[word] &= present[word] - 1
            n_filled += 1
    return n_filled
