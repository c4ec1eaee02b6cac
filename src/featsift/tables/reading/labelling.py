"""Where a table's target comes from: a column, another file, or the files' names."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featsift.errors import DataError, OptionError
from featsift.tables.frames import Column, find_column
from featsift.tables.reading.filenames import STYLES, stem
from featsift.tables.reading.formats import read_sheet
from featsift.tables.reading.presets import Preset, load_preset
from featsift.tables.reading.reshaping import matching_rows, respelled
from featsift.tables.reading.sheets import FileOptions, Sheet
from featsift.tables.reading.sources import find_files


def label_by_file(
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


def join_labels(
    content: Sheet, source: Mapping[str, Any], target: Column | None, roles: list[Column | None]
) -> tuple[str, str]:
    """Add the target from the label file. Return the column of sample names, and the target."""
    path = find_files(source["target_file"])[0]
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


def grouped_target(content: Sheet, source: Mapping[str, Any]) -> pd.Series:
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
