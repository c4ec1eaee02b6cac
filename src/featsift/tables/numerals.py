"""Numbers as people and spreadsheets write them."""

import re

import numpy as np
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
    r"(?i)[-+−]?[$€£¥]? ?([.,]?\d[\d.,'’\s]*(e[-+]?\d+)?|inf(inity)?) ?[%$€£]?"
)


def looks_like_number(cell: str) -> bool:
    return _NUMBER_LIKE.fullmatch(cell) is not None


def parse_numbers(texts: pa.Array, decimal: str) -> Floats:
    """Read lower-case texts under one decimal mark, with NaN for those that are not numbers."""
    point, group = (r"\.", ",") if decimal == "." else (",", r"\.")
    whole = rf"(\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
    if decimal == ",":  # Groups of two are Indian, never written with a decimal comma.
        whole = rf"(\d+|[1-9]\d{{0,2}}([{group} '’]\d{{3}})+)"
    pattern = rf"^[-+]?(({whole}({point}\d*)?|{point}\d+)(e[-+]?\d+)?|inf|infinity)$"
    valid = pc.if_else(pc.match_substring_regex(texts, pattern), texts, None)
    plain = pc.replace_substring_regex(valid, rf"[{group} '’+]", "")
    floats: Floats = pc.replace_substring(plain, ",", ".").cast(pa.float64()).to_numpy(False)
    return floats


def without_unit(texts: pa.Array, present: Bools) -> pa.Array:
    """Remove a currency or per cent sign, if nearly every value carries that same sign."""
    values = texts.filter(present)
    signs = pc.replace_substring_regex(values.slice(0, 3), "[^%$€£¥]", "").to_pylist()
    for sign in filter(None, signs):
        if np.mean(pc.match_substring(values, sign).to_numpy(False)) > 0.9:
            return pc.replace_substring_regex(texts, f" ?{re.escape(sign)} ?", "")
    return texts
