"""Score a selection on the rows that it never saw."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.held_out import HeldOut, truth_of
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.evaluation.workers.scorer import raise_if_machine_fault
from featsift.runs.evidence import diagnostics
from featsift.runs.pipeline import StageProgress
from featsift.runs.split import Split
from featsift.search.engine import select
from featsift.search.plan import Plan
from featsift.search.selection import Selection

logger = logging.getLogger(__name__)


def assess(
    split: Split,
    plan: Plan,
    selection: Selection,
    model: SubsetModel,
    archive: Archive,
    progress: StageProgress,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The held-out scores for the summary, and the details behind them."""
    scoring, n_parts, folds = selection.scoring, len(split.parts), []
    subset, everything, losses = [], [], []
    for number, (train, test) in enumerate(split.folds(), 1):
        if split.kind == "nested":
            scope = archive.within(f"outer-{number}")
            shown = partial(progress, f"Outer fold {number} of {n_parts}")
            again = partial(select, train, plan, scope, shown)
            fold = scope.stage_as_json(
                "result", partial(_outer_fold, again, train, test, selection, 1 / n_parts)
            )
            folds.append(fold)
            losses.append(np.array(fold["shuffling"]))
            subset.append(_unpacked(fold["subset"], test))
            everything.append(_unpacked(fold["all"], test))
        else:
            losses.append(diagnostics.shuffling_losses(model, test, scoring))
            subset.append(HeldOut.of(model, test, scoring))
            everything.append(_all_columns(selection, train, test))
    held = HeldOut.pooled(list(filter(None, subset)), split.units[split.held_rows])
    # Each fold's own shares would rank the pooled rows, and below chance.
    baseline = HeldOut.constant(split.final, split.data.take(split.held_rows))
    complete = HeldOut.pooled(list(filter(None, everything))) if all(everything) else None
    scores = held_out_scores(replace(held, baseline=baseline), complete, scoring)
    if split.kind == "test" and split.repeats_training.any():
        unseen = np.flatnonzero(~split.repeats_training)
        metrics = held.take(unseen).metrics(scoring) if len(unseen) else {}
        scores["unseen"] = {"n_rows": len(unseen)} | metrics
    if folds:
        counts = Counter(name for fold in folds for name in fold["features"])
        scores["nested"] = {
            "frequency": {name: count / len(folds) for name, count in counts.most_common()},
            "folds": [
                {key: fold[key] for key in ("features", "estimator", "evaluations", "score")}
                for fold in folds
            ],
        }
    details = diagnostics.prediction_details(held, split.data.classes.tolist())
    details["contributions"] = dict(zip(model.columns, np.mean(losses, axis=0), strict=False))
    return scores, details


def held_out_scores(held: HeldOut, everything: HeldOut | None, scoring: Scoring) -> dict[str, Any]:
    assert held.baseline is not None
    return {
        "holdout": held.metrics(scoring),
        "all_features": {} if everything is None else everything.metrics(scoring),
        "intervals": held.intervals(scoring),
        "baseline": held.baseline.metrics(scoring),
    }


def _outer_fold(
    select_again: Callable[[], Selection],
    train: Dataset,
    test: Dataset,
    final: Selection,
    share: float,
) -> dict[str, Any]:
    """The whole selection again, on an outer fold's training rows."""
    if (selection := select_again()).interrupted:
        raise KeyboardInterrupt
    held = HeldOut.of(selection.fitted(train), test, final.scoring)
    shuffling = diagnostics.shuffling_losses(final.fitted(train), test, final.scoring, share)
    return {
        "features": selection.features,
        "estimator": selection.estimator_name,
        "evaluations": len(selection.history),
        "score": held.score(final.scoring),
        "subset": _packed(held),
        "all": _packed(_all_columns(selection, train, test)),
        "shuffling": shuffling.tolist(),
    }


def _all_columns(selection: Selection, train: Dataset, test: Dataset) -> HeldOut | None:
    """The winner's model on every column, or None if the user's estimator cannot take them all."""
    try:
        model = selection.fitted(train, np.ones(len(train.columns), dtype=bool))
        return HeldOut.of(model, test, selection.scoring)
    except Exception as error:  # Such candidates failed in the search too, and were passed over.
        raise_if_machine_fault(error)
        logger.info("The estimator fails on all columns, so there is no score for them: %s", error)
        return None


def _packed(held: HeldOut | None) -> Any:
    chosen = None if held is None or held.chosen is None else held.chosen.tolist()
    return held and [held.outputs.tolist(), chosen, held.custom_score]


def _unpacked(stored: Any, test: Dataset) -> HeldOut | None:
    if stored is None:
        return None
    outputs, chosen, custom = stored
    return HeldOut(truth_of(test), np.array(outputs), chosen and np.array(chosen), None, custom)
