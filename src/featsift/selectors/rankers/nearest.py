"""The nearest rows of each class, by the sum of absolute differences."""

import numpy as np

from featsift.arrays import Bools, Floats, Ints
from featsift.classifiers.neighbours import NeighbourIndex
from featsift.classifiers.threads import thread_map
from featsift.compiling import kernel

# Up to about this many steps, trying every pair is quicker than building an index.
SMALL_WORK = 10_000_000
# Beyond this many columns the index's bound on rounding makes almost every pair a close call.
WIDE = 2500
BLOCK = 256
FAR = 1e300


def nearest_by_class(
    X: Floats, categorical: Bools, labels: Ints, n_targets: int, k: int, n_jobs: int
) -> Ints:
    """For each of the first `n_targets` rows, the `k` nearest other rows of every class.

    Returns (targets, classes, k), with -1 where a class has too few. Ties go to the lower row.
    """
    near = np.full((n_targets, labels.max() + 1, k), -1, np.int32)
    if len(X) ** 2 * (X.shape[1] + 8 * k) <= SMALL_WORK or X.shape[1] > WIDE:
        by_column = np.zeros((-(-X.shape[1] // 4) * 4, len(X)))
        by_column[: X.shape[1]] = X.T
        thread_map(
            lambda first: _try_all_pairs(by_column, labels, first, near[first : first + BLOCK]),
            range(0, n_targets, BLOCK),
            n_jobs,
        )
        return near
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


@kernel(fastmath={"nnan", "nsz"})
def _try_all_pairs(columns: Floats, labels: Ints, first: int, near: Ints) -> None:
    """Fill `near` for a block of targets that starts at row `first`."""
    n_targets, n_classes, k = near.shape
    # Each target's sorted list for each class. Place 0 is a sentinel.
    kept = np.full((n_classes, k + 1, n_targets), FAR)
    rows = np.full((n_classes, k + 1, n_targets), -1.0)
    kept[:, 0] = -1.0
    for start in range(0, len(labels), BLOCK):
        distances = _block_distances(columns, start, first)
        for offset in range(len(distances)):
            row = start + offset
            # Insert the row into all the lists at once, without branches.
            for place in range(k, 0, -1):
                own, before = kept[labels[row], place], kept[labels[row], place - 1]
                own_rows, rows_before = rows[labels[row], place], rows[labels[row], place - 1]
                for at in range(n_targets):
                    distance, held, ahead = distances[offset, at], own[at], before[at]
                    held_row, row_ahead = own_rows[at], rows_before[at]
                    entering = row_ahead if distance < ahead else row
                    own_rows[at] = entering if distance < held else held_row
                    own[at] = min(max(distance, ahead), held)
    for at in range(n_targets):
        for label in range(n_classes):
            for place in range(k):
                near[at, label, place] = rows[label, place + 1, at]


# No reassociation: terms are added in column order, so ties fall as they do in the index.
@kernel(fastmath={"nnan", "nsz"})
def _block_distances(columns: Floats, start: int, first: int) -> Floats:
    """Distances from the block of rows at `start` to the one at `first`; FAR from itself."""
    n_columns, n_rows = columns.shape
    height, width = min(BLOCK, n_rows - start), min(BLOCK, n_rows - first)
    distances = np.zeros((height, width))
    for column in range(0, n_columns, 4):
        a, b = columns[column, first:], columns[column + 1, first:]
        c, d = columns[column + 2, first:], columns[column + 3, first:]
        for offset in range(height):
            row = start + offset
            ra, rb = columns[column, row], columns[column + 1, row]
            rc, rd = columns[column + 2, row], columns[column + 3, row]
            # Within one block, half will do, rounded up to suit the vector loop.
            for at in range(min((offset + 7) // 8 * 8, width) if start == first else width):
                distances[offset, at] = (
                    distances[offset, at]
                    + min(abs(a[at] - ra), 1.0)
                    + min(abs(b[at] - rb), 1.0)
                    + min(abs(c[at] - rc), 1.0)
                    + min(abs(d[at] - rd), 1.0)
                )
    for offset in range(height if start == first else 0):
        distances[offset, offset] = FAR
        for at in range(offset):
            distances[at, offset] = distances[offset, at]
    return distances
