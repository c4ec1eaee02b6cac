"""Exact nearest neighbours on any subset of a table's columns.

Distances are computed in float32, a tile at a time, and once per pair. Tiles whose bounding boxes
are too far apart are skipped. Where rounding could change a row's k nearest, the float64
distances decide, and equal ones go to the lower row number.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from featsift.arrays import Bools, Floats, Ints
from featsift.classifiers.distance_tiles import (
    BLOCK,
    LANES,
    STRIP,
    pack_tiles,
    strip_distances,
    strip_hits,
)
from featsift.classifiers.row_layout import arrange, merge_copies
from featsift.compiling import kernel, unknown

# A key packs a distance's bits above a row number, so comparing keys applies the tie rule.
NO_KEY = np.iinfo(np.int64).max
ROW_BITS = 0xFFFFFFFF
# Each tile first meets the few next to it, which tightens its bounds before the rest are tried.
NEAR_TILES = 6
# In a coarse column, distinct values differ by at least this share of the largest one.
COARSE = 2.0**-11


class _Columns(NamedTuple):
    by_row: Floats
    by_column: Floats
    categorical: Bools
    largest: Floats
    coarse: Bools
    exact: Bools
    """Sums over these columns have no rounding error in float32."""


class NeighbourIndex:
    """Neighbour queries on scaled rows. Shuffle the rows first: row order breaks ties."""

    def __init__(self, X: Floats, categorical: Bools) -> None:
        # Far outliers are pulled in so that float32 squares stay finite.
        by_row = np.ascontiguousarray(np.clip(X, -1e15, 1e15) + 0.0, dtype=np.float64)
        ordered = np.array(by_row.T, order="C")
        by_column = ordered.astype(np.float32)
        ordered.sort(axis=1)
        self._table = _Columns(by_row, by_column, np.array(categorical), *_describe(ordered))

    def among(self, columns: Ints, parts: Ints, k: int, power: int = 2) -> Ints:
        """For each row, the `k` nearest rows of other parts; -1 where there are too few."""
        return self.among_many(self._mask(columns), parts, k, power).squeeze(0)

    def between(
        self, columns: Ints, queries: Ints, references: Ints, k: int, power: int = 2
    ) -> Ints:
        """For each of the rows `queries`, the `k` nearest of the rows `references`."""
        return self.between_many(self._mask(columns), queries, references, k, power).squeeze(0)

    def among_many(self, masks: Bools, parts: Ints, k: int, power: int = 2) -> Ints:
        return self._search(masks, np.arange(len(parts)), parts, len(parts), k, power)

    def between_many(
        self, masks: Bools, queries: Ints, references: Ints, k: int, power: int = 2
    ) -> Ints:
        rows = np.concatenate([queries, np.sort(references)])
        is_reference = np.arange(len(rows)) >= len(queries)
        return self._search(masks, rows, is_reference, len(queries), k, power)

    def _mask(self, columns: Ints) -> Bools:
        masks = np.zeros((1, len(self._table.categorical)), dtype=bool)
        masks[0, columns] = True
        return masks

    def _search(
        self, masks: Bools, rows: Ints, parts: Ints | Bools, n_queries: int, k: int, power: int
    ) -> Ints:
        out = np.empty((len(masks), n_queries, k), np.int32)
        rows, parts = rows.astype(np.int32), parts.astype(np.int32)
        _search_many(self._table, np.array(masks, order="C"), rows, parts, int(power), out)
        return out


def _describe(ordered: Floats) -> tuple[Floats, Bools, Bools]:
    """Each sorted column's largest size, and whether it is coarse and exact."""
    largest = np.maximum(np.abs(ordered[:, 0]), np.abs(ordered[:, -1]))
    steps = np.diff(ordered, axis=1)
    coarse = np.logical_not(np.any((steps > 0) & (steps < COARSE * largest[:, None]), axis=1))
    exact = (largest <= 1) & (ordered * 4 == np.rint(ordered * 4)).all(axis=1)
    return largest, coarse, exact


@kernel()
def exact_distance(
    X: Floats, categorical: Bools, columns: Ints, a: int, b: int, power: int
) -> float:
    """The float64 distance that defines every result: terms added in column order."""
    total = 0.0
    for column in columns:
        size = abs(X[a, column] - X[b, column])
        total += min(size, 1.0) if categorical[column] else size * size if power == 2 else size
    return total


