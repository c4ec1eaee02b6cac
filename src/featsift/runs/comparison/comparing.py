"""Selectors head to head, on the same splits, folds, estimator and budget."""

from collections.abc import Iterable, Mapping
from typing import Any

from featsift._core.checks import whole_number
from featsift.errors import OptionError
from featsift.evaluation.archive import Archive
from featsift.runs.comparison.result import KIND, Comparison
from featsift.runs.comparison.summary import summarise
from featsift.runs.comparison.table import TableComparison
from featsift.runs.pipeline import StageProgress, run_once
from featsift.runs.preparing import checked_table
from featsift.runs.storage.identity import describe, describe_options, fingerprint
from featsift.search.methods import as_method, method_name
from featsift.search.options import ComparisonOptions
from featsift.search.plan import checked
from featsift.tables import Table

BASELINES = ("all", "random")


def compare(
    tables: Table | Iterable[Table] | Mapping[str, Table],
    methods: Iterable[Any] | Mapping[str, Any],
    *,
    progress: StageProgress | None = None,
    command: str | None = None,
    **settings: Any,
) -> Comparison:
    """Repeat each method's whole selection in every outer split, and test the held-out scores.

    Parameters
    ----------
    tables : one table, or several.
    methods : names, with any settings as in "hgso(population_size=10)", or objects, or a dict
        from labels to either. The baselines `all` and `random` are added.
    settings : `Study`'s options, with `repeats` shuffles of `folds` outer folds in place of its
        held-out rows. `budget` and `time_limit` are for each method in each outer split.
    """
    options = checked(ComparisonOptions("random", **settings))
    whole_number("repeats", options.repeats)
    whole_number("folds", options.folds, 2)
    named, labelled = _named_tables(tables, options), _labelled_methods(methods)
    for method in labelled.values():
        as_method(method).check()
    identity = {
        "kind": KIND,
        "data": {str(i): fingerprint(table) for i, table in enumerate(named.values(), 1)},
        "methods": describe(list(labelled.items())),
        "options": describe_options(options),
    }

    def work(archive: Archive) -> Comparison:
        parts = [TableComparison.of(name, table, options) for name, table in named.items()]
        for number, part in enumerate(parts, 1):
            part.run(labelled, archive.within(f"table-{number}"), progress or (lambda *_: None))
        summary = summarise(parts) | {"replayed": sum(part.n_replayed for part in parts)}
        records = {p.name: {"columns": p.data.columns, "records": p.records} for p in parts}
        return Comparison(KIND, summary, {"tables": records})

    subject = next(iter(named)) if len(named) == 1 else f"{len(named)}-tables"
    return run_once(
        Comparison, f"{subject}-compare", identity, work, options, named.values(), command
    )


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


def _named_tables(tables: Any, options: ComparisonOptions) -> dict[str, Table]:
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
    given = [checked_table(table, options) for table in given]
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
