"""Exact nearest neighbours on any subset of a table's columns.

Distances are computed in float32, a tile at a time, and once per pair. Tiles whose bounding boxes
are too far apart are skipped; with too many dimensions for that, dot products speed up the sums.
Where rounding could change a row's k nearest, the float64 distances decide, and equal ones go to
the lower row number. If that happens all the time, the tiles are float64 too.
"""

from functools import cached_property

import numpy as np

from featsift._core.arrays import Bools, Floats, Ints
from featsift._core.compiling import kernel, unknown
from featsift.classifiers.knn.distance_tiles import (
    LANES,
)
from featsift.classifiers.knn.rounding import (
    Columns,
    describe_columns,
)
from featsift.classifiers.knn.row_layout import arrange, merge_copies, typical_gap
from featsift.classifiers.knn.sweep import Query, sweep

MOST_FOLDS = 16


class NeighbourIndex:
    """Neighbour queries on scaled rows. Shuffle the rows first: row order breaks ties."""

    def __init__(self, X: Floats, categorical: Bools) -> None:
        self._table = describe_columns(X, categorical)

    def among_many(self, masks: Bools, parts: Ints, k: int, power: int = 2) -> Ints:
        """For each mask and row, the `k` nearest rows of other parts, padded with -1."""
        return self._search(masks, np.arange(len(parts)), parts, len(parts), k, power)

    def between_many(
        self, masks: Bools, queries: Ints, references: Ints, k: int, power: int = 2
    ) -> Ints:
        """For each mask and each of the rows `queries`, the `k` nearest of `references`."""
        rows = np.concatenate([queries, np.sort(references)])
        is_reference = np.arange(len(rows)) >= len(queries)
        return self._search(masks, rows, is_reference, len(queries), k, power)

    @cached_property
    def _precise(self) -> Floats:
        return np.array(self._table.by_row.T, order="C")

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

        query = Query(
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
        keys = sweep(table, by_column, query)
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
