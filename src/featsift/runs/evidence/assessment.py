"""Score a selection on the rows that it never saw, and gather the rest of the evidence."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featsift.evaluation.archive import Archive
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.runs.evidence import diagnostics, paired, sizes, stability, verdicts
from featsift.runs.evidence.testimony import Questions, Testimony, pooled
from featsift.runs.pipeline import StageProgress
from featsift.runs.split import Split
from featsift.search.plan import Plan
from featsift.search.selection import Selection
from featsift.search.shuffling import measure_of, shuffled_columns
from featsift.search.trials import Trials

type Facts = dict[str, Any]


def assess(
    split: Split,
    plan: Plan,
    selection: Selection,
    model: SubsetModel,
    unaffordable: pd.DataFrame,
    archive: Archive,
    progress: StageProgress,
) -> tuple[Facts, Facts]:
    """The evidence for the summary, and the details behind it. After Ctrl-C, only the scores."""
    trials, scoring = Trials(selection, split.final), selection.scoring
    # The subsets are settled here, before any held-out row is read.
    ladder = sizes.plain_ladder(trials)
    listed = [] if selection.interrupted else sizes.listed_sizes(selection, ladder)
    scored = sizes.scored_sizes(selection, listed, len(split.final))
    searched = sizes.adopt_from_history(trials, ladder, scored)
    rest = [size for size in scored if size not in searched]
    searched |= zip(rest, sizes.search_scores(trials, list(map(ladder.mask, rest))), strict=True)
    kept = [split.data.columns[i] for i in ladder.order[selection.mask[ladder.order]]]
    asked = Questions(scoring, shuffled_columns(kept), scored, 1 / len(split.parts))
    if split.kind == "nested":
        parts, scores = _outer_folds(split, plan, asked, archive, progress)
    else:
        part = (*next(split.folds()), split.units[split.held_rows])
        parts, scores = [Testimony.of(selection, model, ladder, part, asked)], {}
    held = HeldOut.pooled([part.subset for part in parts], split.units[split.held_rows])
    # Each fold's own shares would rank the pooled rows, and below chance.
    baseline = HeldOut.constant(split.final, split.data.take(split.held_rows))
    complete = pooled([part.everything for part in parts])
    scores |= held_out_scores(replace(held, baseline=baseline), complete, scoring)
    scores |= _importances(split, parts, asked)
    scores["difference"] = complete and _difference(held, complete, parts, scoring)
    if split.kind == "test" and split.repeats_training.any():
        unseen = np.flatnonzero(~split.repeats_training)
        metrics = held.take(unseen).metrics(scoring) if len(unseen) else {}
        scores["unseen"] = {"n_rows": len(unseen)} | metrics
    details = diagnostics.prediction_details(held, split.data.classes.tolist())
    if selection.interrupted:
        return scores, details
    by_size = map(pooled, zip(*(part.by_size for part in parts), strict=True))
    tested = {n: each.score(scoring) for n, each in zip(scored, by_size, strict=True) if each}
    scores["size_scores"] = [
        {"size": size, "search_score": searched.get(size), "holdout": tested.get(size)}
        | {"within_limits": bool(plan.space.allows(ladder.mask(size)))}
        for size in listed
    ]
    if len(scored) < len(listed):
        scores["notes"] = [
            f"To keep the evidence cheap beside the search, {len(scored)} of the {len(listed)} "
            "listed sizes were scored. Any size can be exported."
        ]
    if complete and scores["difference"]["verdict"] == "worse":
        scores["difference"]["closing_size"] = _closing_size(
            scores["difference"], tested, len(kept)
        )
    found = verdicts.findings(trials, ladder.order, unaffordable.take(split.final_rows))
    return scores, details | {"ladder": ladder.to_json(), "verdicts": found}


def held_out_scores(held: HeldOut, everything: HeldOut | None, scoring: Scoring) -> Facts:
    assert held.baseline is not None
    return {
        "holdout": held.metrics(scoring),
        "all_features": {} if everything is None else everything.metrics(scoring),
        "intervals": held.intervals(scoring),
        "baseline": held.baseline.metrics(scoring),
    }


def _outer_folds(
    split: Split, plan: Plan, asked: Questions, archive: Archive, progress: StageProgress
) -> tuple[list[Testimony], Facts]:
    """The whole selection again on each outer fold's training rows, with its own sizes."""

    def work(number: int, scope: Archive) -> Facts:
        shown = partial(progress, f"Outer fold {number} of {len(split.parts)}")
        selection = stability.select_again(train, plan, scope, shown)
        trials = Trials(selection, train)
        ladder = sizes.plain_ladder(trials)
        sizes.adopt_from_history(trials, ladder, asked.sizes)
        part = train, test, split.units[split.parts[number - 1][1]]
        said = Testimony.of(selection, selection.fitted(train), ladder, part, asked)
        choice = stability.choice_of(selection) | {"score": said.subset.score(asked.scoring)}
        return {"choice": choice, "testimony": said.to_json()}

    parts, choices = [], []
    for number, fold in enumerate(split.folds(), 1):
        (train, test), scope = fold, archive.within(f"outer-{number}")
        stored = scope.stage_as_json("evidence", partial(work, number, scope))
        parts.append(Testimony.from_json(stored["testimony"], test))
        choices.append(stored["choice"])
    return parts, {"nested": {"frequency": stability.frequency(choices), "folds": choices}}


def _importances(split: Split, parts: list[Testimony], asked: Questions) -> Facts:
    measure, held_rows = measure_of(asked.scoring, split.data), [held for _, held in split.parts]
    rows = [held[part.shuffled_rows] for held, part in zip(held_rows, parts, strict=True)]
    intact, *others = map(HeldOut.pooled, zip(*(part.shuffled for part in parts), strict=True))
    # Parts may have been sampled or repeated unequally, and must count by their size.
    scales = [
        np.full(len(own), len(held) / len(own)) for own, held in zip(rows, held_rows, strict=True)
    ]
    truth = replace(intact.truth, weights=intact.truth.weights * np.concatenate(scales))
    units = split.units[np.concatenate(rows)]
    lost = paired.losses(replace(intact, truth=truth), others, units, measure)
    by_need = np.argsort(-lost[:, 0], kind="stable")
    return {
        "importances": {asked.columns[i]: lost[i].tolist() for i in by_need},
        "importance_scoring": measure.name,
    }


def _difference(
    held: HeldOut, complete: HeldOut, parts: list[Testimony], scoring: Scoring
) -> Facts:
    if scoring.metric is None:
        value = held.score(scoring) - complete.score(scoring)
        return paired.judged(*paired.bounds(value, np.mean([p.left_out for p in parts], axis=0)))
    assert held.units is not None
    return paired.judged(*paired.losses(held, [complete], held.units, scoring)[0].tolist())


def _closing_size(difference: Facts, tested: dict[int, float], chosen: int) -> int:
    """The first larger size whose score is within half a standard error of all columns'."""
    enough = tested[max(tested)] - (difference["high"] - difference["low"]) / 8
    larger = (size for size, score in tested.items() if size > chosen and score >= enough)
    return min(larger, default=max(tested))
