"""One file of any format as a `Sheet`. The format is told by content, not by name."""

import pkgutil
import zipfile
from compression import lzma, zlib, zstd
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pyarrow as pa

from featsift._core.arrays import Bools
from featsift.errors import DataError
from featsift.tables.reading.formats import delimited, parquet
from featsift.tables.reading.formats.streams import read_head
from featsift.tables.reading.numerals import integers_if_whole
from featsift.tables.reading.reshaping import transposed
from featsift.tables.reading.sheets import FileOptions, Format, Sheet

# These name much else too, so they count only in a folder without surer ones.
_VAGUE_SUFFIXES = ({".txt", ".data"}, {".dat"}, {".log", ".labeled"})
_DAMAGE = (
    EOFError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    pa.ArrowException,
)
_TOTALS = ("total", "totals", "total:", "grand total", "sum")


@cache
def formats() -> list[Format]:
    """Binary formats first, and last the delimited one, which takes any text."""
    modules = (import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__))
    found = [module.FORMAT for module in modules if hasattr(module, "FORMAT")]
    return sorted(found, key=lambda each: (not each.is_binary, each is delimited.FORMAT))


def list_files(path: Path) -> list[Path]:
    """The tables that a path stands for. A folder of Parquet parts is one table."""
    if not path.exists():
        raise DataError(f"There is no file {path}. Check the path.")
    if not path.is_dir() or _files_in(path, {".parquet"}):
        return [path]
    for suffixes in ({suffix for each in formats() for suffix in each.suffixes}, *_VAGUE_SUFFIXES):
        if files := _files_in(path, suffixes):
            return files
    names = ", ".join(each.name for each in formats())
    raise DataError(f"The folder {path} holds no files of these formats: {names}.")


def read_sheet(path: Path, options: FileOptions) -> Sheet:
    try:
        sheet = _read_format(path, options)
    except UnicodeError as error:
        raise DataError(f"Cannot decode {path}: {error}. Name its encoding: --encoding.") from error
    except _DAMAGE as error:
        raise DataError(f"{path} is truncated or damaged: {error}. Get a new copy.") from error
    except OSError as error:
        raise DataError(f"Cannot read {path}: {error.strerror or error}.") from error
    if sheet.frame.empty:
        raise DataError(f"{path} has no rows.")
    return sheet


def _read_format(path: Path, options: FileOptions) -> Sheet:
    if path.is_dir():
        sheet = parquet.read_parts(path, _files_in(path, {".parquet"}), options)
        return transposed(sheet) if options.transpose else sheet
    if not path.is_file():
        raise DataError(f"{path} is a pipe or a device. Save its content to a file first.")
    with path.open("rb") as file:
        magic = file.read(16)
    head = cache(lambda: read_head(path))
    found = next(f for f in formats() if f.recognises(path, magic if f.is_binary else head()))
    sheet = found.read(path, options)
    if found.is_freehand and not options.every_row:
        sheet = _trimmed(sheet)
    return transposed(sheet) if options.transpose and not found.orients else sheet


def _trimmed(sheet: Sheet) -> Sheet:
    """Remove what spreadsheets leave around a table: blank rows, unnamed blank columns, totals."""
    frame, texts = sheet.frame, sheet.text_columns()

    def is_blank(name: str) -> Bools:
        column = frame[name]
        return np.asarray(column.str.strip() == "" if name in texts else column.isna())

    # A clean file has a first column without gaps, which settles this at once.
    blank = np.ones(len(frame), dtype=bool)
    for name in frame.columns:
        blank &= is_blank(name)
        if not blank.any():
            break
    else:
        sheet.frame = frame[~blank]
        floats = sheet.frame.select_dtypes(float)
        sheet.replace({name: integers_if_whole(column) for name, column in floats.items()})
        frame = sheet.frame
    while (last := f"x{frame.shape[1] - 1}") in frame.columns[-1:] and is_blank(last).all():
        frame = frame.iloc[:, :-1]
    for name in frame.columns[:2].intersection(texts) if len(frame) > 2 else ():
        label = frame[name].iloc[-1]
        if label.strip().lower() in _TOTALS and (frame[name] == label).sum() == 1:
            sheet.notes.append("Left out the last row, as a row of totals.")
            frame = frame.iloc[:-1]
    sheet.frame = frame
    return sheet


def _files_in(folder: Path, suffixes: set[str]) -> list[Path]:
    return sorted(
        file
        for file in folder.rglob("*")
        if file.is_file()
        and not suffixes.isdisjoint(suffix.lower() for suffix in file.suffixes[-2:])
        and not any(part.startswith((".", "_", "~$")) for part in file.relative_to(folder).parts)
    )
