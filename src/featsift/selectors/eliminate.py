"""Recursive elimination: rank with the model, drop the weakest columns, and rank again."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from featsift._core.arrays import Bools, Floats, Ints
from featsift._core.checks import number, positive_number
from featsift.search.method import Method
from featsift.search.search import Search
from featsift.search_spaces import BoundSpace
from featsift.selectors.rankers import Importance

STEP = 0.2
# Far above the sizes that people keep, two steps are taken at once.
SMALL_STEPS_FROM = 48
KEPT_SHARE, VARIATIONS_PER_COLUMN = 0.75, 8


@dataclass(frozen=True)
class Eliminate(Method):
    """Rank by the estimator's own importances or coefficients. Without any, by its scores.

    Every size on the way is scored, and the best fitness wins.
    """

    step: float = STEP
    """The share of the columns to drop at a time."""

    def check(self) -> None:
        number("step", positive_number("step", self.step), 0, 1)

    def run(self, search: Search) -> None:
        self.check()
        space, sizes = search.space, shrinking(search.space, self.step)
        order = np.flatnonzero(space.allowed)
        n_scored = sum(size <= space.max_features for size in sizes)
        # A small budget scores fewer sizes, spread over the whole way.
        spread = np.linspace(len(sizes) - n_scored, len(sizes) - 1, 2 * search.remaining + 1)[1::2]
        for at, size in enumerate(sizes):
            if at in spread.round():
                [mask] = space.prefixes(order, [size])
                search.path[int(mask.sum())] = mask
                search.evaluate(mask[None])
            if size > sizes[-1]:
                ranked = _ranked(search, order[:size], len(sizes) - at)
                order = np.concatenate([ranked, order[size:]])


def shrinking(space: BoundSpace, step: float = STEP) -> list[int]:
    """The sizes on the way from all columns to the fewest. The most that may be kept is one."""
    sizes, fewest = [int(space.allowed.sum())], max(space.min_features, int(space.required.sum()))
    while (size := sizes[-1]) > fewest:
        kept = (1 - step) ** (2 if size > SMALL_STEPS_FROM else 1)
        floor = space.max_features if size > space.max_features else fewest
        sizes.append(max(min(int(size * kept), size - 1), floor))
    return sizes


def effects(search: Search, mask: Bools, pool: Ints, count: int) -> Floats:
    """What each column of `pool` is worth, from `count` random variations of `mask`.

    An effect averaged over hundreds of subsets is steadier than one measured in a single subset.
    """
    rng, size = np.random.default_rng(search.seed), int(mask.sum())
    joining = min(0.5, (1 - KEPT_SHARE) * size / max(len(pool) - size, 1))
    margins = np.full((count, len(mask)), -1, np.float32)
    margins[:, pool] = np.where(mask[pool], KEPT_SHARE, joining) - rng.random((count, len(pool)))
    # Under a limit on size, the members that stay are drawn at random.
    variations = search.space.repair(margins > 0, margins)
    if search.evaluator.scorer.detail:
        losses = search.block_losses(variations).mean(axis=1)
    else:
        losses = search.evaluate(variations)
    works = np.isfinite(losses)
    if works.sum() < 2:
        return np.zeros(len(pool))
    present = variations[works][:, pool] - variations[works][:, pool].mean(axis=0)
    gram = present.T @ present + np.eye(len(pool))
    return np.asarray(-np.linalg.solve(gram, present.T @ losses[works]))


def _ranked(search: Search, columns: Ints, n_steps: int) -> Ints:
    mask = np.isin(np.arange(len(search.space.columns)), columns)
    fit = partial(search.evaluator.scorer.importances, mask, search.default_params)
    worth = search.stage(f"importances of {len(columns)}", fit)[columns]
    if np.isnan(worth).any():
        count = min(VARIATIONS_PER_COLUMN * len(columns), search.remaining // n_steps - 1)
        if count > len(columns):
            worth = effects(search, mask, columns, count)
        else:
            # Too many columns to measure each, so the built-in forest thins them out.
            rows = search.data.rows.take(columns=columns)
            worth = Importance().ranking(rows, search.seed, search.n_jobs).scores
    return columns[np.lexsort((-worth, ~search.space.required[columns]))]
