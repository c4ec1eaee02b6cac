"""`estimator="auto"`: try each candidate model on a few promising subsets of the search rows."""

from numbers import Integral
from typing import Any

import joblib
import numpy as np

from featsift.arrays import Floats
from featsift.errors import OptionError
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.estimators import make_estimator, resolve_estimator
from featsift.evaluation.evaluator import Evaluator
from featsift.evaluation.folds import Splitter
from featsift.evaluation.scoring import Scoring
from featsift.search_spaces import BoundSpace
from featsift.selectors.options import Options
from featsift.selectors.rankers import Importance

# Cheapest first, since a tie goes to the earlier.
CANDIDATES: list[tuple[str, dict[str, Any]]] = [
    ("knn", {}),
    ("linear", {}),
    ("knn", {"scaling": "quantile"}),
    ("boosting", {}),
]
TRIAL_ROWS = 6000
TRIAL_SIZES = (6, 16, 48)


def choose_estimator(
    data: Dataset, space: BoundSpace, scoring: Scoring, options: Options, archive: Archive
) -> tuple[str, dict[str, Any], str]:
    """Return the best model's name, its settings, and a note on how it was chosen."""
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
        if len(data) > TRIAL_ROWS and isinstance(options.cv, Integral):
            rows = data.take(Splitter(data, options.seed).sample(TRIAL_ROWS))
        order = Importance().order(rows.rows, options.seed, joblib.effective_n_jobs(options.n_jobs))
        masks = space.prefixes(order, TRIAL_SIZES)
        scores = []
        for name, settings in candidates:
            model = resolve_estimator(name, data.task, options.seed, balances=scoring.balances)
            model.set_params(**settings, **space.fixed)
            start = space.starting_params(model.get_params())
            with Evaluator(
                rows,
                estimator=model,
                scoring=scoring,
                cv=options.cv,
                n_jobs=options.n_jobs,
                random_state=options.seed,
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
    trial = ", ".join(f"{label} {score:.4g}" for label, score in zip(labels, scores, strict=True))
    return *candidates[
        best
    ], f"Chose {labels[best]} as the estimator, by a trial on the search rows: {trial}."
