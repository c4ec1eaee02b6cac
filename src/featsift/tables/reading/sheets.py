"""What every format's reader takes and returns."""

from collections.abc import Callable
from dataclasses import dataclass, field

import pandas as pd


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


@dataclass
class Sheet:
    """A file's cells. Columns of dtype `str` are still to be typed; all others are final."""

    frame: pd.DataFrame
    # Says where the row with this index label stands in the file, for messages.
    locate: Callable[[int], str]
    has_header: bool = True
    target: str | None = None
    notes: list[str] = field(default_factory=list)

    def text_columns(self) -> list[str]:
        return [
            name
            for name, dtype in zip(self.frame.columns.tolist(), self.frame.dtypes, strict=True)
            if isinstance(dtype, pd.StringDtype)
        ]

    def replace(self, columns: dict[str, pd.Series]) -> None:
        """Put these columns in place of their namesakes, in one step however many they are."""
        if columns:
            parts = [self.frame.drop(columns=list(columns)), pd.DataFrame(columns, copy=False)]
            self.frame = pd.concat(parts, axis=1)[self.frame.columns]
