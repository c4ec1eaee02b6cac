"""A study: hold rows out, select on the rest, record everything, and report honestly."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from featsift._core.checks import whole_number
from featsift.evaluation.archive import Archive
from featsift.runs.evidence import diagnostics
from featsift.runs.evidence.assessment import assess
from featsift.runs.evidence.stability import resampled
from featsift.runs.evidence.verdicts import unaffordable
from featsift.runs.pipeline import StageProgress, run_once
from featsift.runs.preparing import checked_table, prepare
from featsift.runs.result import Result
from featsift.runs.split import Split, check_split
from featsift.runs.storage.archive import SEARCH
from featsift.runs.storage.identity import describe_options, fingerprint
from featsift.search.engine import select
from featsift.search.methods import method_name
from featsift.search.options import StudyOptions, documented
from featsift.search.plan import Plan, checked
from featsift.tables import Table


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a study. `result` holds the best subset so far."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


@documented
@dataclass(eq=False, repr=False)
class Study(StudyOptions):
    """Select columns, and score them on rows that the selection never saw.

    Without `directory` or `parent`, nothing is written.

    Parameters
    ----------
    {options}
    """

    def __post_init__(self) -> None:
        check_split(self.holdout, self.nested)
        whole_number("stability", self.stability, 0)
        self.options = checked(
            StudyOptions(**{f.name: getattr(self, f.name) for f in fields(self)})
        )

    def run(
        self,
        table: Table,
        test: Table | None = None,
        *,
        progress: StageProgress | None = None,
        command: str | None = None,
    ) -> Result:
        """Run or resume the study. `command` is recorded as the way to repeat it."""
        options = self.options
        table = checked_table(table, options)
        test = None if test is None else checked_table(test, options)
        identity = {
            "kind": "study",
            "data": fingerprint(table),
            "test": None if test is None else fingerprint(test),
            "options": describe_options(options),
        }

        def work(archive: Archive) -> Result:
            audited, data, plan = prepare(table, options)
            split = Split.of(audited, data, test, options)
            too_dear, shown = unaffordable(table, audited, options), progress or (lambda *_: None)
            return _select_and_assess(split, plan, too_dear, options.stability, archive, shown)

        name, trust = f"{table.name}-{method_name(options.method)}", _own_packages(self.estimator)
        result = run_once(Result, name, identity, work, options, [table, test], command, trust)
        if result.interrupted:
            raise Interrupted(result)
        return result


def _select_and_assess(
    split: Split,
    plan: Plan,
    too_dear: pd.DataFrame,
    n_resamples: int,
    archive: Archive,
    progress: StageProgress,
) -> Result:
    if time_limit := plan.options.time_limit:
        n_searches = 1 + n_resamples + len(split.parts) * (split.kind == "nested")
        plan = plan.but(time_limit=time_limit / n_searches)
    selection = select(split.final, plan, archive.within(SEARCH), partial(progress, "Searching"))
    model, front = selection.fitted(split.final), diagnostics.pareto_front(selection)
    most_rows = getattr(model.estimator, "max_rows", np.inf)
    summary: dict[str, Any] = {
        "params": selection.params,
        "protocol": split.describe(selection.n_rows, len(split.held_rows)),
        "method": method_name(plan.options.method),
        "estimator": selection.estimator_name,
        "scoring": selection.scoring.name,
        "failures": len(selection.history.errors()),
        "pareto": [diagnostics.point(selection, position) for position in front],
        "interrupted": selection.interrupted,
    }
    notes, details = [], diagnostics.search_details(selection)
    if len(split.final) > most_rows:
        notes.append(f"The model was fitted on a sample of about {most_rows:,} rows.")
    try:
        if not (selection.interrupted and split.kind == "nested"):
            scores, figures = assess(split, plan, selection, model, too_dear, archive, progress)
            summary, details = summary | scores, details | figures
        if n_resamples and not selection.interrupted:
            summary["stability"] = resampled(split.final, plan, n_resamples, archive, progress)
    except KeyboardInterrupt:
        summary["interrupted"] = True
    summary["notes"] = [*notes, *summary.get("notes", ())]
    result = Result.of("study", split, model, [selection], summary, details)
    # Any size is narrowed from the last. It lists no columns, which are slow to store.
    widest = selection.model(np.ones_like(selection.mask)).set_params(columns=[])
    result._front = [*(selection.model(position=position) for position in front), widest]
    return result


def _own_packages(estimator: Any) -> set[str]:
    """The packages whose code the caller is running anyway, by passing this estimator."""
    if isinstance(estimator, str):
        return {estimator.partition(":")[0].split(".")[0]} if ":" in estimator else set()
    steps = (
        each for each in estimator.get_params().values() if hasattr(each, "fit") or callable(each)
    )
    packages = {str(getattr(part, "__module__", "")).split(".")[0] for part in (estimator, *steps)}
    return packages - {"sklearn", "featsift", "numpy", "builtins"}