@kernel(inline="always")
def _widened(key: int, margins: tuple[float, float, float], row_slack: float) -> float:
    """The largest float32 distance whose true value may still be as small as this key's.

    Two error bounds hold, so the tighter one is used. The first allows for rounding the inputs of
    every column. The second treats that error as relative in coarse columns, which keeps it small
    among rows that differ only in the last digits of a heavy-tailed column.
    """
    distance = np.int32(key >> 32).view(np.float32)
    factor, slack, coarse_factor = margins
    return float(min(distance * factor + slack, distance * coarse_factor + row_slack))


@kernel()
def _settle(
    table: _Columns, columns: Ints, power: int, row: int, keys: Ints, evicted: int, n_safe: int
) -> None:
    """Keep `evicted` in place of one of `keys[n_safe:]`, if in float64 that one is the farthest."""
    worst, worst_row, worst_distance = -1, -1, -1.0
    for rank in range(n_safe, len(keys) + 1):
        other = (keys[rank] if rank < len(keys) else evicted) & ROW_BITS
        distance = exact_distance(table.by_row, table.categorical, columns, row, other, power)
        if distance > worst_distance or (distance == worst_distance and other > worst_row):
            worst, worst_row, worst_distance = rank, other, distance
    for rank in range(worst, len(keys)):
        keys[rank] = keys[rank + 1] if rank + 1 < len(keys) else evicted


@kernel(fastmath={"nsz", "contract"})
def _boxes(tiles: Floats) -> Floats:
    """Each tile's lowest and highest values, as (2, columns, tiles)."""
    boxes = np.empty((2, tiles.shape[1], len(tiles)), np.float32)
    for tile in range(len(tiles)):
        for column in range(tiles.shape[1]):
            low = high = tiles[tile, column, 0]
            for lane in range(1, LANES):
                value = tiles[tile, column, lane]
                low, high = value if value < low else low, value if value > high else high
            boxes[0, column, tile], boxes[1, column, tile] = low, high
    return boxes


@kernel(fastmath=True)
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


@kernel()
def _margins(
    table: _Columns, columns: Ints, n_numeric: int, tiles: Floats, power: int
) -> tuple[tuple[float, float, float], Floats, bool]:
    """The terms of `_widened`, and whether float32 is exact anyway."""
    row_slack = np.full(len(tiles) * LANES, 1e-30, np.float32)
    slack, exact = 1e-30, len(columns) < 2**18
    rounding, fine_rounding = (2.0**-27, 2.0**-34) if power == 2 else (2.0**-21, 2.0**-21)
    for position in range(n_numeric):
        column = columns[position]
        exact &= table.exact[column]
        slack += rounding * table.largest[column] * (table.largest[column] if power == 2 else 1)
        if not table.coarse[column]:
            for tile in range(len(tiles)):
                for lane in range(LANES):
                    size = abs(tiles[tile, position, lane])
                    term = size * size if power == 2 else size
                    row_slack[tile * LANES + lane] += np.float32(fine_rounding) * term
    summing = 1 + (min(len(columns), BLOCK) + len(columns) / BLOCK + 12) * 2.0**-23
    return (summing + 2.0**-16, slack, summing + 2.0**-8), row_slack, exact


