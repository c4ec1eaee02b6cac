"""Later files of a training table's layout: test rows, and rows to predict for."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from featsift.errors import DataError, OptionError
from featsift.tables.frames import Kind, column_kinds
from featsift.tables.reading.cells import type_columns
from featsift.tables.reading.filenames import stem
from featsift.tables.reading.labelling import grouped_target, join_labels, label_by_file
from featsift.tables.reading.presets import load_preset
from featsift.tables.reading.reshaping import respelled
from featsift.tables.reading.sheets import FileOptions, Sheet
from featsift.tables.reading.sources import Paths, find_files, read_files
from featsift.tables.table import Table


def read_test(paths: Paths, like: Table) -> Table:
    """Read test rows with the options, column types and label spellings of a training table."""
    source = {"target": str(like.y.name), **like.source}
    files, target = find_files(paths), source["target"]
    kinds = column_kinds(like.X)
    content, sizes = _read_like(files, [*kinds, target], source)
    if source.get("target_file") and target not in content.frame:
        join_labels(content, source, target, [])
    elif source.get("filename_style"):
        label_by_file(content, files, sizes, source)
    elif source.get("labels") and target not in content.frame:
        preset = load_preset(source["preset"])
        target = source["target"] = preset.label_column(content.frame.columns, source["labels"])
    roles = {role: source[role] for role in ("group", "time") if source.get(role) in content.frame}
    _select(content, list(dict.fromkeys([*kinds, target, *roles.values()])), files)
    as_trained: dict[str, Kind] = {target: "number"} if like.task == "regression" else {}
    type_columns(content, _options(source), kinds | as_trained)
    y, frame = grouped_target(content, source), content.frame
    groups, times = (frame.get(roles.get(role)) for role in ("group", "time"))
    return like.with_rows(
        frame[list(kinds)], y, name=stem(files[0]), groups=groups, times=times, notes=content.notes
    )


def read_features(
    paths: Paths, columns: Mapping[str, Kind], source: Mapping[str, Any]
) -> pd.DataFrame:
    """Read the given columns, typed as in training, from files to predict for.

    `columns` comes from `column_kinds`, and `source` is the training table's.
    """
    files = find_files(paths)
    content, _ = _read_like(files, list(columns), source, nothing_else=True)
    _select(content, list(columns), files)
    type_columns(content, _options(source), columns)
    return content.frame.reset_index(drop=True)


def _options(source: Mapping[str, Any]) -> FileOptions:
    stored = {each.name: source[each.name] for each in fields(FileOptions) if each.name in source}
    return replace(FileOptions(**stored), missing=tuple(source.get("missing", ())))


def _read_like(
    files: list[Path], needed: list[str], source: Mapping[str, Any], nothing_else: bool = False
) -> tuple[Sheet, list[int]]:
    """Read files and give their columns the names they had in training."""
    layout = source.get("layout", needed)
    # This file may have been saved differently, so its own layout is judged afresh.
    options = replace(_options(source), known_names=frozenset(layout), header=None, sheet=None)
    if nothing_else and len(files) == 1 and not options.transpose:
        options = replace(options, only=frozenset(needed))
    if source.get("header") and not source.get("transpose"):
        options = replace(options, header=True)
    try:
        content, sizes = read_files(files, replace(options, sheet=source.get("sheet")))
    except OptionError:  # This workbook has no sheet of the training sheet's name.
        content, sizes = read_files(files, options)
    if content.has_header:
        content.frame.columns = respelled(content.frame.columns, [*layout, *needed])
        if source.get("has_header", True) or content.frame.columns.isin(layout).any():
            return content, sizes
        # A first row of text can pass for a header, but the training file had none.
        content, sizes = read_files(files, replace(options, header=False))
    target, width = source.get("target"), content.frame.shape[1]
    unlabelled = [name for name in layout if name != target]
    layouts = [layout, unlabelled, [name for name in needed if name != target]]
    if source.get("preset") and target in layout:
        # Presets put what follows from the label, such as a difficulty, after it.
        layouts[1:2] = [layout[: layout.index(target) + extra] for extra in (1, 0)]
    for names in layouts:
        if len(names) == width:
            content.frame.columns = pd.Index(names)
            return content, sizes
    raise DataError(
        f"{files[0]} has no header and {width} columns, but the training file had {len(layout)}. "
        "Give it the same columns, with or without the target, or add a header."
    )


def _select(content: Sheet, names: list[str], files: list[Path]) -> None:
    if absent := [name for name in names if name not in content.frame.columns]:
        raise DataError(
            f"{files[0]} lacks the columns {absent[:20]}, which training used. It has "
            f"{content.frame.columns[:20].tolist()}."
        )
    content.frame = content.frame[names]
