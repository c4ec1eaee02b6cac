"""Files to a `Table`, and later files of the same layout to its columns."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from featsift.arrays import Task
from featsift.errors import DataError, OptionError
from featsift.tables.cells import type_columns
from featsift.tables.filenames import STYLES, choose_style, stem
from featsift.tables.formats import list_files, read_sheet
from featsift.tables.frames import Column, Kind, column_kinds, find_column
from featsift.tables.limits import check_size
from featsift.tables.presets import NORMAL, Preset, load_preset
from featsift.tables.reshaping import SAMPLE_COLUMN, matching_rows, respelled, stacked
from featsift.tables.sheets import FileOptions, Sheet
from featsift.tables.table import Table, listed

FilePath: TypeAlias = str | PathLike[str]
Paths: TypeAlias = FilePath | Iterable[FilePath]
Columns: TypeAlias = Column | Iterable[Column]


def read_table(
    paths: Paths,
    target: Column | None = None,
    *,
    preset: str | None = None,
    labels: str | None = None,
    drop: Columns = (),
    allow: Columns = (),
    group: Column | None = None,
    time: Column | None = None,
    task: Task | None = None,
    positive: Any = None,
    transpose: bool = False,
    target_file: FilePath | None = None,
    target_sheet: str | int | None = None,
    label_from_filename: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | int | None = None,
    missing: str | Iterable[str] = (),
    categorical: Columns = (),
) -> Table:
    """Read one file, or several of one layout, as a `Table`.

    CSV, TSV, Parquet, Excel, ARFF and MATLAB files are told apart by content. Columns are given by
    name, in any letter case, or by position. docs/tables.md describes every option.
    """
    known = load_preset(preset) if preset else None
    if labels and not known:
        raise OptionError(f"--labels {labels} chooses among a preset's labels. Add --preset.")
    if known and (labels or target is None):
        known.grouping(labels := labels or "binary")
    if decimal not in (None, ".", ","):
        raise OptionError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    if label_from_filename and (target is not None or target_file):
        raise OptionError("--label-from-filename gives the target, so drop --target and its file.")
    files = _files(paths)
    options = FileOptions(
        encoding, separator, header, decimal, sheet, transpose, tuple(map(str, listed(missing)))
    )
    named = [target, group, time, *listed(drop), *(known.names if known and header is None else ())]
    hints = frozenset(name for name in named if isinstance(name, str))
    content, sizes = _read_files(files, replace(options, known_names=hints))
    if known and not content.has_header:
        content.frame.columns = pd.Index(known.column_names(content.frame.shape[1]))
    source: dict[str, Any] = {
        **{key: value for key, value in asdict(options).items() if key != "known_names"},
        "missing": list(options.missing),
        "layout": content.frame.columns.tolist(),
        "has_header": content.has_header,
        "preset": preset,
        "labels": labels,
        "honest": known.names if known and known.separable else [],
    }
    excluded = {}
    if transpose and SAMPLE_COLUMN in content.frame.columns[:1]:
        excluded[SAMPLE_COLUMN] = "names the sample"

    if target_file or target_sheet is not None:
        label_path = Path(target_file or files[0]).expanduser().resolve()
        source |= {"target_file": str(label_path), "target_sheet": target_sheet}
        key, target = _join_labels(content, source, target, [group, time])
        excluded[key] = "names the sample"
    elif label_from_filename or (known and not known.target and target is None):
        source["filename_style"] = "preset" if known else choose_style(files)
        target = _label_by_file(content, files, sizes, source)
    names = content.frame.columns
    if target is None:
        target = known.label_column(names, labels or "binary") if known else content.target
    if target is None:
        more = f", ..., {names[-1]} ({len(names):,} in all)" if len(names) > 30 else ""
        raise OptionError(
            "Name the column to predict with --target, by name or position (--target=-1 is the "
            f"last). The columns are: {', '.join(names[:30])}{more}."
        )
    target = find_column(names, target)
    group, time = (None if role is None else find_column(names, role) for role in (group, time))
    dropped, allowed, as_categories = (
        [find_column(names, column) for column in listed(columns)]
        for columns in (drop, allow, categorical)
    )
    if target in (*dropped, group, time):
        raise OptionError(f"{target!r} is the target, so it cannot be dropped or split by.")
    if both := sorted(set(dropped) & set(allowed)):
        raise OptionError(f"{both} are given to both --drop and --allow. Choose one.")
    excluded |= known.dropped(names) if known else {}
    excluded = {name: why for name, why in excluded.items() if name not in (target, *allowed)}
    excluded |= dict.fromkeys(dropped, "dropped on request")

    # Columns that nobody uses are not typed, so their stray cells do no harm.
    content.frame = content.frame.drop(columns=[n for n in excluded if n not in (group, time)])
    kinds: dict[str, Kind] = {name: "category" for name in as_categories if name in content.frame}
    if group in content.text_columns() and group not in allowed:
        kinds[str(group)] = "category"
    source["decimal"] = type_columns(content, options, kinds)
    source |= {"target": target, "group": group, "time": time}
    y = _target(content, source)
    normal = NORMAL if labels == "binary" else known.normal_class(y) if known else None
    if positive is None and normal is not None and y.nunique() == 2:
        positive = y[y != normal].dropna().tolist()[0]
    return Table(
        content.frame.drop(columns=target),
        y,
        name=stem(files[0]) if len(files) == 1 else files[0].resolve().parent.name,
        task=task or ("classification" if normal is not None else None),
        positive=positive,
        normal=normal,
        groups=group,
        times=time,
        excluded=excluded,
        allowed=[name for name in allowed if name != target],
        notes=content.notes,
        source=source,
    )


def read_test(paths: Paths, like: Table) -> Table:
    """Read test rows with the options, column types and label spellings of a training table."""
    source = {"target": str(like.y.name), **like.source}
    files, target = _files(paths), source["target"]
    kinds = column_kinds(like.X)
    content, sizes = _read_like(files, [*kinds, target], source)
    if source.get("target_file") and target not in content.frame:
        _join_labels(content, source, target, [])
    elif source.get("filename_style"):
        _label_by_file(content, files, sizes, source)
    elif source.get("labels") and target not in content.frame:
        preset = load_preset(source["preset"])
        target = source["target"] = preset.label_column(content.frame.columns, source["labels"])
    roles = {role: source[role] for role in ("group", "time") if source.get(role) in content.frame}
    _select(content, list(dict.fromkeys([*kinds, target, *roles.values()])), files)
    as_trained: dict[str, Kind] = {target: "number"} if like.task == "regression" else {}
    type_columns(content, _options(source), kinds | as_trained)
    y, frame = _target(content, source), content.frame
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
    files = _files(paths)
    content, _ = _read_like(files, list(columns), source)
    _select(content, list(columns), files)
    type_columns(content, _options(source), columns)
    return content.frame.reset_index(drop=True)


def _files(paths: Paths) -> list[Path]:
    given = listed(paths)
    if (
        not given
        or not all(isinstance(path, str | PathLike) for path in given)
        or hasattr(paths, "shape")
    ):
        raise OptionError(
            "Give the path of a file, or several. For data in memory, use Table(X, y)."
        )
    return [file for path in given for file in list_files(Path(path).expanduser())]


def _read_files(files: list[Path], options: FileOptions) -> tuple[Sheet, list[int]]:
    sheets, sizes = [], []
    for file in files:
        sheets.append(read_sheet(file, options))
        sizes.append(len(sheets[-1].frame))
        check_size(sum(sizes), sheets[-1].frame.shape[1])
    return stacked(sheets, files), sizes


def _options(source: Mapping[str, Any]) -> FileOptions:
    stored = {each.name: source[each.name] for each in fields(FileOptions) if each.name in source}
    return replace(FileOptions(**stored), missing=tuple(source.get("missing", ())))


def _read_like(
    files: list[Path], needed: list[str], source: Mapping[str, Any]
) -> tuple[Sheet, list[int]]:
    """Read files and give their columns the names they had in training."""
    layout = source.get("layout", needed)
    # This file may have been saved differently, so its own layout is judged afresh.
    options = replace(_options(source), known_names=frozenset(layout), header=None, sheet=None)
    if source.get("header") and not source.get("transpose"):
        options = replace(options, header=True)
    try:
        content, sizes = _read_files(files, replace(options, sheet=source.get("sheet")))
    except OptionError:  # This workbook has no sheet of the training sheet's name.
        content, sizes = _read_files(files, options)
    if content.has_header:
        content.frame.columns = respelled(content.frame.columns, [*layout, *needed])
        if source.get("has_header", True) or content.frame.columns.isin(layout).any():
            return content, sizes
        # A first row of text can pass for a header, but the training file had none.
        content, sizes = _read_files(files, replace(options, header=False))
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


def _label_by_file(
    content: Sheet, files: list[Path], sizes: list[int], source: Mapping[str, Any]
) -> str:
    if source["filename_style"] == "preset":
        preset = load_preset(source["preset"])
        labels = [_preset_label(preset, file, source["labels"]) for file in files]
    else:
        labels = list(map(STYLES[source["filename_style"]], files))
        content.notes.append(f"Labels from file names: {', '.join(dict.fromkeys(labels))}.")
    name = "label" if "label" not in content.frame else "label_from_filename"
    column = pd.Series(pd.Categorical(labels).repeat(sizes), content.frame.index, name=name)
    content.frame = pd.concat([content.frame, column], axis=1)
    return name


def _preset_label(preset: Preset, file: Path, labels: str) -> str:
    """The file's name, or where that alone names no class, its folder's and its own."""
    try:
        preset.regroup(pd.Series([stem(file)]), labels)
    except DataError:
        return f"{file.resolve().parent.name}/{stem(file)}"
    return stem(file)


def _join_labels(
    content: Sheet, source: Mapping[str, Any], target: Column | None, roles: list[Column | None]
) -> tuple[str, str]:
    """Add the target from the label file. Return the column of sample names, and the target."""
    path = _files(source["target_file"])[0]
    hints = frozenset([target] if isinstance(target, str) else [])
    sheet = read_sheet(path, FileOptions(sheet=source["target_sheet"], known_names=hints))
    labels = sheet.frame.reset_index(drop=True)
    column, key, rows = matching_rows(content.frame, labels, path)
    others = labels.columns.drop(key)
    if target is None and len(others) != 1:
        raise OptionError(f"Name the target with --target. {path} has {labels.columns.tolist()}.")
    target = others[0] if target is None else find_column(labels.columns, target)
    wanted = respelled(pd.Index([role for role in roles if isinstance(role, str)]), others)
    joined = labels[[target, *wanted.intersection(others).difference([target])]]
    joined = joined.reindex(np.asarray(rows)).set_axis(content.frame.index)
    if not sheet.has_header:
        joined, target = joined.rename(columns={target: "label"}), "label"
    kept = content.frame.drop(columns=joined.columns, errors="ignore")
    content.frame = pd.concat([kept, joined], axis=1)
    return column, str(target)


def _target(content: Sheet, source: Mapping[str, Any]) -> pd.Series:
    """The target, in the preset's grouping. Rows of classes outside it leave the sheet."""
    y = content.frame[source["target"]]
    if not source.get("labels"):
        return y
    classes = load_preset(source["preset"]).regroup(y, source["labels"])
    outside = classes.isna() & y.notna()
    if outside.any():
        content.frame = content.frame[~outside]
        content.notes.append(
            f"Left out {outside.sum():,} rows whose labels are not in the {source['labels']} "
            f"task: {', '.join(sorted(map(str, y[outside].unique())))}."
        )
    return classes[~outside]
