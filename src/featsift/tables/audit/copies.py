"""Find rows that are near copies of each other, so that a split can keep them together.

Two rows are alike by how few rows lie between them in each column (Lin's similarity), which needs
no scale and lets a few columns differ freely. A row has near copies if a few rows are far more
like it than the next are. They matter when they also tell its target better than the next do:
that difference is what a model would gain by memorising.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from featsift._core.arrays import Array, Floats, Ints
from featsift.tables.encoding import Encoder
from featsift.tables.hashing import row_ids

# Probes times rows times columns. It bounds the cost on tables that have no copies.
_WORK = 40_000_000
_FEWEST_PROBES, _MOST_PROBES = 60, 300
_FEWEST_COLUMNS, _MOST_COLUMNS = 24, 256
_MOST_COPIES, _SMALLEST_CLASS = 256, 20
# Copies are at least this many times as similar as the next rows.
_CLEAR_GAP = 1.25
# The share of all there is to predict that memorising must gain, and in standard errors.
_LEAST_GAIN, _LEAST_EVIDENCE = 0.1, 3.5
_N_NEXT, _N_LINKS, _LINKING_COLUMNS = 3, 8, 12


@dataclass(frozen=True)
class _Ranks:
    """Each cell's value as the stretch that it takes up in its sorted column, from 0 to 1."""

    low: Floats
    high: Floats
    own: Floats
    """Each row's likeness to itself."""

    @classmethod
    def of(cls, frame: pd.DataFrame) -> _Ranks:
        values = Encoder().fit(frame).transform(frame).T
        low, high = np.empty((2, *values.shape), np.float32)
        for column, cells in enumerate(values):
            _, codes, counts = np.unique(cells, return_inverse=True, return_counts=True)
            ends = counts.cumsum() / len(cells)
            low[column], high[column] = np.append(0, ends)[codes], ends[codes]
        high = np.maximum(high, np.nextafter(low, np.float32(2)))
        return cls(low, high, -np.log(high - low).sum(axis=0))

    def similarity(self, first: Ints | slice, second: Ints | slice) -> Floats:
        spans = np.maximum(self.high[:, first], self.high[:, second])
        spans -= np.minimum(self.low[:, first], self.low[:, second])
        shared = -np.log(spans, out=spans).sum(axis=0)
        return np.asarray(2 * shared / (self.own[first] + self.own[second] + 1e-9))


def near_copies(X: pd.DataFrame, y: Array, classifies: bool) -> Ints | None:
    """Equal numbers for rows that are near copies, or None if memorising would gain nothing.

    `y` holds class codes, or numbers.
    """
    ids = row_ids(X)
    distinct = np.unique(ids, return_index=True)[1]
    if len(distinct) < 30 or X.shape[1] < 2:
        return None
    width = int(np.clip(_WORK // (_MOST_PROBES * len(distinct)), _FEWEST_COLUMNS, _MOST_COLUMNS))
    columns = np.unique(np.linspace(0, X.shape[1] - 1, width).round().astype(int))
    ranks = _Ranks.of(X.iloc[:, columns].take(distinct))
    found = _probe(ranks, y[distinct], classifies)
    return None if found is None else _linked(ranks, *found)[ids]


def _probe(ranks: _Ranks, y: Array, classifies: bool) -> tuple[Ints, Floats] | None:
    """Some pairs of near copies, and for each the similarity halfway to the next row's."""
    labels = y if classifies else np.zeros(len(y), int)
    sizes, places = np.bincount(labels), pd.Series(y).rank(pct=True).to_numpy()
    n_probes = np.clip(_WORK // ranks.low.size, _FEWEST_PROBES, _MOST_PROBES)
    # Every class gets its share of the probes.
    order = np.argsort(np.random.default_rng(0).random(len(y)) * sizes[labels])
    pairs, limits, gains = [], [], []
    for row in order[:n_probes].tolist():
        # A cluster that makes up much of a class is the class, not copies.
        most = min(_MOST_COPIES, sizes[labels[row]] // 4)
        if sizes[labels[row]] < _SMALLEST_CLASS:
            continue
        alike = ranks.similarity(slice(row, row + 1), slice(None))
        alike[row] = -1
        nearest = np.argpartition(-alike, most + _N_NEXT)[: most + _N_NEXT]
        nearest = nearest[np.argsort(-alike[nearest], kind="stable")]
        gaps = alike[nearest[:most]] / (alike[nearest[1 : most + 1]] + 1e-9)
        if gaps.max() < _CLEAR_GAP:
            gains.append(0.0)
            continue
        n_copies = int(gaps.argmax()) + 1
        others = nearest[: n_copies + _N_NEXT]
        agree = y[others] == y[row] if classifies else 1 - 3 * abs(places[others] - places[row])
        gains.append(agree[:n_copies].mean() - agree[n_copies:].mean())
        pairs.append((row, nearest[n_copies - 1]))
        limits.append(alike[nearest[n_copies - 1 : n_copies + 1]].mean())
    if len(pairs) < 2:
        return None
    to_predict = 1 - 1 / np.count_nonzero(sizes) if classifies else 1
    noise = _LEAST_EVIDENCE * np.std(gains) / np.sqrt(len(gains))
    if np.mean(gains) <= max(_LEAST_GAIN * to_predict, noise):
        return None
    return np.array(pairs), np.array(limits)


def _linked(ranks: _Ranks, pairs: Ints, limits: Floats) -> Ints:
    """Join each row to its copies, found along the columns in which the known pairs agree."""
    from scipy.spatial import KDTree

    middles = (ranks.low + ranks.high) / 2
    moves = np.abs(middles[:, pairs[:, 0]] - middles[:, pairs[:, 1]])
    steadiness = middles.std(axis=1) / (moves.mean(axis=1) + 1e-3)
    steady = np.argsort(-steadiness, kind="stable")[:_LINKING_COLUMNS]
    points = middles[steady].T * steadiness[steady]
    reach = 2 * np.quantile(steadiness[steady] @ moves[steady], 0.9) + 1e-6
    found = KDTree(points).query(points, _N_LINKS + 1, p=1, distance_upper_bound=reach)[1]
    first, place = np.nonzero(found < len(points))
    second = found[first, place]
    alike = ranks.similarity(first, second)
    # A low limit misses no copy, but may chain unrelated rows together.
    for limit in np.quantile(limits, [0.1, 0.5, 0.9]):
        units = connected(first[alike >= limit], second[alike >= limit], len(points))
        if np.bincount(units).max() < len(points) / 8:
            break
    return units


def connected(first: Ints, second: Ints, size: int) -> Ints:
    """Equal numbers, from 0, for the items that these pairs join."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(first)), (first, second)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1], np.int64)


def merged(first: Ints, second: Ints) -> Ints:
    """Equal numbers, from 0, for rows that either numbering joins."""
    starts = int(first.max()) + 1
    joined = connected(first, starts + second, starts + int(second.max()) + 1)
    return np.unique(joined[first], return_inverse=True)[1]
