"""The one search, behind FeatureSelector, Study, compare and the recipes."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from featsift._core.notices import shown_once
from featsift.classifiers.base import Model
from featsift.errors import DataError, OptionError, SearchError
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.evaluator import Evaluator
from featsift.evaluation.folds import Splitter
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.estimators import (
    configured_estimator,
    default_budget,
    estimator_cost,
    leaves_balancing,
    repeatable,
)
from featsift.evaluation.workers.failures import is_interrupt
from featsift.search.estimator_choice import with_chosen_estimator
from featsift.search.method import Method
from featsift.search.methods import as_method
from featsift.search.options import Options
from featsift.search.plan import Plan
from featsift.search.search import Search, SearchOver
from featsift.search.selection import Selection
from featsift.search_spaces import BoundSpace, Choice

# Called with the candidates scored so far, and the budget.
type Progress = Callable[[int, int], None]

logger = logging.getLogger(__name__)

TUNING_BUDGET = 40
MOST_SEARCHED_CELLS = 50_000_000
LARGEST_GRID = 100_000


@shown_once()
def select(
    data: Dataset, plan: Plan, archive: Archive | None = None, progress: Progress | None = None
) -> Selection:
    """Search all of `data`. On Ctrl-C, return the best so far, marked as interrupted."""
    start, archive, options = time.monotonic(), archive or Archive(), plan.options
    if np.ptp(data.y) == 0:
        raise DataError(
            "The target has only one class or value in these rows, so there is nothing to predict."
        )
    scoring = Scoring.resolve(options.scoring, data)
    notes = [f"Scoring by {scoring.name}."] * (options.scoring == "auto")
    if plan.estimator is None:
        plan, note = with_chosen_estimator(data, plan, scoring, archive)
        notes.append(note)
    space = _with_settled_values(plan)
    estimator = configured_estimator(plan.estimator, space.fixed, scoring.balances)
    if scoring.balances and (leaves_balancing(estimator) or isinstance(estimator, Model)):
        notes.append("Predictions treat rare and common classes alike.")
    _check_size(estimator, space, len(data))
    if options.max_rows is not None and isinstance(options.cv, Integral):
        limit = _row_limit(estimator, data) if options.max_rows == "auto" else int(options.max_rows)
        if len(data) > limit:
            notes.append(
                f"Searched a stratified sample of about {limit:,} of the {len(data):,} rows."
            )
            data = data.take(Splitter(data, options.random_state).sample(limit))
    method = as_method(options.method)
    tuner, budget, tuning_budget = _stages(method, space, options, estimator, data)
    (tuner or method).check_space(space)
    time_limit = options.time_limit and max(options.time_limit - (time.monotonic() - start), 1e-9)
    with Evaluator(
        data,
        estimator=estimator,
        scoring=scoring,
        cv=options.cv,
        n_jobs=options.n_jobs,
        random_state=options.random_state,
        budget=budget + tuning_budget,
        time_limit=time_limit,
        scheduler=options.scheduler,
        archive=archive,
        detail=method.wants_block_losses,
    ) as evaluator:
        if progress is not None:
            evaluator.on_progress = lambda: progress(len(evaluator.history), budget + tuning_budget)
        search = Search(evaluator, space, budget, options, archive, tuned_later=tuner is not None)
        winner, interrupted = _run(search, method)
        _keep_studies(search, "selection")
        if tuner is not None and tuning_budget and not interrupted:
            notes += search.notes
            search = search.tuning(space, winner, tuning_budget)
            winner, interrupted = _run(search, tuner)
            _keep_studies(search, "tuning")
    history = search.history
    fitness = search.fitness(history.scores(), history.sizes())
    if errors := history.errors():
        notes.append(
            f"{len(errors):,} of {len(history):,} candidates failed, the first with "
            f"{errors[0].partition(':')[0]}. The history has each cause."
        )
        # A cause may quote a cell, so it stays out of the notes, which reports show.
        logger.info("The first cause of a failure: %s", errors[0])
    if time.monotonic() > evaluator.deadline and search.remaining:
        notes.append(f"The time limit ended the search at evaluation {len(history):,}.")
    return Selection(
        plan, history, fitness, search.eligible(), winner, estimator, scoring, len(data),
        evaluator.n_replayed, notes + evaluator.splitter.notes + search.notes, interrupted,
        search.path,
    )  # fmt: skip


def _with_settled_values(plan: Plan) -> BoundSpace:
    """A hyperparameter's value may be an estimator, such as a pipeline's step, or count columns."""
    space, seed = plan.space, plan.options.random_state
    if not space.ranges and not space.fixed:
        return space
    choices = {
        name: Choice([repeatable(plan.followed(name, value), seed) for value in each.values])
        for name, each in space.ranges.items()
        if isinstance(each, Choice)
    }
    fixed = {
        name: repeatable(plan.followed(name, value), seed) for name, value in space.fixed.items()
    }
    return replace(space, ranges={**space.ranges, **choices}, fixed=fixed)


def _check_size(estimator: Any, space: BoundSpace, n_rows: int) -> None:
    """Refuse a built-in model that cannot take these rows at the top of its ranges."""
    if isinstance(estimator, Model):
        tops = {name: each.decode(1) for name, each in space.ranges.items()}
        copy(estimator).set_params(**tops).check_size(n_rows, space.max_features)


def _row_limit(estimator: Any, data: Dataset) -> int:
    cost = estimator_cost(estimator)
    by_cost = 100_000 if cost <= 2 else 20_000 if cost <= 30 else 5_000
    return min(by_cost, max(MOST_SEARCHED_CELLS // len(data.columns), 2_000))


def _stages(
    method: Method, space: BoundSpace, options: Options, estimator: Any, data: Dataset
) -> tuple[Method | None, int, int]:
    """The tuner, if any, and the budgets for selection and for tuning."""
    budget = options.budget or default_budget(estimator, len(data))
    if options.tune is not None:
        if not space.ranges:
            raise OptionError("There is a tuning stage but nothing to tune. Give params to search.")
        tuner = as_method(options.tune)
        usual = LARGEST_GRID if tuner.exhaustive else TUNING_BUDGET
        return tuner, budget, options.tune_budget or usual
    if not space.ranges or method.tunes_params:
        fits = method.exhaustive and space.count(LARGEST_GRID) < LARGEST_GRID
        return None, options.budget or (LARGEST_GRID if fits else budget), 0
    # The method only picks columns, so a part of its budget goes to the hyperparameters.
    tuning_budget = min(TUNING_BUDGET, budget // 3)
    return as_method("tpe"), budget - tuning_budget, tuning_budget


def _run(search: Search, method: Method) -> tuple[int, bool]:
    """Return the winner's position in the history, and whether Ctrl-C ended the search."""
    interrupted = False
    try:
        with suppress(SearchOver):
            method.run(search)
    except (KeyboardInterrupt, SystemError) as error:
        if not (interrupted := is_interrupt(error)):
            raise
    if (winner := search.winner()) is not None:
        return winner, interrupted
    if interrupted:
        raise KeyboardInterrupt
    search.evaluator.raise_if_all_failed()
    raise SearchError(
        "The search ended before any candidate was fitted in full. Give it more time or budget."
    )


def _keep_studies(search: Search, stage: str) -> None:
    for study in search.optuna_studies:
        search.archive.keep_trials(study, stage)
