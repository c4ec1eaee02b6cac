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

from featsift.arrays import Folds, Ints
from featsift.errors import DataError, MachineError, OptionError
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.estimators import estimator_name, make_estimator
from featsift.evaluation.folds import Splitter, check_classes_scored
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.scoring import Scoring
from featsift.runs import diagnostics
from featsift.runs.files import jsonable
from featsift.runs.screening import screened
from featsift.selectors.engine import Progress, default_budget, select
from featsift.selectors.estimator_choice import choose_estimator
from featsift.selectors.options import Options, as_method
from featsift.selectors.sequential import AllColumns
from featsift.tables import Table

logger = logging.getLogger(__name__)

WARM_UP_ROWS, WARM_UP_BUDGET = 100, 2

# What one method did in one outer split, in JSON's types.
type Record = dict[str, Any]


@dataclass
class Contest:
    name: str
    table: Table
    data: Dataset
    options: Options
    scoring: Scoring
    splits: Folds
    notes: list[str]
    records: dict[str, list[Record]] = field(default_factory=dict)
    failures: dict[str, Exception] = field(default_factory=dict)
    n_replayed: int = 0
    _warm: set[str] = field(default_factory=set)

    @classmethod
    def plan(cls, name: str, table: Table, options: Options, repeats: int, folds: int) -> Self:
        table, options, notes, related = screened(table, options)
        data, distinct = Dataset.of(table, related), dict[bytes, tuple[Ints, Ints]]()
        for repeat in range(repeats):
            splitter = Splitter(data, _seed(options.seed, 0, repeat))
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
        return cls(name, table, data, options, scoring, list(distinct.values()), notes)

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
            options = self._shared_options(train, number, scope)
            for position, (label, method) in enumerate(methods.items()):
                if label not in self.failures:
                    stage = f"{self.name}, split {number} of {len(self.splits)}, {label}"
                    attempt = partial(
                        self._attempt, label, _options_of(method, options), train, test,
                        partial(progress, stage),
                    )  # fmt: skip
                    self._record(label, scope.within(f"method-{position}"), attempt)

    def _shared_options(self, train: Dataset, number: int, archive: Archive) -> Options:
        """Settle what is automatic once, from the training rows, for every method alike."""
        options = replace(self.options, seed=_seed(self.options.seed, 1, number))
        if options.scoring == "auto" and Scoring.resolve("auto", train) != self.scoring:
            # Classes on the edge of balance must not change the score from split to split.
            options = replace(options, scoring=self.scoring.name)
        if options.estimator == "auto":
            space, scoring = options.space, Scoring.resolve(options.scoring, train)
            name, settings, _ = choose_estimator(
                train, space.bind(train.columns), scoring, options, archive
            )
            space = replace(space, params={**settings, **space.params})
            options = replace(options, estimator=name, space=space)
        budget = options.budget or default_budget(make_estimator(options.estimator), len(train))
        return replace(options, budget=budget)

    def _record(self, label: str, archive: Archive, attempt: Callable[[], Record]) -> None:
        attempted = []

        def compute() -> Record:
            attempted.append(label)
            return attempt()

        try:
            record = archive.stage_as_json("record", compute)
        except Exception as error:  # A plugin may raise anything.
            if _is_outage(error):
                raise
            logger.info("%s failed on %s, and the others go on: %s", label, self.name, error)
            self.failures[label] = error
            del self.records[label]
        else:
            self.records[label].append(record)
            self.n_replayed += 0 if attempted else record["evaluations"]

    def _attempt(
        self, label: str, options: Options, train: Dataset, test: Dataset, progress: Progress
    ) -> Record:
        if label not in self._warm:
            self._warm.add(label)
            _warm_up(train, options)
        # A copy has no encoded rows yet, so each method pays for its own. And there is no archive,
        # since a search replayed in part would look faster than it is.
        train, compiling = replace(train), list[float]()
        with event.install_timer("numba:compiler_lock", compiling.append):
            start = time.perf_counter()
            selection = select(train, options, progress=progress)
            seconds = time.perf_counter() - start
        if selection.interrupted:
            raise KeyboardInterrupt
        held = HeldOut.of(selection.fitted(train, options), test, self.scoring)
        record = {
            "score": held.score(self.scoring),
            "search_score": selection.score,
            "size": selection.mask.sum(),
            "evaluations": len(selection.history),
            "seconds": max(seconds - sum(compiling), 0),
            "estimator": estimator_name(options.estimator),
            "params": selection.params,
            "budget": options.budget,
            "failures": len(selection.history.errors()),
            "mask": np.packbits(selection.mask).tobytes().hex(),
            "convergence": diagnostics.convergence(selection),
        }
        return dict(jsonable(record))


def _options_of(method: Any, options: Options) -> Options:
    space = options.space
    if isinstance(as_method(method), AllColumns):
        space = replace(space, max_features=None, max_cost=None)
    return replace(options, method=method, space=space)


def _warm_up(train: Dataset, options: Options) -> None:
    """A tiny search, so that loading libraries and starting workers is on no method's clock."""
    with suppress(Exception):  # A real fault comes up again in the real search.
        sample = train.take(Splitter(train, options.seed).sample(WARM_UP_ROWS))
        if select(sample, replace(options, budget=WARM_UP_BUDGET, scheduler=None)).interrupted:
            raise KeyboardInterrupt


def _is_outage(error: Exception) -> bool:
    """The machine or the cluster failed, not the method. The run stops, and can be resumed."""
    no_cluster = isinstance(error, OptionError) and isinstance(error.__cause__, OSError)
    return no_cluster or isinstance(error, MachineError | MemoryError | OSError | sqlite3.Error)


def _seed(seed: int, *path: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=path).generate_state(1)[0])
