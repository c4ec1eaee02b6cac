"""`estimator="auto"`: try each candidate model on a few promising subsets of the search rows."""

from dataclasses import replace
from numbers import Integral
from typing import Any

import joblib
import numpy as np

from featsift._core.arrays import Floats
from featsift.errors import OptionError
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.evaluator import Evaluator
from featsift.evaluation.folds import Splitter
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.estimators import (
    configured_estimator,
    make_estimator,
    resolve_estimator,
)
from featsift.search.methods import configured
from featsift.search.plan import Plan

# Cheapest first, since a tie goes to the earlier.
CANDIDATES: list[tuple[str, dict[str, Any]]] = [
    ("knn", {}),
    ("linear", {}),
    ("knn", {"scaling": "quantile"}),
    ("boosting", {}),
]
PROBED_ROWS, PROBED_SIZES = 6000, (6, 16, 48)


def with_chosen_estimator(
    data: Dataset, plan: Plan, scoring: Scoring, archive: Archive
) -> tuple[Plan, str]:
    """Return the plan with the best model and its settings, and a note on how it was chosen."""
    space, options, seed = plan.space, plan.options, plan.options.random_state
    needed = {*space.ranges, *space.fixed, *(["device"] if options.device != "cpu" else [])}
    candidates = [
        (name, settings)
        for name, settings in CANDIDATES
        if needed <= set(make_estimator(name).get_params()) and not needed & set(settings)
    ]
    if not candidates:
        raise OptionError(
            f"None of knn, linear and boosting has all of the parameters {sorted(needed)}, so "
            "estimator='auto' has nothing to choose from. Name the estimator."
        )

    def best_scores() -> Floats:
        rows = data
        if len(data) > PROBED_ROWS and isinstance(options.cv, Integral):
            rows = data.take(Splitter(data, seed).sample(PROBED_ROWS))
        ranker = configured("importance")
        order = ranker.order(rows.rows, seed, joblib.effective_n_jobs(options.n_jobs))
        masks = space.prefixes(order, PROBED_SIZES)
        scores = []
        for name, settings in candidates:
            made = resolve_estimator(name, data.task, seed)
            model = configured_estimator(made, settings | space.fixed, scoring.balances)
            start = space.starting_params(model.get_params())
            with Evaluator(
                rows,
                estimator=model,
                scoring=scoring,
                cv=options.cv,
                n_jobs=options.n_jobs,
                random_state=seed,
            ) as evaluator:
                evaluator.evaluate(masks, [start] * len(masks))
            scores.append(np.nan_to_num(evaluator.history.scores(), nan=-np.inf).max())
        return np.array(scores)

    scores = archive.stage("estimator", best_scores)
    labels = [
        name + "".join(f" ({value} {key})" for key, value in settings.items())
        for name, settings in candidates
    ]
    best = int(scores.argmax())
    tried = ", ".join(f"{label} {score:.4g}" for label, score in zip(labels, scores, strict=True))
    name, settings = candidates[best]
    chosen = replace(plan.but(estimator=name), space=replace(space, fixed=settings | space.fixed))
    return (
        chosen,
        f"Chose {labels[best]} as the estimator, by its score on the search rows: {tried}.",
    )
