"""One table of a comparison: every method selects again in every outer split."""

import logging
import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numba.core import event

from featsift._core.arrays import Folds, Ints
from featsift.errors import ColumnError, DataError, MachineError, OptionError
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter, check_classes_scored
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.estimators import default_budget
from featsift.runs.evidence import diagnostics
from featsift.runs.preparing import prepare
from featsift.runs.storage.files import jsonable
from featsift.search.engine import Progress, select
from featsift.search.estimator_choice import with_chosen_estimator
from featsift.search.methods import as_method
from featsift.search.options import ComparisonOptions
from featsift.search.plan import Plan
from featsift.selectors.sequential import AllColumns
from featsift.tables import Table

logger = logging.getLogger(__name__)

WARM_UP_ROWS, WARM_UP_BUDGET = 100, 2

# What one method did in one outer split, in JSON's types.
type Record = dict[str, Any]


@dataclass
class TableComparison:
    name: str
    table: Table
    data: Dataset
    plan: Plan
    scoring: Scoring
    splits: Folds
    notes: list[str]
    records: dict[str, list[Record]] = field(default_factory=dict)
    failures: dict[str, Exception] = field(default_factory=dict)
    n_replayed: int = 0
    _warm: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, name: str, table: Table, options: ComparisonOptions) -> Self:
        table, data, plan = prepare(table, options)
        repeats, folds, notes = options.repeats, options.folds, table.notes
        distinct: dict[bytes, tuple[Ints, Ints]] = {}
        for repeat in range(repeats):
            splitter = Splitter(data, _seed(options.random_state, 0, repeat))
            # A split that comes up again, as all do in time order, would be no new evidence.
            distinct |= {held.tobytes(): (train, held) for train, held in splitter.folds(folds)}
            notes += splitter.notes
        if len(distinct) < 2:
            raise DataError(f"{name} can be split in only one way, and a comparison needs two.")
        if len(data.classes):
            check_classes_scored(data, np.concatenate([held for _, held in distinct.values()]))
            if any(np.ptp(data.y[held]) == 0 for _, held in distinct.values()):
                raise DataError(
                    f"An outer fold of {name} holds only one class, where always guessing would "
                    "score perfectly. Use fewer --folds, or other groups or times."
                )
        if len(distinct) < repeats * folds:
            notes.append(f"The rows allow only {len(distinct)} different outer splits.")
        scoring = Scoring.resolve(options.scoring, data)
        return cls(name, table, data, plan, scoring, list(distinct.values()), notes)

    @property
    def overlap(self) -> float:
        """The ratio of held-out rows to training rows."""
        return sum(len(held) for _, held in self.splits) / sum(len(rows) for rows, _ in self.splits)

    def run(
        self,
        methods: Mapping[str, Any],
        archive: Archive,
        progress: Callable[[str, int, int], None],
    ) -> None:
        self.records = {label: [] for label in methods}
        for number, (train_rows, held_rows) in enumerate(self.splits, 1):
            train, test = self.data.take(train_rows), self.data.take(held_rows)
            scope = archive.within(f"split-{number}")
            plan = self._shared_plan(train, number, scope)
            for position, (label, method) in enumerate(methods.items()):
                if label not in self.failures:
                    stage = f"{self.name}, split {number} of {len(self.splits)}, {label}"
                    attempt = partial(
                        self._select, label, _plan_of(method, plan), train, test,
                        partial(progress, stage),
                    )  # fmt: skip
                    self._record(label, scope.within(f"method-{position}"), attempt)

    def _shared_plan(self, train: Dataset, number: int, archive: Archive) -> Plan:
        """Settle what is automatic once, from the training rows, for every method alike."""
        plan = self.plan.but(random_state=_seed(self.plan.options.random_state, 1, number))
        if plan.options.scoring == "auto" and Scoring.resolve("auto", train) != self.scoring:
            # Classes on the edge of balance must not change the score from split to split.
            plan = plan.but(scoring=self.scoring)
        if plan.estimator is None:
            plan, _ = with_chosen_estimator(train, plan, self.scoring, archive)
        return plan.but(budget=plan.options.budget or default_budget(plan.estimator, len(train)))

    def _record(self, label: str, archive: Archive, attempt: Callable[[], Record]) -> None:
        attempted = []

        def compute() -> Record:
            attempted.append(label)
            return attempt()

        try:
            record = archive.stage_as_json("record", compute)
        except Exception as error:  # A plugin may raise anything.
            if _is_outage(error) or isinstance(error, ColumnError):
                raise
            logger.info("%s failed on %s, and the others go on: %s", label, self.name, error)
            self.failures[label] = error
            del self.records[label]
        else:
            self.records[label].append(record)
            self.n_replayed += 0 if attempted else record["evaluations"]

    def _select(
        self, label: str, plan: Plan, train: Dataset, test: Dataset, progress: Progress
    ) -> Record:
        if label not in self._warm:
            self._warm.add(label)
            _warm_up(train, plan)
        # A copy has no encoded rows yet, so each method pays for its own. And there is no archive,
        # since a search replayed in part would look faster than it is.
        train, compiling = replace(train), list[float]()
        with event.install_timer("numba:compiler_lock", compiling.append):
            start = time.perf_counter()
            selection = select(train, plan, progress=progress)
            seconds = time.perf_counter() - start
        if selection.interrupted:
            raise KeyboardInterrupt
        held = HeldOut.of(selection.fitted(train), test, self.scoring)
        record = {
            "score": held.score(self.scoring),
            "search_score": selection.score,
            "size": selection.mask.sum(),
            "evaluations": len(selection.history),
            "seconds": max(seconds - sum(compiling), 0),
            "estimator": selection.estimator_name,
            "params": selection.params,
            "budget": plan.options.budget,
            "failures": len(selection.history.errors()),
            "mask": np.packbits(selection.mask).tobytes().hex(),
            "convergence": diagnostics.convergence(selection),
        }
        return dict(jsonable(record))


def _plan_of(method: Any, plan: Plan) -> Plan:
    space = plan.space
    if isinstance(as_method(method), AllColumns):
        space = replace(space, max_features=len(space.columns), max_cost=None)
    return replace(plan.but(method=method), space=space)


def _warm_up(train: Dataset, plan: Plan) -> None:
    """A tiny search, so that loading libraries and starting workers is on no method's clock."""
    with suppress(Exception):  # A real fault comes up again in the real search.
        sample = train.take(Splitter(train, plan.options.random_state).sample(WARM_UP_ROWS))
        if select(sample, plan.but(budget=WARM_UP_BUDGET, scheduler=None)).interrupted:
            raise KeyboardInterrupt


def _is_outage(error: Exception) -> bool:
    """The machine or the cluster failed, not the method. The run stops, and can be resumed."""
    no_cluster = isinstance(error, OptionError) and isinstance(error.__cause__, OSError)
    return no_cluster or isinstance(error, MachineError | MemoryError | OSError | sqlite3.Error)


def _seed(seed: int, *path: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1)[0])
