"""Numbers as people and spreadsheets write them."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featsift._core.arrays import Floats

# Missing in any column, in any letter case.
MISSING = frozenset(
    {"", "?", "na", "n/a", "nan", "null", "<na>", "\\n", "#n/a", "#div/0!", "#value!", "#num!"}
    | {"#ref!", "#name?", "#null!"}
)
# Missing among numbers, though a category among text.
MISSING_NUMBER = MISSING | {"-", "--", "–", "—", ".", "none", "nil", "n.a.", "nat", "missing"}

_NUMBER_LIKE = re.compile(
    r"(?i)[-+−(]?[$€£¥]? ?-?([.,]?\d[\d.,'’\s]*(e[-+]?\d+)?|inf(inity)?) ?[-%$€£)]?"
)
_MARKED = re.compile(r"[.,]\d")
# Could be a fraction or a number of thousands.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}$")


def looks_like_number(cell: str) -> bool:
    return _NUMBER_LIKE.fullmatch(cell) is not None


def proven_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark of the first bare number that can be read in only one way."""
    marked = filter(_MARKED.search, cells)
    return next(("," if "," in text else "." for text in marked if not _GROUPED.match(text)), None)


def exact_integers(cells: pa.Array | pa.ChunkedArray) -> Any:
    """Integers, or their digits, as an array that keeps every digit and gap; or else None."""
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        cells = pc.utf8_ltrim(cells, "+")
    for arrow_type, nullable in ((pa.int64(), pd.Int64Dtype()), (pa.uint64(), pd.UInt64Dtype())):
        with suppress(pa.ArrowInvalid):
            whole = cells.cast(arrow_type)
            return nullable.__from_arrow__(whole) if whole.null_count else whole.to_numpy(False)
    return None


def is_past_floats(numbers: Any) -> bool:
    """Whether any is so large that a float cannot tell it from the next integer."""
    sizes = np.abs(np.asarray(numbers, dtype=np.float64))
    return bool(((sizes >= 2**53) & (sizes <= 2.0**64)).any())


def to_frame(table: pa.Table, **options: Any) -> pd.DataFrame:
    """`to_pandas`, which alone would round long integers that have gaps among them."""
    long = {
        position: exact_integers(column)
        for position, column in enumerate(table.columns)
        if column.null_count and pa.types.is_integer(column.type) and is_past_floats(column)
    }
    frame: pd.DataFrame = table.to_pandas(**options)
    for position, values in long.items():
        frame.isetitem(position, values)
    return frame


def plain_numbers(cells: pd.Series, missing: pa.Array) -> tuple[pd.Series, str | None] | None:
    """The quick way for a column of bare numbers: its values and decimal mark, or else None."""
    texts = pc.utf8_trim_whitespace(pa.array(cells))
    first = [text.lower() for text in texts[:200].to_pylist() if text]
    if first and not looks_like_number(first[0]) and first[0] not in missing.to_pylist():
        return None
    mark = proven_mark(first)
    texts = pc.if_else(pc.is_in(pc.utf8_lower(texts), missing), None, texts)
    # Any mark but the one that the first cells prove needs a closer look.
    other = {None: "[.,]", ".": ",", ",": r"\."}[mark]
    if texts.null_count == len(texts) or pc.any(pc.match_substring_regex(texts, other)).as_py():
        return None
    try:
        numbers = pc.replace_substring(texts, ",", ".").cast(pa.float64()).to_numpy(False)
    except pa.ArrowInvalid:
        return None
    if not mark and is_past_floats(numbers) and (exact := exact_integers(texts)) is not None:
        return pd.Series(exact, cells.index), None
    return integers_if_whole(pd.Series(numbers, cells.index)), mark


def parse_numbers(texts: pa.Array, decimal: str) -> Floats:
    """Read lower-case texts under one decimal mark, with NaN for those that are not numbers."""
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    thousands = rf"[1-9]\d{{0,2}}([{group} '’]\d{{3}})+"
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if decimal == "." else ""
    whole = rf"(\d+|{thousands}{lakhs})"
    pattern = rf"^[-+]?(({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+)?|inf|infinity)$"
    valid = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
    plain = pc.replace_substring_regex(valid, rf"[{group} '’+]", "")
    floats: Floats = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy(False)
    return floats


def unit_of(text: str) -> str:
    found = re.search(r"[%$€£¥]|(?<=\d )[^\W\d]{1,8}$", text)
    return found[0] if found else ""


def common_unit(values: pa.Array) -> str:
    """The unit that nearly every value carries, if any."""
    for unit in filter(None, map(unit_of, values[:3].to_pylist())):
        if np.mean(pc.match_substring_regex(values, _unit_pattern(unit)).to_numpy(False)) > 0.9:
            return unit
    return ""


def _unit_pattern(unit: str) -> str:
    return rf" ?\Q{unit}\E ?" if unit in "%$€£¥" else rf" \Q{unit}\E$"


def bare_numbers(texts: pa.Array, unit: str) -> pa.Array:
    """Remove the unit, and turn (5) and 5- into -5."""
    if unit:
        texts = pc.replace_substring_regex(texts, _unit_pattern(unit), "")
    return pc.replace_substring_regex(texts, r"^\(([\d., ]+)\)$|^([\d., ]+)-$", r"-\1\2")


def integers_if_whole(numbers: Any) -> Any:
    """A Series or an array of floats, as integers if it holds nothing else."""
    values = np.asarray(numbers)
    is_whole = ((values == np.rint(values)) & (np.abs(values) < 2**53)).all()
    return numbers.astype(np.int64) if is_whole else numbers
