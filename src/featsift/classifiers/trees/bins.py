"""Columns cut into bins for the trees. It uses no labels, so a search does it once.

Bin 0 holds gaps, and the categories that have no bin of their own.
"""

from typing import NamedTuple

import numpy as np

from featsift._core.arrays import Array, Bools, Floats, Ints
from featsift._core.compiling import kernel
from featsift._core.threads import thread_map
from featsift.classifiers.base import commonest

MAX_BINS = 256
# A block of columns this large stays in the cache while it is turned and sorted.
BLOCK_CELLS = 2**17


class Binned(NamedTuple):
    codes: Array
    """One byte a cell, as (columns, rows)."""
    n_bins: Ints
    categorical: Bools
    has_gaps: Bools


def cut(
    X: Floats, categorical: Bools, max_bins: int, seen: Bools | None = None, n_jobs: int = 1
) -> tuple[Floats, Binned]:
    """Each column's edges, from the rows `seen`, and all rows in their bins.

    A number's edges are midpoints between its values. A category's are its commonest codes, in
    order. Both are padded with infinity.
    """
    n_rows, n_columns = X.shape
    edges = np.full(
        (n_columns, min((MAX_BINS if categorical.any() else max_bins) - 2, n_rows)), np.inf
    )
    codes, has_gaps = np.empty((n_columns, n_rows), np.uint8), np.empty(n_columns, bool)

    def fill(block: slice) -> None:
        values = np.array(X[:, block].T, order="C")
        values[np.isinf(values)] = np.nan
        ordered = np.sort(values if seen is None else values.compress(seen, axis=1))
        _edges(ordered, max_bins - 2, edges[block])
        for column in np.flatnonzero(categorical[block]):
            levels = np.sort(commonest(ordered[column][ordered[column] >= 0], edges.shape[1]))
            edges[block][column] = np.pad(
                levels, (0, edges.shape[1] - len(levels)), constant_values=np.inf
            )
        _search(values, edges[block], categorical[block], codes[block])
        has_gaps[block] = ~codes[block].all(axis=1)

    thread_map(fill, _blocks(n_rows, n_columns), n_jobs)
    n_bins = np.isfinite(edges).sum(axis=1) + 2 - categorical
    # Two categories split alike as a set and in order, and order is quicker.
    return edges, Binned(codes, n_bins, categorical & (n_bins > 3), has_gaps)


def to_bins(X: Floats, edges: Floats, categorical: Bools) -> Array:
    """New rows in the bins of an earlier `cut`."""
    codes = np.empty(X.shape[::-1], np.min_scalar_type(edges.shape[1] + 1))
    for block in _blocks(*X.shape):
        _search(np.array(X[:, block].T, order="C"), edges[block], categorical[block], codes[block])
    return codes


def _blocks(n_rows: int, n_columns: int) -> list[slice]:
    width = max(BLOCK_CELLS // n_rows, 1)
    return [slice(start, start + width) for start in range(0, n_columns, width)]


@kernel()
def _edges(ordered: Floats, most: int, edges: Floats) -> None:
    starts = np.empty(ordered.shape[1] + 1, np.int64)
    for column in range(len(ordered)):
        values, n_values, n_rows = ordered[column], 1, ordered.shape[1]
        while n_rows and np.isnan(values[n_rows - 1]):
            n_rows -= 1
        for row in range(1, n_rows):
            starts[n_values] = row
            n_values += values[row] != values[row - 1]
        starts[n_values] = n_rows
        # A value too common for one bin takes one, and the others share the bins that are left.
        n_common = in_common = n_edges = bin_start = 0
        for value in range(n_values):
            count = starts[value + 1] - starts[value]
            if count * (most + 1) > n_rows:
                n_common, in_common = n_common + 1, in_common + count
        for value in range(1, n_values):
            start, n_free = starts[value], most - n_edges
            if (start - starts[value - 1]) * (most + 1) > n_rows:
                n_common, in_common = n_common - 1, in_common - start + starts[value - 1]
            room = (n_rows - bin_start - in_common) / max(n_free + 1 - n_common, 1)
            if n_free and (starts[value + 1] - bin_start > room or n_values - value <= n_free):
                middle = values[start - 1] / 2 + values[start] / 2
                edges[column, n_edges] = middle if middle < values[start] else values[start - 1]
                n_edges, bin_start = n_edges + 1, start


@kernel()
def _search(by_column: Floats, edges: Floats, categorical: Bools, bins: Array) -> None:
    """A binary search for all of a column's rows in step, so that none waits on its own loads."""
    for column in range(len(by_column)):
        values, own, low, size = by_column[column], edges[column], bins[column], 1
        for row in range(len(values)):
            low[row] = 0
        while size <= len(own) and own[size - 1] < np.inf:
            size += 1
        while size > 1:
            half = np.uint32(size // 2)
            for row in range(len(values)):
                low[row] += half * (own[np.uint32(low[row] + half - 1)] < values[row])
            size -= size // 2
        for row in range(len(values)):
            is_known = not np.isnan(values[row])
            if categorical[column]:
                is_known = low[row] < len(own) and own[low[row]] == values[row]
            low[row] = (low[row] + 1) * is_known
