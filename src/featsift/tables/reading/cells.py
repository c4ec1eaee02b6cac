"""Give columns of text their types: numbers, booleans, dates or categories."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featsift.arrays import Bools, Floats
from featsift.errors import DataError
from featsift.tables.frames import Kind, as_text, column_kinds, folded, plain_blocks, split_plain
from featsift.tables.reading.numerals import (
    MISSING,
    MISSING_NUMBER,
    bare_numbers,
    integers_if_whole,
    parse_numbers,
    plain_numbers,
)
from featsift.tables.reading.sheets import FileOptions, Sheet

_ISO_DATE = r"^\d{4}[-/]\d\d?[-/]\d\d?([ t]\d\d?:\d\d.*)?$"
_LOCAL_DATE = r"^\d\d?[-/.]\d\d?[-/.]\d{4}( \d\d?:\d\d.*)?$"
_NAMED_DATE = r"^(\d\d?[- ][a-z]{3,9}[- ]|[a-z]{3,9} \d\d?, )\d{4}( \d\d?:\d\d.*)?$"


def type_columns(sheet: Sheet, options: FileOptions, kinds: Mapping[str, Kind]) -> str | None:
    """Type the sheet's text in place, and return the decimal mark if the file shows one.

    Columns named in `kinds` must come out as that kind. The others are judged by their cells.
    """
    found = column_kinds(sheet.frame) if kinds else {}
    sheet.replace(
        {
            name: sheet.frame[name].map(as_text, na_action="ignore").astype(str)
            for name, kind in kinds.items()
            if found[name] != kind and (kind, found[name]) != ("boolean", "number")
        }
    )
    missing = pa.array(sorted(MISSING_NUMBER | set(map(folded, options.missing))))
    numbers, columns, marks = {}, {}, set()
    for name in sheet.text_columns():
        may_be_numbers = kinds.get(name, "number") == "number"
        if may_be_numbers and (plain := plain_numbers(sheet.frame[name], missing)):
            numbers[name], mark = plain
        else:
            columns[name] = TextColumn(sheet, name, options.missing)
            mark = columns[name].decimal_mark
        marks |= {mark} - {None}
    if any(column.is_ambiguous for column in columns.values()) and _has_fractions(sheet.frame):
        marks.add(".")
    decimal = options.decimal or (marks.pop() if len(marks) == 1 else None)
    typed = {name: column.typed(kinds.get(name), decimal) for name, column in columns.items()}
    sheet.replace(numbers | typed)
    return decimal


def clean_text(text: str) -> str:
    """One spelling for text that looks the same on screen."""
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").strip(" \t\r\n\0\ufeff\u200b")


def _has_fractions(frame: pd.DataFrame) -> bool:
    blocks = plain_blocks(frame, split_plain(frame)[0])
    return any((np.modf(values)[0] > 0).any() for _, values in blocks if values.dtype.kind == "f")


@dataclass
class TextColumn:
    """One column of text, judged by its distinct values so that repeats cost nothing."""

    sheet: Sheet
    name: str
    missing: tuple[str, ...]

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
    def readings(self) -> dict[str, Floats]:
        """The distinct values as numbers, under each decimal mark."""
        texts = bare_numbers(self.lowered, self.present)
        return {mark: np.where(self.present, parse_numbers(texts, mark), np.nan) for mark in ".,"}

    @cached_property
    def is_number(self) -> Bools:
        return ~(np.isnan(self.readings["."]) & np.isnan(self.readings[","]))

    @cached_property
    def holds_numbers(self) -> bool:
        """Whether cells that are not numbers, if any, are strays rather than categories."""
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

    def typed(self, kind: Kind | None, decimal: str | None) -> pd.Series:
        if kind == "number" or (kind is None and self.holds_numbers):
            return self._numbers(decimal, may_be_text=kind is None)
        if kind == "boolean" or (
            kind is None and self._nearly_all(self._matches("^(true|false)$"))
        ):
            return self._booleans()
        if kind == "duration":
            return self._checked(pd.to_timedelta(self.values.to_pandas(), "ns", "coerce"), kind)
        if kind != "category" and (dates := self._dates(required=kind == "date")) is not None:
            return dates
        if kind is None and self.is_number.sum() > max(10, self.present.sum() / 2):
            stray = self._first(self.present & ~self.is_number)
            self.sheet.notes.append(f"{stray}. It holds much text, so is read as categories.")
        return self._categories()

    def _numbers(self, decimal: str | None, may_be_text: bool) -> pd.Series:
        has_commas = self._matches(",")
        if self.is_ambiguous and decimal is None and has_commas.any():
            raise DataError(
                f"{self._first(has_commas)}, where the comma could mark decimals or thousands. "
                "Say which with --decimal ',' or --decimal '.'."
            )
        numbers = self.readings[self.decimal_mark or decimal or "."]
        if (strays := self.present & np.isnan(numbers)).any():
            raise DataError(
                f"{self._first(strays)}, but the column holds numbers. Correct the cell, or name "
                "it as a missing value with --missing"
                + (", or use --categorical or --drop on the column." if may_be_text else ".")
            )
        return self._expand(integers_if_whole(pd.Series(numbers)))

    def _booleans(self) -> pd.Series:
        values = self.lowered.to_pandas().map({"true": True, "false": False, "1": True, "0": False})
        return self._checked(values.astype(bool if values.notna().all() else "boolean"), "boolean")

    def _dates(self, required: bool) -> pd.Series | None:
        for pattern in (_ISO_DATE, _NAMED_DATE, _LOCAL_DATE):
            if self._nearly_all(is_date := self._matches(pattern)):
                break
        else:
            return (
                self._checked(pd.Series(pd.NaT, range(len(is_date))), "date") if required else None
            )
        texts = self.values.to_pandas().where(is_date)
        style = "mixed" if pattern == _NAMED_DATE else "ISO8601"
        if pattern == _LOCAL_DATE:
            parts = texts.str.extract(r"^(\d+)\D(\d+)\D(\d+)(.*)")
            first_max, second_max = (parts[i].astype(float).max() for i in (0, 1))
            if (first_max > 12) == (second_max > 12):
                doubt = f"{self._first(is_date)}, and day and month cannot be told apart."
                if required:
                    raise DataError(f"{doubt} Write dates as 2024-12-31.")
                self.sheet.notes.append(f"{doubt} It is kept as text; write dates as 2024-12-31.")
                return None
            month, day = (1, 0) if first_max > 12 else (0, 1)
            texts = parts[2] + "-" + parts[month] + "-" + parts[day] + parts[3]
        if self._matches("[ap]m$").any():
            style = "mixed"
        dates = pd.to_datetime(texts, errors="coerce", format=style, utc=True)
        return self._checked(dates.dt.tz_localize(None), "date")

    def _categories(self) -> pd.Series:
        is_missing = self._is_in(MISSING | set(map(folded, self.missing)))
        categories = self.values.to_pandas().mask(is_missing).astype("category")
        spellings = categories.dropna().drop_duplicates().astype(str)
        keys = spellings.str.lower().str.normalize("NFKC").str.rstrip(".")
        if len(alike := spellings[keys.duplicated(keep=False)]):
            first, second = alike[keys == keys[alike.index[0]]][:2]
            self.sheet.notes.append(f"Column {self.name!r} holds both {first!r} and {second!r}.")
        return self._expand(categories)

    def _checked(self, distinct: pd.Series, kind: Kind) -> pd.Series:
        if (strays := self.present & distinct.isna().to_numpy()).any():
            raise DataError(
                f"{self._first(strays)}, which is not a {kind} like the rest of the column. "
                "Correct the cell, or use --missing, --categorical or --drop."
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

    def _first(self, chosen: Bools) -> str:
        """Say where the first of the chosen values stands."""
        row = int(np.argmax(chosen[self.codes]))
        value = self.values[self.codes[row]].as_py()[:60]
        return f"{self.sheet.locate(self.sheet.frame.index[row])}: {self.name!r} is {value!r}"
