"""The nearest rows of each class, by the sum of absolute differences."""

import numpy as np

from featsift.arrays import Bools, Floats, Ints
from featsift.classifiers.neighbours import NeighbourIndex
from featsift.classifiers.threads import thread_map
from featsift.compiling import kernel

# Up to about this many steps, trying every pair is quicker than building an index.
SMALL_WORK = 10_000_000


def nearest_by_class(
    X: Floats, categorical: Bools, labels: Ints, n_targets: int, k: int, n_jobs: int
) -> Ints:
    """For each of the first `n_targets` rows, the `k` nearest other rows of every class.

    Returns (targets, classes, k), with -1 where a class has too few. Ties go to the lower row.
    """
    near = np.full((n_targets, labels.max() + 1, k), -1, np.int32)
    if len(X) ** 2 * (X.shape[1] + 8 * k) <= SMALL_WORK:
        _try_all_pairs(np.ascontiguousarray(X.T), labels, near)
        return near
    index, columns = NeighbourIndex(X, categorical), np.arange(X.shape[1])

    def find(job: tuple[int, Ints]) -> None:
        label, queries = job
        members = np.flatnonzero(labels == label)
        are_members = int(labels[queries[0]] == label)
        found = index.between(columns, queries, members, min(k + are_members, len(members)), 1)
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


# No reassociation: terms are added in column order, so ties fall as they do in the index.
@kernel(fastmath={"nnan", "nsz"})
def _try_all_pairs(columns: Floats, labels: Ints, near: Ints) -> None:
    n_columns, n_rows = columns.shape
    n_targets, n_classes, k = near.shape
    distances, far = np.zeros((n_rows, n_rows)), n_columns + 1.0
    for a in range(n_rows):
        # Rounded up, so that the vector loop has no slow remainder.
        width = min((a + 15) // 16 * 16, n_rows)
        for pair in range(n_columns // 2):
            one, two = columns[2 * pair, a], columns[2 * pair + 1, a]
            for b in range(width):
                partial = distances[a, b] + min(abs(columns[2 * pair, b] - one), 1.0)
                distances[a, b] = partial + min(abs(columns[2 * pair + 1, b] - two), 1.0)
        for b in range(a):
            if n_columns % 2:
                distances[a, b] += min(abs(columns[-1, b] - columns[-1, a]), 1.0)
            distances[b, a] = distances[a, b]
        distances[a, a] = far
    # Insertion into every target's sorted list at once, without branches. Place 0 is a sentinel.
    kept = np.full((n_classes, k + 1, n_targets), far)
    rows = np.full((n_classes, k + 1, n_targets), -1.0)
    kept[:, 0] = -1.0
    for row in range(n_rows):
        for place in range(k, 0, -1):
            label = labels[row]
            own, before = kept[label, place], kept[label, place - 1]
            own_rows, rows_before = rows[label, place], rows[label, place - 1]
            for at in range(n_targets):
                distance, held, ahead = distances[row, at], own[at], before[at]
                held_row, row_ahead = own_rows[at], rows_before[at]
                entering = row_ahead if distance < ahead else row
                own_rows[at] = entering if distance < held else held_row
                own[at] = min(max(distance, ahead), held)
    for at in range(n_targets):
        for label in range(n_classes):
            for place in range(k):
                near[at, label, place] = rows[label, place + 1, at]
