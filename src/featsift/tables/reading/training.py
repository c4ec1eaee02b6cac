"""Files to a `Table`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from featsift._core.arrays import Task
from featsift._core.checks import one_of
from featsift.errors import OptionError
from featsift.tables.frames import Column, Kind, find_column
from featsift.tables.reading.cells import type_columns
from featsift.tables.reading.filenames import choose_style, stem
from featsift.tables.reading.labelling import (
    grouped_target,
    join_labels,
    label_by_file,
    settle_missing_labels,
)
from featsift.tables.reading.presets import NORMAL, load_preset
from featsift.tables.reading.sheets import FileOptions
from featsift.tables.reading.sources import FilePath, Paths, find_files, read_files
from featsift.tables.reading.spec import DATE_ORDERS, DateOrder, ReadSpec
from featsift.tables.table import Table, listed
from featsift.tables.targets import LabelCase

type Columns = Column | Iterable[Column]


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
    weight: Column | None = None,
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
    date_order: DateOrder | None = None,
    label_case: LabelCase | None = None,
) -> Table:
    """Read one file, or several of one layout, as a `Table`.

    Formats are told apart by content. Columns are given by name, in any letter case, or by
    position. docs/tables.md describes every format and option.
    """
    known = load_preset(preset) if preset else None
    if labels and not known:
        raise OptionError(f"--labels {labels} chooses among a preset's labels. Add --preset.")
    if known and (labels or target is None):
        known.grouping(labels := labels or "binary")
    if decimal not in (None, ".", ","):
        raise OptionError(f"The decimal mark is '.' or ',', not {decimal!r}.")
    if date_order is not None:
        one_of("date_order", date_order, DATE_ORDERS)
    if label_from_filename and (target is not None or target_file):
        raise OptionError("--label-from-filename gives the target, so drop --target and its file.")
    files = find_files(paths)
    options = FileOptions(
        encoding, separator, header, decimal, sheet, transpose, tuple(map(str, listed(missing)))
    )
    named = [
        target,
        group,
        time,
        weight,
        *listed(drop),
        *(known.names if known and header is None else ()),
    ]
    hints = frozenset(name for name in named if isinstance(name, str))
    codes = frozenset(each for each in listed(categorical) if isinstance(each, str | int))
    content, sizes = read_files(files, replace(options, known_names=hints, as_text=codes))
    if known and not content.has_header:
        content.frame.columns = pd.Index(known.column_names(content.frame.shape[1]))
    spec = ReadSpec(
        encoding=encoding,
        separator=separator,
        header=header,
        sheet=sheet,
        transpose=transpose,
        missing=options.missing,
        date_order=date_order,
        preset=preset,
        labels=labels,
        files=tuple(map(str, (*files, *listed(target_file or ())))),
        layout=tuple(content.frame.columns.tolist()),
        has_header=content.has_header,
        found_separator=content.separator,
        decimal=decimal,
    )
    if target_file or target_sheet is not None:
        label_path = Path(target_file or files[0]).expanduser().resolve()
        spec = replace(spec, target_file=str(label_path), target_sheet=target_sheet)
        target = join_labels(content, spec, target, [group, time, weight])
    elif label_from_filename or (known and not known.target and target is None):
        spec = replace(spec, filename_style="preset" if known else choose_style(files))
        target = label_by_file(content, files, sizes, spec)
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
    roles = [None if role is None else find_column(names, role) for role in (group, time, weight)]
    group, time, weight = roles
    dropped, allowed, as_categories = (
        [find_column(names, column) for column in listed(columns)]
        for columns in (drop, allow, categorical)
    )
    if target in (*dropped, *roles):
        raise OptionError(
            f"{target!r} is the target, so it cannot be dropped, split by or weighted by."
        )
    if both := sorted(set(dropped) & set(allowed)):
        raise OptionError(f"{both} are given to both --drop and --allow. Choose one.")
    excluded = content.excluded | (known.dropped(names) if known else {})
    excluded = {name: why for name, why in excluded.items() if name not in (target, *allowed)}
    excluded |= dict.fromkeys(dropped, "dropped on request")

    # Columns that nobody uses are not typed, so their stray cells do no harm.
    content.frame = content.frame.drop(columns=[n for n in excluded if n not in roles])
    kinds: dict[str, Kind] = {name: "category" for name in as_categories if name in content.frame}
    if group in content.text_columns() and group not in allowed:
        kinds[str(group)] = "category"
    spec = replace(spec, target=target, group=group, time=time, weight=weight)
    settle_missing_labels(content, spec, keep=target in as_categories)
    spec = type_columns(content, spec, kinds)
    y = grouped_target(content, spec)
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
        weights=weight,
        excluded=excluded,
        allowed=[name for name in allowed if name != target],
        notes=content.notes,
        source=spec,
        label_case=label_case,
    )
