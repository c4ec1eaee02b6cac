"""Which rows a neighbour search needs, and in what order."""

import numpy as np

from featsift._core.arrays import Floats, Ints
from featsift._core.compiling import kernel
from featsift.classifiers.knn.distance_tiles import LANES, STRIP, pack_tiles, strip_distances

# Below this many rows, groups are cut on tile boundaries so that no lanes go to waste.
PACKED_GROUP = 96
SAMPLED_ROWS = 32
# With so few rows, no layout saves what it costs.
FEW_ROWS = 400
# In many dimensions, even the nearest of a few rows is at this share of the mean distance.
DIFFUSE = 0.2
# A table is diffuse if that holds for this share of its rows.
DIFFUSE_ROWS = 0.6
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


@kernel(inner=True)
def merge_copies(
    by_row: Floats, columns: Ints, rows: Ints, parts: Ints, k: int, found: Ints
) -> Ints:
    """Set aside rows that repeat others on `columns` and can be nobody's neighbour.

    Without this, a few discrete columns would make every pair of rows a tie to settle. Return, per
    position in `rows`, itself if it must be searched, a position with the same answer, or -1 if
    the answer has been written to `found`.
    """
    bits, hashes = by_row.view(np.uint64), np.empty(len(rows), np.uint64)
    for position in range(len(rows)):
        total = np.uint64(0)
        for column in columns:
            cell = bits[np.uint32(rows[position]), np.uint32(column)] + np.uint64(column)
            cell = (cell ^ (cell >> np.uint64(32))) * _SCRAMBLE
            total += cell ^ (cell >> np.uint64(29))
        hashes[position] = (total * _SCRAMBLE) >> np.uint64(32)
    size = 2
    while size < 2 * len(rows):
        size *= 2
    first_copy = np.full(size, -1, np.int32)
    next_copy = np.full(len(rows), -1, np.int32)
    largest_part = np.ones(len(rows), np.int32)
    source = np.empty(len(rows), np.int32)
    for position in range(len(rows)):
        row = rows[position]
        source[position] = position
        bucket = np.int64(hashes[position]) & (size - 1)
        while first_copy[bucket] >= 0:
            other = rows[first_copy[bucket]]
            same = hashes[first_copy[bucket]] == hashes[position]
            if same:
                for column in columns:
                    same &= by_row[other, column] == by_row[row, column]
            if same:
                break
            bucket = (bucket + 1) & (size - 1)
        first = first_copy[bucket]
        if first < 0:
            first_copy[bucket] = position
            continue
        n_copies, n_twins, twin, last, copy = 0, 0, -1, first, first
        while copy >= 0:
            n_copies += 1
            if parts[copy] == parts[position]:
                n_twins, twin = n_twins + 1, copy
            last, copy = copy, next_copy[copy]
        if n_twins < k and n_copies - largest_part[first] < k:
            next_copy[last] = position
            largest_part[first] = max(largest_part[first], n_twins + 1)
            continue
        source[position] = twin
        if twin < 0:
            for rank in range(k):
                found[position, rank], first = rows[first], next_copy[first]
    return source


@kernel(inner=True)
def typical_gap(by_column: Floats, columns: Ints, n_numeric: int, rows: Ints, power: int) -> float:
    """A sample's mean distance to its nearest rows if they are diffuse, or 0 if they cluster."""
    if len(rows) <= FEW_ROWS:
        return 0.0
    sample = np.empty(4 * LANES, np.int32)
    for i in range(len(sample)):
        sample[i] = rows[i * len(rows) // len(sample)]
    tiles, distances = pack_tiles(by_column, columns, sample), np.empty(STRIP * LANES, np.float32)
    nearest, total = np.full(LANES, np.inf), 0.0
    for first in range(LANES, len(sample), STRIP):
        strip_distances(tiles, first // LANES, first % LANES, 0, n_numeric, power, distances)
        for pair in range(len(distances)):
            nearest[pair % LANES] = min(nearest[pair % LANES], distances[pair])
            total += float(distances[pair])
    # Rows are counted, since one outlier would decide a mean.
    gap, n_apart, far = 0.0, 0, DIFFUSE * total / (LANES * (len(sample) - LANES))
    for distance in nearest:
        gap += float(distance) / LANES
        n_apart += distance > far
    return gap if n_apart >= DIFFUSE_ROWS * LANES else 0.0


@kernel(inner=True, fastmath=True)
def _widest_cut(
    by_column: Floats, columns: Ints, n_numeric: int, rows: Ints, members: Ints
) -> tuple[int, float]:
    """The column that varies most over a sample of `members`, and its mean there."""
    sample = np.empty(min(len(members), SAMPLED_ROWS), np.uint32)
    for i in range(len(sample)):
        sample[i] = rows[members[i * len(members) // len(sample)]]
    best, best_spread, cut = 0, -1.0, 0.0
    for position in range(len(columns)):
        values = by_column[columns[position]]
        reach = 1e30 if position < n_numeric else 1.0
        origin, total, squares = values[sample[0]], 0.0, 0.0
        for row in sample:
            offset = max(-reach, min(reach, values[row] - origin))
            total += offset
            squares += offset * offset
        spread = squares - total * total / len(sample)
        if spread > best_spread:
            best, best_spread, cut = columns[position], spread, origin + total / len(sample)
    return best, cut


@kernel(inner=True)
def arrange(
    by_column: Floats,
    columns: Ints,
    n_numeric: int,
    rows: Ints,
    members: Ints,
    orders: bool,
    slots: Ints,
    n_slots: int,
) -> int:
    """Append `members` to `slots`, near rows together if it `orders`; return the new length."""
    smallest = LANES if orders and len(members) > FEW_ROWS else len(members)
    ends = np.empty(len(members) + 1, np.int32)
    ends[0], depth, start = len(members), 0, 0
    while depth >= 0:
        end = ends[depth]
        size = end - start
        if size <= smallest:
            for i in range(start, end):
                slots[n_slots + i - start] = members[i]
            n_slots += (size + LANES - 1) // LANES * LANES
            start, depth = end, depth - 1
            continue
        column, cut = _widest_cut(by_column, columns, n_numeric, rows, members[start:end])
        middle = start
        for i in range(start, end):
            member = members[i]
            members[i], members[middle] = members[middle], member
            middle += by_column[column, rows[member]] <= cut
        n_low = middle - start if start < middle < end else size // 2
        if size <= PACKED_GROUP or min(n_low, size - n_low) < LANES // 2:
            n_low = LANES * max(1, min((n_low + LANES // 2) // LANES, (size - 1) // LANES))
        depth += 1
        ends[depth] = start + n_low
    return n_slots
