"""What every format's reader takes and returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from featsift.tables.frames import Column


@dataclass(frozen=True)
class FileOptions:
    """How to read a file. None leaves the choice to the reader."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    decimal: str | None = None
    sheet: str | int | None = None
    transpose: bool = False
    missing: tuple[str, ...] = ()
    # A first row that holds one of these names is a header.
    known_names: frozenset[str] = frozenset()
    # If given, no other column is needed, and a reader may skip them.
    only: frozenset[str] = frozenset()
    # Columns of codes, whose spelling would not survive being a float.
    as_text: frozenset[Column] = frozenset()
    # Rows to predict for are all kept, however much they look like a title, a total or a gap.
    every_row: bool = False


@dataclass
class Sheet:
    """A file's cells. Columns of dtype `str` are still to be typed; all others are final."""

    frame: pd.DataFrame
    # Says where the row with this index label stands in the file, for messages.
    locate: Callable[[int], str]
    has_header: bool = True
    target: str | None = None
    notes: list[str] = field(default_factory=list)
    # Columns that the format sets apart from the features, with the reasons.
    excluded: dict[str, str] = field(default_factory=dict)
    separator: str | None = None
    # The decimal mark, where cells that are no longer text proved it.
    decimal: str | None = None
    # Whether a column that the file never mentions holds zeros.
    is_sparse: bool = False

    def text_columns(self) -> list[str]:
        return [
            name
            for name, dtype in zip(self.frame.columns.tolist(), self.frame.dtypes, strict=True)
            if isinstance(dtype, pd.StringDtype)
        ]

    def add_zeros(self, names: Iterable[str]) -> None:
        if absent := [name for name in names if name not in self.frame]:
            self.frame = pd.concat([self.frame, pd.DataFrame(0, self.frame.index, absent)], axis=1)

    def replace(self, columns: dict[str, pd.Series]) -> None:
        """Put these columns in place of their namesakes, in one step however many they are."""
        if columns:
            parts = [self.frame.drop(columns=list(columns)), pd.DataFrame(columns, copy=False)]
            self.frame = pd.concat(parts, axis=1)[self.frame.columns]


@dataclass(frozen=True)
class Format:
    """A module in `formats/` adds a format by naming one of these `FORMAT`."""

    name: str
    # The files of a folder that are taken for tables.
    suffixes: tuple[str, ...]
    # Given the file's first bytes, which are unpacked unless the format is binary.
    recognises: Callable[[Path, bytes], bool]
    read: Callable[[Path, FileOptions], Sheet]
    is_binary: bool = False
    # Whether people lay it out by hand, with blank rows and totals.
    is_freehand: bool = False
    # Whether the reader itself sees to it that rows are samples.
    orients: bool = False
