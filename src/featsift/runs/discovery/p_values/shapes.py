"""Each column as bins, with the shapes that its effect may take, simplest first."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from featsift._core.arrays import Array, Bools, Floats, Ints
from featsift._core.compiling import kernel
from featsift._core.threads import thread_map
from featsift.classifiers.base import Rows
from featsift.classifiers.trees.bins import cut

N_SHAPES, BLOCK = 8, 1024
# As a number of shapes: any value for each bin.
EVERY_BIN = N_SHAPES + 1


class Shapes(NamedTuple):
    codes: Array
    """As (columns, rows). Bin 0 holds gaps."""
    counts: Ints
    """As (columns, bins)."""
    bases: Array
    """As (columns, bins, shapes). Over the rows they are uncorrelated, of mean 0 and variance 1."""
    n_shapes: Ints
    categorical: Bools

    @classmethod
    def of(cls, rows: Rows, n_jobs: int) -> Shapes:
        max_bins = int(np.clip(len(rows.y) // 32, 32, 64))
        table = cut(rows.X, rows.categorical, max_bins, n_jobs=n_jobs)[1]
        counts = np.array([np.bincount(own, minlength=table.n_bins.max()) for own in table.codes])
        parts = [slice(start, start + BLOCK) for start in range(0, len(counts), BLOCK)]
        bases = np.concatenate(
            thread_map(lambda part: _bases(counts[part], table.categorical[part]), parts, n_jobs)
        )
        return cls(table.codes, counts, bases, bases.any(axis=1).sum(axis=1), table.categorical)

    def freedom(self, columns: Ints | int, size: int) -> Ints:
        """How many of the first `size` shapes the columns have."""
        if size == EVERY_BIN:
            return np.asarray(np.count_nonzero(self.counts[columns], axis=-1) - 1)
        return np.asarray(np.minimum(self.n_shapes[columns], size))

    def values(self, column: int, size: int) -> Floats:
        """The first `size` shapes, as (rows, shapes)."""
        if size == EVERY_BIN:
            return np.asarray(
                self.codes[column, :, None] == np.flatnonzero(self.counts[column]), float
            )
        basis = self.bases[column, :, : min(size, self.n_shapes[column])]
        return np.asarray(basis[self.codes[column]], float)

    def explained(self, columns: Ints, signal: Floats, n_jobs: int) -> Floats:
        """As (columns, sizes from 1): the squares of `signal` that so many shapes explain."""
        explained = np.zeros((len(columns), EVERY_BIN))

        def fill(start: int) -> None:
            part = slice(start, start + BLOCK // 4)
            _explain(self.codes, self.counts, self.bases, columns[part], signal, explained[part])

        thread_map(fill, range(0, len(columns), BLOCK // 4), n_jobs)
        return explained

    def fit(self, column: int, size: int, signal: Floats) -> Floats:
        """The least-squares value of `signal` in each bin, by the first `size` shapes."""
        sums = np.empty((self.counts.shape[1], signal.shape[1]))
        sum_by_bin(self.codes[column], signal, sums)
        if size == EVERY_BIN:
            return np.asarray(sums / np.maximum(self.counts[column], 1)[:, None])
        basis = self.bases[column, :, :size]
        return np.asarray(basis @ (basis.T @ sums) / len(signal))


def _bases(counts: Ints, categorical: Bools) -> Array:
    """A number has a trend, a bend, its gaps, then waves. Text has its commonest levels."""
    is_gap = np.arange(counts.shape[1]) == 0
    present = counts * ~is_gap
    total = np.maximum(present.sum(axis=1, keepdims=True), 1)
    # Only ranks are used, so no skew or outlier can matter.
    ranks = ((present.cumsum(axis=1) - present / 2) / total).clip(1e-9, 1 - 1e-9)
    trend = ndtri(ranks) * ~is_gap
    waves = (np.cos(np.pi * turns * ranks) * ~is_gap for turns in range(1, N_SHAPES - 1))
    places = np.argsort(np.argsort(-counts, axis=1, kind="stable"), axis=1)
    shares, bases = counts / counts[0].sum(), np.zeros((*counts.shape, N_SHAPES + 1))
    n_shapes, columns = np.zeros(len(counts), np.int64), np.arange(len(counts))
    for place, curve in enumerate([trend, trend**2, is_gap, *waves]):
        shape = np.where(categorical[:, None], places == place, curve).astype(float)
        shape -= (shape * shares).sum(axis=1, keepdims=True)
        shape -= (bases @ ((shape * shares)[:, None] @ bases).mT)[..., 0]
        length = np.sqrt((shape**2 * shares).sum(axis=1))
        is_new = length > 1e-5
        bases[columns[is_new], :, n_shapes[is_new]] = shape[is_new] / length[is_new, None]
        n_shapes += is_new
    return (bases[..., :N_SHAPES] * (counts > 0)[..., None]).astype(np.float32)


@kernel()
def sum_by_bin(codes: Array, signal: Floats, sums: Floats) -> None:
    for code in range(len(sums)):
        for output in range(signal.shape[1]):
            sums[code, output] = 0.0
    for row in range(len(codes)):
        for output in range(signal.shape[1]):
            sums[codes[row], output] += signal[row, output]


@kernel()
def _explain(
    codes: Array, counts: Ints, bases: Array, columns: Ints, signal: Floats, explained: Floats
) -> None:
    sums, along = np.empty((counts.shape[1], signal.shape[1])), np.empty(N_SHAPES)
    for place, column in enumerate(columns):
        sum_by_bin(codes[column], signal, sums)
        for output in range(signal.shape[1]):
            for shape in range(N_SHAPES):
                along[shape] = 0.0
            for code in range(len(sums)):
                if counts[column, code]:
                    explained[place, N_SHAPES] += sums[code, output] ** 2 / counts[column, code]
                    for shape in range(N_SHAPES):
                        along[shape] += bases[column, code, shape] * sums[code, output]
            so_far = 0.0
            for shape in range(N_SHAPES):
                so_far += along[shape] ** 2 / len(signal)
                explained[place, shape] += so_far
