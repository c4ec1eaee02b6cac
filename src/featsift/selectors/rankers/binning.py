"""Columns as small codes, for the rankers that count."""

from typing import NamedTuple

import numpy as np

from featsift._core.arrays import Array, Bools, Floats, Ints
from featsift._core.compiling import kernel
from featsift._core.threads import thread_map

N_BINS = 20
MAX_LEVELS = 256
VALUES_PER_JOB = 100_000


class Binned(NamedTuple):
    codes: Ints
    """(columns, rows), as bytes."""
    n_levels: Ints


def bin_columns(X: Floats, categorical: Bools, n_jobs: int) -> Binned:
    """Categories and columns of few values keep their levels; the rest get quantile bins."""
    n_rows, n_columns = X.shape
    binned = Binned(np.empty((n_columns, n_rows), np.uint8), np.empty(n_columns, np.int64))

    def bin_block(block: slice) -> None:
        columns = np.ascontiguousarray(X[:, block].T)
        _bin(columns, np.sort(columns), binned.codes[block], binned.n_levels[block])
        for offset in np.flatnonzero(categorical[block]):
            codes = level_codes(columns[offset])
            binned.codes[block][offset] = codes
            binned.n_levels[block][offset] = codes.max() + 1

    width = max(8, VALUES_PER_JOB // n_rows)
    thread_map(bin_block, [slice(at, at + width) for at in range(0, n_columns, width)], n_jobs)
    return binned


def level_codes(categories: Array) -> Ints:
    """Renumber category codes from 0, commonest first. The rarest share the last allowed code."""
    codes = categories.astype(np.int64)
    codes -= codes.min()
    places = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return np.asarray(np.minimum(places, MAX_LEVELS - 1)[codes])


@kernel()
def _bin(columns: Floats, ordered: Floats, codes: Ints, n_levels: Ints) -> None:
    starts = np.empty(2 * N_BINS)
    for column in range(len(columns)):
        n_starts = _bin_starts(ordered[column], starts)
        n_levels[column] = n_starts + 1
        values, out = columns[column], codes[column]
        for row in range(len(values)):
            out[row] = 0
        for index in range(n_starts):
            start = starts[index]
            for row in range(len(values)):
                out[row] += values[row] >= start


@kernel()
def _bin_starts(ordered: Floats, starts: Floats) -> int:
    """Write the lowest value of every bin but the first, and return how many there are."""
    n_rows, found = len(ordered), 0
    for row in range(1, n_rows):
        if ordered[row] != ordered[row - 1]:
            starts[found] = ordered[row]
            found += 1
            if found == N_BINS:
                break
    if found < N_BINS:
        return found
    found, previous, last = 0, ordered[0], ordered[0]
    for quantile in range(1, N_BINS):
        row = quantile * (n_rows - 1) // N_BINS + 1
        value = ordered[row]
        if value == previous:
            # A value that spans two edges is dominant: close its bin right after it.
            while row < n_rows - 1 and ordered[row] == value and value == last:
                row += 1
        previous = value
        if ordered[row] > last:
            last = starts[found] = ordered[row]
            found += 1
    return found
