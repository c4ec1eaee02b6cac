"""Columns of any type as one finite matrix, without a look at the labels."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Self

import numpy as np
import pandas as pd

from featsift._core.arrays import Bools, Floats, Ints
from featsift.errors import DataError
from featsift.tables.frames import Kind, as_text, column_kinds, factorize, plain_blocks, split_plain


class Encoder:
    """Turn each column of a frame into one column of floats.

    Categories become codes from 0, missing being one of them and an unseen one -1. Dates and
    durations become seconds. A missing or infinite number becomes the column's median.
    """

    columns_: list[str]
    kinds_: list[Kind]
    categorical_: Bools
    # For each categorical column, its categories in code order; None stands for missing.
    categories_: dict[str, list[str | None]]
    medians_: Floats

    def fit(self, frame: pd.DataFrame) -> Self:
        kinds = column_kinds(frame)
        self.columns_ = list(kinds)
        self.kinds_ = list(kinds.values())
        self.categorical_ = np.array([kind == "category" for kind in self.kinds_], dtype=bool)
        self.categories_ = {}
        self.medians_ = np.zeros(len(kinds))
        plain, others = split_plain(frame)
        for positions, values in plain_blocks(frame, plain):
            self.medians_[positions] = _medians(values)
        for position in others:
            column = frame.iloc[:, position]
            if self.categorical_[position]:
                self.categories_[self.columns_[position]] = _categories(column)
            else:
                floats = as_floats(column, self.kinds_[position])
                self.medians_[position] = _medians(floats[None])[0]
        return self

    def transform(self, frame: pd.DataFrame, keep_gaps: bool = False) -> Floats:
        """Encode the fitted columns of `frame`, which may hold others too, in any order.

        With `keep_gaps`, a missing or infinite number becomes NaN instead of the median.
        """
        fills = np.full(len(self.medians_), np.nan) if keep_gaps else self.medians_
        if frame.columns.tolist() != self.columns_:
            if absent := [name for name in self.columns_ if name not in frame.columns]:
                raise DataError(f"The table lacks these columns, which are needed: {absent[:20]}.")
            frame = frame[self.columns_]
        by_column = np.empty(frame.shape[::-1])
        plain, others = split_plain(frame)
        is_coded = self.categorical_[plain]
        for positions, values in plain_blocks(frame, plain[~is_coded]):
            by_column[positions] = _filled(values, fills[positions, None])
        for position in (*plain[is_coded], *others):
            column = frame.iloc[:, position]
            if self.categorical_[position]:
                by_column[position] = category_codes(
                    column, self.categories_[self.columns_[position]]
                )
            else:
                floats = as_floats(column, self.kinds_[position])
                by_column[position] = _filled(floats, fills[position])
        return np.ascontiguousarray(by_column.T)


def as_floats(column: pd.Series, kind: Kind) -> Floats:
    """A column of numbers, booleans, dates or durations as floats, with NaN for missing."""
    if column.isna().all():
        return np.full(len(column), np.nan)
    if isinstance(column.dtype, pd.CategoricalDtype | pd.ArrowDtype):
        column = column.astype(object)
    if kind == "date":
        dates = pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601")
        values = (dates - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds()
    elif kind == "duration":
        values = pd.to_timedelta(column, errors="coerce").dt.total_seconds()
    else:
        values = pd.to_numeric(
            column.astype(str) if column.dtype.kind in "mM" else column, errors="coerce"
        )
    floats: Floats = values.to_numpy(dtype=np.float64, na_value=np.nan)
    unread = np.flatnonzero(np.isnan(floats) & column.notna().to_numpy())
    if unread.size and column.dtype.kind != "f":
        raise DataError(
            f"Column {column.name!r} should hold a {kind} in every row, as it did in training, but "
            f"row {unread[0]} holds {column.iloc[unread[0]]!r}. Correct it or leave it empty."
        )
    return floats


def _medians(by_column: Floats) -> Floats:
    """The median of the finite values in each row of the block, or 0 where there are none."""
    if not by_column.size:
        return np.zeros(len(by_column))
    ordered = np.array(by_column, dtype=np.float64, order="C")
    finite = np.isfinite(ordered)
    ordered[~finite] = np.inf
    ordered.sort(axis=1)
    counts, index = finite.sum(axis=1), np.arange(len(ordered))
    return np.where(
        counts, ordered[index, (counts - 1) // 2] / 2 + ordered[index, counts // 2] / 2, 0
    )


def _filled(values: Floats, medians: Floats) -> Floats:
    finite = np.isfinite(values)
    return values if finite.all() else np.where(finite, values, medians)


def _categories(column: pd.Series) -> list[str | None]:
    codes, values = factorize(column)
    seen = set(map(as_text, values))
    categories: list[str | None] = [*sorted(seen)]
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered:
        declared = dict.fromkeys(map(as_text, column.cat.categories))
        categories = [category for category in declared if category in seen]
    return [*categories, None] if (codes < 0).any() else categories


def category_codes(column: pd.Series, categories: Sequence[str | None]) -> Ints:
    """Each cell's position among `categories`, where None stands for missing; -1 if unseen.

    A value is also found as the one category that is the same number: 250.0 as "250.00".
    """
    code_of = {category: code for code, category in enumerate(categories)}
    codes, values = factorize(column)
    texts = [*map(as_text, values), None]
    if unseen := {
        text: n for text in texts if text not in code_of and (n := _number(text)) is not None
    }:
        by_number: dict[Decimal | None, int] = {}
        for code, number in enumerate(map(_number, categories)):
            by_number[number] = -1 if number in by_number else code
        code_of |= {text: by_number.get(number, -1) for text, number in unseen.items()}
    return np.array([code_of.get(text, -1) for text in texts], dtype=np.int64)[codes]


def _number(text: str | None) -> Decimal | None:
    """Exact, so that long codes stay apart."""
    is_number = text and re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]\d{1,3})?", text)
    return Decimal(text) if text and is_number else None
