"""Selectors head to head, on the same splits, folds, estimator and budget."""

import logging
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from featsift.checks import whole_number
from featsift.errors import OptionError
from featsift.evaluation.archive import Archive
from featsift.notices import shown_once
from featsift.runs.comparison_result import KIND, Comparison, open_comparison
from featsift.runs.comparison_splits import Contest
from featsift.runs.comparison_summary import summarise
from featsift.runs.feature_selector import options_from
from featsift.runs.files import jsonable
from featsift.runs.folder import folder_for
from featsift.runs.identity import describe, describe_options, fingerprint
from featsift.runs.overwriting import spellings
from featsift.runs.study import StageProgress
from featsift.search_spaces import SearchSpace
from featsift.selectors import method_name
from featsift.selectors.options import as_method
from featsift.tables import Table

__all__ = ["Comparison", "compare", "open_comparison", "split_methods"]

logger = logging.getLogger(__name__)

BASELINES = ("all", "random")


@shown_once()
def compare(
    tables: Table | Iterable[Table] | Mapping[str, Table],
    methods: Iterable[Any] | Mapping[str, Any],
    *,
    estimator: Any = "knn",
    budget: int | None = None,
    repeats: int = 2,
    folds: int = 5,
    scoring: Any = "auto",
    cv: Any = 5,
    max_features: int | None = None,
    keep: Sequence[str | int] = (),
    space: SearchSpace | None = None,
    time_limit: float | None = None,
    size_weight: float = 0.01,
    max_rows: int | str | None = "auto",
    directory: str | os.PathLike[str] | None = None,
    parent: str | os.PathLike[str] | None = None,
    n_jobs: int | None = -1,
    random_state: int = 0,
    scheduler: str | None = None,
    device: str = "cpu",
    progress: StageProgress | None = None,
    command: str | None = None,
) -> Comparison:
    """Repeat each method's whole selection in every outer split, and test the held-out scores.

    Takes `Study`'s options, and:

    Parameters
    ----------
    tables : one table, or several.
    methods : names, with any settings as in "hgso(population_size=10)", or objects, or a dict
        from labels to either. The baselines `all` and `random` are added.
    repeats, folds : the outer splits are `repeats` shuffles of `folds` folds each.
    budget, time_limit : for each method in each outer split.
    """
    start = time.monotonic()
    whole_number("repeats", repeats)
    whole_number("folds", folds, 2)
    options = options_from(
        method="random", estimator=estimator, scoring=scoring, cv=cv, budget=budget,
        max_features=max_features, keep=keep, n_jobs=n_jobs, random_state=random_state,
        space=space, time_limit=time_limit, size_weight=size_weight, max_rows=max_rows,
        scheduler=scheduler, device=device,
    )  # fmt: skip
    named, labelled = _named_tables(tables), _labelled_methods(methods)
    for method in labelled.values():
        replace(options, method=method)  # Options check the method's settings.
    identity = {
        "kind": KIND,
        "data": {str(i): fingerprint(table) for i, table in enumerate(named.values(), 1)},
        "methods": describe(list(labelled.items())),
        "options": describe_options(options) | describe({"repeats": repeats, "folds": folds}),
    }
    contests = [Contest.plan(name, table, options, repeats, folds) for name, table in named.items()]

    inputs = spellings(file for table in named.values() for file in table.files)

    def run(archive: Archive) -> Comparison:
        for number, contest in enumerate(contests, 1):
            contest.run(labelled, archive.within(f"table-{number}"), progress or (lambda *_: None))
        summary = summarise(contests) | {
            "replayed": sum(contest.n_replayed for contest in contests),
            "seconds": time.monotonic() - start,
        }
        records = {
            contest.name: {"columns": contest.data.columns, "records": contest.records}
            for contest in contests
        }
        return Comparison(
            jsonable(summary), {"command": command, "inputs": inputs, "tables": records}
        )

    subject = contests[0].name if len(contests) == 1 else f"{len(contests)}-tables"
    if (folder := folder_for(directory, parent, f"{subject}-compare", identity)) is None:
        return run(Archive())
    with folder.claim(identity) as archive:
        if folder.finished:
            logger.info("This comparison had already finished in %s.", folder.path)
            return open_comparison(folder.path)
        comparison = run(archive)
        comparison.save(folder)
    return comparison


def split_methods(text: str) -> list[str]:
    """Split at the commas that are outside brackets and quotes."""
    names, depth, quote = [""], 0, ""
    for character in text:
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"":
            quote = character
        elif character == "," and not depth:
            names.append("")
            continue
        else:
            depth += (character in "([{") - (character in ")]}")
        names[-1] += character
    return [name.strip() for name in names if name.strip()]


def _named_tables(tables: Any) -> dict[str, Table]:
    several = (
        isinstance(tables, Iterable)
        and not isinstance(tables, str)
        and not hasattr(tables, "shape")
    )
    given = list(
        tables.values() if isinstance(tables, Mapping) else tables if several else [tables]
    )
    if not given:
        raise OptionError("There is no table to compare on. Give at least one.")
    for table in given:
        if not isinstance(table, Table):
            raise OptionError(
                f"compare runs on Tables, not a {type(table).__name__}. "
                "Use Table(X, y) or read_table."
            )
    names = tables if isinstance(tables, Mapping) else [table.name for table in given]
    return _numbered(zip(names, given, strict=True))


def _labelled_methods(methods: Any) -> dict[str, Any]:
    if isinstance(methods, Mapping):
        entries = list(methods.items())
    else:
        given = split_methods(methods) if isinstance(methods, str) else methods
        entries = [
            (method_name(each), each)
            for each in (given if isinstance(given, Iterable) else [given])
        ]
    if not entries:
        raise OptionError("There is no method to compare. Name some, as in mrmr,hgso.")
    present = [describe(as_method(method)) for _, method in entries]
    missing = [name for name in BASELINES if describe(as_method(name)) not in present]
    return _numbered([*entries, *zip(missing, missing, strict=True)])


def _numbered(entries: Iterable[tuple[object, Any]]) -> dict[str, Any]:
    """A name that comes again becomes "name #2"."""
    distinct: dict[str, Any] = {}
    for name, value in entries:
        label, count = str(name), 1
        while label in distinct:
            count += 1
            label = f"{name} #{count}"
        distinct[label] = value
    return distinct
