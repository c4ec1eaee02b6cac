"""The apostrophe that keeps a spreadsheet from running a cell of an exported CSV file."""

import pandas as pd

# A spreadsheet takes a cell that starts so for a formula, unless it is a plain number or word.
# Text that already looks guarded gains one more apostrophe, so that `unguarded` can tell.
_FORMULA = r"'*(?:\s*[=+\-@]|[\t\r])"
_HARMLESS = r"'*(?:[+\-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+\-]?\d+)?|[+\-][A-Za-z]*)"


def guarded(texts: pd.Series) -> pd.Series:
    return texts.mask(_is_formula(texts), "'" + texts)


def unguarded(texts: pd.Series) -> pd.Series:
    if not (marked := texts.str.startswith("'", na=False)).any():
        return texts
    return texts.mask(marked & _is_formula(texts), texts.str[1:])


def _is_formula(texts: pd.Series) -> pd.Series:
    return texts.str.match(_FORMULA, na=False) & ~texts.str.fullmatch(_HARMLESS, na=False)
