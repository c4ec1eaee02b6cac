"""MultiSURF: Relief with each row's own radius in place of a number of neighbours."""

from dataclasses import dataclass

import numpy as np

from featsift._core.arrays import Floats
from featsift._core.checks import whole_number
from featsift._core.compiling import kernel
from featsift._core.threads import thread_map
from featsift.classifiers.base import Rows
from featsift.selectors.rankers.relief import MOST_JOBS, VALUES_PER_JOB, NeighbourRanker, contrast

# Four columns of a tile stay in the first-level cache while a batch of targets visits them.
TILE_ROWS = 1024
TARGETS_PER_BATCH = 16
ONE = np.float32(1)


@dataclass(frozen=True)
class MultiSURF(NeighbourRanker):
    """A row's neighbours are those closer than the mean less half the spread of its distances."""

    sample_size: int | None = 2000
    """How many rows are targets. None uses every row. Any row can be a neighbour."""

    def check(self) -> None:
        super().check()
        if self.sample_size is not None:
            whole_number("sample_size", self.sample_size)

    def scores(self, rows: Rows, seed: int, n_jobs: int) -> Floats:
        X, y = self.shuffled(rows, seed)
        y, tiles = y.astype(np.float64), _tiles(X)
        n_targets = min(self.sample_size or len(y), len(y))
        n_parts = int(np.clip(n_targets * X.size // VALUES_PER_JOB, 1, MOST_JOBS))
        step = -(-n_targets // (n_parts * TARGETS_PER_BATCH)) * TARGETS_PER_BATCH

        def total(first: int) -> Floats:
            return _totals(X, tiles, y, rows.n_classes > 0, first, min(first + step, n_targets))

        totals = np.sum(thread_map(total, range(0, n_targets, step), n_jobs), axis=0)
        return np.asarray(totals[0, :-1] / n_targets) if rows.n_classes else contrast(totals)


def _tiles(X: Floats) -> Floats:
    """X as float32 (tiles, columns, rows of a tile), padded with zeros to suit vector loops."""
    n_rows, n_columns = X.shape
    n_tiles = -(-n_rows // TILE_ROWS)
    height = -(-n_rows // (n_tiles * 32)) * 32
    tiles = np.zeros((n_tiles, -(-n_columns // 4) * 4, height), np.float32)
    for index, tile in enumerate(tiles):
        part = X[index * height : (index + 1) * height]
        tile[:n_columns, : len(part)] = part.T
    return tiles


@kernel()
def _totals(X: Floats, tiles: Floats, y: Floats, classes: bool, first: int, stop: int) -> Floats:
    """Weighted diffs of targets first..stop with their neighbours, laid out for `contrast`."""
    n_tiles, width, height = tiles.shape
    n_sums = 1 if classes else 2
    totals = np.zeros((n_sums, X.shape[1] + 1))
    for start in range(first, stop, TARGETS_PER_BATCH):
        n_targets = min(TARGETS_PER_BATCH, stop - start)
        targets = np.zeros((n_targets, width), np.float32)
        for at in range(n_targets):
            for column in range(X.shape[1]):
                targets[at, column] = X[start + at, column]
        distances = _distances(tiles, targets).reshape(n_targets, n_tiles * height)
        weights = np.zeros((n_sums, n_targets, n_tiles * height), np.float32)
        for at in range(n_targets):
            _mark_neighbours(X, start + at, distances[at], weights[0, at])
            if classes:
                _weigh_classes(y, y[start + at], weights[0, at])
                continue
            for row in range(len(y)):
                near = weights[0, at, row]
                apart = near * abs(y[row] - y[start + at])
                weights[0, at, row], weights[1, at, row] = apart, near - apart
                totals[0, -1] += apart
                totals[1, -1] += near - apart
        for which in range(n_sums):
            sums = _weighted_diffs(tiles, targets, weights[which].reshape(n_targets, -1, height))
            for column in range(X.shape[1]):
                totals[which, column] += sums[column]
    return totals


@kernel(fastmath=True)
def _distances(tiles: Floats, targets: Floats) -> Floats:
    n_tiles, width, height = tiles.shape
    distances = np.zeros((len(targets), n_tiles, height), np.float32)
    for tile in range(n_tiles):
        for group in range(width // 4):
            a, b, c, d = 4 * group, 4 * group + 1, 4 * group + 2, 4 * group + 3
            for at in range(len(targets)):
                ta, tb, tc, td = targets[at, a], targets[at, b], targets[at, c], targets[at, d]
                for row in range(height):
                    distances[at, tile, row] += (
                        min(abs(tiles[tile, a, row] - ta), ONE)
                        + min(abs(tiles[tile, b, row] - tb), ONE)
                        + min(abs(tiles[tile, c, row] - tc), ONE)
                        + min(abs(tiles[tile, d, row] - td), ONE)
                    )
    return distances


@kernel(fastmath=True)
def _weighted_diffs(tiles: Floats, targets: Floats, weights: Floats) -> Floats:
    """Visits every row, weighted 0 if it is no neighbour: vector loops make that the faster way."""
    n_tiles, width, height = tiles.shape
    sums = np.zeros(width)
    for tile in range(n_tiles):
        for group in range(width // 4):
            a, b, c, d = 4 * group, 4 * group + 1, 4 * group + 2, 4 * group + 3
            for at in range(len(targets)):
                ta, tb, tc, td = targets[at, a], targets[at, b], targets[at, c], targets[at, d]
                sa = sb = sc = sd = np.float32(0)
                for row in range(height):
                    weight = weights[at, tile, row]
                    sa += weight * min(abs(tiles[tile, a, row] - ta), ONE)
                    sb += weight * min(abs(tiles[tile, b, row] - tb), ONE)
                    sc += weight * min(abs(tiles[tile, c, row] - tc), ONE)
                    sd += weight * min(abs(tiles[tile, d, row] - td), ONE)
                sums[a] += sa
                sums[b] += sb
                sums[c] += sc
                sums[d] += sd
    return sums


@kernel(fastmath=True)
def _mark_neighbours(X: Floats, target: int, distances: Floats, near: Floats) -> None:
    """Set `near` to 1 for the rows inside the target's radius."""
    n_rows, n_columns = X.shape
    total = squares = 0.0
    for row in range(n_rows):
        distance = np.float64(distances[row])
        total += distance
        squares += distance * distance
    mean = total / max(n_rows - 1, 1)
    radius = mean - np.sqrt(max(squares / max(n_rows - 1, 1) - mean * mean, 0.0)) / 2
    doubt = 2e-7 * np.sqrt(n_columns) * (mean + 1)
    low, high = np.float32(radius - doubt), np.float32(radius + doubt)
    any_close = False
    for row in range(n_rows):
        near[row] = distances[row] < low
        any_close |= (distances[row] >= low) & (distances[row] <= high)
    # Single precision cannot tell on which side of the radius these rows lie.
    for row in range(n_rows if any_close else 0):
        if low <= distances[row] <= high:
            exact = 0.0
            for column in range(n_columns):
                exact += min(abs(X[row, column] - X[target, column]), 1.0)
            near[row] = exact < radius
    near[target] = 0


@kernel(fastmath=True)
def _weigh_classes(y: Floats, label: float, near: Floats) -> None:
    """Turn marks into weights that give the mean over misses less the mean over hits."""
    n_near = n_hits = 0.0
    for row in range(len(y)):
        n_near += near[row]
        n_hits += near[row] * (y[row] == label)
    hit, miss = np.float32(-1 / max(n_hits, 1.0)), np.float32(1 / max(n_near - n_hits, 1.0))
    for row in range(len(y)):
        near[row] *= hit if y[row] == label else miss
