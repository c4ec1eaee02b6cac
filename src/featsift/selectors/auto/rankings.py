"""The rankings that `auto` starts from. No one ranking wins on every table."""

from dataclasses import replace

import numpy as np

from featsift._core.arrays import Floats, Ints
from featsift.evaluation.folds import Splitter
from featsift.search.search import Search
from featsift.selectors.rankers import Anova, Importance, ReliefF, mrmr_order

RANKED_ROWS = 5000
TREE_POOL, RELIEF_POOL, MOST_GREEDY_PICKS = 300, 100, 100


def rankings(search: Search) -> Ints:
    """Orders of the allowed columns, best first, as (rankings, columns).

    ReliefF sees interactions, mRMR avoids redundancy, and extra trees do a little of both. Trees
    and ReliefF run twice, since they see more once most of the noise is gone.
    """
    rows, allowed = search.data.rows, np.flatnonzero(search.space.allowed)
    sample: Ints = np.arange(len(rows.y))
    if len(sample) > RANKED_ROWS:
        sample = Splitter(search.data, search.seed).sample(RANKED_ROWS)
    rows = rows.take(sample, allowed)
    if search.evaluator.scoring.class_wise:
        rows = replace(rows, weights=rows.fit_weights("balanced"))
    trees = Importance(n_estimators=int(np.clip(200_000 // len(sample), 60, 300)), random_cuts=True)
    relief, run = ReliefF(sample_size=1000), (search.seed, search.n_jobs)

    def shortlist(order: Ints, most: int) -> Ints:
        return order[: min(most, max(len(order) // 2, 10))]

    def by_mrmr(order: Ints, relevance: Floats) -> Ints:
        picks = mrmr_order(rows.take(columns=order), relevance, min(len(order), MOST_GREEDY_PICKS))
        return _led_by(order[picks], order)

    by_relief = relief.order(rows, *run)
    by_f, f_scores = Anova().ranking(rows, *run)
    by_trees, importances = trees.ranking(rows, *run)
    overall = consensus(np.array([by_relief, by_f, by_trees]))
    pool, near = shortlist(overall, TREE_POOL), shortlist(by_relief, RELIEF_POOL)
    in_pool, pool_importances = trees.ranking(rows.take(columns=pool), *run)
    orders = [
        _led_by(pool[in_pool], overall),
        _led_by(by_mrmr(pool[in_pool], pool_importances[in_pool]), overall),
        _led_by(near[relief.order(rows.take(columns=near), *run)], by_relief),
        by_mrmr(by_trees, importances[by_trees]),
        by_mrmr(by_f, f_scores[by_f]),
    ]
    return allowed.take(orders)


def consensus(orders: Ints) -> Ints:
    """One order by reciprocal rank, so that a column leads if any ranking puts it high."""
    votes = np.bincount(orders.ravel(), np.tile(1 / (np.arange(orders.shape[1]) + 5), len(orders)))
    return np.argsort(-votes, kind="stable")[: orders.shape[1]]


def _led_by(head: Ints, order: Ints) -> Ints:
    return np.concatenate([head, order[~np.isin(order, head)]])
