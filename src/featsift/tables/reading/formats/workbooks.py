"""Excel and OpenDocument workbooks."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featsift._core.arrays import Array
from featsift.errors import DataError, OptionError, unknown_name
from featsift.tables.frames import as_text, folded
from featsift.tables.limits import check_size
from featsift.tables.reading.formats.headers import SAMPLE_ROWS, column_names, find_start
from featsift.tables.reading.numerals import integers_if_whole
from featsift.tables.reading.sheets import FileOptions, Format, Sheet


def is_workbook(path: Path, magic: bytes) -> bool:
    if magic.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            return not {"[Content_Types].xml", "mimetype"}.isdisjoint(archive.namelist())
    return magic.startswith(b"\xd0\xcf\x11\xe0")


def read_workbook(path: Path, options: FileOptions) -> Sheet:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            titles = workbook.sheet_names
            if not titles:
                raise DataError(f"The workbook {path} has no sheets. It may be damaged.")
            shown = [
                each.name
                for each in workbook.sheets_metadata
                if each.visible == SheetVisibleEnum.Visible
            ]
            wanted = (
                (shown or titles) if options.sheet is None else [_find_sheet(titles, options.sheet)]
            )
            # A cover or a page of notes often comes first, so take the sheet with most cells.
            pages = (workbook.get_sheet_by_name(title, load_merged_cells=False) for title in wanted)
            page = max(pages, key=lambda each: each.height * each.width)
            check_size(page.height, page.width, str(path))
            cells = page.to_python()
    except CalamineError as error:
        raise DataError(f"Cannot read the workbook {path}: {error}. Save it again.") from error
    top = page.start[0] + 1 if page.start else 1
    rows = {number: row for number, row in enumerate(cells, top) if any(c != "" for c in row)}
    if not rows:
        raise DataError(f"Sheet {page.name!r} of {path} is empty.")
    if options.every_row:
        rows = dict(enumerate(cells[min(rows) - top :], min(rows)))
    numbers, values = list(rows), list(rows.values())
    start = find_start([list(map(as_text, row)) for row in values[:SAMPLE_ROWS]], options)
    names = column_names(start.names)
    columns = pd.DataFrame(values[start.first_row :], columns=names, dtype=object).to_numpy().T
    notes = start.notes()
    if len(wanted) > 1:
        notes.append(f"Read the largest sheet, {page.name!r}, of {wanted}; --sheet names another.")
    return Sheet(
        pd.DataFrame(dict(zip(names, map(_numbers_or_text, columns), strict=True))),
        lambda row: f"{path}, sheet {page.name!r}, row {numbers[start.first_row + row]}",
        start.has_header,
        notes=notes,
    )


def _find_sheet(titles: list[str], sheet: str | int) -> str:
    by_key = {str(position): title for position, title in enumerate(titles)}
    if isinstance(sheet, str):
        by_key |= {folded(title): title for title in titles}
    if folded(sheet) not in by_key:
        raise OptionError(unknown_name("sheet", sheet, titles))
    return by_key[folded(sheet)]


def _numbers_or_text(cells: Array) -> Any:
    filled = cells != ""
    if not set(map(type, cells[filled])) <= {int, float}:
        return pd.array(list(map(as_text, cells)), dtype="str")
    return integers_if_whole(np.where(filled, cells, np.nan).astype(float))


FORMAT = Format(
    "Excel", (".xlsx", ".xls", ".ods"), is_workbook, read_workbook, is_binary=True, is_freehand=True
)
