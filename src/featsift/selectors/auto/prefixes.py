"""`auto` for any model: choosing a ranking, and how many of its columns to take."""

import numpy as np

from featsift._core.arrays import Bools, Ints
from featsift.selectors.auto.judge import Judge, growing, smoothed
from featsift.selectors.auto.rankings import consensus, rankings
from featsift.selectors.auto.refining import refine, vote
from featsift.selectors.eliminate import effects

MOST_SIZES = 20
# Up to here sizes are tried closely. A few larger ones, and all columns, keep wide needs in reach.
CLOSE_SIZES_UP_TO = 150
PROBE_SIZE = 12
# With a budget this large a subset is cheap, and hundreds can go on estimating columns' effects.
CHEAP_BUDGET, N_VARIATIONS = 500, 400
# On a table with more columns than rows, fitting fewer errors than this only fits noise.
FEWEST_ERRORS = 12
# Past this size no single column matters enough to measure.
LARGEST_REFINED = 200


def by_rankings(judge: Judge) -> None:
    search = judge.search
    orders = search.stage("rankings", lambda: rankings(search))
    judge.order = consensus(orders)
    # This stands if time runs out before anything is compared.
    judge.mask = search.space.prefixes(judge.order, [PROBE_SIZE])[0]
    judge.take(_best_prefix(judge, orders))
    if is_cheap := search.remaining >= CHEAP_BUDGET:
        vote(judge)
        rows_in_error = search.block_losses(judge.mask[None]).mean() * len(search.data)
        if len(search.data) < judge.n_allowed and rows_in_error < FEWEST_ERRORS:
            return
    if judge.mask.sum() > LARGEST_REFINED:
        return
    for _ in range(2 if is_cheap else 0):
        _reorder_by_effect(judge)
    refine(judge)
    if is_cheap:
        vote(judge)


def _best_prefix(judge: Judge, orders: Ints) -> Bools:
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
        losses = search.block_losses(_curves(judge, orders, [probe])[:, 0]).mean(axis=1)
        orders, count = orders[[losses.argmin()]], min(search.remaining, 9)
        if count < 3:
            return _best_on_curves(judge, orders, [probe])
    close = max(min(high, CLOSE_SIZES_UP_TO), low)
    far = growing(close, high, min(count // 5, int(np.log2(high / close))) + 1)[1:-1]
    far += [high] * (high > close)
    return _best_on_curves(judge, orders, growing(low, close, count - len(far)) + far)


def _reorder_by_effect(judge: Judge) -> None:
    """Rank the members and as many outsiders by their effects in many subsets, and cut again."""
    search, mask, size = judge.search, judge.mask, int(judge.mask.sum())
    pool = judge.order[: size + max(size, 15)]
    found = effects(search, mask, pool, min(N_VARIATIONS, search.remaining // 4))
    # The rankings are evidence too, so members keep a head start.
    order = pool[np.argsort(-(found + found.std() * mask[pool]), kind="stable")]
    sizes = growing(max(size // 3, 1), min(len(pool), search.space.max_features), 12)
    judge.take_unless_clearly_worse(_best_on_curves(judge, order[None], sizes))


def _curves(judge: Judge, orders: Ints, sizes: list[int]) -> Bools:
    # One size a call, since groups and costs can give several sizes the same subset.
    prefixes = judge.search.space.prefixes
    return np.array([[prefixes(order, [size])[0] for size in sizes] for order in orders])


def _best_on_curves(judge: Judge, orders: Ints, sizes: list[int]) -> Bools:
    masks = _curves(judge, orders, sizes).reshape(len(orders) * len(sizes), -1)
    losses = judge.search.block_losses(masks).mean(axis=1).reshape(len(orders), -1)
    return np.asarray(
        masks[(smoothed(losses).ravel() + judge.net_price(masks.sum(axis=1))).argmin()]
    )
