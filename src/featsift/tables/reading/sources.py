"""The files that a user names, read as one sheet."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from featsift.errors import OptionError
from featsift.tables.limits import check_size
from featsift.tables.reading.formats import list_files, read_sheet
from featsift.tables.reading.reshaping import stacked
from featsift.tables.reading.sheets import FileOptions, Sheet
from featsift.tables.table import listed

type FilePath = str | PathLike[str]
type Paths = FilePath | Iterable[FilePath]


def find_files(paths: Paths) -> list[Path]:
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


def read_files(files: list[Path], options: FileOptions) -> tuple[Sheet, list[int]]:
    sheets, sizes = [], []
    for file in files:
        sheets.append(read_sheet(file, options))
        sizes.append(len(sheets[-1].frame))
        check_size(sum(sizes), sheets[-1].frame.shape[1])
    return stacked(sheets, files), sizes