@kernel()
def _sweep(
    table: _Columns,
    columns: Ints,
    by_kind: Ints,
    n_numeric: int,
    slot_rows: Ints,
    slot_parts: Ints,
    n_query_tiles: int,
    k: int,
    power: int,
) -> Ints:
    """Return the keys of the `k` nearest rows, for each slot of the query tiles."""
    tiles = pack_tiles(table.by_column, by_kind, slot_rows)
    n_tiles, mutual = len(tiles), n_query_tiles == len(tiles)
    margins, row_slack, exact = _margins(table, by_kind, n_numeric, tiles, power)
    skips = n_tiles > 4 * NEAR_TILES and len(columns) <= 100
    boxes = _boxes(tiles if skips else tiles[:0])
    keys = np.full((n_query_tiles * LANES, k), NO_KEY, np.int64)
    bounds, tile_bounds = np.full(len(slot_rows), -1, np.float32), np.full(n_tiles, -1, np.float32)
    for slot in range(len(keys)):
        if slot_rows[slot] >= 0:
            bounds[slot] = tile_bounds[slot // LANES] = np.inf
    gaps, distances = np.zeros(n_tiles, np.float32), np.empty(STRIP * LANES, np.float32)
    distance_bits = distances.view(np.int32)

    for step in range(n_query_tiles * (2 if mutual else 1)):
        a, first, last = step % n_query_tiles, n_query_tiles, n_tiles
        if mutual:
            near = min(a + NEAR_TILES, n_tiles)
            first, last = (a, near) if step < n_tiles else (near, n_tiles)
        n_others, nearest = last - first, 0
        if skips:
            _box_gaps(boxes, a, first, n_numeric, power, gaps[:n_others])
            for turn in range(0 if mutual else n_others):
                nearest = turn if gaps[turn] < gaps[nearest] else nearest
        for turn in range(nearest, nearest + n_others):
            offset = turn - n_others if turn >= n_others else turn
            b = first + offset
            if gaps[offset] * np.float32(0.999) > max(tile_bounds[a], tile_bounds[b]):
                continue
            changed = False
            for strip in range(0, LANES, STRIP):
                own, other = a * LANES + strip, b * LANES
                strip_distances(tiles, a, strip, b, n_numeric, power, distances)
                forward, backward = strip_hits(distances, bounds, slot_parts, own, other)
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
                        key = np.int64(distance_bits[pair]) << 32 | slot_rows[neighbour]
                        kept = key
                        # No branches here: they could not be predicted.
                        for rank in range(k):
                            held = keys[seeker, np.uint32(rank)]
                            kept, key = min(held, key), max(held, key)
                            keys[seeker, np.uint32(rank)] = kept
                        if kept == NO_KEY:
                            continue
                        bound = _widened(kept, margins, row_slack[seeker])
                        evicted = np.int32(key >> 32).view(np.float32)
                        if evicted <= bound and not exact:
                            n_safe = unknown(0)
                            while (
                                _widened(keys[seeker, n_safe], margins, row_slack[seeker]) < evicted
                            ):
                                n_safe += 1
                            _settle(
                                table, columns, power, slot_rows[seeker], keys[seeker], key, n_safe
                            )
                            bound = _widened(keys[seeker, k - 1], margins, row_slack[seeker])
                        bounds[seeker] = bound
            if changed and skips:
                for tile in (a, b):
                    widest = bounds[tile * LANES]
                    for lane in range(1, LANES):
                        widest = max(widest, bounds[tile * LANES + lane])
                    tile_bounds[tile] = widest
    return keys


@kernel()
def _search_many(
    table: _Columns, masks: Bools, rows: Ints, parts: Ints, power: int, out: Ints
) -> None:
    """Fill `out` (masks, queries, k). The queries come first in `rows`, or are all of them."""
    _, n_queries, k = out.shape
    found = np.empty((len(rows), k), np.int32)
    members = np.empty(len(rows), np.int32)
    chosen, by_kind = np.empty(masks.shape[1], np.int32), np.empty(masks.shape[1], np.int32)
    for candidate in range(len(masks)):
        n_columns = n_numeric = unknown(0)
        for column in range(masks.shape[1]):
            if masks[candidate, column]:
                chosen[n_columns] = column
                n_columns += 1
                if not table.categorical[column]:
                    by_kind[n_numeric] = column
                    n_numeric += 1
        columns, n_placed = chosen[:n_columns], n_numeric
        for column in columns:
            if table.categorical[column]:
                by_kind[n_placed] = column
                n_placed += 1
        ordered = by_kind[:n_columns]

        source = merge_copies(table.by_row, table.by_column, columns, rows, parts, k, found)
        slots = np.full(3 * len(rows) + 2 * LANES, -1, np.int32)
        n_slots = n_query_tiles = unknown(0)
        for start, stop in ((unknown(0), n_queries), (n_queries, len(rows))):
            n_query_tiles, n_members = n_slots // LANES, 0
            for position in range(start, stop):
                members[n_members] = position
                n_members += source[position] == position
            n_slots = arrange(
                table.by_column, ordered, n_numeric, rows, members[:n_members], slots, n_slots
            )
        slot_rows, slot_parts = np.full(n_slots, -1, np.int32), np.zeros(n_slots, np.int32)
        for slot in range(n_slots):
            if slots[slot] >= 0:
                slot_rows[slot], slot_parts[slot] = rows[slots[slot]], parts[slots[slot]]

        keys = _sweep(
            table, columns, ordered, n_numeric, slot_rows, slot_parts, n_query_tiles, k, power
        )
        for slot in range(len(keys)):
            if slots[slot] >= 0:
                for rank in range(k):
                    key = keys[slot, rank]
                    found[slots[slot], rank] = -1 if key == NO_KEY else key & ROW_BITS
        for position in range(n_queries):
            answered = position if source[position] < 0 else source[position]
            for rank in range(k):
                out[candidate, position, rank] = found[answered, rank]
