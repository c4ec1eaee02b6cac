"""Dates as people write them. The patterns match lower-case text."""

import pandas as pd

from featsift.tables.reading.spec import ColumnSpec, DateOrder

_TIME = r"( \d\d?:\d\d.*)?$"
ISO = r"^\d{4}[-/]\d\d?[-/]\d\d?([ t]\d\d?:\d\d.*)?$"
NAMED = rf"^(\d\d?[- ][a-z]{{3,9}}[- ]|[a-z]{{3,9}} \d\d?, )\d{{4}}{_TIME}"
LOCAL = rf"^\d\d?[-/.]\d\d?[-/.]\d{{4}}{_TIME}"
SHORT = rf"^\d\d?[-/.]\d\d?[-/.]\d\d{_TIME}"
# With no full year beside them, only these are surely not versions or part numbers.
SURELY_SHORT = rf"^\d\d?/\d\d?/\d\d{_TIME}"


def split(texts: pd.Series) -> pd.DataFrame:
    """The three numbers of each local date, and the time after them."""
    parts = texts.str.extract(r"^(\d+)\D(\d+)\D(\d+)(.*)")
    return parts.astype(dict.fromkeys(range(3), int))


def possible_orders(parts: pd.DataFrame) -> list[DateOrder]:
    months: dict[DateOrder, int] = {"dmy": 1, "mdy": 0}
    return [order for order, month in months.items() if (parts[month] <= 12).all()]


def first_year(parts: pd.DataFrame) -> int:
    """Years of two digits are taken to lie around the column's full ones."""
    full = parts[2][parts[2] > 99]
    return int(full.median()) - 50 if len(full) else ColumnSpec.first_year


def as_iso(parts: pd.DataFrame, spec: ColumnSpec) -> pd.Series:
    year, month, day = (parts[(spec.date_order or "dmy").index(part)] for part in "ymd")
    month = month.where(month <= 12, 0)  # A lenient parser would take it for the day.
    year = year.where(year > 99, spec.first_year + (year - spec.first_year) % 100)
    return year.astype(str) + "-" + month.astype(str) + "-" + day.astype(str) + parts[3]
