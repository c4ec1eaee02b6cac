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
# Trees times rows, for the forest that orders the probed columns.
RANKING_WORK = 50_000
# Most subsets end up in boosted trees, so another model must have the best score and also a loss
# that is lower by this many standard errors.
USUAL, LEAD = "boosting", 1.0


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

    def results() -> Floats:
        """By candidate: its best score, then its lowest loss block by block."""
        rows = data
        if len(data) > PROBED_ROWS and isinstance(options.cv, Integral):
            rows = data.take(Splitter(data, seed).sample(PROBED_ROWS))
        ranker = configured("importance", n_estimators=min(max(RANKING_WORK // len(rows), 20), 100))
        order = ranker.order(rows.rows, seed, joblib.effective_n_jobs(options.n_jobs))
        masks, folds = space.prefixes(order, PROBED_SIZES), Splitter(rows, seed).folds(options.cv)
        found = []
        for name, settings in candidates:
            made = resolve_estimator(name, data.task, seed)
            model = configured_estimator(made, settings | space.fixed, scoring.balances)
            start = space.starting_params(model.get_params())
            with Evaluator(
                rows,
                estimator=model,
                scoring=scoring,
                cv=folds,
                n_jobs=options.n_jobs,
                random_state=seed,
                detail=True,
            ) as evaluator:
                evaluator.evaluate(masks, [start] * len(masks))
            scores = np.nan_to_num(evaluator.history.scores(), nan=-np.inf)
            losses = [np.frombuffer(each.detail, np.float32) for each in evaluator.history.outcomes]
            found.append([scores.max(), *min(filter(len, losses), key=np.mean, default=[])])
        width = max(2, *map(len, found))
        return np.array([each + [np.inf] * (width - len(each)) for each in found])

    found = archive.stage("estimators", results)
    scores, best = found[:, 0], int(found[:, 0].argmax())
    usual = next((at for at, (name, _) in enumerate(candidates) if name == USUAL), best)
    is_close = best != usual and np.isfinite(found[usual]).all()
    if is_close:
        lead = found[usual, 1:] - found[best, 1:]
        is_close = lead.mean() < LEAD * lead.std() / np.sqrt(len(lead))
        best = usual if is_close else best
    labels = [
        name + "".join(f" ({value} {key})" for key, value in settings.items())
        for name, settings in candidates
    ]
    tried = ", ".join(f"{label} {score:.4g}" for label, score in zip(labels, scores, strict=True))
    name, settings = candidates[best]
    chosen = replace(plan.but(estimator=name), space=replace(space, fixed=settings | space.fixed))
    reason = "since none was clearly better" if is_close else "by its score"
    return chosen, f"Chose {labels[best]} as the estimator, {reason} on the search rows: {tried}."
