"""The nearest rows of each class, by the sum of absolute differences."""

import numpy as np

from featsift._core.arrays import Bools, Floats, Ints
from featsift._core.threads import thread_map
from featsift.classifiers.knn.neighbours import NeighbourIndex


def nearest_by_class(
    X: Floats, categorical: Bools, labels: Ints, n_targets: int, k: int, n_jobs: int
) -> Ints:
    """For each of the first `n_targets` rows, the `k` nearest other rows of every class.

    Returns (targets, classes, k), with -1 where a class has too few. Ties go to the lower row.
    """
    near = np.full((n_targets, labels.max() + 1, k), -1, np.int32)
    index, everything = NeighbourIndex(X, categorical), np.ones((1, X.shape[1]), dtype=bool)

    def find(job: tuple[int, Ints]) -> None:
        label, queries = job
        members = np.flatnonzero(labels == label)
        are_members = int(labels[queries[0]] == label)
        n_wanted = min(k + are_members, len(members))
        found = index.between_many(everything, queries, members, n_wanted, 1)[0]
        if are_members:
            # A row that is not in its own list has k earlier copies; the last goes instead.
            found = np.sort(np.where(found == queries[:, None], len(X), found))[:, :-1]
        near[queries, label, : found.shape[1]] = found

    jobs = [
        (label, queries)
        for label in np.unique(labels).tolist()
        for side in (labels[:n_targets] != label, labels[:n_targets] == label)
        for queries in np.array_split(np.flatnonzero(side), n_jobs)
        if len(queries)
    ]
    thread_map(find, jobs, n_jobs)
    # The index promises no order within the k, and sums over them must not vary.
    near.sort()
    return near
