"""The rows that a search may see."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from featsift._core.arrays import TASKS, Array, Floats, Ints, Task
from featsift._core.checks import one_of
from featsift.classifiers.base import Rows, row_weights
from featsift.errors import DataError
from featsift.tables import Encoder, Table, as_frame, infer_task
from featsift.tables.audit.copies import merged
from featsift.tables.frames import column_kinds, finite_numbers, folded, split_plain
from featsift.tables.targets import as_series

# pandas may hold each column apart, which makes every step on a wide table slow. A copy joins them.
WIDE = 200
# Of two classes, such a one is positive. Otherwise the rarer is.
AFFIRMING = ("1", "true", "yes")


@dataclass(frozen=True)
class Dataset:
    frame: pd.DataFrame
    y: Array
    """Positions in `classes`, or a numeric target."""
    classes: Array
    """The user's labels in order; empty for a numeric target."""
    positive: int | None = None
    groups: Ints | None = None
    times: Ints | None = None
    sample_weight: Floats | None = None
    named: bool = True
    """False if the user gave an array, so that their estimator gets arrays too."""
    normal: int | None = None
    """The benign class, against which false alarms are counted."""

    @classmethod
    def build(
        cls,
        X: Any,
        y: Any,
        *,
        task: Task | None = None,
        groups: Any = None,
        times: Any = None,
        sample_weight: Any = None,
        positive: Any = None,
    ) -> Dataset:
        if task is not None:
            one_of("task", task, TASKS)
        frame = as_frame(X)
        if not frame.size:
            raise DataError(f"X is empty: it has {len(frame)} rows and {frame.shape[1]} columns.")
        if frame.shape[1] > WIDE:
            frame = frame.copy()
        target = _one_per_row(y, "y", len(frame))
        if (task or infer_task(target)) == "classification":
            codes, classes = ranks(target)
            values: Array = codes
            if classes.dtype.kind == "f" and (classes % 1).any() and len(classes) > 20:
                raise DataError(
                    f"The target is continuous, with {len(classes):,} different values, but the "
                    "scoring, estimator or task is for classes. Use one for regression, such as "
                    "scoring='r2'."
                )
        else:
            values, classes = _numbers(target, "A regression target"), np.empty(0)
        if sample_weight is not None:
            sample_weight = _numbers(
                _one_per_row(sample_weight, "sample_weight", len(frame)), "sample_weight"
            )
            sample_weight = row_weights(sample_weight, len(frame))
        groups, times = (
            None if role is None else ranks(_one_per_row(role, name, len(frame)))[0]
            for role, name in ((groups, "groups"), (times, "times"))
        )
        labels = classes.tolist()
        position = labels.index(positive) if positive in labels else None
        if position is None and len(labels) == 2:
            affirming = (i for i, label in enumerate(labels) if folded(label) in AFFIRMING)
            position = next(affirming, int(2 * values.sum() <= len(values)))
        return cls(
            frame, values, classes, position, groups, times, sample_weight, hasattr(X, "columns")
        )

    @classmethod
    def of(cls, table: Table, related: Ints | None = None) -> Dataset:
        """`related` numbers the rows that the audit wants on one side of every split."""
        data = cls.build(
            table.X,
            table.y,
            task=table.task,
            groups=table.groups,
            times=table.times,
            sample_weight=table.weights,
            positive=table.positive,
        )
        if related is not None:
            data = replace(
                data, groups=merged(related, related if data.groups is None else data.groups)
            )
        labels = data.classes.tolist()
        normal = labels.index(table.normal) if table.normal in labels else None
        if table.positive is None and normal is not None and len(labels) == 2:
            data = replace(data, positive=1 - normal)
        return replace(data, normal=normal)

    def with_rows_of(self, table: Table) -> Dataset:
        """Test rows from another table. Classes that only it has are added at the end."""
        other = Dataset.build(
            table.X[self.columns],
            table.y,
            task=self.task,
            groups=table.groups,
            sample_weight=table.weights,
        )
        if not len(self.classes):
            return other
        labels = pd.Index(dict.fromkeys([*self.classes.tolist(), *other.classes.tolist()]))
        y = labels.get_indexer(other.classes)[other.y].astype(np.int64)
        return replace(
            other, y=y, classes=labels.to_numpy(), positive=self.positive, normal=self.normal
        )

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints) -> Dataset:
        per_row = {name: getattr(self, name) for name in ("y", "groups", "times", "sample_weight")}
        taken = {name: values[rows] for name, values in per_row.items() if values is not None}
        return replace(self, frame=self.frame.take(rows).reset_index(drop=True), **taken)

    @property
    def task(self) -> Task:
        return "classification" if len(self.classes) else "regression"

    @property
    def labels(self) -> Array:
        """The target as the user gave it."""
        return self.classes[self.y] if len(self.classes) else self.y

    @property
    def positive_label(self) -> Any:
        return None if self.positive is None else self.classes[self.positive]

    @cached_property
    def columns(self) -> list[str]:
        return list(self.frame.columns.tolist())

    @cached_property
    def weights(self) -> Floats:
        return np.ones(len(self)) if self.sample_weight is None else self.sample_weight

    @cached_property
    def class_shares(self) -> Floats:
        return np.bincount(self.y, self.weights, len(self.classes)) / self.weights.sum()

    @cached_property
    def rows(self) -> Rows:
        X, categorical = finite_numbers(self.frame), np.zeros(self.frame.shape[1], dtype=bool)
        gaps = None
        if X is None:
            encoder = Encoder().fit(self.frame)
            X, categorical = encoder.transform(self.frame, keep_gaps=True), encoder.categorical_
            if (missing := np.isnan(X)).any():
                X, gaps = np.where(missing, encoder.medians_, X), missing
        return Rows(X, categorical, self.y, len(self.classes), self.weights, gaps)

    @property
    def rows_with_gaps(self) -> Rows:
        """For a model that takes gaps. No copy of the whole table is made."""
        categorical = np.array([kind == "category" for kind in column_kinds(self.frame).values()])
        X: Any = _Blocks(self.frame)
        return Rows(X, categorical, self.y, len(self.classes), self.weights)


