"""One attempt at a study: search, fit, score the held-out rows, and sum up."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.held_out import HeldOut, truth_of
from featsift.evaluation.job import raise_if_machine_fault
from featsift.evaluation.subset_model import SubsetModel
from featsift.runs import diagnostics
from featsift.runs.files import jsonable
from featsift.runs.predicting import layout_of
from featsift.runs.protocol import Protocol
from featsift.runs.result import Result
from featsift.runs.store import SEARCH
from featsift.selectors import method_name
from featsift.selectors.engine import select
from featsift.selectors.options import Options
from featsift.selectors.selection import Selection
from featsift.tables import Table

logger = logging.getLogger(__name__)

# Called with the stage's name, the candidates it has scored, and its budget.
type StageProgress = Callable[[str, int, int], None]


class Attempt:
    def __init__(
        self,
        table: Table,
        protocol: Protocol,
        options: Options,
        notes: list[str],
        progress: StageProgress,
        start: float,
    ) -> None:
        self.table, self.protocol, self.notes = table, protocol, notes
        self.progress, self.start = progress, start
        if options.time_limit and protocol.kind == "nested":
            options = replace(options, time_limit=options.time_limit / (len(protocol.parts) + 1))
        self.options = options

    def run(self, archive: Archive, origin: dict[str, Any]) -> Result:
        table, protocol, options = self.table, self.protocol, self.options
        selection = select(
            protocol.final, options, archive.within(SEARCH), partial(self.progress, "Searching")
        )
        model = selection.fitted(protocol.final, options)
        model.layout_ = layout_of(table, model.columns)
        if len(protocol.final) > getattr(model.estimator, "max_rows", np.inf):
            self.notes.append(
                f"The model was fitted on a sample of about {model.estimator.max_rows:,} rows."
            )
        interrupted = selection.interrupted
        scores: dict[str, Any] = {"holdout": {}, "all_features": {}}
        details: dict[str, Any] = {}
        try:
            if not (interrupted and protocol.kind == "nested"):
                scores, details = self._assess(selection, model, archive)
        except KeyboardInterrupt:
            interrupted = True

        history, front = selection.history, diagnostics.pareto_front(selection)
        summary = {
            "features": selection.features,
            "params": selection.params,
            **protocol.describe(table, selection.n_rows, len(protocol.held_rows)),
            "method": method_name(options.method),
            "estimator": selection.estimator_name,
            "scoring": selection.scoring.name,
            "evaluations": len(history),
            "replayed": selection.n_replayed,
            "seconds": time.monotonic() - self.start,
            "search_score": selection.score,
            **scores,
            "failures": len(history.errors()),
            "positive": protocol.data.positive_label,
            "pareto": [_point(selection, position) for position in front],
            "notes": list(dict.fromkeys(self.notes + selection.notes)),
            "interrupted": interrupted,
        }
        details |= {
            **origin,
            "columns": history.columns,
            "convergence": diagnostics.convergence(selection),
            "candidates": diagnostics.candidates(selection),
        }
        models = [selection.model(position=position) for position in front]
        needed = {name for each in (model, *models) for name in each.columns}
        frame = protocol.data.frame[[name for name in history.columns if name in needed]]
        is_held_out = ~np.isin(np.arange(len(frame)), protocol.final_rows)
        labels = pd.DataFrame({"target": protocol.data.labels, "held_out": is_held_out})
        return Result.of_attempt(
            jsonable(summary), jsonable(details), model, models, frame, labels, history
        )

    def _assess(
        self, selection: Selection, model: SubsetModel, archive: Archive
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The held-out scores for the summary, and the details behind them."""
        protocol, options, scoring = self.protocol, self.options, selection.scoring
        subset, everything, constant, losses, folds = [], [], [], [], []
        for number, (train_rows, held_rows) in enumerate(protocol.parts, 1):
            test = protocol.data.take(held_rows)
            if protocol.kind == "nested":
                train = protocol.data.take(train_rows)
                name = f"Outer fold {number} of {len(protocol.parts)}"
                scope = archive.within(f"outer-{number}")
                fold = scope.stage_as_json(
                    "result", partial(self._outer_fold, train, test, scope, name, selection)
                )
                folds.append(fold)
                losses.append(np.array(fold["shuffling"]))
                subset.append(_unpacked(fold["subset"], test))
                everything.append(_unpacked(fold["all"], test))
            else:
                train = protocol.final
                losses.append(diagnostics.shuffling_losses(model, test, scoring))
                subset.append(HeldOut.of(model, test, scoring))
                everything.append(_all_columns(selection, train, test, options))
            # Each fold's own shares would rank the pooled rows, and below chance.
            constant.append(HeldOut.constant(protocol.final, test))

        units = protocol.units[protocol.held_rows]
        held = HeldOut.pooled([part for part in subset if part is not None], units)
        complete = [part for part in everything if part is not None]
        scores: dict[str, Any] = {
            "holdout": held.metrics(scoring),
            "all_features": HeldOut.pooled(complete).metrics(scoring)
            if len(complete) == len(subset)
            else {},
            "intervals": held.intervals(scoring),
            "baseline": HeldOut.pooled(constant).metrics(scoring),
        }
        if protocol.kind == "test":
            unseen = np.flatnonzero(~protocol.repeats_training)
            if len(unseen) < len(units):
                repeats = len(units) - len(unseen)
                self.notes.append(f"Test rows that repeat a training row's features: {repeats:,}.")
                scores["unseen"] = {"n_rows": len(unseen)} | (
                    held.take(unseen).metrics(scoring) if len(unseen) else {}
                )
        if folds:
            counts = Counter(name for fold in folds for name in fold["features"])
            scores["nested"] = {
                "frequency": {name: count / len(folds) for name, count in counts.most_common()},
                "folds": [
                    {key: fold[key] for key in ("features", "estimator", "evaluations", "score")}
                    for fold in folds
                ],
            }
        details = diagnostics.prediction_details(held, protocol.data.classes.tolist())
        details["contributions"] = dict(zip(model.columns, np.mean(losses, axis=0), strict=False))
        return scores, details

    def _outer_fold(
        self, train: Dataset, test: Dataset, archive: Archive, name: str, final: Selection
    ) -> dict[str, Any]:
        """The whole selection again, on an outer fold's training rows."""
        options, share = self.options, 1 / len(self.protocol.parts)
        selection = select(train, options, archive, partial(self.progress, name))
        if selection.interrupted:
            raise KeyboardInterrupt
        held = HeldOut.of(selection.fitted(train, options), test, final.scoring)
        shuffling = diagnostics.shuffling_losses(
            final.fitted(train, options), test, final.scoring, share
        )
        return {
            "features": selection.features,
            "estimator": selection.estimator_name,
            "evaluations": len(selection.history),
            "score": held.score(final.scoring),
            "subset": _packed(held),
            "all": _packed(_all_columns(selection, train, test, options)),
            "shuffling": shuffling.tolist(),
        }


