"""One pass over the pairs of tiles, which keeps each row's nearest rows."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from featsift._core.arrays import Floats, Ints
from featsift._core.compiling import kernel, unknown
from featsift.classifiers.knn.distance_tiles import (
    LANES,
    STRIP,
    pack_tiles,
    strip_by_products,
    strip_distances,
    strip_hits,
)
from featsift.classifiers.knn.rounding import (
    ROW_BITS,
    Columns,
    Margins,
    Whole,
    error_margins,
    settle,
    to_products,
    widened,
)

# Row -1, at an infinite distance.
NO_KEY = int(np.float32(np.inf).view(np.int32)) << 32 | ROW_BITS
# Each tile first meets the few next to it, which tightens its bounds before the rest are tried.
NEAR_TILES = 6
# Dot products are used if their error is under this share of a typical neighbour's distance.
TOLERABLE_ERROR = 1e-3


class Query(NamedTuple):
    """One subset's search. Rows sit in slots, LANES to a tile, and the queries come first."""

    columns: Ints
    by_kind: Ints
    """The same columns, the numeric ones first."""
    n_numeric: int
    slot_rows: Ints
    """-1 in an unused slot."""
    slot_parts: Ints
    n_query_tiles: int
    k: int
    power: int
    gap: float
    """From `typical_gap`."""
    by_part: bool
    """Whether each tile holds rows of one part."""


class _Nearest(NamedTuple):
    """What is known so far of each slot's neighbours."""

    keys: Ints
    bounds: Floats
    """No row at a greater float32 distance can be a neighbour."""
    left_out: Floats
    margins: Margins
    row_slack: Floats
    exact: bool


