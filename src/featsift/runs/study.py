"""A study: hold rows out, select on the rest, record everything, and report honestly."""

import os
import time
from collections.abc import Sequence
from typing import Any

from featsift.errors import OptionError
from featsift.evaluation.archive import Archive
from featsift.notices import shown_once
from featsift.runs.attempt import Attempt, StageProgress
from featsift.runs.feature_selector import options_from
from featsift.runs.folder import folder_for
from featsift.runs.identity import describe_options, fingerprint
from featsift.runs.overwriting import spellings
from featsift.runs.protocol import Protocol, check_protocol
from featsift.runs.result import Result
from featsift.runs.screening import screened
from featsift.search_spaces import SearchSpace
from featsift.selectors import method_name
from featsift.tables import Table

__all__ = ["Interrupted", "StageProgress", "Study"]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a study. `result` holds the best subset so far."""

    def __init__(self, result: Any) -> None:
        super().__init__()
        self.result = result


class Study:
    """Select columns, and score them on rows that the selection never saw.

    Takes `FeatureSelector`'s options, and:

    Parameters
    ----------
    directory : the run folder. Running again resumes it. Without one, nothing is written.
    parent : instead of `directory`, a folder in which to make one named after the data and options.
    holdout : the share of rows to hold out. The default is 0.25, from 500 rows up.
    nested : score the whole selection in this many outer folds, then run it on all rows. The
        default is 5, under 500 rows.
    max_rows : search a stratified sample of at most this many rows; "auto" sets it by the
        estimator's cost. The model is still fitted and scored on all rows.
    """

    def __init__(
        self,
        method: Any = "auto",
        *,
        estimator: Any = "auto",
        scoring: Any = "auto",
        cv: Any = 5,
        budget: int | None = None,
        max_features: int | None = None,
        keep: Sequence[str | int] = (),
        n_jobs: int | None = -1,
        random_state: int = 0,
        space: SearchSpace | None = None,
        directory: str | os.PathLike[str] | None = None,
        parent: str | os.PathLike[str] | None = None,
        holdout: float | None = None,
        nested: int | None = None,
        time_limit: float | None = None,
        tune: Any = None,
        tune_budget: int | None = None,
        size_weight: float = 0.01,
        max_rows: int | str | None = "auto",
        scheduler: str | None = None,
        device: str = "cpu",
    ) -> None:
        check_protocol(holdout, nested)
        self.directory, self.parent, self.holdout, self.nested = directory, parent, holdout, nested
        self.options = options_from(
            method=method, estimator=estimator, scoring=scoring, cv=cv, budget=budget,
            max_features=max_features, keep=keep, n_jobs=n_jobs, random_state=random_state,
            space=space, time_limit=time_limit, tune=tune, tune_budget=tune_budget,
            size_weight=size_weight, max_rows=max_rows, scheduler=scheduler, device=device,
        )  # fmt: skip

    @shown_once()
    def run(
        self,
        table: Table,
        test: Table | None = None,
        *,
        progress: StageProgress | None = None,
        command: str | None = None,
    ) -> Result:
        """Run or resume the study. `command` is recorded as the way to repeat it."""
        start = time.monotonic()
        for given in (table, table if test is None else test):
            if not isinstance(given, Table):
                raise OptionError(
                    f"A study runs on a Table, not a {type(given).__name__}. "
                    "Use Table(X, y) or read_table."
                )
        identity = {
            "kind": "study",
            "data": fingerprint(table),
            "test": None if test is None else fingerprint(test),
            "options": describe_options(self.options)
            | {"holdout": self.holdout, "nested": self.nested},
        }
        table, options, notes, related = screened(table, self.options)
        protocol = Protocol.plan(table, test, self.holdout, self.nested, options.seed, related)
        notes += (test.notes if test is not None else []) + protocol.notes
        attempt = Attempt(table, protocol, options, notes, progress or (lambda *_: None), start)

        folder = folder_for(
            self.directory, self.parent, f"{table.name}-{method_name(options.method)}", identity
        )
        origin = {
            "command": command,
            "inputs": spellings(table.files + (test.files if test else [])),
        }
        if folder is None:
            result = attempt.run(Archive(), origin)
        else:
            with folder.claim(identity) as archive:
                if folder.finished:
                    return Result.of_repeat(folder, trust=_own_packages(options.estimator))
                result = attempt.run(archive, origin)
                result.save(folder)
        if result.summary["interrupted"]:
            raise Interrupted(result)
        return result


def _own_packages(estimator: Any) -> set[str]:
    """The packages whose code the caller is running anyway, by passing this estimator."""
    if isinstance(estimator, str):
        return {estimator.partition(":")[0].split(".")[0]} if ":" in estimator else set()
    parts = [
        estimator,
        *(
            each
            for each in estimator.get_params().values()
            if hasattr(each, "fit") or callable(each)
        ),
    ]
    return {str(getattr(part, "__module__", "")).split(".")[0] for part in parts} - {
        "sklearn",
        "featsift",
        "numpy",
        "builtins",
    }
