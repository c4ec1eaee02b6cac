"""Columns cut into bins for the trees. It uses no labels, so a search does it once."""

import numpy as np

from featsift._core.arrays import Floats, Ints
from featsift._core.compiling import kernel
from featsift._core.threads import thread_map

MAX_BINS = 256
# A block of columns this large stays in the cache while it is turned and sorted.
BLOCK_CELLS = 2**16


def bin_edges(X: Floats, n_jobs: int = 1) -> Floats:
    """Per column, up to MAX_BINS - 1 midpoints between its values, padded with infinity."""
    edges = np.empty((X.shape[1], min(MAX_BINS - 1, len(X))))

    def fill(block: slice) -> None:
        ordered = np.array(X[:, block].T, order="C")
        ordered.sort(axis=1)
        edges[block] = np.inf
        _edges(ordered, edges[block])

    thread_map(fill, _blocks(X), n_jobs)
    return edges


def to_bins(X: Floats, edges: Floats, n_jobs: int = 1) -> Ints:
    """Return bin numbers as (columns, rows)."""
    bins = np.empty(X.shape[::-1], np.uint8)

    def fill(block: slice) -> None:
        _search(np.array(X[:, block].T, order="C"), edges[block], bins[block])

    thread_map(fill, _blocks(X), n_jobs)
    return bins


def _blocks(X: Floats) -> list[slice]:
    width = max(BLOCK_CELLS // len(X), 8)
    return [slice(start, start + width) for start in range(0, X.shape[1], width)]


@kernel()
def _edges(ordered: Floats, edges: Floats) -> None:
    n_columns, n_rows = ordered.shape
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


@kernel()
def _search(by_column: Floats, edges: Floats, bins: Ints) -> None:
    """A binary search for all of a column's rows in step, so that none waits on its own loads."""
    for column in range(len(by_column)):
        values, own, low = by_column[column], edges[column], bins[column]
        for row in range(len(values)):
            low[row] = 0
        size = len(own) + 1
        while size > 1:
            half = np.uint32(size // 2)
            for row in range(len(values)):
                low[row] += half * (own[np.uint32(low[row] + half - 1)] < values[row])
            size -= size // 2
