"""A shallow tree's splits: histograms of gradients for all of a pool of columns.

A row's gradient and weight are whole numbers packed into one int64, so a cell costs one addition,
and the larger child's histogram is exactly its parent's less the smaller's.
"""

from typing import Any, NamedTuple

import numpy as np

from featsift._core.arrays import Array, Floats, Ints
from featsift._core.compiling import kernel
from featsift.classifiers.trees.bins import MAX_BINS, Binned
from featsift.classifiers.trees.draws import LUCK_PER_CATEGORY, SMOOTHING_ROWS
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
    may_split,
    send_right,
    sort_by,
    start_set,
    step,
)
from featsift.classifiers.trees.lanes import LANES, scan_lanes

WEIGHT_BITS = 0xFFFFFFFF
# The entries of `Histograms.terms`, in the units of the packed numbers.
L2, NOISE = range(2)


class Histograms(NamedTuple):
    packed: Ints
    """Per row: the gradient in the upper half, and the weight in the lower."""
    pool: Ints
    n_pooled: Ints
    starts: Ints
    """Where each block of LANES columns begins in a histogram, whose cells go by (bin, lane)."""
    cells: Ints
    slots: Ints
    """Per node: which row of `cells` is its histogram."""
    terms: Floats
    promise: Floats
    """Per pooled column: the most that it could gain at any node."""
    lane_gains: Floats
    lane_cuts: Ints
    keys: Floats
    levels: Ints

    @classmethod
    def make(cls, table: Binned, columns: Ints, width: int, n_leaves: int) -> Histograms:
        n_blocks = -(-width // LANES)
        size = n_blocks * LANES * int(table.n_bins[columns].max())
        return cls(
            np.empty(table.codes.shape[1], np.int64), np.zeros(n_blocks * LANES, np.int64),
            np.zeros(1, np.int64), np.zeros(n_blocks + 1, np.int64),
            np.empty((n_leaves, size), np.int64), np.empty(2 * n_leaves, np.int64), np.empty(2),
            np.empty(n_blocks * LANES), np.empty(LANES, np.float32), np.empty(LANES, np.int32),
            np.empty(MAX_BINS + 1), np.empty(MAX_BINS + 1, np.int64),
        )  # fmt: skip


@kernel(inner=True, _nrt=False)
def lay_out(state: Histograms, table: Binned, n_pooled: int) -> None:
    """Make ready for a tree on the first `n_pooled` columns of the pool."""
    state.n_pooled[0] = n_pooled
    for block in range((n_pooled + LANES - 1) // LANES):
        n_bins = 0
        for place in range(block * LANES, (block + 1) * LANES):
            state.pool[place], state.promise[place] = state.pool[min(place, n_pooled - 1)], 0
            n_bins = max(n_bins, table.n_bins[state.pool[place]])
        state.starts[block + 1] = state.starts[block] + n_bins * LANES


@step
def _find(state: Histograms, table: Binned, growth: Growth, tree: Growing, node: int) -> float:
    span, split, n_pooled = tree.spans[node], tree.nodes[node], state.n_pooled[0]
    members, n_blocks = tree.rows[span[START] : span[END]], (n_pooled + LANES - 1) // LANES
    size, sibling = state.starts[n_blocks], node + 1 if node % 2 else node - 1
    is_second = node > 0 and tree.gains[sibling] != np.inf
    state.slots[node] = state.slots[span[PARENT]] if is_second else (node + 1) // 2
    cells = state.cells[state.slots[node]]
    if is_second:
        smaller = state.cells[state.slots[sibling]]
        for at in range(size):
            cells[at] -= smaller[at]
    else:
        for at in range(size):
            cells[at] = 0
        for place in range(0, n_pooled, 4):
            own = cells[state.starts[place // LANES] + place % LANES :]
            _count(table.codes, state.pool[place:], members, state.packed, own)
    if not may_split(growth, tree, node):
        return NO_SPLIT
    total = 0
    for at in range(0, state.starts[1], LANES):
        total += cells[at]
    weight = np.float32(total & WEIGHT_BITS)
    # Rows are not counted, so a side needs the weight of so many average rows.
    least = np.float32((growth.min_samples_leaf - 0.5) * weight / len(members))
    terms = weight, np.float32((total >> 32) / weight), least, np.float32(state.terms[L2])
    best, best_place = 0.0, -1
    for block in range(n_blocks):
        own, first_place = cells[state.starts[block] : state.starts[block + 1]], block * LANES
        n_lanes, has_gaps = min(LANES, n_pooled - first_place), False
        for place in range(first_place, first_place + n_lanes):
            column = state.pool[place]
            has_gaps |= table.has_gaps[column]
            if table.categorical[column]:
                n_bins = table.n_bins[column]
                gain = _by_sets(
                    state,
                    own[place - first_place :],
                    n_bins,
                    terms,
                    len(members),
                    best,
                    split,
                    column,
                )
                state.promise[place] = max(state.promise[place], gain)
                best, best_place = (gain, -1) if gain > best else (best, best_place)
        # Leaving the gaps out of the sums sends them right.
        for gaps_right in range(1 + has_gaps):
            scan_lanes(
                own, gaps_right, len(own) // LANES - 1, terms, state.lane_gains, state.lane_cuts
            )
            for lane in range(n_lanes):
                gain, place = state.lane_gains[lane], first_place + lane
                if not table.categorical[state.pool[place]]:
                    state.promise[place] = max(state.promise[place], gain)
                    if gain > best:
                        best, best_place = gain, place
                        split[CUT], split[GAPS_RIGHT] = state.lane_cuts[lane], gaps_right
    if best_place >= 0:
        split[COLUMN] = state.pool[best_place]
        _settle(
            cells[state.starts[best_place // LANES] + best_place % LANES :],
            table.n_bins[split[COLUMN]],
            weight,
            split,
        )
    return best if best > 1e-4 * state.terms[NOISE] else NO_SPLIT


FINDERS[Histograms] = _find


@kernel(inner=True, _nrt=False)
def _count(codes: Array, columns: Ints, members: Ints, packed: Ints, cells: Ints) -> None:
    """Four columns at a time, so that a run of rows in one bin does not wait on its own sums."""
    a, b, c, d = codes[columns[0]], codes[columns[1]], codes[columns[2]], codes[columns[3]]
    for row in members:
        value = packed[row]
        cells[np.uint32(a[row] * LANES)] += value
        cells[np.uint32(b[row] * LANES + 1)] += value
        cells[np.uint32(c[row] * LANES + 2)] += value
        cells[np.uint32(d[row] * LANES + 3)] += value


@step
def _settle(cells: Ints, n_bins: int, weight: Any, split: Ints) -> None:
    """Put the cut midway between filled bins, and send unseen gaps where most rows go."""
    above, low = split[CUT] + 1, 0
    while above < n_bins and not cells[above * LANES]:
        above += 1
    if not cells[0]:
        for code in range(above):
            low += cells[code * LANES] & WEIGHT_BITS
        split[GAPS_RIGHT] = 2 * low < weight
    split[CUT] = (split[CUT] + above - 1) // 2 * (split[CUT] > 0)


@kernel(inner=True, _nrt=False)
def _by_sets(
    state: Histograms, cells: Ints, n_bins: int, terms: tuple[Any, ...], n_rows: int,
    to_beat: float, split: Ints, column: int,
) -> float:  # fmt: skip
    """The gain of the best set of categories, which goes into `split` if it beats `to_beat`."""
    weight, mean, least, l2 = terms
    keys, levels, smoothing = state.keys, state.levels, SMOOTHING_ROWS * weight / n_rows
    n_levels, rare, bound = 0, 0, 0.0
    # Categories too rare for a leaf of their own go together, as the level after the last.
    for code in range(n_bins + 1):
        cell = cells[code * LANES] if code < n_bins else rare
        own = cell & WEIGHT_BITS
        if own < least and code < n_bins:
            rare += cell
        elif own:
            excess = (cell >> 32) - own * mean
            keys[n_levels], levels[n_levels] = excess / (own + smoothing), code
            n_levels, bound = n_levels + 1, bound + excess * excess / own
    luck = LUCK_PER_CATEGORY * (n_levels - 2) * state.terms[NOISE]
    if bound - luck <= to_beat:
        return max(bound / 2 - luck, 0.0)
    sort_by(keys, levels, n_levels)
    best, best_at, best_low, total = 0.0, 0, 0, 0
    for at in range(n_levels - 1):
        total += cells[levels[at] * LANES] if levels[at] < n_bins else rare
        low = total & WEIGHT_BITS
        gain = ((total >> 32) - low * mean) ** 2 * (1 / (low + l2) + 1 / (weight - low + l2)) - luck
        if gain > best and min(low, weight - low) >= least:
            best, best_at, best_low = gain, at, low
    if best > to_beat:
        rare_go_right = 2 * best_low < weight
        for at in range(n_levels):
            rare_go_right = at > best_at if levels[at] == n_bins else rare_go_right
        start_set(split, column, rare_go_right)
        for at in range(n_levels):
            if levels[at] < n_bins:
                send_right(split, levels[at], at > best_at)
    return best
