"""ReliefF: a good column differs between near rows of different classes, and not within one."""

from dataclasses import dataclass, field

import numpy as np

from featsift._core.arrays import Array, Floats, Ints
from featsift._core.checks import one_of, whole_number
from featsift._core.compiling import kernel
from featsift._core.threads import thread_map
from featsift.classifiers.base import Rows
from featsift.classifiers.scaling import scale
from featsift.selectors.rankers.base import Ranker
from featsift.selectors.rankers.nearest import nearest_by_class

# Fixed, so that sums are added in the same order on any number of threads.
VALUES_PER_JOB = 1_000_000
MOST_JOBS = 32


@dataclass(frozen=True)
class NeighbourRanker(Ranker):
    """What the Relief family shares. Subclasses say how many rows are targets."""

    scaling: str = field(default="minmax", kw_only=True)
    """Either "minmax", or "quantile" for columns with heavy tails."""
    # A repeated row would be its own nearest neighbour.
    weighting = "sample"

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
        n_targets = min(self.sample_size or len(y), len(y))
        labels = y if rows.n_classes else np.zeros(len(y), np.int64)
        sizes = np.bincount(labels)
        k = min(self.n_neighbors, int(sizes.max()))
        near = nearest_by_class(X, rows.categorical, labels, n_targets, k, n_jobs)
        if not rows.n_classes:
            near = near.reshape(n_targets, k, 1)
            found = near[..., 0] >= 0
            apart = np.abs(y[near[..., 0]] - y[:n_targets, None])
            sides = (apart * found, (1 - apart) * found)
            return contrast(
                np.array([[*_summed_diffs(X, near, w, n_jobs), w.sum()] for w in sides])
            )
        # By the target's class and the neighbours': a share of the misses, or -1 for the hits.
        shares = sizes / (np.maximum(len(y) - sizes, 1)[:, None] * np.clip(sizes, 1, k))
        np.fill_diagonal(shares, -1 / np.clip(sizes - 1, 1, k))
        return _summed_diffs(X, near, shares[labels[:n_targets]] / n_targets, n_jobs)


def contrast(totals: Floats) -> Floats:
    """RReliefF's score, from diffs weighted by the target's diff (row 0) and by 1 minus it.

    The last column of `totals` holds the sums of the weights themselves.
    """
    weights = totals[:, -1:]
    if not weights[0]:
        return np.zeros(totals.shape[1] - 1)
    apart, alike = totals[:, :-1] / np.where(weights > 0, weights, 1)
    return np.asarray(apart - alike)


def _summed_diffs(X: Floats, near: Ints, weights: Floats, n_jobs: int) -> Floats:
    """Sum the diffs to `near` (targets, sets, k), with one weight per target and set."""
    step = max(1, VALUES_PER_JOB // (near[0].size * X.shape[1]), len(near) // MOST_JOBS)

    def total(first: int) -> Floats:
        return _sum_diffs(X, near, weights, first, min(first + step, len(near)))

    return np.asarray(sum(thread_map(total, range(0, len(near), step), n_jobs)))


@kernel(fastmath=True)
def _sum_diffs(X: Floats, near: Ints, weights: Floats, first: int, stop: int) -> Floats:
    sums = np.zeros(X.shape[1])
    for target in range(first, stop):
        for group in range(near.shape[1]):
            weight = weights[target, group]
            for place in range(near.shape[2]):
                other = near[target, group, place]
                for column in range(len(sums) if other >= 0 else 0):
                    sums[column] += weight * min(abs(X[target, column] - X[other, column]), 1.0)
    return sums
