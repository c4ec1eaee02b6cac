"""Later files of a training table's layout: test rows, and rows to predict for."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from featsift.errors import DataError, OptionError
from featsift.tables.frames import Kind, column_kinds, folded
from featsift.tables.reading.cells import TextColumn, type_columns
from featsift.tables.reading.filenames import stem
from featsift.tables.reading.labelling import grouped_target, join_labels, label_by_file
from featsift.tables.reading.presets import load_preset
from featsift.tables.reading.reshaping import respelled
from featsift.tables.reading.sheets import FileOptions, Sheet
from featsift.tables.reading.sources import Paths, find_files, read_files
from featsift.tables.reading.spec import ReadSpec
from featsift.tables.table import Table


def read_test(paths: Paths, like: Table) -> Table:
    """Read test rows with the options, column types and label spellings of a training table."""
    spec, files, kinds = like.source, find_files(paths), column_kinds(like.X)
    target = spec.target or str(like.y.name)
    spec = replace(spec, target=target)
    has_words = like.task == "classification" and isinstance(like.y.iloc[0], str)
    as_trained: dict[str, Kind] = {target: "number"} if like.task == "regression" else {}
    content, sizes = _read_like(
        files, kinds | {target: "category" if has_words else "number"}, spec
    )
    if spec.target_file and target not in content.frame:
        if spec.target_file.lower().endswith(".cls"):
            raise DataError(f"{spec.target_file} labels only the training rows. Use --holdout.")
        join_labels(content, spec, target, [])
    elif spec.filename_style:
        label_by_file(content, files, sizes, spec)
    elif spec.preset and spec.labels and target not in content.frame:
        target = load_preset(spec.preset).label_column(content.frame.columns, spec.labels)
        spec = replace(spec, target=target)
    roles = {"group": spec.group, "time": spec.time, "weight": spec.weight}
    present = [name for name in roles.values() if name and name in content.frame]
    _select(content, list(dict.fromkeys([*kinds, target, *present])), files, spec)
    if has_words and target in content.text_columns():
        classes = frozenset(map(folded, like.y.unique()))
        content.replace({target: TextColumn(content, target, spec.missing).categories(classes)})
    if spec.group in content.text_columns() and spec.group not in kinds:
        as_trained[str(spec.group)] = "category"
    _type_like(content, spec, kinds | as_trained)
    y, frame = grouped_target(content, spec), content.frame
    groups, times, weights = map(frame.get, roles.values())
    return like.with_rows(
        frame[list(kinds)],
        y,
        name=stem(files[0]),
        groups=groups,
        times=times,
        weights=weights,
        notes=content.notes,
    )


def read_features(
    paths: Paths, columns: Mapping[str, Kind], source: ReadSpec | Mapping[str, Any]
) -> pd.DataFrame:
    """Read the given columns, typed as in training, from files to predict for.

    `columns` comes from `column_kinds`, and `source` is the training table's or its `to_json()`.
    Every row of the files is a row of the result.
    """
    spec = source if isinstance(source, ReadSpec) else ReadSpec.from_json(source)
    files = find_files(paths)
    content, _ = _read_like(files, columns, spec, to_predict=True)
    _select(content, list(columns), files, spec)
    _type_like(content, spec, columns)
    return content.frame.reset_index(drop=True)


def _type_like(content: Sheet, spec: ReadSpec, kinds: Mapping[str, Kind]) -> None:
    """The decimal mark is the file's own, since another program may have saved it."""
    is_alike = spec.found_separator is None or content.separator in (None, spec.found_separator)
    if spec.columns is None and content.separator == "," and spec.separator != ",":
        is_alike = False
    usual = (spec.decimal if is_alike else None) or ("." if content.separator == "," else None)
    if spec.columns is None and not usual:
        # Nothing was recorded for a file with decimal points, so only a comma is in doubt.
        has_commas = any(
            content.frame[name].str.contains(",").any()
            for name in content.text_columns()
            if kinds.get(name) == "number"
        )
        usual = None if has_commas else "."
    type_columns(content, replace(spec, decimal=None), kinds, usual)


def _read_like(
    files: list[Path], kinds: Mapping[str, Kind], spec: ReadSpec, to_predict: bool = False
) -> tuple[Sheet, list[int]]:
    """Read files and give their columns the names they had in training."""
    needed = list(kinds)
    layout = list(spec.layout) or needed
    # This file may have been saved differently, so its own layout is judged afresh.
    options = FileOptions(
        encoding=spec.encoding,
        separator=spec.separator,
        header=True if spec.header and not spec.transpose else None,
        transpose=spec.transpose,
        missing=spec.missing,
        known_names=frozenset(layout),
        only=frozenset(needed if to_predict and len(files) == 1 and not spec.transpose else ()),
        as_text=frozenset(name for name, kind in kinds.items() if kind == "category"),
        every_row=to_predict and not spec.transpose,
    )
    if options.every_row and not spec.has_header:
        # Only the training names themselves can then make the first row a header.
        options = replace(options, header=False)
    try:
        content, sizes = read_files(files, replace(options, sheet=spec.sheet))
        options = replace(options, sheet=spec.sheet)
    except OptionError:  # This workbook has no sheet of the training sheet's name.
        content, sizes = read_files(files, options)
    if content.is_sparse:
        content.add_zeros(name for name in needed if re.fullmatch(r"x\d+", name))
    if content.has_header:
        content.frame.columns = respelled(content.frame.columns, [*layout, *needed])
        if spec.has_header or content.frame.columns.isin(layout).any():
            return content, sizes
        # A first row of text can pass for a header, but the training file had none.
        content, sizes = read_files(files, replace(options, header=False))
    target, width = spec.target, content.frame.shape[1]
    unlabelled = [name for name in layout if name != target]
    layouts = [layout, unlabelled, [name for name in needed if name != target]]
    if spec.preset and target and target in layout:
        # Presets put what follows from the label, such as a difficulty, after it.
        layouts[1:2] = [layout[: layout.index(target) + extra] for extra in (1, 0)]
    last = content.frame.iloc[:, -1]
    # A blank last column may be a feature with no values, or a trailing separator.
    ends_blank = (last.isna() | (last == "")).all()
    for n_columns in (width, width - 1) if ends_blank else (width,):
        for names in layouts:
            if len(names) == n_columns:
                content.frame = content.frame.iloc[:, :n_columns].set_axis(names, axis=1)
                return content, sizes
    raise DataError(
        f"{files[0]} has no header and {width} columns, but the training file had {len(layout)}. "
        "Give it the same columns, with or without the target, or add a header."
    )


def _select(content: Sheet, names: list[str], files: list[Path], spec: ReadSpec) -> None:
    if absent := [name for name in names if name not in content.frame.columns]:
        raise DataError(
            f"{files[0]} lacks the columns {absent[:20]}, which training used. It has "
            f"{content.frame.columns[:20].tolist()}."
        )
    # Columns that the model does without may still prove the decimal mark.
    spare = pd.Index(content.text_columns()).difference(names, sort=False)[:50]
    marked = (name for name in spare if content.frame[name].str.contains(r"\d[.,]\d").any())
    marks = {TextColumn(content, name, spec.missing).decimal_mark for name in marked} - {None}
    if len(marks) == 1:
        content.decimal = content.decimal or marks.pop()
    content.frame = content.frame[names]
