"""Features, a target, and what is known about them."""

import copy
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from featsift._core.arrays import TASKS, Bools, Ints, Task
from featsift._core.checks import one_of
from featsift.errors import DataError, OptionError
from featsift.tables.encoding import as_floats
from featsift.tables.frames import as_frame, factorize, find_column, folded, kind_of
from featsift.tables.limits import check_size
from featsift.tables.reading.spec import ReadSpec
from featsift.tables.targets import (
    LABEL_CASES,
    LabelCase,
    as_series,
    check_is_quantity,
    find_label,
    infer_task,
    match_spellings,
    merge_spellings,
)


class Table:
    """The features `X` and the target `y` of one data set, from any in-memory input.

    Rows without a target are dropped and counted in `notes`. `positive` and `normal` name classes.
    `groups`, `times` and `weights` are one value a row, or a column, which then leaves `X`.
    `excluded` maps the columns left out to the reasons, `allowed` lists those the audit must
    accept, and `source` says how the file was read.
    `label_case` keeps or merges labels that differ only in case.
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        *,
        name: str = "table",
        task: Task | None = None,
        positive: Any = None,
        normal: Any = None,
        groups: Any = None,
        times: Any = None,
        weights: Any = None,
        excluded: Mapping[str, str] = MappingProxyType({}),
        allowed: Iterable[str] = (),
        notes: Iterable[str] = (),
        source: ReadSpec | None = None,
        label_case: LabelCase | None = None,
    ) -> None:
        if task is not None:
            one_of("task", task, TASKS)
        if label_case is not None:
            one_of("label_case", label_case, LABEL_CASES)
        self.name, self.label_case = name, label_case
        self.X: pd.DataFrame = as_frame(X)
        check_size(*self.X.shape)
        self.y: pd.Series = self._one_per_row(y, "y")
        if self.y.name is None:
            self.y = self.y.rename("target")
        self.excluded = dict(excluded)
        self.allowed = tuple(find_column(self.X.columns, column) for column in listed(allowed))
        self.notes = list(notes)
        self.source = source or ReadSpec()
        self.groups: pd.Series | None = self._role(groups, "groups")
        self.times: pd.Series | None = self._role(times, "times")
        self.weights: pd.Series | None = self._role(weights, "weights")
        self._remove(self.excluded)
        self._drop_unlabelled()
        self.weights = _checked_weights(self.weights)
        self.task: Task = task or infer_task(self.y)
        if self.task == "classification":
            self.y, merges = merge_spellings(self.y, label_case)
            self.notes += merges
        else:
            if task is None:
                check_is_quantity(self.y)
            self.y = _quantity(self.y)
        self._check_target()
        self.positive = self._label(positive, "positive class")
        self.normal = self._label(normal, "normal class")

    def __len__(self) -> int:
        return len(self.y)

    def __repr__(self) -> str:
        n_rows, n_columns = self.X.shape
        return f"<Table {self.name!r}: {n_rows:,} rows, {n_columns:,} features, {self.task}>"

    @property
    def preset(self) -> str | None:
        return self.source.preset

    @property
    def grouping(self) -> str | None:
        """Which of the preset's label groupings the target has."""
        return self.source.labels

    @property
    def layout(self) -> list[str]:
        """All the columns of the file, in its order."""
        return list(self.source.layout)

    @property
    def files(self) -> list[str]:
        """The files that the table was read from."""
        return list(self.source.files)

    def as_task(self, task: Task | None) -> Self:
        """The same table, with its target taken as classes or as a quantity."""
        if task in (None, self.task):
            return self
        other = self._copy()
        other.task, other.positive, other.normal = one_of("task", task, TASKS), None, None
        other.y = _quantity(self.y) if task == "regression" else merge_spellings(self.y, "keep")[0]
        other._check_target()
        return other

    def take(self, rows: Ints | Bools) -> Self:
        """The table of these rows, given by position or as a mask."""
        part = self._copy()
        part._keep_rows(rows)
        return part

    def without(self, excluded: Mapping[str, str]) -> Self:
        """The table without these columns, each recorded with its reason."""
        part = self._copy()
        part.excluded.update(excluded)
        part._remove(excluded)
        return part

    def with_rows(
        self,
        X: Any,
        y: Any,
        *,
        name: str,
        groups: Any = None,
        times: Any = None,
        weights: Any = None,
        notes: Iterable[str] = (),
    ) -> Self:
        """A table of other rows for the same task, its labels spelled as in this one."""
        other = self._copy()
        other.name, other.notes, other.X = name, list(notes), as_frame(X)
        other.y = other._one_per_row(y, "y").rename(self.y.name)
        other.groups, other.times = other._role(groups, "groups"), other._role(times, "times")
        other.weights = other._role(weights, "weights")
        other._drop_unlabelled()
        other.weights = _checked_weights(other.weights)
        if self.task == "regression":
            other.y = _quantity(other.y)
        else:
            other.y, unseen = match_spellings(other.y, self.y, name, self.label_case)
            other.notes += unseen
        return other

    def _copy(self) -> Self:
        other = copy.copy(self)
        other.excluded, other.notes = dict(self.excluded), list(self.notes)
        return other

    def _keep_rows(self, rows: Ints | Bools) -> None:
        self.X, self.y, self.groups, self.times, self.weights = (
            None if part is None else part.iloc[np.asarray(rows)].reset_index(drop=True)
            for part in (self.X, self.y, self.groups, self.times, self.weights)
        )

    def _remove(self, columns: Mapping[str, str]) -> None:
        if columns:
            self.X = self.X.drop(columns=list(columns), errors="ignore")
        if not self.X.shape[1]:
            reasons = "; ".join(
                f"{name!r}: {why}" for name, why in list(self.excluded.items())[:10]
            )
            raise DataError(
                f"{self.name} has no feature columns"
                + (f" left ({reasons}). Bring one back with --allow." if reasons else ".")
            )

    def _one_per_row(self, values: Any, what: str) -> pd.Series:
        series = as_series(values, what)
        if len(series) != len(self.X):
            raise DataError(f"X has {len(self.X):,} rows but {what} has {len(series):,}.")
        return series

    def _role(self, values: Any, role: str) -> pd.Series | None:
        if values is None:
            return None
        if isinstance(values, str | int):
            column = find_column(self.X.columns, values)
            if column not in self.allowed:
                use = "of the rows" if role == "weights" else "for splitting"
                self.excluded[column] = f"gives the {role} {use}"
            values = self.X[column]
        series = self._one_per_row(values, role)
        return _orderable(series) if role == "times" else series

    def _drop_unlabelled(self) -> None:
        codes, labels = factorize(self.y)
        blank = [not folded(label) or label in (np.inf, -np.inf) for label in labels]
        unlabelled = np.array([*blank, True])[codes]
        if unlabelled.all():
            raise DataError(f"{self.name} has no rows with a value of the target {self.y.name!r}.")
        if count := int(unlabelled.sum()):
            self._keep_rows(~unlabelled)
            self.notes.append(f"Dropped {count:,} row{'s' * (count > 1)} with no target.")

    def _check_target(self) -> None:
        n_values = self.y.nunique()
        if n_values == 1:
            raise DataError(
                f"The target {self.y.name!r} has only one class, {self.y.tolist()[0]!r}, so there "
                "is nothing to predict. Check --target, or add rows of another class."
            )
        if self.task == "classification" and n_values > max(20, len(self.y) / 2):
            raise DataError(
                f"The target {self.y.name!r} has {n_values:,} different values in {len(self.y):,} "
                "rows, too many to be classes. Check --target, or use --task regression."
            )

    def _label(self, label: Any, role: str) -> Any:
        if label is None:
            return None
        if self.task == "regression":
            raise OptionError(
                f"The {role} is {label!r}, but the target {self.y.name!r} is a quantity. "
                "If its values are classes, use --task classification."
            )
        return find_label(label, self.y.unique().tolist(), role)


