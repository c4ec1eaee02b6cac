"""Choosing a ranking, and how many of its columns to take."""

import numpy as np

from featsift._core.arrays import Bools, Ints
from featsift.search.search import Search
from featsift.selectors.auto.judge import Judge
from featsift.selectors.auto.rankings import consensus

MOST_SIZES = 20
# Up to here sizes are tried closely. A few larger ones, and all columns, keep wide needs in reach.
CLOSE_SIZES_UP_TO = 150
PROBE_SIZE = 12


def best_prefix(judge: Judge, orders: Ints) -> tuple[Bools | None, Ints]:
    """Return the best leading part of any order, and the orders without columns that fail."""
    search = judge.search
    mask = _search_curves(judge, orders)
    if search.history.errors() and search.remaining > 4:
        # The estimator may refuse some columns, such as text, which spoil every prefix after them.
        suspects = consensus(orders)[: min(search.remaining // 2, 100)]
        alone = np.array([search.space.prefixes([column], [1])[0] for column in suspects])
        sound = ~np.isin(orders, suspects[np.isinf(search.evaluate(alone))])
        if sound.any() and not sound.all():
            orders = orders[sound].reshape(len(orders), -1)
            mask = _search_curves(judge, orders)
    return mask, orders


def curves(search: Search, orders: Ints, sizes: list[int]) -> Bools:
    # One size a call, since groups and costs can give several sizes the same subset.
    return np.array(
        [[search.space.prefixes(order, [size])[0] for size in sizes] for order in orders]
    )


def growing(low: int, high: int, count: int) -> list[int]:
    if high - low < count:
        return list(range(low, high + 1))
    return sorted(set(np.geomspace(low, high, count).round().astype(int).tolist()))


def _search_curves(judge: Judge, orders: Ints) -> Bools | None:
    search, space = judge.search, judge.search.space
    low = max(space.min_features, int(space.required.sum()))
    high = max(min(space.max_features, orders.shape[1]), low)
    count = min(MOST_SIZES, search.remaining // (3 * len(orders)))
    if count < MOST_SIZES:
        # The smallest subsets can still be reached by dropping columns.
        low = max(low, min(3, high // 4))
    if count < 8:
        # Too few evaluations for every curve: one size picks the ranking, which gets the rest.
        probe = max(min(PROBE_SIZE, (high + 1) // 2 if high == orders.shape[1] else high), low)
        orders = orders[: max(search.remaining // 4, 1)]
        losses = search.block_losses(curves(search, orders, [probe])[:, 0]).mean(axis=1)
        orders, count = orders[[losses.argmin()]], min(search.remaining, 9)
        if count < 3:
            return judge.best_on_curves(curves(search, orders, [probe]))
    close = max(min(high, CLOSE_SIZES_UP_TO), low)
    far = growing(close, high, min(count // 5, int(np.log2(high / close))) + 1)[1:-1] + [high] * (
        high > close
    )
    return judge.best_on_curves(curves(search, orders, growing(low, close, count - len(far)) + far))
