"""From a table and options to the rows and the plan of a run: audited, coded and bound once."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from featsift.errors import OptionError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.metrics.scoring import Scoring
from featsift.search.options import Options
from featsift.search.plan import Plan
from featsift.search_spaces import SearchSpace
from featsift.search_spaces.space import restricted
from featsift.tables import Table, audit
from featsift.tables.audit import Audit
from featsift.tables.frames import find_columns


def checked_table(table: object, options: Options) -> Table:
    if not isinstance(table, Table):
        raise OptionError(
            f"A run needs a Table, not a {type(table).__name__}. Use Table(X, y) or read_table."
        )
    return table.as_task(options.task)


def prepare(table: Table, options: Options) -> tuple[Table, Dataset, Plan]:
    """The table that is left to search, with the audit's notes. Raise for a leak or a misfit."""
    given = table.X.columns
    space = _by_name(options.space, table).bind(given.tolist())
    table = table.without(dict.fromkeys(given[~space.allowed], "ruled out by the search space"))
    table, data, _ = audited(table, set(given[space.required]))
    Scoring.resolve(options.scoring, data)
    space = restricted(space, np.asarray(given.isin(table.X.columns)))
    return table, data, Plan(options, space, table.task, given.tolist())


def audited(table: Table, required: Container[str] = ()) -> tuple[Table, Dataset, Audit]:
    """What the audit leaves, with its notes. A `required` column stays, even if it is empty."""
    findings = audit(table)
    findings.raise_on_leak()
    table = table.without({k: why for k, why in findings.excluded.items() if k not in required})
    table.notes += findings.notes
    if count := findings.n_repeated_rows:
        table.notes.append(f"Rows that repeat an earlier row's features: {count:,}.")
    return table, Dataset.of(table, findings.related), findings


def _by_name(space: SearchSpace, table: Table) -> SearchSpace:
    """The space without positions, which count the file's columns, or columns that are gone."""
    known = pd.Index(dict.fromkeys([*table.layout, *table.X.columns.tolist(), *table.excluded]))
    declared, present = space.describe(), set(table.X.columns.tolist())

    def searched(option: str, columns: Sequence[str | int]) -> list[str]:
        return [name for name in find_columns(option, known, columns) if name in present]

    for name in set(find_columns("keep", known, declared["keep"])) - present:
        why = table.excluded.get(name, "it is the target")
        raise OptionError(f"keep lists {name!r}, which is not searched ({why}). See --allow.")
    if isinstance(costs := declared["costs"], dict):
        named = zip(find_columns("costs", known, costs), costs.values(), strict=True)
        costs = {name: cost for name, cost in named if name in present}
    return replace(
        space,
        keep=searched("keep", declared["keep"]),
        exclude=searched("exclude", declared["exclude"]),
        groups=[
            each if isinstance(each, str) else searched("groups", each) for each in space.groups
        ],
        costs=costs,
    )