@kernel(inner=True)
def sweep(table: Columns, by_column: Floats, query: Query) -> Ints:
    """Return the keys of the `k` nearest rows, for each slot of the query tiles.

    Return none if float32 cannot tell many of the rows apart.
    """
    columns, by_kind, n_numeric, slot_rows, slot_parts, n_query_tiles, k, power, gap, _ = query
    tiles = pack_tiles(by_column, by_kind, slot_rows)
    n_tiles, mutual = len(tiles), n_query_tiles == len(tiles)
    margins, row_slack, exact = error_margins(table, by_kind, n_numeric, tiles, power)
    norms, skips = row_slack[:0], n_tiles > 4 * NEAR_TILES and not gap
    if gap and power == 2 and n_numeric == len(columns) and not exact:
        norms, slack = to_products(
            table, by_kind, n_numeric, tiles, float(margins[1]), TOLERABLE_ERROR * gap
        )
        if len(norms):
            margins = margins[0], np.float32(slack), np.float32(np.inf)
    boxes = _boxes(tiles if skips else tiles[:0])
    keys = np.full((n_query_tiles * LANES, k), NO_KEY, np.int64)
    bounds, tile_bounds = np.full(len(slot_rows), -1, np.float32), np.full(n_tiles, -1, np.float32)
    for slot in range(len(keys)):
        if slot_rows[slot] >= 0:
            bounds[slot] = tile_bounds[slot // LANES] = np.inf
    nearest = _Nearest(keys, bounds, np.full((len(keys), 2), np.inf), margins, row_slack, exact)
    gaps, distances = np.zeros(n_tiles, np.float32), np.empty(STRIP * LANES, np.float32)
    distance_bits = distances.view(np.int32)
    patience = 2 * len(slot_rows) + 20_000 if tiles.itemsize == 4 else 2**62

    for step in range(n_query_tiles * (2 if mutual else 1)):
        a, first, last = step % n_query_tiles, n_query_tiles, n_tiles
        if mutual:
            near = min(a + NEAR_TILES, n_tiles)
            first, last = (a, near) if step < n_tiles else (near, n_tiles)
        if patience < 0:
            return keys[:0]
        n_others, closest = last - first, 0
        if skips:
            _box_gaps(boxes, a, first, n_numeric, power, gaps[:n_others])
            for turn in range(0 if mutual else n_others):
                closest = turn if gaps[turn] < gaps[closest] else closest
        for turn in range(closest, closest + n_others):
            offset = turn - n_others if turn >= n_others else turn
            b = first + offset
            if gaps[offset] * np.float32(0.999) > max(tile_bounds[a], tile_bounds[b]):
                continue
            if query.by_part and slot_parts[a * LANES] == slot_parts[b * LANES]:
                continue
            changed, n_blurred = _meet(
                table, query, nearest, tiles, norms, a, b, distances, distance_bits
            )
            patience -= n_blurred
            if changed and skips:
                for tile in (a, b):
                    widest = bounds[tile * LANES]
                    for lane in range(1, LANES):
                        widest = max(widest, bounds[tile * LANES + lane])
                    tile_bounds[tile] = widest
    return keys


@kernel(inner=True, forceinline=True, _nrt=False)
def _meet(
    table: Columns,
    query: Query,
    nearest: _Nearest,
    tiles: Floats,
    norms: Floats,
    a: int,
    b: int,
    distances: Floats,
    distance_bits: Ints,
) -> tuple[bool, int]:
    """Offer the rows of two tiles to each other.

    Return whether any was near enough, and how many of those float32 was too coarse for.
    """
    changed, n_blurred = False, 0
    for strip in range(0, LANES, STRIP):
        own, other = a * LANES + strip, b * LANES
        if not len(norms):
            strip_distances(tiles, a, strip, b, query.n_numeric, query.power, distances)
        elif not strip_by_products(tiles, a, strip, b, norms, nearest.bounds, distances):
            continue
        forward, backward = strip_hits(distances, nearest.bounds, query.slot_parts, own, other)
        if forward | backward == 0:
            continue
        changed = True
        for side in range(1 if a == b else 2):
            hits = backward if side else forward
            while hits:
                pair = np.uint32(trailing_zeros(hits))
                hits &= hits - 1
                left, right = np.uint32(own + (pair >> 4)), np.uint32(other + (pair & 15))
                seeker, neighbour = (right, left) if side else (left, right)
                key = np.int64(distance_bits[pair]) << 32 | np.uint32(query.slot_rows[neighbour])
                n_blurred += _offer(table, query, nearest, seeker, key)
    return changed, n_blurred


@kernel(inline="always")
def _offer(table: Columns, query: Query, nearest: _Nearest, slot: Whole, key: Whole) -> bool:
    """Put `key` among the slot's nearest. Return whether rounding dwarfed its distance."""
    keys, bounds, left_out, margins, row_slack, exact = nearest
    kept, blurred = key, False
    # No branches here: they could not be predicted.
    for rank in range(query.k):
        held = keys[slot, np.uint32(rank)]
        kept, key = min(held, key), max(held, key)
        keys[slot, np.uint32(rank)] = kept
    bound = widened(kept, margins, row_slack[slot])
    evicted = np.int32(key >> 32).view(np.float32)
    if evicted < bound and not exact:
        n_safe = unknown(0)
        while widened(keys[slot, n_safe], margins, row_slack[slot]) < evicted:
            n_safe += 1
        farthest = settle(
            table.by_row, table.categorical, query.columns, query.power, query.slot_rows[slot],
            keys, slot, key, n_safe, left_out,
        )  # fmt: skip
        bound = widened(keys[slot, query.k - 1], margins, row_slack[slot])
        blurred = bool(0 < 2 * farthest < bound)
    bounds[slot] = bound
    return blurred


@kernel(inner=True, fastmath={"nsz", "contract"})
def _boxes(tiles: Floats) -> Floats:
    """Each tile's lowest and highest values, as (2, columns, tiles)."""
    boxes = np.empty((2, tiles.shape[1], len(tiles)), tiles.dtype)
    for tile in range(len(tiles)):
        for column in range(tiles.shape[1]):
            low = high = tiles[tile, column, 0]
            for lane in range(1, LANES):
                value = tiles[tile, column, lane]
                low, high = value if value < low else low, value if value > high else high
            boxes[0, column, tile], boxes[1, column, tile] = low, high
    return boxes


@kernel(inner=True, fastmath=True)
def _box_gaps(boxes: Floats, a: int, first: int, n_numeric: int, power: int, gaps: Floats) -> None:
    """Lower bounds on the distances from tile `a` to the tiles from `first` on."""
    zero = np.float32(0)
    for b in range(len(gaps)):
        gaps[b] = zero
    for column in range(boxes.shape[1]):
        lows, highs = boxes[0, column, first:], boxes[1, column, first:]
        low, high = boxes[0, column, a], boxes[1, column, a]
        reach = np.float32(3e38 if column < n_numeric else 1)
        for b in range(len(gaps)):
            gap = min(max(max(lows[b] - high, low - highs[b]), zero), reach)
            gaps[b] += gap * gap if power == 2 else gap