def _point(selection: Selection, position: int) -> dict[str, Any]:
    history = selection.history
    point = {
        "n_features": len(history.features(position)),
        "search_score": history.outcomes[position].score,
        "features": history.features(position),
        "params": selection.params_of(position),
    }
    if selection.costs is not None:
        point["cost"] = selection.costs[history.masks([position])[0]].sum()
    return point


def _all_columns(
    selection: Selection, train: Dataset, test: Dataset, options: Options
) -> HeldOut | None:
    """The winner's model on every column, or None if the user's estimator cannot take them all."""
    try:
        model = selection.fitted(train, options, np.ones(len(train.columns), dtype=bool))
        return HeldOut.of(model, test, selection.scoring)
    except Exception as error:  # Such candidates failed in the search too, and were passed over.
        raise_if_machine_fault(error)
        logger.info("The estimator fails on all columns, so there is no score for them: %s", error)
        return None


def _packed(held: HeldOut | None) -> Any:
    if held is None:
        return None
    return [
        held.outputs.tolist(),
        None if held.chosen is None else held.chosen.tolist(),
        held.custom_score,
    ]


def _unpacked(stored: Any, test: Dataset) -> HeldOut | None:
    if stored is None:
        return None
    outputs, chosen, custom = stored
    return HeldOut(
        truth_of(test),
        np.array(outputs),
        None if chosen is None else np.array(chosen),
        None,
        custom,
    )