def listed(values: Any) -> list[Any]:
    """Take a lone name, position or path as a list of one."""
    is_lone = isinstance(values, str) or not isinstance(values, Iterable)
    return [values] if is_lone else list(values)


def _quantity(y: pd.Series) -> pd.Series:
    if isinstance(y.dtype, np.dtype) and y.dtype.kind in "iuf":
        return y
    try:
        return pd.Series(as_floats(y, kind_of(y)), name=y.name)
    except DataError:
        raise DataError(
            f"Regression needs numbers, but the target {y.name!r} holds text such as "
            f"{y[pd.to_numeric(y.astype(str), errors='coerce').isna()].iloc[0]!r}. "
            "Correct it, or use --task classification."
        ) from None


def _checked_weights(weights: pd.Series | None) -> pd.Series | None:
    if weights is None:
        return None
    values = pd.to_numeric(weights.astype(object), errors="coerce").astype(float)
    what = "The weights" + f" in {weights.name!r}" * (weights.name is not None)
    if count := int((~(np.isfinite(values) & (values >= 0))).sum()):
        raise DataError(
            f"{what} must be numbers from 0 up, but {count:,} of them are missing, negative or no "
            "number. Correct them, or leave those rows out."
        )
    if not values.any():
        raise DataError(f"{what} are all 0, so no row would count.")
    return values


def _orderable(times: pd.Series) -> pd.Series:
    """Times as numbers or dates, since text does not sort by time."""
    if kind_of(times) != "category":
        return times
    if isinstance(times.dtype, pd.CategoricalDtype) and times.dtype.ordered:
        return times.cat.codes.where(times.notna())
    dates = pd.to_datetime(times.astype(object), errors="coerce", format="ISO8601", utc=True)
    if len(unread := times[dates.isna() & times.notna()]):
        raise DataError(
            f"Times must be numbers or dates written as 2024-12-31, but one is {unread.iloc[0]!r}."
        )
    return dates.dt.tz_localize(None)