@dataclass(frozen=True)
class _Blocks:
    """A frame as a matrix of floats, of which `[:, columns]` encodes only those."""

    frame: pd.DataFrame

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.frame), self.frame.shape[1]

    def __getitem__(self, index: tuple[slice, slice]) -> Floats:
        part = self.frame.iloc[:, index[1]]
        if split_plain(part)[1].size:
            return Encoder().fit(part).transform(part, keep_gaps=True)
        return np.asarray(part.to_numpy(np.float64))


def _one_per_row(values: Any, name: str, n_rows: int) -> pd.Series:
    series = as_series(values, name)
    if len(series) != n_rows:
        raise DataError(f"X has {n_rows:,} rows but {name} has {len(series):,}.")
    if missing := int(series.isna().sum()):
        raise DataError(f"{name} is missing (NaN) in {missing:,} rows. Drop them or fill them in.")
    return series


def ranks(series: pd.Series) -> tuple[Ints, Array]:
    """Each row's position among the sorted distinct values, and those values."""
    codes, values = pd.factorize(series)
    distinct = pd.Index(values.tolist())
    order = (
        distinct.astype(str).argsort() if "mixed" in distinct.inferred_type else distinct.argsort()
    )
    return np.argsort(order)[codes].astype(np.int64), distinct[order].to_numpy()


def _numbers(series: pd.Series, what: str) -> Floats:
    values: Floats = pd.to_numeric(series, errors="coerce").to_numpy(float, copy=True)
    if not np.isfinite(values).all():
        raise DataError(
            f"{what} must be finite numbers, but one is {series[~np.isfinite(values)].iloc[0]!r}."
        )
    return values
