"""A study: hold rows out, select on the rest, record everything, and report honestly."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from featsift.evaluation.archive import Archive
from featsift.runs.evidence import diagnostics
from featsift.runs.evidence.assessment import assess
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
            return _select_and_assess(split, plan, archive, progress or (lambda *_: None))

        name, trust = f"{table.name}-{method_name(options.method)}", _own_packages(self.estimator)
        result = run_once(Result, name, identity, work, options, [table, test], command, trust)
        if result.interrupted:
            raise Interrupted(result)
        return result


def _select_and_assess(
    split: Split, plan: Plan, archive: Archive, progress: StageProgress
) -> Result:
    if (time_limit := plan.options.time_limit) and split.kind == "nested":
        plan = plan.but(time_limit=time_limit / (len(split.parts) + 1))
    selection = select(split.final, plan, archive.within(SEARCH), partial(progress, "Searching"))
    model, front = selection.fitted(split.final), diagnostics.pareto_front(selection)
    most_rows = getattr(model.estimator, "max_rows", np.inf)
    summary = {
        "params": selection.params,
        "protocol": split.describe(selection.n_rows, len(split.held_rows)),
        "method": method_name(plan.options.method),
        "estimator": selection.estimator_name,
        "scoring": selection.scoring.name,
        "failures": len(selection.history.errors()),
        "pareto": [diagnostics.point(selection, position) for position in front],
        "interrupted": selection.interrupted,
    }
    if len(split.final) > most_rows:
        summary["notes"] = [f"The model was fitted on a sample of about {most_rows:,} rows."]
    details = {
        "convergence": diagnostics.convergence(selection),
        "candidates": diagnostics.candidates(selection),
    }
    try:
        if not (selection.interrupted and split.kind == "nested"):
            scores, figures = assess(split, plan, selection, model, archive, progress)
            summary, details = summary | scores, details | figures
    except KeyboardInterrupt:
        summary["interrupted"] = True
    result = Result.of("study", split, model, [selection], summary, details)
    result._front = [selection.model(position=position) for position in front]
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
