"""Decision trees on binned columns: the one grower behind `tree`, `forest` and `boosting`."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from featsift._core.arrays import Floats, Ints
from featsift._core.compiling import kernel, unknown
from featsift.classifiers.trees.bins import MAX_BINS

# The fields of a node. Its right child follows its left; a leaf has no column.
COLUMN, CUT, LEFT = range(3)
# In a node with more rows, they go to two histograms in turn, or a run of rows in one bin would
# wait on its own sums.
MANY_ROWS = 1024
WALKING_ROWS = 256
_ANY_ORDER = {"reassoc", "nsz", "contract"}


class Growth(NamedTuple):
    max_depth: int
    min_samples_leaf: int
    n_tried: int
    """Columns tried at each node, not counting constant ones."""
    random_cuts: bool
    l2: float
    min_gain: float


@kernel(fastmath=_ANY_ORDER)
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
    reached: Ints,
) -> tuple[Ints, Floats]:
    """Grow one tree on the rows with positive weight; return its nodes and their mean targets.

    Row i adds `targets[i]` to the outputs from `outputs[i]` on: its weight to its class, or its
    weighted value or gradients from output 0. Splits maximise the sum over outputs of
    total ** 2 / weight, which is the Gini, squared-error and Newton gain alike. Each split's gain
    is added to its column in `gains`. Unless it is empty, `reached` gets each such row's leaf.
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
    untried = columns.copy()
    # Per bin: the outputs' totals, then weight and row count.
    histogram, present = np.zeros((2 * MAX_BINS, n_outputs + 2)), np.zeros(MAX_BINS // 64, np.int64)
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
        members = rows[start:end]
        weight, squares = _add_up(members, weights, outputs, targets, totals)
        unsplit = 0.0
        for output in range(n_outputs):
            values[node, output] = totals[output] / (weight + growth.l2)
            unsplit += totals[output] * values[node, output]
        nodes[node, COLUMN] = nodes[node, CUT] = nodes[node, LEFT] = -1
        # No split can gain more than one that gives each row its own leaf.
        pure = squares - unsplit <= max(1e-12 * squares, growth.min_gain)
        if pure or depth >= growth.max_depth or len(members) < 2 * growth.min_samples_leaf:
            continue

        best, best_column, best_cut, n_tried = unsplit + growth.min_gain, -1, unknown(0), 0
        while n_tried < growth.n_tried and n_constant + n_tried < len(untried):
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            place = n_constant + n_tried
            drawn = place + (np.int64(state >> np.uint64(33)) * (len(untried) - place) >> 31)
            column = untried[drawn]
            untried[drawn], untried[place] = untried[place], column
            _count(bins[column], members, weights, outputs, targets, histogram)
            n_filled = _filled_bins(bins[column], members, histogram, present, filled)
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
        n_low = _partition(bins[best_column], best_cut, members, moved)
        nodes[node, COLUMN], nodes[node, CUT], nodes[node, LEFT] = best_column, best_cut, n_nodes
        for first, last in ((np.int64(start), start + n_low), (start + n_low, np.int64(end))):
            spans[n_nodes, 0], spans[n_nodes, 1] = first, last
            spans[n_nodes, 2], spans[n_nodes, 3] = depth + 1, n_constant
            pending[n_pending] = n_nodes
            n_pending, n_nodes = n_pending + 1, n_nodes + 1
    for node in range(n_nodes if len(reached) else 0):
        for row in rows[spans[node, 0] : spans[node, 1] if nodes[node, COLUMN] < 0 else 0]:
            reached[row] = node
    return nodes[:n_nodes].copy(), values[:n_nodes].copy()


_step = kernel(inner=True, forceinline=True, _nrt=False, fastmath=_ANY_ORDER)


@_step
def _add_up(
    members: Ints, weights: Floats, outputs: Ints, targets: Floats, totals: Floats
) -> tuple[float, float]:
    """Fill `totals`. Return the members' weight, and the split criterion with a leaf for each."""
    weight = squares = only = 0.0
    if len(totals) == 1:
        for row in members:
            weight, only = weight + weights[row], only + targets[row, 0]
            squares += targets[row, 0] * targets[row, 0] / weights[row]
        totals[0] = only
        return weight, squares
    for output in range(len(totals)):
        totals[output] = 0
    for row in members:
        weight += weights[row]
        own = 0.0
        for j in range(targets.shape[1]):
            totals[outputs[row] + j] += targets[row, j]
            own += targets[row, j] * targets[row, j]
        squares += own / weights[row]
    return weight, squares


@_step
def _count(
    codes: Ints, members: Ints, weights: Floats, outputs: Ints, targets: Floats, histogram: Floats
) -> None:
    """Add the members to the first half of `histogram`. The second is scratch, and left zero."""
    n_outputs, width = histogram.shape[1] - 2, targets.shape[1]
    half, other_half = np.uint32(0), np.uint32(MAX_BINS * (len(members) > MANY_ROWS))
    for row in members:
        code, half = np.uint32(codes[row] + half), np.uint32(half ^ other_half)
        if n_outputs == 1:
            histogram[code, 0] += targets[row, 0]
        elif width == 1:
            histogram[code, outputs[row]] += targets[row, 0]
        else:
            for j in range(width):
                histogram[code, j] += targets[row, j]
        histogram[code, n_outputs] += weights[row]
        histogram[code, n_outputs + 1] += 1
    for first in range(other_half):
        for j in range(n_outputs + 2):
            histogram[first, j] += histogram[first + MAX_BINS, j]
            histogram[first + MAX_BINS, j] = 0


@_step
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


@_step
def _partition(codes: Ints, cut: int, members: Ints, moved: Ints) -> int:
    """Put the members up to `cut` first, keeping their order, and return how many they are."""
    n_low = n_high = np.uint32(0)
    for row in members:
        members[n_low] = moved[n_high] = row
        goes_low = codes[row] <= cut
        n_low, n_high = np.uint32(n_low + goes_low), np.uint32(n_high + (not goes_low))
    highs = members[n_low:]
    for i in range(n_high):
        highs[i] = moved[i]
    return int(n_low)


@kernel()
def leaves(nodes: Ints, bins: Ints, rows: Ints) -> Ints:
    """The leaf that each of `rows` ends in."""
    reached, walking = np.zeros(len(rows), np.int64), np.empty(WALKING_ROWS + 1, np.uint32)
    # A block of rows goes down a level at a time, so that none waits on a load or a branch.
    for start in range(0, len(rows) if nodes[0, COLUMN] >= 0 else 0, WALKING_ROWS):
        n_walking = min(WALKING_ROWS, len(rows) - start)
        for i in range(n_walking):
            walking[i] = start + i
        while n_walking:
            n_left = np.uint32(0)
            for i in range(n_walking):
                at = walking[i]
                node = np.uint32(reached[at])
                code = bins[np.uint32(nodes[node, COLUMN]), np.uint32(rows[at])]
                reached[at] = child = np.uint32(nodes[node, LEFT] + (code > nodes[node, CUT]))
                walking[n_left] = at
                n_left = np.uint32(n_left + (nodes[child, COLUMN] >= 0))
            n_walking = int(n_left)
    return reached
