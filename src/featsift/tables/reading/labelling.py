"""Where a table's target comes from: a column, another file, or the files' names."""

from pathlib import Path

import numpy as np
import pandas as pd

from featsift.errors import DataError, OptionError
from featsift.tables.frames import Column, find_column, folded
from featsift.tables.reading.cells import TextColumn
from featsift.tables.reading.filenames import STYLES, stem
from featsift.tables.reading.formats import read_sheet
from featsift.tables.reading.formats.genes import read_cls
from featsift.tables.reading.numerals import MISSING
from featsift.tables.reading.presets import Preset, load_preset
from featsift.tables.reading.reshaping import matching_rows, respelled
from featsift.tables.reading.sheets import FileOptions, Sheet
from featsift.tables.reading.sources import find_files
from featsift.tables.reading.spec import ReadSpec


def label_by_file(content: Sheet, files: list[Path], sizes: list[int], spec: ReadSpec) -> str:
    if spec.preset:
        preset = load_preset(spec.preset)
        labels = [_preset_label(preset, file, str(spec.labels)) for file in files]
    else:
        labels = list(map(STYLES[str(spec.filename_style)], files))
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
    content: Sheet, spec: ReadSpec, target: Column | None, roles: list[Column | None]
) -> str:
    """Add the target from the label file. Return its name."""
    path = find_files(str(spec.target_file))[0]
    if path.suffix.lower() == ".cls":
        name = target if isinstance(target, str) else "label"
        content.frame = content.frame.assign(**{name: read_cls(path, len(content.frame))})
        return name
    hints = frozenset([target] if isinstance(target, str) else [])
    sheet = read_sheet(path, FileOptions(sheet=spec.target_sheet, known_names=hints))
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
    content.excluded[column] = "names the sample"
    return str(target)


def settle_missing_labels(content: Sheet, spec: ReadSpec, keep: bool) -> None:
    """NA may be North America. Where it looks like a class, refuse it unless told to `keep` it."""
    if spec.target not in content.text_columns():
        return
    column = TextColumn(content, str(spec.target), spec.missing)
    if column.holds_numbers and not keep:
        return
    counts = pd.Series(column.counts).groupby(column.values.to_pylist()).sum()
    words = counts.index.str.lower()
    others = counts.index[~words.isin(MISSING)]
    among_codes = others.str.fullmatch("[A-Z][A-Za-z]").sum() > len(others) / 2
    is_doubtful = (counts >= max(3, 0.05 * counts.sum())) | (among_codes & (words == "na"))
    is_word = words.isin({"na", "n/a", "nan", "null"}.difference(map(folded, spec.missing)))
    if not len(doubtful := counts[is_doubtful & is_word]):
        return
    if not keep:
        word = doubtful.index[0]
        raise DataError(
            f"The target {spec.target!r} is {word!r} in {doubtful.iloc[0]:,} rows, which could be "
            f"a class or a gap. Drop those rows with --missing {word}, or keep the class with "
            f"--categorical {spec.target}."
        )
    content.replace({column.name: column.categories(frozenset(map(folded, doubtful.index)))})


def grouped_target(content: Sheet, spec: ReadSpec) -> pd.Series:
    """The target, in the preset's grouping. Rows of classes outside it leave the sheet."""
    y = content.frame[spec.target]
    if not spec.labels:
        return y
    classes = load_preset(str(spec.preset)).regroup(y, spec.labels)
    outside = classes.isna() & y.notna()
    if outside.any():
        content.frame = content.frame[~outside]
        content.notes.append(
            f"Left out {outside.sum():,} rows whose labels are not in the {spec.labels} "
            f"task: {', '.join(sorted(map(str, y[outside].unique())))}."
        )
    return classes[~outside]
