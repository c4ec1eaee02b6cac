"""The one search, behind FeatureSelector, Study, compare and the recipes."""

import logging
import time
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from featsift.classifiers.base import Model
from featsift.errors import DataError, OptionError, SearchError
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.estimators import (
    estimator_cost,
    estimator_name,
    leaves_balancing,
    repeatable,
    resolve_estimator,
)
from featsift.evaluation.evaluator import Evaluator
from featsift.evaluation.folds import Splitter
from featsift.evaluation.job import is_interrupt
from featsift.evaluation.scoring import Scoring
from featsift.notices import shown_once
from featsift.search_spaces import BoundSpace, Choice
from featsift.selectors.estimator_choice import choose_estimator
from featsift.selectors.options import Options, as_method
from featsift.selectors.search import Search, SearchOver
from featsift.selectors.selection import Selection

# Called with the candidates scored so far, and the budget.
type Progress = Callable[[int, int], None]

logger = logging.getLogger(__name__)

TUNING_BUDGET = 40
MOST_SEARCHED_CELLS = 50_000_000
LARGEST_GRID = 100_000


@shown_once()
def select(
    data: Dataset,
    options: Options,
    archive: Archive | None = None,
    progress: Progress | None = None,
) -> Selection:
    """Search all of `data`. On Ctrl-C, return the best so far, marked as interrupted."""
    start, archive, notes = time.monotonic(), archive or Archive(), []
    method, space = as_method(options.method), options.space.bind(data.columns)
    space = _with_repeatable_steps(space, options.seed)
    if np.ptp(data.y) == 0:
        raise DataError(
            "The target has only one class or value in these rows, so there is nothing to predict."
        )
    scoring = Scoring.resolve(options.scoring, data)
    if options.scoring == "auto":
        notes.append(f"Scoring by {scoring.name}.")
    name = options.estimator
    settings: dict[str, Any] = {}
    if name == "auto":
        name, settings, note = choose_estimator(data, space, scoring, options, archive)
        notes.append(note)
    fixed = settings | dict(space.fixed)
    estimator = resolve_estimator(
        name,
        data.task,
        options.seed,
        balances=scoring.balances,
        device=options.device,
    ).set_params(**fixed)
    if scoring.balances and (leaves_balancing(estimator) or isinstance(estimator, Model)):
        notes.append("Predictions treat rare and common classes alike.")
    _check_size(estimator, space, len(data))
    if options.max_rows is not None and isinstance(options.cv, Integral):
        limit = _row_limit(estimator, data) if options.max_rows == "auto" else int(options.max_rows)
        if len(data) > limit:
            notes.append(
                f"Searched a stratified sample of about {limit:,} of the {len(data):,} rows."
            )
            data = data.take(Splitter(data, options.seed).sample(limit))

    tuner, budget, tuning_budget = _plan(method, space, options, estimator, data)
    time_limit = options.time_limit and max(options.time_limit - (time.monotonic() - start), 1e-9)
    with Evaluator(
        data,
        estimator=estimator,
        scoring=scoring,
        cv=options.cv,
        n_jobs=options.n_jobs,
        random_state=options.seed,
        budget=budget,
        time_limit=time_limit,
        scheduler=options.scheduler,
        archive=archive,
        detail=getattr(method, "wants_block_losses", False),
    ) as evaluator:
        _check_size(estimator, space, max(len(train) for train, _ in evaluator.folds))
        if progress is not None:
            evaluator.on_progress = lambda: progress(
                evaluator.n_evaluations, budget + tuning_budget
            )
        search = Search(evaluator, space, options.seed, options.size_weight, archive)
        winner, interrupted = _run(search, method, tuner, tuning_budget)

    history = search.history
    fitness = search.fitness(history.scores(), history.sizes())
    eligible = np.isfinite(fitness)
    eligible[list(search.partial)] = False
    if errors := history.errors():
        notes.append(
            f"{len(errors):,} of {len(history):,} candidates failed, the first with "
            f"{errors[0].partition(':')[0]}. The history has each cause."
        )
        # A cause may quote a cell, so it stays out of the notes, which reports show.
        logger.info("The first cause of a failure: %s", errors[0])
    if time.monotonic() > evaluator.deadline and search.remaining:
        notes.append(f"The time limit ended the search at evaluation {len(history):,}.")
    notes += evaluator.splitter.notes + search.notes
    return Selection(
        history, fitness, eligible, winner, estimator, estimator_name(name), fixed, scoring,
        space.costs, len(data), evaluator.n_replayed, notes, interrupted,
    )  # fmt: skip


