"""Weka's ARFF, dense and sparse, and KEEL's dialect of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featsift._core.arrays import Array
from featsift.errors import DataError
from featsift.tables.frames import unique_names
from featsift.tables.limits import check_size
from featsift.tables.reading.formats.streams import find_encoding, open_text, read_head
from featsift.tables.reading.numerals import exact_integers, integers_if_whole, is_past_floats
from featsift.tables.reading.sheets import FileOptions, Format, Sheet

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)")
_CELL = re.compile(rf"""\s*+((?:\d+\s+)?(?:{_QUOTED})|[^,%]*+)\s*+(,|%.*|$)""")
_NUMERIC = ("numeric", "real", "integer")
_GAPS = ("?", "<null>")
# Java's letters for the parts of a date, the longer first.
_DATE_PARTS = {
    "yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "M": "%m", "dd": "%d",
    "d": "%d", "HH": "%H", "H": "%H", "hh": "%I", "h": "%I", "mm": "%M", "ss": "%S", "SSS": "%f",
    "EEEE": "%A", "EEE": "%a", "a": "%p", "XXX": "%z", "X": "%z", "Z": "%z", "z": "%Z", "%": "%%",
}  # fmt: skip


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: str
    values: tuple[str, ...] = ()
    date_format: str = ""


def is_arff(path: Path, head: bytes) -> bool:
    if ".arff" in path.name.lower():
        return True
    return re.search(rb"(?im)^(\xef\xbb\xbf)?[ \t]*@(relation|attribute)\s", head) is not None


def read_arff(path: Path, options: FileOptions) -> Sheet:
    with open_text(path, find_encoding(path, read_head(path), options.encoding)) as file:
        stripped = enumerate(map(str.strip, file), 1)
        lines = ((number, line) for number, line in stripped if line and line[0] != "%")
        attributes, roles = _read_attributes(path, lines)
        body = list(lines)
    check_size(len(body), len(attributes), str(path))

    def locate(row: int) -> str:
        return f"{path}, line {body[row][0]}"

    numbers, cells = _read_plain([line for _, line in body], attributes)
    if not numbers:
        # A sparse row leaves out zeros, and a nominal attribute's zero is its first value.
        zeros = np.array([repr(a.values[0]) if a.values else "0" for a in attributes], object)
        grid = np.empty((len(body), len(attributes)), dtype=object)
        for row, (_, line) in enumerate(body):
            grid[row] = _read_row(line, zeros, locate(row))
        cells = dict(enumerate(grid.T))
    columns = {}
    for position, name in enumerate(unique_names(each.name for each in attributes)):
        if position in numbers:
            columns[name] = numbers[position]
            continue
        codes, distinct = pd.factorize(cells[position])
        values = [None if text.strip() in _GAPS else _unquote(text) for text in distinct]
        typed, wrong = _typed(values, attributes[position])
        if wrong:
            raise DataError(
                f"{locate(int(np.argmax(codes == wrong[0])))}: {name!r} is {values[wrong[0]]!r}, "
                "which its @attribute line does not allow. Correct it, or write ? for missing."
            )
        columns[name] = typed.take(codes)
    inputs, outputs = roles.get("input"), roles.get("output", [])
    if unknown := [each for each in outputs if each not in columns]:
        raise DataError(f"{path} names {unknown} in @outputs, but in no @attribute line.")
    others = [each for each in columns if each in outputs or (inputs and each not in inputs)]
    excluded = dict.fromkeys(others if len(others) > 1 else (), "not among the file's @inputs")
    targets = outputs or others or [name]
    target = targets[0] if len(targets) == 1 else None
    return Sheet(pd.DataFrame(columns), locate, target=target, excluded=excluded)


def _read_attributes(
    path: Path, lines: Iterator[tuple[int, str]]
) -> tuple[list[_Attribute], dict[str, list[str]]]:
    roles: dict[str, list[str]] = {}
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower().startswith("@data") and attributes:
            return attributes, roles
        if line.lower().startswith("@relation"):
            continue
        where = f"{path}, line {number}"
        if role := re.fullmatch(r"(?i)@(input|output)s?\s+(.*)", line):
            roles[role[1].lower()] = list(map(_unquote, _split(role[2], where)))
            continue
        if not (match := _ATTRIBUTE.fullmatch(line)):
            raise DataError(f"{where}: expected @attribute NAME TYPE or @data, not {line[:60]!r}.")
        name, declared = _unquote(match[1]), match[2]
        while declared.startswith("{") and "}" not in declared and (more := next(lines, None)):
            declared += more[1]
        if declared.startswith("{") and "}" in declared:
            values = _split(declared[1 : declared.rindex("}")], where)
            attributes.append(_Attribute(name, "nominal", tuple(map(_unquote, values))))
        elif dated := re.match(rf"(?i)date\s+({_QUOTED}|[^%]+)", declared):
            parts = "'([^']*)'|" + "|".join(_DATE_PARTS)
            style = re.sub(parts, lambda m: m[1] or _DATE_PARTS.get(m[0], "'"), _unquote(dated[1]))
            attributes.append(_Attribute(name, "date", date_format=style))
        elif known := re.match("|".join((*_NUMERIC, "string", "date")), declared.lower()):
            attributes.append(_Attribute(name, known[0]))
        else:
            raise DataError(f"{where}: featsift cannot read attributes of type {declared[:60]!r}.")
    raise DataError(f"{path} has no @data line. The file may be truncated.")


def _read_plain(
    lines: list[str], attributes: list[_Attribute]
) -> tuple[dict[int, Array], dict[int, Array]]:
    """The quick way, for rows of bare values: numbers and other cells by column, or else none."""
    numeric = [at for at, each in enumerate(attributes) if each.type in _NUMERIC]
    others = [at for at, each in enumerate(attributes) if each.type not in _NUMERIC]
    is_regular = all(
        line.count(",") == len(attributes) - 1 and not any(mark in line for mark in "'\"%{")
        for line in lines
    )
    if not (lines and numeric and is_regular):
        return {}, {}
    read = partial(np.loadtxt, delimiter=",", comments=None, ndmin=2, unpack=True)
    try:
        # The space keeps a stray -? from becoming a number.
        numbers = read((line.replace("?", " nan") for line in lines), usecols=numeric)
        cells: Any = read(lines, dtype=object, usecols=others) if others else []
    except ValueError:
        return {}, {}
    # Whole numbers this long may be codes, which floats would round together.
    if is_past_floats(numbers):
        return {}, {}
    typed = dict(zip(numeric, map(integers_if_whole, numbers), strict=True))
    return typed, dict(zip(others, cells, strict=True))


def _read_row(line: str, zeros: Array, where: str) -> Array | list[str]:
    if not line.startswith("{"):
        cells = _split(line, where)
        if len(cells) == len(zeros) + 1 and not cells[-1].strip():
            cells.pop()
        if len(cells) < len(zeros) and (len(cells) == 1 or "\t" in line):
            words = re.findall(rf"{_QUOTED}|%.*|[^\s,%]+", line)
            cells = [word for word in words if not word.startswith("%")]
        if len(cells) != len(zeros):
            raise DataError(
                f"{where}: expected {len(zeros)} values but found {len(cells)}. The file may be "
                "truncated. Correct or remove the line."
            )
        return cells
    if not line.endswith("}"):
        raise DataError(f"{where}: the sparse row has no closing brace. The file may be truncated.")
    row = zeros.copy()
    for entry in filter(str.strip, _split(line[1:-1], where)):
        index, *value = entry.split(maxsplit=1)
        if not (value and index.isdecimal() and len(index) < 10 and int(index) < len(row)):
            raise DataError(f"{where}: expected an index under {len(row)} and a value: {entry!r}.")
        row[int(index)] = value[0]
    return row


def _split(line: str, where: str) -> list[str]:
    """Split at the commas outside quotes, up to a comment."""
    if not ("'" in line or '"' in line or "%" in line):
        return line.split(",")
    cells, position = [], 0
    while match := _CELL.match(line, position):
        cells.append(match[1])
        if match[2] != ",":
            return cells
        position = match.end()
    raise DataError(f"{where}: cannot split {line[:60]!r} into values. Check its quotes.")


def _unquote(text: str) -> str:
    text = text.strip()
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", text[1:-1])
    return text


def _typed(values: list[str | None], attribute: _Attribute) -> tuple[Array, list[int]]:
    """The distinct values in their type, and the positions of any that do not fit it."""
    if attribute.date_format:
        try:
            dates = pd.to_datetime(values, errors="coerce", format=attribute.date_format, utc=True)
        except ValueError, re.error:
            raise DataError(f"Cannot read the date format of {attribute.name!r}.") from None
        return dates.tz_localize(None), [
            i for i, gap in enumerate(dates.isna()) if gap and values[i]
        ]
    if attribute.type in ("string", "date"):
        return pd.array(values, dtype="str"), []
    allowed = {None, *attribute.values}
    wrong = [i for i, value in enumerate(values) if attribute.values and value not in allowed]
    # Flags declared {0,1}, as in bags of words, are numbers to every model.
    if wrong or allowed - {None, "0", "1"}:
        return pd.Categorical(pd.array(values, dtype="str")), wrong
    numbers = pd.to_numeric(np.array(values, dtype=object), errors="coerce")
    if is_past_floats(numbers) and (exact := exact_integers(pa.array(values))) is not None:
        return exact, []
    unread = np.flatnonzero(pd.isna(numbers)).tolist()
    return integers_if_whole(numbers), [i for i in unread if values[i] not in (None, "NaN", "nan")]


FORMAT = Format("ARFF", (".arff",), is_arff, read_arff)
