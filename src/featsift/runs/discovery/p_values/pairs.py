"""Each column's likeliest partner, for pairs that act only together."""

import numpy as np

from featsift._core.arrays import Array, Floats, Ints
from featsift._core.threads import thread_map
from featsift.runs.discovery.p_values.shapes import Shapes

# A table too large for all its pairs tries as many partners as these allow.
MOST_PRODUCTS, MOST_PAIRS, MOST_CELLS, BLOCK_CELLS = 5e9, 4e6, 2e7, 2**18


def n_partners(shapes: Shapes, n_outputs: int) -> int:
    n_columns, n_rows = shapes.codes.shape
    affordable = MOST_PRODUCTS / (4 * n_columns * n_rows * n_outputs)
    return int(min(n_columns, affordable, MOST_PAIRS / n_columns, MOST_CELLS / (2 * n_rows)))


def best_partners(
    shapes: Shapes, columns: Ints, partners: Ints, signal: Floats, n_jobs: int
) -> tuple[Ints, Floats]:
    """Partners and rough chi-squared statistics, as (2, columns): by one shape each, and by two."""
    theirs, outputs = _two_shapes(shapes, partners), signal.T.astype(np.float32)
    their_squares = theirs * theirs
    # Where rare values coincide the variance is larger than usual, and must not look like signal.
    row_squares = (outputs * outputs).mean(axis=0)
    usual = their_squares @ row_squares + np.float32(1e-12)

    def search(own: Ints) -> tuple[Ints, Floats]:
        ours = _two_shapes(shapes, own)
        squares = np.zeros((len(ours), len(theirs)), np.float32)
        for output in outputs:
            squares += np.square((ours * output) @ theirs.T)
        squares /= np.maximum((ours * ours * row_squares) @ their_squares.T, usual)
        halves = squares.reshape(2, len(own), 2, len(partners))
        statistics = np.stack([halves[0, :, 0], halves.sum(axis=(0, 2))])
        statistics *= own[:, None] != partners
        return partners[statistics.argmax(axis=2)], statistics.max(axis=2)

    width = max(BLOCK_CELLS // max(len(signal), len(partners)), 8)
    found = thread_map(search, np.split(columns, range(width, len(columns), width)), n_jobs)
    return np.hstack([each[0] for each in found]), np.hstack([each[1] for each in found])


def _two_shapes(shapes: Shapes, columns: Ints) -> Array:
    """Every column's first shape, then every column's second, as (2 * columns, rows)."""
    codes = shapes.codes[columns]
    return np.vstack([np.take_along_axis(shapes.bases[columns, :, at], codes, 1) for at in (0, 1)])
