"""Tell columns that name a row, a host or a moment from those that measure something."""

import re

import numpy as np
import pandas as pd

from featsift._core.arrays import Array, Bools
from featsift.tables.encoding import as_floats
from featsift.tables.frames import factorize, kind_of

# In fewer rows than this, distinct values are no sign of anything.
_MIN_ROWS = 20
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|key|uid|uuid)$|^unnamed|^id[\W_])|[a-z](Id|ID)$")
_TIME_NAME = re.compile(r"(?i)time|date|epoch|(^|[\W_])(ts|at)$")
_END = r"(s|d|ds|src|dst|source|dest|destination|client|server|remote|local)"
# Once such a column is coded as whole numbers, only its name tells what it is.
_NAMES = {
    "port number": re.compile(rf"(?i){_END}[\W_]?port|id\.(orig|resp)_p"),
    "network address": re.compile(
        rf"(?i)({_END}[\W_]?)?(ip(v[46])?|mac)([\W_]?addr(ess)?)?|{_END}[\W_]?(addr(ess)?|host)|"
        rf"(ip(v[46])?|mac)[\W_]?{_END}([\W_]?addr)?|id\.(orig|resp)_h"
    ),
    "flow or session id": re.compile(r"(?i)(flow|session|conn(ection)?|stream)[\W_]?(u?id|key)"),
    "timestamp": re.compile(
        r"(?i)(.*[\W_])?(time[\W_]?stamp|date[\W_]?time|unix[\W_]?time)|[sl]time|"
        r"(start|end|event|capture|frame)[\W_]?time"
    ),
}
_TEXT_PATTERNS = {
    "network address": r"(\d{1,3}\.){3}\d{1,3}(:\d+)?|([0-9a-fA-F]{0,4}:){3,7}[0-9a-fA-F]{0,4}",
    "e-mail address": r"[^@\s]+@[^@\s]+\.\w+",
    "timestamp": r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}[ T]\d\d?:\d\d.*",
}


def may_identify(names: list[str], by_column: Array) -> Bools:
    """A quick screen of a block of numeric columns, by their names and first rows."""
    head = by_column[:, :200].astype(np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(np.sort(head, axis=1), axis=1)
        span = np.fmax.reduce(head, axis=1) - np.fmin.reduce(head, axis=1)
        counts_up = (np.diff(head, axis=1) == 1).mean(axis=1) > 0.5
    is_whole = ~(head > np.floor(head)).any(axis=1)
    is_distinct = is_whole & (steps != 0).all(axis=1) & (span <= 1.05 * by_column.shape[1])
    is_named = np.array([bool(_ID_NAME.search(n) or _named_as(n)) for n in names])
    passes: Bools = (
        counts_up | is_distinct | is_named | _is_epoch(np.fmax.reduce(by_column, axis=1))
    )
    passes |= _is_epoch(np.fmin.reduce(head, axis=1))
    return passes


def identifier_reason(column: pd.Series) -> str | None:
    """What kind of identifier the column is, if it is one."""
    present = column.dropna()
    if len(present) < _MIN_ROWS:
        return None
    kind, named = kind_of(column), _named_as(str(column.name))
    # A time of day, in hours or minutes, may share such a name.
    fewest = {"network address": 2, "timestamp": min(1440, len(present) // 10)}.get(named or "", 10)
    if named and kind != "date" and len(distinct := factorize(present)[1]) > fewest:
        is_measured = any(isinstance(value, float) and value % 1 for value in distinct)
        if named == "timestamp" or not is_measured:
            return named
    if kind == "number":
        is_integer = present.dtype.kind in "iu"
        values = present.to_numpy() if is_integer else as_floats(present, kind)
        return _number_reason(str(column.name), values)
    if kind == "date":
        dates = pd.to_datetime(present, utc=True)
        has_clock = (dates - dates.dt.normalize()).nunique() > 2
        counts_rows = dates.is_monotonic_increasing and 2 * dates.nunique() > len(dates)
        return "timestamp" if has_clock or counts_rows else None
    if kind != "category":
        return None
    values = factorize(present)[1]
    for reason, pattern in _TEXT_PATTERNS.items():
        if np.mean([bool(re.fullmatch(pattern, str(value))) for value in values[:200]]) > 0.8:
            return reason
    if len(values) >= _MIN_ROWS and 3 * len(values) > 2 * len(column):
        return f"text with {len(values):,} different values in {len(column):,} rows"
    return None


def _named_as(name: str) -> str | None:
    return next((what for what, pattern in _NAMES.items() if pattern.fullmatch(name)), None)


def _number_reason(name: str, values: Array) -> str | None:
    rises = bool((values[1:] >= values[:-1]).all())
    is_narrow = values.max() < 1.3 * values.min()
    if _is_epoch(values).all() and (_TIME_NAME.search(name) or (rises and is_narrow)):
        return "timestamp"
    # A quantity of that size would not crowd so many different values within a hundredth.
    moments = np.unique(values[_is_epoch(values)])
    is_crowded = len(moments) > max(20, len(values) / 20)
    if is_crowded and moments[3 * len(moments) // 4] < 1.01 * moments[len(moments) // 4]:
        return "holds Unix times in many rows"
    if not np.isfinite(values).all() or (values != np.round(values)).any():
        return None
    n_distinct = len(pd.unique(values))
    span = float(values.max()) - float(values.min()) + 1
    counts_up = (np.diff(values) == 1).mean() > 0.9 and 20 * n_distinct > len(values)
    if counts_up and (n_distinct >= _MIN_ROWS * 5 or rises):
        return "row counter"
    if n_distinct == len(values) and span <= 1.05 * len(values):
        return "row counter"
    if n_distinct > 0.9 * len(values) and _ID_NAME.search(name):
        return "a different number in nearly every row, and named as an id"
    return None


def _is_epoch(values: Array) -> Bools:
    """Unix times from 1995 to 2040, in seconds or a thousandth, millionth or billionth of one."""
    scales = (1, 1e3, 1e6, 1e9)
    inside: Bools = np.any([(values > 8e8 * s) & (values < 2.2e9 * s) for s in scales], axis=0)
    return inside
