"""Exact nearest neighbours on any subset of a table's columns.

Distances are computed in float32, a tile at a time, and once per pair. Tiles whose bounding boxes
are too far apart are skipped; with too many dimensions for that, dot products speed up the sums.
Where rounding could change a row's k nearest, the float64 distances decide, and equal ones go to
the lower row number. If that happens all the time, the tiles are float64 too.
"""

from functools import cached_property

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from featsift.arrays import Bools, Floats, Ints
from featsift.classifiers.distance_tiles import (
    LANES,
    STRIP,
    pack_tiles,
    strip_by_products,
    strip_distances,
    strip_hits,
)
from featsift.classifiers.rounding import (
    ROW_BITS,
    Columns,
    describe_columns,
    error_margins,
    settle,
    to_products,
    widened,
)
from featsift.classifiers.row_layout import arrange, merge_copies, typical_gap
from featsift.compiling import kernel, unknown

# Row -1, at an infinite distance.
NO_KEY = int(np.float32(np.inf).view(np.int32)) << 32 | ROW_BITS
# Each tile first meets the few next to it, which tightens its bounds before the rest are tried.
NEAR_TILES = 6
# Dot products are used if their error is under this share of a typical neighbour's distance.
TOLERABLE_ERROR = 1e-3
MOST_FOLDS = 16


class NeighbourIndex:
    """Neighbour queries on scaled rows. Shuffle the rows first: row order breaks ties."""

    def __init__(self, X: Floats, categorical: Bools) -> None:
        self._table = describe_columns(X, categorical)

    def among(self, columns: Ints, parts: Ints, k: int, power: int = 2) -> Ints:
        """For each row, the `k` nearest rows of other parts (numbered from 0), padded with -1."""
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

    @cached_property
    def _precise(self) -> Floats:
        return np.array(self._table.by_row.T, order="C")

    def _mask(self, columns: Ints) -> Bools:
        masks = np.zeros((1, len(self._table.categorical)), dtype=bool)
        masks[0, columns] = True
        return masks

    def _search(
        self, masks: Bools, rows: Ints, parts: Ints | Bools, n_queries: int, k: int, power: int
    ) -> Ints:
        out = np.empty((len(masks), n_queries, k), np.int32)
        rows, parts = rows.astype(np.int32), parts.astype(np.int32)
        masks, table, done = np.array(masks, order="C"), self._table, 0
        while done < len(masks):
            done += _search_many(
                table, table.by_column, masks[done:], rows, parts, int(power), out[done:]
            )
            if done < len(masks):
                one = slice(done, done + 1)
                done += _search_many(
                    table, self._precise, masks[one], rows, parts, int(power), out[one]
                )
        return out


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


@kernel(inner=True)
def _sweep(
    table: Columns,
    by_column: Floats,
    columns: Ints,
    by_kind: Ints,
    n_numeric: int,
    slot_rows: Ints,
    slot_parts: Ints,
    n_query_tiles: int,
    k: int,
    power: int,
    gap: float,
    by_part: bool,
) -> Ints:
    """Return the keys of the `k` nearest rows, for each slot of the query tiles.

    Return none if float32 cannot tell many of the rows apart.
    """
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
    gaps, distances = np.zeros(n_tiles, np.float32), np.empty(STRIP * LANES, np.float32)
    distance_bits, by_row, categorical = distances.view(np.int32), table.by_row, table.categorical

    left_out = np.full((len(keys), 2), np.inf)
    patience = 2 * len(slot_rows) + 20_000 if tiles.itemsize == 4 else 2**62

    for step in range(n_query_tiles * (2 if mutual else 1)):
        a, first, last = step % n_query_tiles, n_query_tiles, n_tiles
        if mutual:
            near = min(a + NEAR_TILES, n_tiles)
            first, last = (a, near) if step < n_tiles else (near, n_tiles)
        if patience < 0:
            return keys[:0]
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
            if by_part and slot_parts[a * LANES] == slot_parts[b * LANES]:
                continue
            changed = False
            for strip in range(0, LANES, STRIP):
                own, other = a * LANES + strip, b * LANES
                if not len(norms):
                    strip_distances(tiles, a, strip, b, n_numeric, power, distances)
                elif not strip_by_products(tiles, a, strip, b, norms, bounds, distances):
                    continue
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
                        key = np.int64(distance_bits[pair]) << 32 | np.uint32(slot_rows[neighbour])
                        kept = key
                        # No branches here: they could not be predicted.
                        for rank in range(k):
                            held = keys[seeker, np.uint32(rank)]
                            kept, key = min(held, key), max(held, key)
                            keys[seeker, np.uint32(rank)] = kept
                        bound = widened(kept, margins, row_slack[seeker])
                        evicted = np.int32(key >> 32).view(np.float32)
                        if evicted < bound and not exact:
                            n_safe = unknown(0)
                            while (
                                widened(keys[seeker, n_safe], margins, row_slack[seeker]) < evicted
                            ):
                                n_safe += 1
                            row = slot_rows[seeker]
                            farthest = settle(
                                by_row,
                                categorical,
                                columns,
                                power,
                                row,
                                keys,
                                seeker,
                                key,
                                n_safe,
                                left_out,
                            )
                            bound = widened(keys[seeker, k - 1], margins, row_slack[seeker])
                            patience -= 1 if 0 < 2 * farthest < bound else 0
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
    table: Columns, by_column: Floats, masks: Bools, rows: Ints, parts: Ints, power: int, out: Ints
) -> int:
    """Fill `out` (masks, queries, k). The queries come first in `rows`, or are all of them.

    Return how many masks were done before one that needs `by_column` in float64.
    """
    _, n_queries, k = out.shape
    found, n_parts = np.empty((len(rows), k), np.int32), 0
    for part in parts:
        n_parts = max(n_parts, part + 1)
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

        source = merge_copies(table.by_row, columns, rows, parts, k, found)
        gap = typical_gap(by_column, ordered, n_numeric, rows, power)
        # Where no tile could be skipped by its box, tiles of one part each let those be skipped.
        by_part = n_queries < len(rows) or (gap > 0 and n_parts <= MOST_FOLDS)
        slots = np.full(3 * len(rows) + MOST_FOLDS * LANES, -1, np.int32)
        n_slots = n_query_tiles = unknown(0)
        for part in range(n_parts if by_part else 1):
            n_members = 0
            for position in range(len(rows)):
                members[n_members] = position
                n_members += source[position] == position and (
                    parts[position] == part or not by_part
                )
            n_slots = arrange(
                by_column,
                ordered,
                n_numeric,
                rows,
                members[:n_members],
                not gap,
                slots,
                n_slots,
            )
            if part == 0 or n_queries == len(rows):
                n_query_tiles = n_slots // LANES
        slot_rows, slot_parts = np.full(n_slots, -1, np.int32), np.zeros(n_slots, np.int32)
        for slot in range(n_slots):
            if slots[slot] >= 0:
                slot_rows[slot], slot_parts[slot] = rows[slots[slot]], parts[slots[slot]]

        keys = _sweep(
            table,
            by_column,
            columns,
            ordered,
            n_numeric,
            slot_rows,
            slot_parts,
            n_query_tiles,
            k,
            power,
            gap,
            by_part,
        )
        if n_query_tiles and not len(keys):
            return candidate
        for slot in range(len(keys)):
            if slots[slot] >= 0:
                for rank in range(k):
                    found[slots[slot], rank] = np.int32(keys[slot, rank])
        for position in range(n_queries):
            answered = position if source[position] < 0 else source[position]
            for rank in range(k):
                out[candidate, position, rank] = found[answered, rank]
    return len(masks)
