"""Give columns of text their types: numbers, booleans, dates or categories."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featsift._core.arrays import Bools, Floats
from featsift.errors import DataError
from featsift.tables.frames import Kind, as_text, column_kinds, folded, plain_blocks, split_plain
from featsift.tables.reading import dates
from featsift.tables.reading.numerals import (
    MISSING,
    MISSING_NUMBER,
    bare_numbers,
    common_unit,
    integers_if_whole,
    parse_numbers,
    plain_numbers,
    unit_of,
)
from featsift.tables.reading.sheets import Sheet
from featsift.tables.reading.spec import ColumnSpec, DateOrder, ReadSpec


def type_columns(
    sheet: Sheet, spec: ReadSpec, kinds: Mapping[str, Kind], usual_mark: str | None = None
) -> ReadSpec:
    """Type the sheet's text in place, and return `spec` with what the cells showed.

    Columns named in `kinds` must come out as that kind. The others are judged by their cells.
    `usual_mark` is the decimal mark of a file that proves none.
    """
    found = column_kinds(sheet.frame) if kinds else {}
    sheet.replace(
        {
            name: sheet.frame[name].astype(object).map(as_text, na_action="ignore").astype(str)
            for name, kind in kinds.items()
            if found[name] != kind and (kind, found[name]) != ("boolean", "number")
        }
    )
    missing = pa.array(sorted(MISSING_NUMBER | set(map(folded, spec.missing))))
    numbers, columns, marks = {}, {}, {sheet.decimal}
    for name in sheet.text_columns():
        may_be_numbers = kinds.get(name, "number") == "number"
        if may_be_numbers and (plain := plain_numbers(sheet.frame[name], missing)):
            numbers[name], mark = plain
        else:
            trained = None if spec.columns is None else spec.columns.get(name, ColumnSpec())
            columns[name] = TextColumn(sheet, name, spec.missing, kinds.get(name), trained)
            mark = columns[name].decimal_mark
        marks.add(mark)
    doubtful = [column for column in columns.values() if column.is_ambiguous]
    if doubtful and _has_fractions(sheet.frame):
        marks.add(".")
    marks.discard(None)
    decimal = spec.decimal or (marks.pop() if len(marks) == 1 else usual_mark)
    orders = {column.shown_order for column in columns.values()} - {None}
    order = spec.date_order or (orders.pop() if len(orders) == 1 else None)
    sheet.replace(numbers | {name: each.typed(decimal, order) for name, each in columns.items()})
    records = {name: column.record for name, column in columns.items() if column.record}
    return replace(spec, decimal=decimal or ("." if doubtful else None), columns=records)


def clean_text(text: str) -> str:
    """One spelling for text that looks the same on screen."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(" \t\r\n\0\ufeff\u200b")


def _has_fractions(frame: pd.DataFrame) -> bool:
    blocks = plain_blocks(frame, split_plain(frame)[0])
    return any(
        (np.abs(np.modf(values)[0]) > 0).any() for _, values in blocks if values.dtype.kind == "f"
    )


