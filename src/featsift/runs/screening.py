"""Before a study searches: audit the table, and restate the search space on what is left."""

from dataclasses import replace
from typing import Any

import pandas as pd

from featsift.arrays import Ints
from featsift.errors import OptionError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.estimators import make_estimator, narrowed, resolve_estimator
from featsift.evaluation.scoring import Scoring
from featsift.runs.identity import describe
from featsift.search_spaces import SearchSpace
from featsift.selectors.options import Options
from featsift.tables import Table, audit
from featsift.tables.frames import find_columns


def screened(table: Table, options: Options) -> tuple[Table, Options, list[str], Ints | None]:
    """Return the table to search, options that fit it, notes, and which rows are related."""
    declared = options.space.describe()
    # Positions count the file's columns, as they do for the target.
    everything = [*table.layout, *table.X.columns.tolist(), *table.excluded]
    known = pd.Index(dict.fromkeys(everything))

    keep, exclude = (
        find_columns("keep", known, declared["keep"]),
        find_columns("exclude", known, declared["exclude"]),
    )
    groups = [
        find_columns("groups", known, group)
        for group in options.space.groups
        if not isinstance(group, str)
    ]
    costs = declared["costs"]
    if isinstance(costs, dict):
        costs = dict(zip(find_columns("costs", known, costs), costs.values(), strict=True))
    for name in keep:
        if name not in table.X.columns:
            why = table.excluded.get(name, "it is the target")
            raise OptionError(f"keep lists {name!r}, which is not searched ({why}). See --allow.")
    if len(groups) < len(declared["groups"]):
        options.space.bind(table.X.columns.tolist())  # It explains how to write groups.
    space = replace(options.space, keep=keep, exclude=exclude, groups=groups, costs=costs)
    bound = _within(space, table).bind(table.X.columns.tolist())
    if bound.costs is not None:
        space = replace(space, costs=dict(zip(bound.columns, bound.costs.tolist(), strict=True)))

    given = table.X.columns
    barred = table.X.columns[~bound.allowed].tolist()
    table = table.without(dict.fromkeys(barred, "ruled out by the search space"))
    findings = audit(table)
    findings.raise_on_leak()
    # A column that must be kept stays, even if it carries nothing.
    required = {name for name, needed in zip(bound.columns, bound.required, strict=True) if needed}
    table = table.without(
        {name: why for name, why in findings.excluded.items() if name not in required}
    )
    space = _within(replace(space, keep=sorted(required)), table)
    space.bind(table.X.columns.tolist())
    Scoring.resolve(options.scoring, Dataset.of(table))
    if options.estimator != "auto":
        resolve_estimator(options.estimator, table.task, options.seed, device=options.device)

    notes = [*table.notes, *findings.notes]
    if findings.n_repeated_rows:
        notes.append(f"Rows that repeat an earlier row's features: {findings.n_repeated_rows:,}.")
    estimator = _following(options.estimator, given, table)
    return table, replace(options, space=space, estimator=estimator), notes, findings.related


def _following(estimator: Any, given: pd.Index, table: Table) -> Any:
    """The estimator, with its references to the `given` columns moved to those that are left."""
    if estimator == "auto" or len(given) == table.X.shape[1]:
        return estimator
    made = make_estimator(estimator)
    moved = narrowed(made, {}, given.tolist(), given.isin(table.X.columns))
    return estimator if describe(moved) == describe(made) else moved


def _within(space: SearchSpace, table: Table) -> SearchSpace:
    """The space without its mentions of columns that the table no longer has."""
    present = set(table.X.columns.tolist())
    costs = space.costs
    if isinstance(costs, dict):
        costs = {name: cost for name, cost in costs.items() if name in present}
    return replace(
        space,
        exclude=[name for name in space.exclude if name in present],
        groups=[[name for name in group if name in present] for group in space.groups],
        costs=costs,
    )
