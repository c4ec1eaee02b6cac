"""Numbers as people and spreadsheets write them."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featsift.arrays import Bools, Floats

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


def plain_numbers(cells: pd.Series, missing: pa.Array) -> tuple[pd.Series, str | None] | None:
    """The quick way for a column of bare numbers: its values and decimal mark, or else None."""
    texts = pc.utf8_trim_whitespace(pa.array(cells))
    first = [text.lower() for text in texts[:200].to_pylist() if text]
    if first and not looks_like_number(first[0]) and first[0] not in missing.to_pylist():
        return None
    marked = filter(_MARKED.search, first)
    mark = next(("," if "," in text else "." for text in marked if not _GROUPED.match(text)), None)
    texts = pc.if_else(pc.is_in(pc.utf8_lower(texts), missing), None, texts)
    # Any mark but the one that the first cells prove needs a closer look.
    other = {None: "[.,]", ".": ",", ",": r"\."}[mark]
    if texts.null_count == len(texts) or pc.any(pc.match_substring_regex(texts, other)).as_py():
        return None
    try:
        numbers = pc.replace_substring(texts, ",", ".").cast(pa.float64()).to_numpy(False)
        if not mark and not texts.null_count and 2**53 <= np.abs(numbers).max() < 2**63:
            numbers = texts.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        return None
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


def bare_numbers(texts: pa.Array, present: Bools) -> pa.Array:
    """Remove a unit that nearly every value carries, and turn (5) and 5- into -5."""
    values = texts.filter(present)
    for value in values[:3].to_pylist():
        if found := re.search(r"[%$€£¥]|(?<=\d) [^\W\d]{1,8}$", value):
            unit = rf" ?\Q{found[0]}\E" + ("$" if len(found[0]) > 1 else " ?")
            if np.mean(pc.match_substring_regex(values, unit).to_numpy(False)) > 0.9:
                texts = pc.replace_substring_regex(texts, unit, "")
                break
    return pc.replace_substring_regex(texts, r"^\(([\d., ]+)\)$|^([\d., ]+)-$", r"-\1\2")


def integers_if_whole(numbers: Any) -> Any:
    """A Series or an array of floats, as integers if it holds nothing else."""
    values = np.asarray(numbers)
    is_whole = ((values == np.rint(values)) & (np.abs(values) < 2**53)).all()
    return numbers.astype(np.int64) if is_whole else numbers
