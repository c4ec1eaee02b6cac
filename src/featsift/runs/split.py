"""Which rows a study holds out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from featsift._core.arrays import Bools, Ints
from featsift.errors import DataError, OptionError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter, check_classes_scored
from featsift.search.options import StudyOptions
from featsift.tables import Table, row_ids

# With fewer rows, one held-out part is too noisy to publish.
NESTED_BELOW = 500
DEFAULT_FOLDS, DEFAULT_HOLDOUT = 5, 0.25


@dataclass(frozen=True)
class Split:
    """How a run holds rows out. Every part keeps related rows on one side."""

    kind: str
    """Either "holdout", "test" or "nested"."""
    table: Table
    data: Dataset
    """All rows, those of a test table too."""
    final: Dataset
    """The rows that choose the columns and fit the model."""
    final_rows: Ints
    parts: list[tuple[Ints, Ints]]
    """Training and held-out rows of `data`."""
    units: Ints
    notes: list[str]

    def __post_init__(self) -> None:
        if any(np.ptp(self.data.y[train]) == 0 for train, _ in self.parts):
            raise DataError(
                "Holding rows out leaves only one class or value to train on: the others are too "
                "few, repeat one row, or lie in one group or period. Add rows, or choose other "
                "groups or times."
            )
        if self.kind == "test" and (count := self.repeats_training.sum()):
            self.notes.append(f"Test rows that repeat a training row's features: {count:,}.")
        if not len(self.data.classes):
            return
        if self.kind != "test":
            check_classes_scored(self.data, self.held_rows)
            return
        scored = np.unique(self.data.y[self.held_rows])
        absent = self.data.classes[np.setdiff1d(self.final.y, scored)].tolist()
        if len(scored) == 1:
            raise DataError(
                f"The test rows have one class and lack {absent[:10]}, so always guessing would "
                "score perfectly. Add rows of the others, or use `featsift predict`."
            )
        if absent:
            self.notes.append(f"The test rows lack the classes {absent[:10]}.")

    @classmethod
    def of(cls, table: Table, data: Dataset, test: Table | None, options: StudyOptions) -> Split:
        holdout, nested = options.holdout, options.nested
        rows: Ints = np.arange(len(data))
        check_split(holdout, nested, test is not None)
        if test is not None:
            extra = data.with_rows_of(test)
            frame = _stacked(data.frame, extra.frame)
            both = replace(
                extra, frame=frame, y=np.concatenate([data.y, extra.y]), groups=None, times=None
            )
            parts: list[tuple[Ints, Ints]] = [(rows, len(data) + np.arange(len(extra)))]
            notes = table.notes + test.notes + _shared_groups(table, test)
            if data.sample_weight is not None or extra.sample_weight is not None:
                both = replace(both, sample_weight=np.concatenate([data.weights, extra.weights]))
                notes += ["The test rows have no weights, so they count alike."] * (
                    extra.sample_weight is None
                )
            return cls("test", table, both, data, rows, parts, row_ids(frame), notes)
        splitter = Splitter(data, options.random_state)
        if nested is None and holdout is None and len(data) < NESTED_BELOW:
            nested = DEFAULT_FOLDS
        if nested:
            kind, final, parts = "nested", data, list(splitter.folds(nested))
        else:
            parts = [splitter.holdout(holdout or DEFAULT_HOLDOUT)]
            kind, final, rows = "holdout", data.take(parts[0][0]), parts[0][0]
        return cls(
            kind, table, data, final, rows, parts, splitter.units, table.notes + splitter.notes
        )

    def folds(self) -> Iterator[tuple[Dataset, Dataset]]:
        """The training rows and the held-out rows of each part."""
        for train, held in self.parts:
            yield (
                self.data.take(train) if self.kind == "nested" else self.final,
                self.data.take(held),
            )

    @property
    def held_rows(self) -> Ints:
        return np.concatenate([held for _, held in self.parts])

    def describe(self, search_rows: int, held_out_rows: int) -> dict[str, Any]:
        sizes = {"search_rows": search_rows, "held_out_rows": held_out_rows}
        return {"kind": self.kind, "folds": len(self.parts)} | sizes

    @property
    def repeats_training(self) -> Bools:
        """Which held-out rows have the features of a row that the final model is fitted on."""
        return np.isin(self.units[self.held_rows], self.units[self.final_rows])


def check_split(holdout: Any, nested: Any, has_test: bool = False) -> None:
    if holdout is not None and not (isinstance(holdout, Real) and 0 < float(holdout) < 1):
        raise OptionError(f"holdout is a share of the rows between 0 and 1, not {holdout!r}.")
    if nested and not (isinstance(nested, Integral) and int(nested) >= 2):
        raise OptionError(f"nested is a number of folds from 2, or 0 for none, not {nested!r}.")
    if (holdout is not None) + bool(nested) + has_test > 1:
        raise OptionError("Give only one of holdout, nested and a test table.")


def _stacked(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    both = pd.concat([train, test], ignore_index=True)
    categories = [
        name for name, dtype in train.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)
    ]
    return both.astype(dict.fromkeys(categories, "category")) if categories else both


def _shared_groups(table: Table, test: Table) -> list[str]:
    if (
        table.groups is None
        or test.groups is None
        or not (shared := test.groups.isin(table.groups).sum())
    ):
        return []
    return [f"Test rows whose group is among the training rows too: {shared:,}."]
