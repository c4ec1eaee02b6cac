"""`auto` for `boosting`, whose fits say what each column and each move is worth."""

import time
from copy import copy
from functools import cache
from numbers import Integral

import numpy as np

from featsift._core.arrays import Bools, Floats, Folds, Ints
from featsift.classifiers.trees.elimination import eliminate_by_fold
from featsift.classifiers.trees.model import TreePredictor
from featsift.classifiers.trees.moves import estimate_moves
from featsift.evaluation.workers.scorer import FoldScorer
from featsift.search.search import Search
from featsift.selectors.auto.judge import (
    CLEARLY,
    ENOUGH_TESTED_ROWS,
    Judge,
    enough,
    led_by,
    smoothed,
    standard_error,
)
from featsift.selectors.auto.rankings import by_neighbours, ranked_rows
from featsift.selectors.auto.refining import take_best_moves
from featsift.selectors.eliminate import shrinking
from featsift.selectors.rankers import Anova

# A small table is cheap and noisy, so its folds are drawn again until they hold this many cells.
REPEATED_CELLS, MOST_REPEATS = 200_000, 4
# Moves are made of the few weakest members and best outsiders, and the likeliest are fitted.
MOST_OUTSIDERS, N_ENDS, N_CONFIRMED, MOST_ROUNDS = 300, 4, 10, 5
# Past this size, one column more or less is lost in the noise.
LARGEST_IMPROVED = 24
NEAR_SIZES = 5, 15
# The last steps of the elimination are taken again from this many more columns, in smaller steps.
MOST_THINNED, THINNING_STEP, THINNED_ON_PATH = 16, 0.1, 10
# The share of a member's worth that comes from its gains.
STEADINESS = 0.15
# The curve is an average of folds already, so smoothing may raise a point only this much.
MOST_SMOOTHING = 0.002


def by_elimination(judge: Judge) -> None:
    search, space = judge.search, judge.search.space
    sizes = np.array(shrinking(space))
    eliminated = cache(lambda: _eliminated(search, sizes))
    judge.order = search.stage("elimination", lambda: eliminated()[0])
    losses = search.stage("loss by size", lambda: eliminated()[1])
    means = smoothed(losses.mean(axis=1), MOST_SMOOTHING)
    # The less the rows can tell a size from the best, the less it is trusted to be as good.
    doubt = standard_error(losses - losses[means.argmin()]) / 2 if np.isfinite(means).all() else 0
    totals = means + doubt + judge.price(sizes)
    allowed = sizes <= space.max_features
    size = int(sizes[allowed][totals[allowed].argmin()])
    judge.take(space.prefixes(judge.order, [size])[0])
    if size <= LARGEST_IMPROVED and search.remaining:
        leaders = judge.order[: size + min(2 * size, MOST_THINNED)]
        judge.take_if_better(space.prefixes(_thinned(search, leaders, size), [size]))
    # Trees miss columns that say nothing except together.
    near = search.stage("neighbours", lambda: by_neighbours(search))
    if judge.take_if_better(space.prefixes(near, NEAR_SIZES), CLEARLY):
        judge.order = near
        judge.take(judge.mask)
    for _ in range(MOST_ROUNDS if judge.mask.sum() <= LARGEST_IMPROVED else 0):
        if not search.remaining or not take_best_moves(judge, _likely_moves(judge)):
            break
    # The smallest sizes of the path can least afford two columns that say the same.
    leaders = judge.order[: min(judge.mask.sum(), THINNED_ON_PATH)]
    judge.order = led_by(_thinned(search, leaders, 1), judge.order)
    judge.take(judge.mask)


def _eliminated(search: Search, sizes: Ints) -> tuple[Ints, Floats]:
    """An order of the columns, and block losses by size on rows that did not help to pick them."""
    model = copy(search.estimator).set_params(**search.default_params)
    scorer = FoldScorer(search.data, model, search.evaluator.scoring, _folds(search), True, None)
    predictor = scorer.route[0]
    assert isinstance(predictor, TreePredictor)
    predictor.n_jobs = search.n_jobs
    # Columns that no tree uses stay in this order.
    allowed = np.flatnonzero(search.space.allowed)
    start = allowed[Anova().order(ranked_rows(search), search.seed, search.n_jobs)]
    order, outputs = eliminate_by_fold(predictor, start, sizes, search.space.required)
    return order, search.losses_of(scorer.outcomes(outputs, [{}] * len(sizes)))


def _folds(search: Search) -> Folds:
    data, folds, cv = search.data, enough(search.evaluator.folds), search.options.cv
    cells = len(data) * int(search.space.allowed.sum()) * max(len(data.classes) - 1, 1)
    if not isinstance(cv, Integral) or data.times is not None or len(data) > ENOUGH_TESTED_ROWS:
        return folds
    splitter, folds = copy(search.evaluator.splitter), list(folds)
    splitter.notes = []
    for _ in range(1, min(REPEATED_CELLS // cells, MOST_REPEATS)):
        splitter.seed += 1
        folds += splitter.folds(cv)
    return folds


def _worth(search: Search, mask: Bools, outsiders: Ints) -> Floats:
    """By column: the loss that each member saves, and that each of `outsiders` would."""
    predictor = copy(search.evaluator.scorer.route[0])
    assert isinstance(predictor, TreePredictor)
    predictor.model = copy(predictor.model).set_params(**search.default_params)
    predictor.folds = enough(predictor.folds)
    moves = estimate_moves(predictor, np.flatnonzero(mask), outsiders)
    # A member's share of the gains is biased but steady, and its estimate is the reverse.
    steady = STEADINESS * moves.gains * max(1 - moves.loss, 0)
    return np.asarray(moves.dropping + moves.adding + steady)


def _thinned(search: Search, columns: Ints, size: int) -> Ints:
    """Reorder by eliminating down to `size`, first what the other columns can stand in for."""
    order, count, space = columns.copy(), len(columns), search.space
    while count > size and time.monotonic() < search.evaluator.deadline:
        kept = order[:count]
        worth = _worth(search, np.isin(np.arange(len(space.columns)), kept), kept[:0])
        order[:count] = kept[np.lexsort((-worth[kept], ~space.required[kept]))]
        count = max(size, count - max(int(THINNING_STEP * count), 1))
    return order


def _likely_moves(judge: Judge) -> Bools:
    """Drops, additions and swaps, by what one fit expects of them."""
    search, space, mask = judge.search, judge.search.space, judge.mask
    outsiders = judge.order[mask.sum() :][:MOST_OUTSIDERS]
    worth = _worth(search, mask, outsiders)
    members = np.flatnonzero(mask & ~space.required)
    weakest = members[np.argsort(worth[members], kind="stable")[:N_ENDS]]
    best = outsiders[np.argsort(-worth[outsiders], kind="stable")[:N_ENDS]]
    none = np.zeros_like(mask)
    outs, ins = (
        np.vstack([none, space.heads == space.heads[each, None]]) for each in (weakest, best)
    )
    moved = (mask & ~outs[:, None] | ins).reshape(-1, len(mask))[1:]
    moved = moved[space.allows(moved) & search.is_new(moved)]
    expected = moved @ worth - judge.net_price(moved.sum(axis=1))
    return moved[np.argsort(-expected, kind="stable")[:N_CONFIRMED]]
