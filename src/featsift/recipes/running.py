"""Running a recipe: read, audit, hold rows out, build the system, and record what it scored."""

import logging
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featsift.checks import one_of, whole_number
from featsift.classifiers.threads import single_threaded
from featsift.errors import OptionError
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.history import History
from featsift.evaluation.scoring import Scoring
from featsift.recipes import RECIPES
from featsift.recipes.base import Findings, Recipe
from featsift.recipes.loading import load
from featsift.recipes.published import beside_published
from featsift.recipes.report import write_report
from featsift.recipes.trial import Scored, Trial
from featsift.registry import load_object
from featsift.runs import diagnostics
from featsift.runs.files import jsonable
from featsift.runs.folder import STAGES, folder_for
from featsift.runs.identity import fingerprint
from featsift.runs.overwriting import spellings
from featsift.runs.predicting import layout_of
from featsift.runs.protocol import Protocol
from featsift.runs.result import Result
from featsift.runs.screening import screened
from featsift.runs.study import StageProgress
from featsift.selectors.options import Options
from featsift.tables import Table, read_test
from featsift.tables.reading.sources import Paths

logger = logging.getLogger(__name__)


def run_recipe(
    name: str,
    paths: Paths | Table,
    *,
    test: Paths | Table | None = None,
    folds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    random_state: int = 0,
    n_jobs: int | None = -1,
    device: str = "cpu",
    directory: str | os.PathLike[str] | None = None,
    parent: str | os.PathLike[str] | None = None,
    progress: StageProgress | None = None,
    command: str | None = None,
    **reading: Any,
) -> Result:
    """Run, or resume, a published system on files or a `Table`.

    Parameters
    ----------
    test : score on these rows instead of a held-out part.
    folds : run the whole system in this many folds, and pool the scores.
    settings : the recipe's own settings, which docs/recipes.md lists.
    directory, parent : as in `Study`. Without either, nothing is written.
    reading : options of `read_table`, such as `preset` and `labels`.
    """
    start = time.monotonic()
    one_of("recipe", name, RECIPES)
    recipe: Recipe = load_object(RECIPES[name]).configured(settings or {})
    options = Options(seed=random_state, n_jobs=n_jobs, device=device)
    _check_protocol(recipe, folds, test is not None)
    recipe.check()
    if isinstance(paths, Table) and reading:
        raise OptionError(f"{sorted(reading)} apply to files, but the data is already a Table.")
    table = paths if isinstance(paths, Table) else load(recipe, paths, reading)
    if table.task != "classification":
        raise OptionError(
            f"A recipe tells classes apart, but {table.y.name!r} is a quantity. Check --target."
        )
    if not isinstance(test, Table | None):
        test = read_test(test, table)
    identity = {
        "kind": "recipe",
        "recipe": name,
        "data": fingerprint(table),
        "preset": table.preset,
        "test": None if test is None else fingerprint(test),
        "options": {"folds": folds, "seed": random_state, "device": device},
        "settings": recipe.model_dump(),
    }

    table, _, notes, related = screened(_capped(table, recipe.max_rows, random_state), options)
    if related is not None:
        table = table.without({})
        table.groups = pd.Series(Dataset.of(table, related).groups)
    cleaned = recipe.clean(table)
    notes += cleaned.notes[len(table.notes) :]
    if test is not None:
        test = recipe.clean(test.without(cleaned.excluded))
        notes += test.notes
    share = None if folds or test is not None else recipe.holdout
    protocol = Protocol.plan(cleaned, test, share, folds, random_state)
    attempt = _Attempt(name, recipe, cleaned, protocol, options, notes + protocol.notes, start)

    progress = progress or (lambda *_: None)
    folder = folder_for(directory, parent, f"{table.name}-{name}", identity)
    if folder is None:
        return attempt.run(Archive(), None, progress, command)
    with folder.claim(identity) as archive:
        if folder.finished:
            result = Result.of_repeat(folder)
        else:
            result = attempt.run(archive, folder.path / STAGES, progress, command)
            result.save(folder)
        write_report(folder.path)
    return result


def _check_protocol(recipe: Recipe, folds: Any, has_test: bool) -> None:
    if folds is None:
        return
    whole_number("folds", folds, 2)
    if has_test or "holdout" in recipe.model_fields_set:
        raise OptionError("--folds scores every row, so give neither --test nor a holdout share.")


def _capped(table: Table, max_rows: int | None, seed: int) -> Table:
    if max_rows is None or len(table) <= max_rows:
        return table
    sample = table.take(Splitter(Dataset.of(table), seed).sample(max_rows))
    sample.notes.append(f"Used a stratified sample of {len(sample):,} of the {len(table):,} rows.")
    return sample


