"""Improving a subset without chasing noise."""

import numpy as np

from featsift._core.arrays import Bools
from featsift.selectors.auto.judge import Judge

N_VOTERS = 200
N_OUTSIDERS, N_SWAPPED, MOST_ROUNDS = 40, 3, 6


def take_best_moves(judge: Judge, moved: Bools) -> bool:
    """Score these neighbours of the subset, then make the good moves in turn while each pays."""
    before, moved = judge.mask, moved[: -(-judge.search.remaining * 2 // 3)]
    margins = judge.margins(before, moved)
    for change in (moved ^ before)[np.argsort(-margins, kind="stable")[: (margins > 0).sum()]]:
        if not (change & (judge.mask ^ before)).any():
            judge.take_if_better((judge.mask ^ change)[None])
    return judge.mask is not before


def refine(judge: Judge) -> None:
    """Drop, add and swap single columns while that pays, by fitting every move."""
    space = judge.search.space
    for _ in range(MOST_ROUNDS):
        members = judge.order[: judge.mask.sum()][::-1]
        dropped = take_best_moves(judge, space.toggled(judge.mask, members))
        larger = space.toggled(judge.mask, judge.order[judge.mask.sum() :][:N_OUTSIDERS])
        grown = take_best_moves(judge, larger if len(larger) else _swaps(judge))
        if not (dropped or grown) or not judge.search.remaining:
            break


def vote(judge: Judge) -> None:
    """Find the best subset so far under many reweightings of the rows, and keep the usual columns.

    The block losses are known already, so this costs one evaluation.
    """
    search, rng = judge.search, np.random.default_rng(judge.search.seed)
    tried = search.history.masks(np.flatnonzero(np.isfinite(search.history.scores())).tolist())
    if not len(tried):
        return
    losses = search.block_losses(tried)
    weights = rng.dirichlet(np.ones(losses.shape[1]), N_VOTERS)
    totals = np.einsum("cb,vb->vc", losses, weights) + judge.net_price(tried.sum(axis=1))
    shares = tried[totals.argmin(axis=1)].mean(axis=0)
    order = judge.order[np.argsort(-shares[judge.order], kind="stable")]
    judge.take_unless_clearly_worse(search.space.prefixes(order, [round(shares.sum())])[0])


def _swaps(judge: Judge) -> Bools:
    """At a limit on size or cost: outsiders in place of the members that matter least."""
    search, space, mask = judge.search, judge.search.space, judge.mask
    smaller = mask & (space.heads != np.unique(space.heads[mask & ~space.required])[:, None])
    measured = space.allows(smaller) & ~search.is_new(smaller)
    margins = np.full(len(smaller), -np.inf)
    margins[measured] = judge.margins(mask, smaller[measured], 0)
    # Under a minimum size none could be measured, so all are tried.
    weakest = smaller[np.argsort(-margins, kind="stable")[: N_SWAPPED if measured.any() else None]]
    count = min(max(search.remaining // (2 * len(weakest) + 1), 1), N_OUTSIDERS)
    outsiders = judge.order[mask.sum() :][:count]
    return np.vstack([smaller[:0], *(space.toggled(base, outsiders) for base in weakest)])
