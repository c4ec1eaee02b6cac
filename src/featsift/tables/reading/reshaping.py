"""Turn, stack and join sheets."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from featsift.errors import DataError
from featsift.tables.frames import as_frame, as_text, folded, split_plain, unique_names
from featsift.tables.reading.numerals import is_past_floats, looks_like_number, proven_mark
from featsift.tables.reading.sheets import Sheet

SAMPLE_COLUMN = "sample"


def transposed(sheet: Sheet) -> Sheet:
    """Make rows of the columns. The first column names the features, the header the samples."""
    frame, notes = sheet.frame, list(sheet.notes)
    texts = sheet.text_columns()
    has_names = sheet.has_header or bool(frame.columns[:1].isin(texts).any())
    body = frame.iloc[:, 1:] if has_names else frame
    wordy = [name for name in texts if not frame[name][:100].map(looks_like_number).any()]
    if annotations := body.columns.intersection(wordy).tolist():
        notes.append(f"Left out {annotations}, which describe features rather than samples.")
        body = body.drop(columns=annotations)
    if body.empty:
        raise DataError("--transpose found no columns of numbers to turn. Check the file.")
    numbers = body
    is_text = body.columns.isin(texts)
    if len(split_plain(body)[1]):
        numbers = body.astype(object).apply(pd.to_numeric, errors="coerce")
        # Without a proven decimal point, 1.234 is left for the typing of text to judge.
        cells = body.loc[:, is_text].to_numpy(dtype=object, na_value="")
        if not sheet.decimal and proven_mark(filter(looks_like_number, cells[:100].flat)) != ".":
            numbers = numbers.mask(
                body.astype(str).apply(lambda c: c.str.contains(".", regex=False)) & is_text
            )
    turned = as_frame(numbers.to_numpy(dtype=np.float64, na_value=np.nan).T)
    if has_names:
        names = [as_text(name).strip() for name in frame.iloc[:, 0]]
        turned.columns = pd.Index(unique_names(names))
    result = Sheet(turned, lambda row: f"Sample {body.columns[row]!r}", has_names, notes=notes)
    result.separator, result.decimal = sheet.separator, sheet.decimal
    # Rows with anything but plain numbers, such as the labels, are typed like any text column.
    wordy_rows = np.flatnonzero((numbers.isna() & body.notna()).any(axis=1))
    cells = body.iloc[wordy_rows].astype(str).to_numpy()
    result.replace(
        {turned.columns[row]: pd.Series(cells[i], dtype=str) for i, row in enumerate(wordy_rows)}
    )
    if sheet.has_header and SAMPLE_COLUMN not in turned:
        samples = pd.Series(body.columns, name=SAMPLE_COLUMN, dtype="category")
        result.frame = pd.concat([samples, result.frame], axis=1)
        result.excluded[SAMPLE_COLUMN] = "names the sample"
    return result


def stacked(sheets: Sequence[Sheet], paths: Sequence[Path]) -> Sheet:
    """Several files of one layout as one sheet."""
    first = sheets[0]
    if len(sheets) == 1:
        return first
    if all(sheet.is_sparse for sheet in sheets):
        every = dict.fromkeys(name for sheet in sheets for name in sheet.frame.columns)
        for sheet in sheets:
            sheet.add_zeros(every)
    names = first.frame.columns
    for sheet, path in zip(sheets[1:], paths[1:], strict=True):
        by_position = sheet.frame.shape[1] == len(names) and not sheet.has_header
        sheet.frame.columns = names if by_position else respelled(sheet.frame.columns, names)
        if differing := names.symmetric_difference(sheet.frame.columns).tolist():
            raise DataError(
                f"{paths[0]} and {path} do not have the same columns: {differing[:10]} are in only "
                "one of them. Files read together need one layout."
            )
    texts = {name for sheet in sheets for name in sheet.text_columns()}
    # Long integers would become floats beside another file's gaps.
    for sheet in sheets:
        whole = sheet.frame.select_dtypes("integer")
        if is_past_floats(whole.max().astype(float)):
            texts |= {name for name in whole if is_past_floats(whole[name].dropna())}
    for sheet in sheets:
        others = texts.difference(sheet.text_columns())
        sheet.replace(
            {n: sheet.frame[n].astype(object).map(as_text, "ignore").astype(str) for n in others}
        )
    starts = np.cumsum([0, *(len(sheet.frame) for sheet in sheets)])

    def locate(row: int) -> str:
        index = int(np.searchsorted(starts, row, side="right")) - 1
        return locators[index](row_labels[index][row - starts[index]])

    locators = [sheet.locate for sheet in sheets]
    row_labels = [sheet.frame.index for sheet in sheets]
    frame = pd.concat([sheet.frame for sheet in sheets], ignore_index=True)
    notes = list(dict.fromkeys(note for sheet in sheets for note in sheet.notes))
    marks = {sheet.decimal for sheet in sheets} - {None}
    decimal = marks.pop() if len(marks) == 1 else None
    joined = replace(first, frame=frame, locate=locate, notes=notes, decimal=decimal)
    # Categories that differ between the files come out of concat as text.
    categories = first.frame.select_dtypes("category").columns
    joined.replace({name: frame[name].astype("category") for name in categories})
    return joined


def respelled(names: pd.Index, wanted: Sequence[str]) -> pd.Index:
    """Spell names as in `wanted` where they differ only in case, spaces or underscores."""
    absent = set(wanted).difference(names.tolist())
    if not absent:
        return names
    spelling = {name_key(name): name for name in sorted(absent)}
    exact = set(wanted)
    return pd.Index([n if n in exact else spelling.pop(name_key(n), n) for n in names.tolist()])


def name_key(name: object) -> str:
    return re.sub(r"[\s_]", "", folded(name))


def matching_rows(
    frame: pd.DataFrame, labels: pd.DataFrame, path: Path
) -> tuple[str, str, pd.Series]:
    """Find the sample names in both tables, and the row of `labels` for each row, or -1."""
    candidates = frame.columns[:1].union(frame.select_dtypes(exclude="number").columns[:20], False)
    candidates = candidates.union(frame.columns.intersection(labels.columns[:20]), False)
    ours = {name: frame[name].astype(object).map(folded) for name in candidates}
    theirs = {name: labels[name].astype(object).map(folded) for name in labels.columns[:20]}
    n_shared, column, key = max(
        ((len(set(ours[a]) & set(theirs[b])), a, b) for a in ours for b in theirs),
        key=lambda match: match[0],
    )
    if 2 * n_shared < min(len(frame), len(labels)) and n_shared < ours[column].nunique() / 2 + 1:
        raise DataError(
            f"The sample names in {path}, such as {labels.iloc[:3, 0].tolist()}, do not match the "
            f"table's, such as {frame.iloc[:3, 0].tolist()}. Is --transpose needed?"
        )
    keys = theirs[key][~labels.duplicated().to_numpy()]
    if keys.duplicated().any():
        raise DataError(
            f"{path} has differing rows for {keys[keys.duplicated()].iloc[0]!r}. Keep one."
        )
    row_of = pd.Series(keys.index, index=keys.to_numpy())
    return column, key, ours[column].map(row_of).fillna(-1).astype(int)
