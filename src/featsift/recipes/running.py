"""Running a recipe: read, audit, hold rows out, build the system, and record what it scored."""

import logging
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from featsift._core.checks import one_of, whole_number
from featsift._core.registry import load_object
from featsift._core.threads import single_threaded
from featsift.errors import OptionError
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.metrics.scoring import Scoring
from featsift.recipes import RECIPES
from featsift.recipes.base import Recipe
from featsift.recipes.fold import Fold
from featsift.recipes.loading import load
from featsift.recipes.published import beside_published
from featsift.reports import write_report
from featsift.runs.evidence import diagnostics
from featsift.runs.evidence.assessment import held_out_scores
from featsift.runs.pipeline import StageProgress, run_once
from featsift.runs.preparing import prepare
from featsift.runs.result import Result
from featsift.runs.split import Split
from featsift.runs.storage.identity import fingerprint
from featsift.search.options import Options, StudyOptions
from featsift.search.plan import checked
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
    one_of("recipe", name, RECIPES)
    recipe: Recipe = load_object(RECIPES[name]).configured(settings or {})
    share = None if folds or test is not None else recipe.holdout
    options = checked(StudyOptions(
        random_state=random_state, n_jobs=n_jobs, device=device, directory=directory, parent=parent,
        holdout=share, nested=folds,
    ))  # fmt: skip
    _check_folds(recipe, folds, test is not None)
    recipe.check()
    if isinstance(paths, Table) and reading:
        raise OptionError(f"{sorted(reading)} apply to files, but the data is already a Table.")
    table = paths if isinstance(paths, Table) else load(recipe, paths, reading)
    if table.task != "classification":
        raise OptionError(
            f"A recipe tells classes apart, but {table.y.name!r} is a quantity. Check --target."
        )
    held = test if isinstance(test, Table | None) else read_test(test, table)
    identity = {
        "kind": "recipe",
        "recipe": name,
        "data": fingerprint(table),
        "preset": table.preset,
        "test": None if held is None else fingerprint(held),
        "options": {"folds": folds, "seed": random_state, "device": device},
        "settings": recipe.model_dump(),
    }

    def work(archive: Archive) -> Result:
        audited, data, _ = prepare(_capped(table, recipe.max_rows, random_state), options)
        if data.groups is not None and audited.groups is None:
            audited.groups = pd.Series(data.groups)
        cleaned = recipe.clean(audited)
        scored = held and recipe.clean(held.without(audited.excluded))
        split = Split.of(
            cleaned, data if cleaned is audited else Dataset.of(cleaned), scored, options
        )
        return _run_folds(name, recipe, split, options, archive, progress or (lambda *_: None))

    result = run_once(
        Result, f"{table.name}-{name}", identity, work, options, [table, held], command
    )
    if result.directory is not None:
        write_report(result)
    return result


def _check_folds(recipe: Recipe, folds: Any, has_test: bool) -> None:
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


def _run_folds(
    name: str,
    recipe: Recipe,
    split: Split,
    options: Options,
    archive: Archive,
    progress: StageProgress,
) -> Result:
    folds, findings, table = [], [], split.table
    for number, (train, test) in enumerate(split.folds(), 1):
        if len(split.parts) > 1:
            logger.info("Fold %d of %d.", number, len(split.parts))
        label, is_test = f"fold-{number}", split.kind == "test"
        scope = archive if number == 1 else archive.within(label)
        folds.append(Fold(train, test, table, is_test, options, scope, label, progress))
        # BLAS threads change the rounding, and gain nothing on matrices this small.
        with single_threaded():
            findings.append(recipe.run(folds[-1]))
    first = findings[0]
    scores = {
        model: HeldOut.pooled([each.scores[model] for each in findings if model in each.scores])
        for model in first.scores
    }
    metrics = {model: held.metrics() for model, held in scores.items()}
    title, headline = next(iter(scores.items()))
    everything = scores.get(first.on_all_columns or title)
    classes, positive = np.asarray(headline.classes).tolist(), headline.truth.positive
    summary = {
        "recipe": name,
        "params": dict(first.params),
        "protocol": split.describe(len(folds[0].train), len(headline.outputs)),
        "method": first.method,
        "estimator": first.estimator,
        "scoring": "accuracy",
        **held_out_scores(headline, everything, Scoring.resolve("accuracy", split.data)),
        "headline": title,
        "models": {
            model: {"rows": len(held.outputs), **metrics[model]}
            | {"majority_accuracy": held.baseline and held.baseline.metrics()["accuracy"]}
            for model, held in scores.items()
        },
        **first.figures,
        "published": beside_published(name, table.preset, metrics),
        "settings": recipe.model_dump(),
        "preset": table.preset,
        "positive": None if positive is None else classes[positive],
        "notes": folds[0].notes,
    }
    details = diagnostics.prediction_details(headline, classes) | first.plots
    searches = [search for fold in folds for search in fold.searches]
    result = Result.of("recipe", split, first.model, searches, summary, details)
    # The stored model is the first fold's, and may know the classes under other names.
    names = np.array([first.merged_labels.get(each, each) for each in split.data.classes])
    is_held_out = np.isin(np.arange(len(split.data)), split.parts[0][1])
    result._labels = pd.DataFrame({"target": names[split.data.y], "held_out": is_held_out})
    return result
