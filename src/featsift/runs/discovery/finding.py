"""From a table to a q-value for each column, through the audit and a run folder."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from scipy.stats import false_discovery_control

from featsift._core.arrays import Task
from featsift._core.checks import check_jobs, is_number
from featsift._core.threads import single_threaded
from featsift.errors import DataError, OptionError
from featsift.evaluation.dataset import Dataset
from featsift.runs.discovery.clusters import leaders
from featsift.runs.discovery.options import DiscoveryOptions
from featsift.runs.discovery.p_values import LARGEST, find_p_values
from featsift.runs.discovery.p_values.battery import Effect
from featsift.runs.discovery.result import KIND, Discoveries
from featsift.runs.evidence.associations import Associations
from featsift.runs.pipeline import StageProgress, run_once
from featsift.runs.preparing import audited, checked_table
from featsift.runs.storage.identity import fingerprint
from featsift.tables import Table
from featsift.tables.frames import as_frame
from featsift.tables.table import listed

FEW_GROUPS = 20


def relevant(
    X: Any,
    y: Any = None,
    fdr: float = DiscoveryOptions.fdr,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    task: Task | None = None,
    allow: Iterable[str] = (),
    directory: str | os.PathLike[str] | None = None,
    n_jobs: int | None = -1,
    random_state: Any = 0,
    progress: StageProgress | None = None,
) -> pd.DataFrame:
    """Find every column that is related to `y`, with on average at most `fdr` of them flukes.

    Parameters
    ----------
    X, y : features and a target, or a `Table` alone.
    groups, sample_weight : a value for each row, or a column of `X`. A group is one piece of
        evidence.
    allow : columns to test that the audit would leave out or refuse.
    directory : a run folder to keep the result in, for `featsift report` and `featsift export`.
    random_state : changes nothing, since nothing is drawn at random.

    Returns
    -------
    A row for each column, in the order of `X`: `q_value`, `relevant` and `p_value`; then, for a
    relevant one, the `effect` that showed it, its `partner` in an interaction, and the stronger
    column that it `goes_with`.
    """
    roles = {"groups": groups, "weights": sample_weight, "allowed": allow}
    if isinstance(X, Table):
        if y is not None or groups is not None or sample_weight is not None or listed(allow):
            raise OptionError("A Table has its own target, groups, weights and allowed columns.")
        table, order = X, None
    elif y is None:
        raise OptionError("relevant needs a target. Give X and y, or a Table.")
    else:
        frame = as_frame(X)
        table, order = Table(frame, y, task=task, **roles), frame.columns.rename("column")
    run = discover(table, progress=progress, fdr=fdr, task=task, directory=directory, n_jobs=n_jobs)
    return run.to_frame() if order is None else run.to_frame().loc[order]


def discover(
    table: Table,
    *,
    progress: StageProgress | None = None,
    command: str | None = None,
    **settings: Any,
) -> Discoveries:
    """`relevant` as a run, which has the audit's notes and can be reported and exported."""
    options = DiscoveryOptions(**settings)
    if not is_number(options.fdr) or not 0 < options.fdr <= LARGEST:
        raise OptionError(
            f"fdr is a share above 0 and at most {LARGEST}, such as 0.1, not {options.fdr!r}."
        )
    check_jobs(options.n_jobs)
    table, fdr = checked_table(table, options), float(options.fdr)
    identity = {"kind": KIND, "data": fingerprint(table), "options": {"fdr": fdr}}

    def work(_: object) -> Discoveries:
        with single_threaded():
            n_jobs = effective_n_jobs(options.n_jobs)
            summary = _summary(table, fdr, n_jobs, progress or (lambda *_: None))
        return Discoveries(KIND, summary, {})

    return run_once(
        Discoveries, f"{table.name}-relevant", identity, work, options, [table], command
    )


def _summary(table: Table, fdr: float, n_jobs: int, progress: StageProgress) -> dict[str, Any]:
    known = dict.fromkeys([*table.X.columns.tolist(), *table.excluded])
    order = dict.fromkeys([*(name for name in table.layout if name in known), *known])
    table, data, findings = audited(table)
    if not data.weights.all():
        data = data.take(np.flatnonzero(data.weights))
    if len(np.unique(data.y)) < 2:
        raise DataError("The rows with a weight above 0 all have the same target.")
    # An exact copy is as relevant as its original, so it is one more discovery or one more fluke.
    sources = {name: place for place, name in enumerate(data.columns)}
    sources |= {copy: sources[of] for copy, of in findings.copies.items() if of in sources}
    records = _records(data, sources, fdr, n_jobs, progress)
    n_groups = None if data.groups is None else len(np.unique(data.groups))
    return {
        "features": [name for name in order if name in records and records[name]["relevant"]],
        "fdr": fdr,
        "data": table.name,
        "target": str(table.y.name),
        "task": table.task,
        "n_rows": len(data),
        "n_groups": n_groups,
        "n_features": len(sources),
        "excluded": {name: why for name, why in table.excluded.items() if name not in sources},
        "notes": table.notes + _cautions(data, n_groups),
        "columns": [records.get(name) or _record(name, 1.0, 1.0, fdr) for name in order],
    }


def _records(
    data: Dataset, sources: dict[str, int], fdr: float, n_jobs: int, progress: StageProgress
) -> dict[str, dict[str, Any]]:
    found = find_p_values(data, Associations(data.rows), n_jobs, progress)
    p_values = found.p_values[list(sources.values())]
    q_values = false_discovery_control(p_values)
    named = np.flatnonzero(q_values[: len(data.columns)] <= fdr)
    named = named[np.argsort(p_values[named], kind="stable")]
    led_by = dict(zip(named.tolist(), leaders(data.rows, named).tolist(), strict=True))
    records = {}
    for (name, place), p, q in zip(sources.items(), p_values, q_values, strict=True):
        records[name] = _record(name, float(p), float(q), fdr)
        if place in led_by and (effect := found.effects[place]):
            leader = data.columns[led_by[place]]
            records[name] |= {
                "effect": _kind(effect, bool(data.rows.categorical[place])),
                "partner": data.columns[effect.partner] if effect.partner >= 0 else None,
                "goes_with": None if leader == name else leader,
            }
    return records


def _record(name: str, p_value: float, q_value: float, fdr: float) -> dict[str, Any]:
    figures = {"column": name, "q_value": q_value, "relevant": q_value <= fdr, "p_value": p_value}
    return figures | dict.fromkeys(("effect", "partner", "goes_with"))


def _kind(effect: Effect, is_text: bool) -> str:
    if effect.partner >= 0:
        return "interaction"
    if effect.on_spread:
        return "spread"
    return "levels" if is_text else "trend" if effect.size == 1 else "curve"


def _cautions(data: Dataset, n_groups: int | None) -> list[str]:
    notes = []
    if n_groups is not None and n_groups < FEW_GROUPS:
        notes.append(
            f"Each group is one piece of evidence, and with only {n_groups} little can be shown."
        )
    if data.times is not None:
        notes.append(
            "Rows are taken as independent, but these have times. Columns that merely drift with "
            "the target may be named. Group rows that are close in time with --group."
        )
    return notes
