"""ReliefF: a good column differs between near rows of different classes, and not within one."""

from dataclasses import dataclass, field

import numpy as np

from featsift.arrays import Array, Floats, Ints
from featsift.classifiers.base import Rows
from featsift.classifiers.neighbours import NeighbourIndex
from featsift.classifiers.scaling import scale
from featsift.classifiers.threads import thread_map
from featsift.classifiers.validation import one_of, whole_number
from featsift.compiling import kernel
from featsift.selectors.rankers.base import Ranker

# Fixed, so that sums are added in the same order on any number of threads.
TARGETS_PER_JOB = 1024


@dataclass(frozen=True)
class NeighbourRanker(Ranker):
    """What the Relief family shares. Subclasses say how many rows are targets."""

    scaling: str = field(default="minmax", kw_only=True)
    """Either "minmax", or "quantile" for columns with heavy tails."""

    def check(self) -> None:
        super().check()
        one_of("scaling", self.scaling, ("minmax", "quantile"))

    def shuffled(self, rows: Rows, seed: int) -> tuple[Floats, Array]:
        """Scaled rows and their targets in a seeded order, which settles samples and ties.

        Numbers run from 0 to 1 and category codes are whole, so every diff is min(|a - b|, 1).
        """
        shuffle = np.random.default_rng(seed).permutation(len(rows.y))
        X, y = scale(rows.X[shuffle], rows.categorical, self.scaling), rows.y[shuffle]
        return X, y if rows.n_classes else (y - y.min()) / (np.ptp(y) or 1.0)


@dataclass(frozen=True)
class ReliefF(NeighbourRanker):
    """Kononenko's ReliefF, or RReliefF for a numeric target. One neighbour gives Relief."""

    n_neighbors: int = 10
    sample_size: int | None = 2000
    """How many rows are targets. None uses every row. Any row can be a neighbour."""

    def check(self) -> None:
        super().check()
        whole_number("n_neighbors", self.n_neighbors)
        if self.sample_size is not None:
            whole_number("sample_size", self.sample_size)

    def scores(self, rows: Rows, seed: int, n_jobs: int) -> Floats:
        X, y = self.shuffled(rows, seed)
        index = NeighbourIndex(X, rows.categorical)
        targets = np.arange(len(y))[: self.sample_size]
        score = self._score_classes if rows.n_classes else self._score_numbers
        return score(X, y, index, targets, n_jobs)

    def _score_classes(
        self, X: Floats, y: Ints, index: NeighbourIndex, targets: Ints, n_jobs: int
    ) -> Floats:
        sizes = np.bincount(y)

        def score(job: tuple[int, Ints]) -> Floats:
            label, queries = job
            members = np.flatnonzero(y == label)
            if y[queries[0]] == label:
                near = self._nearest_others(index, X.shape[1], queries, members)
                shares = np.full(len(queries), -1.0)
            else:
                k = min(self.n_neighbors, len(members))
                near = index.between(np.arange(X.shape[1]), queries, members, k, power=1)
                shares = sizes[label] / (len(y) - sizes[y[queries]])
            k = near.shape[1]
            weights = np.repeat(shares / max(k, 1), k).reshape(near.shape)
            return _sum_diffs(X, queries, near, weights)

        jobs = [
            (label, queries)
            for label in np.flatnonzero(sizes)
            for side in (y[targets] != label, y[targets] == label)
            for queries in _chunks(targets[side])
        ]
        return np.asarray(sum(thread_map(score, jobs, n_jobs)) / len(targets))

    def _score_numbers(
        self, X: Floats, y: Floats, index: NeighbourIndex, targets: Ints, n_jobs: int
    ) -> Floats:
        def total(queries: Ints) -> Floats:
            near = self._nearest_others(index, X.shape[1], queries, np.arange(len(y)))
            apart = np.abs(y[near] - y[queries, None])
            return np.array(
                [np.append(_sum_diffs(X, queries, near, w), w.sum()) for w in (apart, 1 - apart)]
            )

        return contrast(np.sum(thread_map(total, _chunks(targets), n_jobs), axis=0))

    def _nearest_others(
        self, index: NeighbourIndex, n_columns: int, queries: Ints, members: Ints
    ) -> Ints:
        """The nearest `members` of each query, which is itself one of them."""
        k = min(self.n_neighbors + 1, len(members))
        near = index.between(np.arange(n_columns), queries, members, k, power=1)
        # A row that is not in its own list has k earlier copies; the last of them goes instead.
        own = np.where(near == queries[:, None], np.iinfo(near.dtype).max, near)
        return np.ascontiguousarray(np.sort(own)[:, :-1])


def contrast(totals: Floats) -> Floats:
    """RReliefF's score, from diffs weighted by the target's diff (row 0) and by 1 minus it.

    The last column of `totals` holds the sums of the weights themselves.
    """
    weights = totals[:, -1:]
    if not weights[0]:
        return np.zeros(totals.shape[1] - 1)
    apart, alike = totals[:, :-1] / np.where(weights > 0, weights, 1)
    return np.asarray(apart - alike)


def _chunks(targets: Ints) -> list[Ints]:
    n_chunks = -(-len(targets) // TARGETS_PER_JOB)
    return np.array_split(targets, n_chunks) if n_chunks > 1 else [targets] * n_chunks


@kernel(fastmath=True)
def _sum_diffs(X: Floats, queries: Ints, near: Ints, weights: Floats) -> Floats:
    sums = np.zeros(X.shape[1])
    for at in range(len(queries)):
        query = queries[at]
        for place in range(near.shape[1]):
            other, weight = near[at, place], weights[at, place]
            for column in range(len(sums)):
                sums[column] += weight * min(abs(X[query, column] - X[other, column]), 1.0)
    return sums