@dataclass(frozen=True)
class _Attempt:
    name: str
    recipe: Recipe
    table: Table
    protocol: Protocol
    options: Options
    notes: list[str]
    start: float

    def run(
        self, archive: Archive, stages: Path | None, progress: StageProgress, command: str | None
    ) -> Result:
        protocol, options, trials, findings = self.protocol, self.options, [], []
        for number, (train_rows, held_rows) in enumerate(protocol.parts, 1):
            if len(protocol.parts) > 1:
                logger.info("Fold %d of %d.", number, len(protocol.parts))
            trial = Trial(
                protocol.data.take(train_rows) if protocol.kind == "nested" else protocol.final,
                protocol.data.take(held_rows),
                self.table,
                protocol.kind == "test",
                options.seed,
                options.n_jobs,
                options.device,
                archive if number == 1 else archive.within(f"fold-{number}"),
                stages and stages / f"fold-{number}",
                progress,
            )
            trials.append(trial)
            # BLAS threads change the rounding, and gain nothing on matrices this small.
            with single_threaded():
                findings.append(self.recipe.run(trial))
        return self._result(trials, findings, command)

    def _result(
        self, trials: Sequence[Trial], findings: Sequence[Findings], command: str | None
    ) -> Result:
        table, protocol, first = self.table, self.protocol, findings[0]
        scores = {
            name: _pooled([each.scores[name] for each in findings if name in each.scores])
            for name in first.scores
        }
        metrics = {name: scored.held.metrics() for name, scored in scores.items()}
        title, headline = next(iter(scores.items()))
        searches = [search for trial in trials for search in trial.searches]
        features = [name for name in protocol.data.columns if name in first.model.columns]
        summary = {
            "recipe": self.name,
            "features": features,
            "params": dict(first.params),
            **protocol.describe(table, len(trials[0].train), len(headline.chosen)),
            "method": first.method,
            "estimator": first.estimator,
            "scoring": "accuracy",
            "evaluations": sum(len(search.history) for search in searches),
            "replayed": sum(search.n_replayed for search in searches),
            "seconds": time.monotonic() - self.start,
            "search_score": searches[0].score if searches else None,
            "holdout": metrics[title],
            "all_features": metrics.get(first.on_all_columns or title, {}),
            "intervals": headline.held.intervals(Scoring.resolve("accuracy", headline.test)),
            "baseline": headline.majority.metrics(),
            "headline": title,
            "models": {
                name: {"rows": len(scored.chosen), **metrics[name]}
                | {"majority_accuracy": scored.majority.metrics()["accuracy"]}
                for name, scored in scores.items()
            },
            **first.figures,
            "published": beside_published(self.name, table.preset, metrics),
            "settings": self.recipe.model_dump(),
            "preset": table.preset,
            "positive": headline.test.positive_label,
            "pareto": [],
            "notes": list(dict.fromkeys(self.notes + trials[0].notes + self._repeats())),
            "interrupted": False,
        }
        details = diagnostics.prediction_details(headline.held, headline.test.classes.tolist())
        history = searches[0].history if searches else History(protocol.data.columns)
        details |= first.plots | {
            "command": command,
            "inputs": spellings(table.files),
            "columns": history.columns,
        }
        first.model.layout_ = layout_of(table, first.model.columns)
        is_held_out = np.isin(np.arange(len(protocol.data)), protocol.parts[0][1])
        names = np.array([first.merged_labels.get(each, each) for each in protocol.data.classes])
        labels = pd.DataFrame({"target": names[protocol.data.y], "held_out": is_held_out})
        return Result.of_attempt(
            jsonable(summary), jsonable(details), first.model, [],
            protocol.data.frame[features], labels, history,
        )  # fmt: skip

    def _repeats(self) -> list[str]:
        count = self.protocol.repeats_training.sum() if self.protocol.kind == "test" else 0
        return [f"{count:,} test rows repeat the features of a training row."] if count else []


def _pooled(folds: Sequence[Scored]) -> Scored:
    """All folds' predictions as one. Identical rows share a fold, so units need only an offset."""
    starts = np.cumsum([0, *(len(each.chosen) for each in folds[:-1])])
    units = np.concatenate([each.held.units + at for each, at in zip(folds, starts, strict=True)])
    return replace(
        folds[0],
        held=HeldOut.pooled([each.held for each in folds], units),
        majority=HeldOut.pooled([each.majority for each in folds]),
    )