def _with_repeatable_steps(space: BoundSpace, seed: int) -> BoundSpace:
    """A hyperparameter's value may be an estimator, such as a pipeline's step."""
    if not space.ranges and not space.fixed:
        return space
    choices = {
        name: Choice([repeatable(value, seed) for value in each.values])
        for name, each in space.ranges.items()
        if isinstance(each, Choice)
    }
    fixed = {name: repeatable(value, seed) for name, value in space.fixed.items()}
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


def default_budget(estimator: Any, n_rows: int) -> int:
    """Thousands of evaluations for `knn` on a small table, dozens for `forest` on a long one."""
    return int(np.clip(3000 / estimator_cost(estimator) * min(1, 5000 / n_rows), 40, 3000))


def _plan(
    method: Any, space: BoundSpace, options: Options, estimator: Any, data: Dataset
) -> tuple[Any, int, int]:
    """The tuner, if any, and the budgets for selection and for tuning."""

    def budget_for(method: Any, usual: int) -> int:
        return LARGEST_GRID if getattr(method, "exhaustive", False) else usual

    budget = options.budget or default_budget(estimator, len(data))
    if options.tune is not None:
        tuner = as_method(options.tune)
        if not space.ranges:
            raise OptionError("There is a tuning stage but nothing to tune. Give params to search.")
        if hasattr(tuner, "check_space"):
            tuner.check_space(space)  # Now, not after the whole selection.
        return tuner, budget, options.tune_budget or budget_for(tuner, TUNING_BUDGET)
    if not space.ranges or getattr(method, "tunes_params", False):
        fits = getattr(method, "exhaustive", False) and space.count(LARGEST_GRID) < LARGEST_GRID
        return None, options.budget or (LARGEST_GRID if fits else budget), 0
    # The method only picks columns, so a part of its budget goes to the hyperparameters.
    tuning_budget = min(TUNING_BUDGET, budget // 3)
    return as_method("tpe"), budget - tuning_budget, tuning_budget


def _run(search: Search, method: Any, tuner: Any, tuning_budget: int) -> tuple[int, bool]:
    """Select, then tune. Return the winner's position, and whether Ctrl-C ended it."""
    space, history = search.space, search.history
    if tuner is not None:
        search.space = replace(space, ranges={})
    interrupted = _attempt(lambda: method.run(search))
    winner, n_selection_studies = search.winner(), len(search.trials)
    if winner is not None and tuner is not None and tuning_budget and not interrupted:
        search.space, search.evaluator.budget = space, len(history) + tuning_budget
        mask = history.masks([winner])[0]
        interrupted = _attempt(lambda: tuner.tune(search, mask))
        packed = history.keys[winner][0]
        winner = search.winner(np.array([each == packed for each, _ in history.keys]))
    if winner is None:
        if interrupted:
            raise KeyboardInterrupt
        search.evaluator.raise_if_all_failed()
        raise SearchError(
            "The search ended before any candidate was fitted in full. Give it more time or budget."
        )
    for number, study in enumerate(search.trials):
        search.archive.keep_trials(study, "selection" if number < n_selection_studies else "tuning")
    return winner, interrupted


def _attempt(stage: Callable[[], None]) -> bool:
    try:
        stage()
    except SearchOver:
        pass
    except (KeyboardInterrupt, SystemError) as error:
        if not is_interrupt(error):
            raise
        return True
    return False
