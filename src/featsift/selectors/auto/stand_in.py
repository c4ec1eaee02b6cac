"""A built-in model that searches in place of a slow one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from featsift.classifiers.base import Model
from featsift.evaluation.evaluator import Evaluator
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.estimators import (
    configured_estimator,
    default_budget,
    estimator_cost,
    resolve_estimator,
)
from featsift.evaluation.models.libraries import library_of
from featsift.search.search import Search
from featsift.selectors.auto.judge import enough

# Rows times the estimator's cost. Below this, it can afford to search for itself.
SLOW_WORK = 100_000
# By the start of the estimator's module. Any other is searched for by boosting.
NEAREST = {
    "sklearn.ensemble._forest": "forest",
    "sklearn.linear_model": "linear",
    "sklearn.discriminant_analysis": "linear",
    "sklearn.neighbors": "knn",
}


def nearest_built_in(search: Search) -> str | None:
    """None if the estimator should search for itself."""
    model = last = search.estimator
    if isinstance(model, Model):
        return None
    while hasattr(last, "steps"):
        last = last.steps[-1][1]
    module = type(last).__module__
    has_trees = library_of(last) is not None or module.startswith("sklearn.ensemble._gb")
    if not has_trees and len(search.data) * estimator_cost(model) <= SLOW_WORK:
        return None
    return next((name for start, name in NEAREST.items() if module.startswith(start)), "boosting")


@contextmanager
def stand_in(search: Search, name: str) -> Iterator[Search]:
    """A search of the same rows and subsets, with a history and a budget of its own."""
    data, scoring, own = search.data, search.evaluator.scoring, search.evaluator
    if not scoring.from_predictions:
        scoring = Scoring.resolve("auto", data)
    model: Any = resolve_estimator(name, data.task, search.seed)
    archive = search.archive.within("stand-in")
    with Evaluator(
        data,
        estimator=configured_estimator(model, {}, scoring.balances),
        scoring=scoring,
        cv=enough(own.folds),
        n_jobs=search.n_jobs,
        random_state=search.seed,
        time_limit=max((own.deadline - time.monotonic()) / 2, 1e-9),
        archive=archive,
        detail=True,
    ) as evaluator:
        space = replace(search.space, ranges={}, fixed={})
        yield Search(evaluator, space, default_budget(model, len(data)), search.options, archive)
