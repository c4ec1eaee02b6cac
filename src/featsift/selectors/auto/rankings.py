"""The rankings that `auto` starts from. No one ranking wins on every table."""

from dataclasses import replace

import numpy as np

from featsift._core.arrays import Floats, Ints
from featsift.classifiers.base import Rows
from featsift.search.search import Search
from featsift.selectors.auto.judge import led_by
from featsift.selectors.rankers import Anova, Importance, Lasso, ReliefF, mrmr_order

RANKED_ROWS = 5000
TREE_POOL, RELIEF_POOL, MOST_GREEDY_PICKS = 300, 100, 100


def rankings(search: Search) -> Ints:
    """Orders of the allowed columns, best first, as (rankings, columns).

    ReliefF sees interactions, mRMR and the lasso avoid redundancy, and extra trees do a little of
    both. Trees and ReliefF run twice, since they see more once most of the noise is gone.
    """
    rows, run = ranked_rows(search), (search.seed, search.n_jobs)
    trees = Importance(n_estimators=int(np.clip(200_000 // len(rows.y), 60, 300)), random_cuts=True)

    def by_mrmr(order: Ints, relevance: Floats) -> Ints:
        picks = mrmr_order(rows.take(columns=order), relevance, min(len(order), MOST_GREEDY_PICKS))
        return led_by(order[picks], order)

    by_relief = _by_relief(rows, *run)
    by_f, f_scores = Anova().ranking(rows, *run)
    by_trees, importances = trees.ranking(rows, *run)
    overall = consensus(np.array([by_relief, by_f, by_trees]))
    pool, leaders = _shortlist(overall, TREE_POOL), overall[:TREE_POOL]
    in_pool, pool_importances = trees.ranking(rows.take(columns=pool), *run)
    orders = [
        led_by(pool[in_pool], overall),
        led_by(by_mrmr(pool[in_pool], pool_importances[in_pool]), overall),
        by_relief,
        by_mrmr(by_trees, importances[by_trees]),
        by_mrmr(by_f, f_scores[by_f]),
        led_by(leaders[Lasso().order(rows.take(columns=leaders), *run)], overall),
    ]
    return np.flatnonzero(search.space.allowed).take(orders)


def by_neighbours(search: Search) -> Ints:
    order = _by_relief(ranked_rows(search), search.seed, search.n_jobs)
    return np.flatnonzero(search.space.allowed)[order]


def ranked_rows(search: Search) -> Rows:
    """The allowed columns of a sample of the rows, with the weights that the score gives them."""
    rows: Rows = search.data.rows
    allowed = search.space.allowed
    if len(rows.y) > RANKED_ROWS:
        rows = rows.take(search.evaluator.splitter.sample(RANKED_ROWS))
    if search.evaluator.scoring.class_wise:
        rows = replace(rows, weights=rows.fit_weights("balanced"))
    return rows if allowed.all() else rows.take(columns=allowed)


def consensus(orders: Ints) -> Ints:
    """One order by reciprocal rank, so that a column leads if any ranking puts it high."""
    votes = np.bincount(orders.ravel(), np.tile(1 / (np.arange(orders.shape[1]) + 5), len(orders)))
    return np.argsort(-votes, kind="stable")[: orders.shape[1]]


def _by_relief(rows: Rows, seed: int, n_jobs: int) -> Ints:
    relief = ReliefF(sample_size=1000)
    order = relief.order(rows, seed, n_jobs)
    near = _shortlist(order, RELIEF_POOL)
    return led_by(near[relief.order(rows.take(columns=near), seed, n_jobs)], order)


def _shortlist(order: Ints, most: int) -> Ints:
    return order[: min(most, max(len(order) // 2, 10))]
