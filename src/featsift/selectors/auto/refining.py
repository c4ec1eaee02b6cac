"""Improving a subset without chasing noise."""

import numpy as np

from featsift._core.arrays import Bools, Ints
from featsift.selectors.auto.judge import Judge
from featsift.selectors.auto.prefixes import curves, growing

# Past this size no single column matters enough to measure.
LARGEST_REFINED = 200
N_PERTURBED, KEPT_SHARE = 400, 0.75
N_VOTERS = 200
N_OUTSIDERS, N_SWAPPED, MOST_ROUNDS = 40, 3, 6
# Standard errors that a move must gain.
CAUTION_TO_ADD, CAUTION_TO_DROP = 0.5, 0.5


def reorder_by_effect(judge: Judge, mask: Bools, promising: Ints) -> Bools:
    """Score many random variations of `mask`, rank columns by their mean effect, and cut again.

    An effect averaged over hundreds of subsets is steadier than one measured in a single subset.
    """
    search, size = judge.search, int(mask.sum())
    if size > LARGEST_REFINED:
        return mask
    outsiders = _outsiders(mask, promising, max(size, 15))
    pool = np.concatenate([np.flatnonzero(mask), outsiders])
    rng = np.random.default_rng(search.seed)
    chances = np.where(
        mask[pool], KEPT_SHARE, min(0.5, (1 - KEPT_SHARE) * size / max(len(outsiders), 1))
    )
    margins = np.full((min(N_PERTURBED, search.remaining // 4), len(mask)), -1, np.float32)
    margins[:, pool] = chances - rng.random((len(margins), len(pool)))
    variations = search.space.repair(margins > 0, margins)
    losses = search.block_losses(variations).mean(axis=1)
    works = np.isfinite(losses)
    if works.sum() < 2:
        return mask
    present = variations[works][:, pool] - variations[works][:, pool].mean(axis=0)
    gram = present.T @ present + np.eye(len(pool))
    effects = -np.linalg.solve(gram, present.T @ losses[works])
    # The rankings are evidence too, so members keep a head start.
    order = pool[np.argsort(-(effects + effects.std() * mask[pool]), kind="stable")]
    sizes = growing(max(size // 3, 1), min(len(pool), search.space.max_features), 12)
    best = judge.best_on_curves(curves(search, order[None], sizes))
    return mask if best is None else _unless_clearly_worse(judge, mask, best)


def vote(judge: Judge, mask: Bools, promising: Ints) -> Bools:
    """Find the best subset so far under many reweightings of the rows, and keep the usual columns.

    The block losses are known already, so this costs one evaluation.
    """
    search, rng = judge.search, np.random.default_rng(judge.search.seed)
    tried = search.history.masks(np.flatnonzero(np.isfinite(search.history.scores())).tolist())
    losses = search.block_losses(tried)
    weights = rng.dirichlet(np.ones(losses.shape[1]), N_VOTERS)
    totals = np.einsum("cb,vb->vc", losses, weights) + judge.price(
        float(losses.mean(axis=1).min()), tried
    )
    shares = tried[totals.argmin(axis=1)].mean(axis=0)
    order = promising[np.argsort(-shares[promising], kind="stable")]
    return _unless_clearly_worse(
        judge, mask, search.space.prefixes(order, [round(shares.sum())])[0]
    )


def _unless_clearly_worse(judge: Judge, current: Bools, proposed: Bools) -> Bools:
    fails = np.isinf(judge.search.evaluate(proposed[None])[0])
    if fails or judge.margins(proposed, current[None], 2)[0] > 0:
        return current
    judge.search.choose(proposed)
    return proposed


def refine(judge: Judge, mask: Bools, promising: Ints) -> Bools:
    """Drop, add and swap single columns while that pays. Each step is named the winner."""
    search, space = judge.search, judge.search.space
    if mask.sum() > LARGEST_REFINED:
        return mask
    for _ in range(MOST_ROUNDS):
        before, members = mask, promising[mask[promising]][::-1]
        mask = _take_best_moves(judge, mask, members, CAUTION_TO_DROP)
        outsiders = _outsiders(mask, promising)
        if len(space.toggled(mask, outsiders)):
            mask = _take_best_moves(judge, mask, outsiders, CAUTION_TO_ADD)
        if len(outsiders) and not len(space.toggled(mask, _outsiders(mask, promising))):
            mask = _swap(judge, mask, promising)
        if np.array_equal(mask, before) or not search.remaining:
            break
    return mask


def _outsiders(mask: Bools, promising: Ints, count: int = N_OUTSIDERS) -> Ints:
    """The most promising columns that are not in `mask`."""
    return promising[~mask[promising]][:count]


def _take_best_moves(judge: Judge, mask: Bools, columns: Ints, caution: float) -> Bools:
    """Measure every flip at once, then take the good ones in turn while each still pays."""
    search = judge.search
    flipped = search.space.toggled(mask, columns)[: search.remaining * 2 // 3]
    margins = judge.margins(mask, flipped, caution)
    for flip in (flipped ^ mask)[np.argsort(-margins, kind="stable")[: (margins > 0).sum()]]:
        moved = (mask ^ flip)[None]
        if search.space.allows(moved)[0] and judge.margins(mask, moved, caution)[0] > 0:
            mask = moved[0]
            search.choose(mask)
    return mask


def _swap(judge: Judge, mask: Bools, promising: Ints) -> Bools:
    """At a limit on size or cost, try outsiders in place of the members that matter least."""
    search, space = judge.search, judge.search.space
    free = mask & ~space.required
    smaller = mask & (space.heads != np.unique(space.heads[free])[:, None])
    measured = space.allows(smaller) & ~search.is_new(smaller)
    margins = np.full(len(smaller), -np.inf)
    margins[measured] = judge.margins(mask, smaller[measured], 0)
    # Under a minimum size none could be measured, so all are tried.
    weakest = smaller[np.argsort(-margins, kind="stable")[: N_SWAPPED if measured.any() else None]]
    outsiders = _outsiders(mask, promising)[: max(search.remaining // (2 * len(weakest) + 1), 1)]
    swaps = [space.toggled(base, outsiders) for base in weakest]
    swapped = np.vstack([smaller[:0], *swaps])[: search.remaining]
    margins = judge.margins(mask, swapped, CAUTION_TO_ADD)
    if len(swapped) and margins.max() > 0:
        mask = swapped[margins.argmax()]
        search.choose(mask)
    return mask