@dataclass
class TextColumn:
    """One column of text, judged by its distinct values so that repeats cost nothing."""

    sheet: Sheet
    name: str
    missing: tuple[str, ...]
    # What the column must come out as, and how it was read in training.
    kind: Kind | None = None
    trained: ColumnSpec | None = None
    # Set by `typed`, if later rows cannot be read without it.
    record: ColumnSpec | None = None

    def __post_init__(self) -> None:
        self.codes, distinct = pd.factorize(self.sheet.frame[self.name].fillna(""))
        self.counts = np.bincount(self.codes, minlength=len(distinct))
        values = pa.chunked_array(pa.array(distinct, pa.large_string())).combine_chunks()
        self.values = plain = pc.utf8_trim(values, " \t\r\n\0")
        if not pc.all(pc.string_is_ascii(values), min_count=0).as_py():
            texts = [clean_text(text) for text in values.to_pylist()]
            self.values = pa.array(texts)
            plain = pa.array([unicodedata.normalize("NFKC", t).replace("−", "-") for t in texts])
        self.lowered = pc.utf8_lower(plain)
        self.present = ~self._is_in(MISSING_NUMBER | set(map(folded, self.missing)))

    @cached_property
    def unit(self) -> str:
        return self.trained.unit if self.trained else common_unit(self.lowered.filter(self.present))

    @cached_property
    def readings(self) -> dict[str, Floats]:
        """The distinct values as numbers, under each decimal mark."""
        texts = bare_numbers(self.lowered, self.unit)
        return {mark: np.where(self.present, parse_numbers(texts, mark), np.nan) for mark in ".,"}

    @cached_property
    def is_number(self) -> Bools:
        return ~(np.isnan(self.readings["."]) & np.isnan(self.readings[","]))

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether cells that are not numbers, if any, are strays rather than categories."""
        if self.kind:
            return self.kind == "number"
        is_number, is_stray = self.is_number, self.present & ~self.is_number
        n_numbers, n_strays = self.counts[is_number].sum(), self.counts[is_stray].sum()
        if n_strays >= n_numbers:
            # Words such as "none" and "-" with no number beside them are categories.
            return bool(self._is_in(MISSING).all())
        if is_number.sum() > 10:
            return bool(is_stray.sum() <= 3 or n_strays <= 0.1 * n_numbers)
        return bool(n_strays <= max(2, 0.01 * n_numbers))

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark under which more of this column's cells are numbers."""
        point, comma = (self.counts[~np.isnan(self.readings[mark])].sum() for mark in ".,")
        return None if point == comma or not self.holds_numbers else "." if point > comma else ","

    @cached_property
    def is_ambiguous(self) -> bool:
        return self.decimal_mark is None and self.holds_numbers and bool(self._differing().any())

    @cached_property
    def holds_dates(self) -> bool:
        if self.kind or self.holds_numbers:
            return self.kind == "date"
        sure = self._matches("|".join((dates.ISO, dates.NAMED, dates.LOCAL)))
        if sure.any():
            return self._nearly_all(sure | self._matches(dates.SHORT))
        return self._nearly_all(self._matches(dates.SURELY_SHORT)) and bool(
            dates.possible_orders(self._local_dates)
        )

    @cached_property
    def shown_order(self) -> DateOrder | None:
        orders = dates.possible_orders(self._local_dates) if self.holds_dates else []
        return orders[0] if len(orders) == 1 else None

    @cached_property
    def _local_dates(self) -> pd.DataFrame:
        is_local = self._matches(f"{dates.LOCAL}|{dates.SHORT}") & self.present
        return dates.split(self.lowered.to_pandas()[is_local])

    def typed(self, decimal: str | None, order: DateOrder | None) -> pd.Series:
        kind = self.kind
        if self.holds_numbers:
            return self._numbers(decimal)
        if kind == "boolean" or (
            kind is None and self._nearly_all(self._matches("^(true|false)$"))
        ):
            return self._booleans()
        if kind == "duration":
            return self._checked(pd.to_timedelta(self.values.to_pandas(), "ns", "coerce"), kind)
        if self.holds_dates:
            return self._dates(order)
        if kind is None and self.is_number.sum() > max(10, self.present.sum() / 2):
            self.sheet.notes.append(
                f"Column {self.name!r} holds numbers and much text, so is read as categories. The "
                f"first text is in {self._place(self.present & ~self.is_number)}."
            )
        return self.categories()

    def _numbers(self, decimal: str | None) -> pd.Series:
        if self.is_ambiguous and decimal is None:
            self._check_mark()
        numbers = self.readings[self.decimal_mark or decimal or "."]
        if (strays := self.present & np.isnan(numbers)).any():
            unit = unit_of(self.lowered.filter(strays)[0].as_py())
            if self.trained and unit not in ("", self.unit):
                raise DataError(
                    f"{self._first(strays)}, in {unit!r}, but training had "
                    f"{repr(self.unit) if self.unit else 'no unit'}. Convert the column."
                )
            raise DataError(
                f"{self._first(strays)}, but the column holds numbers. Correct the cell, or name "
                "it as a missing value with --missing"
                + ("." if self.kind else ", or use --categorical or --drop on the column.")
            )
        if self.unit:
            self.record = ColumnSpec(unit=self.unit)
        return self._expand(integers_if_whole(pd.Series(numbers)))

    def _check_mark(self) -> None:
        """1,234 is always in doubt. 1.234 is beside whole numbers, or where semicolons separate."""
        differing = self._differing()
        commas = differing & self._matches(",")
        has_whole = (self.is_number & ~differing & ~self._matches("inf")).any()
        if commas.any() or has_whole or self.sheet.separator == ";":
            raise DataError(
                f"{self._first(commas if commas.any() else differing)}, where the "
                f"{'comma' if commas.any() else 'point'} could mark decimals or thousands. "
                "Say which is the decimal mark with --decimal ',' or --decimal '.'."
            )

    def _booleans(self) -> pd.Series:
        values = self.lowered.to_pandas().map({"true": True, "false": False, "1": True, "0": False})
        return self._checked(values.astype(bool if values.notna().all() else "boolean"), "boolean")

    def _dates(self, order: DateOrder | None) -> pd.Series:
        texts = self.values.to_pandas().where(self._matches(f"{dates.ISO}|{dates.NAMED}"))
        if len(parts := self._local_dates):
            if self.trained and self.trained.date_order:
                self.record = self.trained
            else:
                is_year_first = order == "ymd" and (parts[2] <= 31).all()
                order = order if is_year_first else self.shown_order or order
                self.record = ColumnSpec("date", "", order, dates.first_year(parts))
            if not self.record.date_order and (parts[0] != parts[1]).any():
                raise DataError(
                    f"{self._first(texts.index.isin(parts.index))}, and day and month cannot be "
                    "told apart. "
                    + ("Write" if self.kind else "Give --date-order dmy or mdy, or write")
                    + " dates as 2024-12-31."
                )
            texts[parts.index] = dates.as_iso(parts, self.record)
        style = "mixed" if self._matches(f"{dates.NAMED}|[ap]m$").any() else "ISO8601"
        parsed = pd.to_datetime(texts, errors="coerce", format=style, utc=True)
        return self._checked(parsed.dt.tz_localize(None), "date")

    def categories(self, kept: frozenset[str] = frozenset()) -> pd.Series:
        """The words in `kept` are categories, though they usually mark a gap."""
        is_missing = self._is_in((MISSING - kept) | set(map(folded, self.missing)))
        categories = self.values.to_pandas().mask(is_missing).astype("category")
        spellings = categories.dropna().drop_duplicates().astype(str)
        if spellings.str.lower().str.normalize("NFKC").str.rstrip(".").duplicated().any():
            self.sheet.notes.append(
                f"Column {self.name!r} has values that differ only in letter case or a final "
                "full stop."
            )
        return self._expand(categories)

    def _checked(self, distinct: pd.Series, kind: Kind) -> pd.Series:
        if (strays := self.present & distinct.isna().to_numpy()).any():
            raise DataError(
                f"{self._first(strays)}, which is not a {kind} like the rest of the column"
                + (f" ({self.record.date_order}). " if self.record else ". ")
                + "Correct the cell, or use --missing, --categorical or --drop."
            )
        return self._expand(distinct)

    def _expand(self, distinct: pd.Series) -> pd.Series:
        return pd.Series(distinct.array.take(self.codes), self.sheet.frame.index)

    def _differing(self) -> Bools:
        point, comma = self.readings.values()
        differing: Bools = (point < comma) | (point > comma)
        return differing

    def _nearly_all(self, chosen: Bools) -> bool:
        n_chosen, n_others = self.counts[chosen].sum(), self.counts[self.present & ~chosen].sum()
        return bool(n_others < n_chosen and n_others <= max(1, 0.01 * n_chosen))

    def _matches(self, pattern: str) -> Bools:
        return np.asarray(pc.match_substring_regex(self.lowered, pattern), dtype=bool)

    def _is_in(self, texts: frozenset[str]) -> Bools:
        return np.asarray(pc.is_in(self.lowered, pa.array(sorted(texts))), dtype=bool)

    def _place(self, chosen: Bools) -> str:
        return self.sheet.locate(self.sheet.frame.index[int(np.argmax(chosen[self.codes]))])

    def _first(self, chosen: Bools) -> str:
        """Say where the first of the chosen values stands."""
        row = int(np.argmax(chosen[self.codes]))
        value = self.values[self.codes[row]].as_py()[:60]
        return f"{self._place(chosen)}: {self.name!r} is {value!r}"
