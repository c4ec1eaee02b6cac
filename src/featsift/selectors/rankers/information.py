"""Mutual information between binned columns."""

from dataclasses import dataclass

import numpy as np

from featsift._core.arrays import Floats, Ints
from featsift._core.compiling import kernel
from featsift._core.threads import thread_map
from featsift.classifiers.base import Rows
from featsift.selectors.rankers.base import Ranker
from featsift.selectors.rankers.binning import MAX_LEVELS, bin_columns

# Below this, handing a pass to threads costs more than it saves.
VALUES_PER_JOB = 400_000


@dataclass(frozen=True)
class InfoGain(Ranker):
    """Mutual information with the target, in bits, on at most 20 bins of each number."""

    def scores(self, rows: Rows, seed: int, n_jobs: int) -> Floats:
        return Information(rows, n_jobs).with_target()


class Information:
    """The mutual information of every column with the target or with one column, in bits."""

    def __init__(self, rows: Rows, n_jobs: int) -> None:
        n_rows, n_columns = rows.X.shape
        self._rows, self._n_jobs = rows, n_jobs
        self._codes, self._n_levels = bin_columns(rows.X, rows.categorical, n_jobs)
        # Whole numbers add up exactly in any order, so equal information is an exact tie.
        counts = np.arange(n_rows + 1)
        terms = counts * np.log2(np.maximum(counts, 1))
        self._unit = 2.0 ** (60 - np.ceil(np.log2(terms[-1] + 1)))
        self._terms = np.rint(terms * self._unit).astype(np.int64)
        width = -(-n_columns // max(1, min(n_jobs, rows.X.size // VALUES_PER_JOB)))
        self._blocks = [slice(at, at + width) for at in range(0, n_columns, width)]
        self._alone = self._jointly(np.zeros(n_rows, np.uint8), 1)

    def with_target(self) -> Floats:
        target = self._rows.y[:, None].astype(np.float64)
        codes, n_levels = bin_columns(target, np.array([self._rows.n_classes > 0]), 1)
        alone = self._terms[np.bincount(codes[0])].sum()
        return self._bits(self._jointly(codes[0], n_levels[0]), alone)

    def with_column(self, column: int) -> Floats:
        jointly = self._jointly(self._codes[column], self._n_levels[column])
        return self._bits(jointly, self._alone[column])

    def _bits(self, jointly: Ints, other_alone: int) -> Floats:
        shared = jointly - self._alone + (self._terms[-1] - other_alone)
        return np.asarray(np.maximum(shared, 0) / (self._unit * len(self._rows.y)))

    def _jointly(self, other: Ints, n_other: int) -> Ints:
        """For each column, the sum of count·log2(count) over its cross-table with `other`."""
        sums = np.empty(len(self._codes), np.int64)

        def count(block: slice) -> None:
            codes, n_levels = self._codes[block], self._n_levels[block]
            _sum_cells(codes, n_levels, other, n_other, self._terms, sums[block])

        thread_map(count, self._blocks, self._n_jobs)
        return sums


@kernel()
def _sum_cells(
    codes: Ints, n_levels: Ints, other: Ints, n_other: int, terms: Ints, sums: Ints
) -> None:
    n_rows = len(other)
    cells = np.empty(n_rows, np.uint16)
    # Two tables in turn, or a run of one value would wait on its own count.
    even = np.zeros(MAX_LEVELS * n_other, np.uint32)
    odd = np.zeros(MAX_LEVELS * n_other, np.uint32)
    for column in range(len(codes)):
        for row in range(n_rows):
            cells[row] = codes[column, row] * n_other + other[row]
        total, n_cells = 0, n_levels[column] * n_other
        if n_cells > n_rows // 2:
            for cell in cells:
                even[cell] += 1
            for cell in cells:
                total += terms[even[cell]]
                even[cell] = 0
        else:
            for pair in range(n_rows // 2):
                even[cells[2 * pair]] += 1
                odd[cells[2 * pair + 1]] += 1
            even[cells[-1]] += n_rows % 2
            for at in range(n_cells):
                total += terms[even[at] + odd[at]]
                even[at] = odd[at] = 0
        sums[column] = total
