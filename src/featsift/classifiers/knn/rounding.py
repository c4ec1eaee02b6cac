"""How far float32 distances may be off, and the float64 distances that settle close calls."""

from typing import Any, NamedTuple

import numpy as np

from featsift._core.arrays import Array, Bools, Floats, Ints
from featsift._core.compiling import kernel
from featsift.classifiers.knn.distance_tiles import BLOCK, LANES

# A key packs a distance's bits above a row number, so comparing keys applies the tie rule.
ROW_BITS = 0xFFFFFFFF
# In a coarse column, distinct values differ by at least this share of the largest one.
COARSE = 2.0**-11
BLOCK_CELLS = 2**18

type Whole = Any
"""An integer of whichever width numba infers."""
type Margins = tuple[np.float32, np.float32, np.float32]


class Columns(NamedTuple):
    by_row: Floats
    by_column: Floats
    categorical: Bools
    middle: Floats
    largest: Floats
    coarse: Bools
    exact: Bools
    """Sums over these columns have no rounding error in float32."""


def describe_columns(X: Floats, categorical: Bools) -> Columns:
    # Far outliers are pulled in so that float32 squares stay finite, and -0.0 becomes 0.0.
    by_row = np.clip(X, -1e15, 1e15, order="C", dtype=np.float64)
    by_row += 0.0
    width = max(BLOCK_CELLS // len(X), 1)
    blocks = [_describe(by_row[:, start : start + width]) for start in range(0, X.shape[1], width)]
    by_column = np.array(by_row.T, np.float32, order="C")
    return Columns(
        by_row, by_column, np.array(categorical), *map(np.concatenate, zip(*blocks, strict=True))
    )


def _describe(block: Floats) -> tuple[Array, ...]:
    ordered = np.array(block.T, order="C")
    ordered.sort(axis=1)
    largest = np.maximum(np.abs(ordered[:, 0]), np.abs(ordered[:, -1]))
    steps = np.diff(ordered, axis=1)
    coarse = np.logical_not(np.any((steps > 0) & (steps < COARSE * largest[:, None]), axis=1))
    exact = (largest <= 1) & (ordered * 4 == np.rint(ordered * 4)).all(axis=1)
    return ordered[:, len(block) // 2].astype(np.float32), largest, coarse, exact


# These two allocate nothing, and counting references to their arrays would double their cost.
@kernel(inner=True, _nrt=False)
def exact_distance(
    X: Floats, categorical: Bools, columns: Ints, a: int, b: int, power: int
) -> float:
    """The float64 distance that defines every result: terms added in column order."""
    total = 0.0
    for column in columns:
        size = abs(X[a, column] - X[b, column])
        total += min(size, 1.0) if categorical[column] else size * size if power == 2 else size
    return total


@kernel(inline="always")
def widened(key: Whole, margins: Margins, row_slack: Any) -> np.float32:
    """The largest float32 distance whose true value may still be as small as this key's.

    Two error bounds hold, so the tighter one is used. The first allows for rounding the inputs of
    every column. The second treats that error as relative in coarse columns, which keeps it small
    among rows that differ only in the last digits of a heavy-tailed column.
    """
    distance = np.int32(key >> 32).view(np.float32)
    factor, slack, coarse_factor = margins
    first, second = distance * factor + slack, distance * coarse_factor + row_slack
    return second if second < first else first


@kernel(inner=True, _nrt=False)
def settle(
    X: Floats,
    categorical: Bools,
    columns: Ints,
    power: int,
    row: Whole,
    keys: Ints,
    slot: Whole,
    evicted: Whole,
    n_safe: int,
    left_out: Floats,
) -> float:
    """Keep `evicted` in place of one of `keys[slot, n_safe:]`, if that is truly the farthest.

    Return the distance of the one left out. `left_out` remembers the last such as
    (distance, row), since whatever is beyond that needs no comparing.
    """
    worst_row = evicted & ROW_BITS
    worst_distance = exact_distance(X, categorical, columns, row, worst_row, power)
    if (worst_distance, float(worst_row)) > (left_out[slot, 0], left_out[slot, 1]):
        return worst_distance
    k = worst = keys.shape[1]
    for rank in range(n_safe, k):
        other = keys[slot, rank] & ROW_BITS
        distance = exact_distance(X, categorical, columns, row, other, power)
        if distance > worst_distance or (distance == worst_distance and other > worst_row):
            worst, worst_row, worst_distance = rank, other, distance
    for rank in range(worst, k):
        keys[slot, rank] = keys[slot, rank + 1] if rank + 1 < k else evicted
    left_out[slot, 0], left_out[slot, 1] = worst_distance, worst_row
    return worst_distance


@kernel(inner=True)
def error_margins(
    table: Columns, columns: Ints, n_numeric: int, tiles: Floats, power: int
) -> tuple[Margins, Floats, bool]:
    """The terms of `widened`, and whether float32 is exact anyway."""
    row_slack = np.full(len(tiles) * LANES, 1e-37, np.float32)
    slack, exact = 1e-37, len(columns) < 2**18
    rounding, fine_rounding = (2.0**-27, 2.0**-34) if power == 2 else (2.0**-21, 2.0**-21)
    for position in range(n_numeric):
        column = columns[position]
        exact &= table.exact[column]
        if tiles.itemsize == 8:
            continue
        slack += rounding * table.largest[column] * (table.largest[column] if power == 2 else 1)
        if not table.coarse[column]:
            for tile in range(len(tiles)):
                for lane in range(LANES):
                    size = abs(tiles[tile, position, lane])
                    term = size * size if power == 2 else size
                    row_slack[tile * LANES + lane] += np.float32(fine_rounding) * term
    summing = 1 + (min(len(columns), BLOCK) + len(columns) / BLOCK + 12) * 2.0**-23
    margins = np.float32(summing + 2.0**-15), np.float32(slack), np.float32(summing + 2.0**-8)
    return margins, row_slack, exact


@kernel(inner=True)
def to_products(
    table: Columns, columns: Ints, n_numeric: int, tiles: Floats, slack: float, tolerable: float
) -> tuple[Floats, float]:
    """Prepare `tiles` for distances as |a|² + |b|² - 2a·b, which takes half the arithmetic.

    That form has an absolute error. Return the squared norms and the wider `slack`, or no norms
    and unchanged tiles if that would pass `tolerable`.
    """
    norms, root_two = np.zeros(len(tiles) * LANES), np.float32(2**0.5)
    for tile in range(len(tiles)):
        for position in range(n_numeric):
            middle = table.middle[columns[position]]
            for lane in range(LANES):
                value = np.float64((tiles[tile, position, lane] - middle) * root_two)
                norms[tile * LANES + lane] += value * value / 2
    rounded, largest = np.empty(len(norms), np.float32), 0.0
    for slot in range(len(norms)):
        rounded[slot], largest = norms[slot], norms[slot] if norms[slot] > largest else largest
    # Centring and scaling round each input twice more, at up to twice its size.
    wider = 32 * slack + 4 * (n_numeric + 8) * 2.0**-24 * largest
    if wider > tolerable:
        return rounded[:0], slack
    for tile in range(len(tiles)):
        for position in range(n_numeric):
            middle = table.middle[columns[position]]
            for lane in range(LANES):
                tiles[tile, position, lane] = (tiles[tile, position, lane] - middle) * root_two
    return rounded, wider
