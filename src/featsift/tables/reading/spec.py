"""How a table was read, which is how its later rows will be."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal, Self

from featsift.tables.frames import Kind

type DateOrder = Literal["dmy", "mdy", "ymd"]
DATE_ORDERS = ("dmy", "mdy", "ymd")


@dataclass(frozen=True)
class ColumnSpec:
    """What a column's cells took for granted."""

    kind: Kind = "number"
    unit: str = ""
    date_order: DateOrder | None = None
    # A year of two digits lies in the hundred that start here.
    first_year: int = 1969


@dataclass(frozen=True)
class ReadSpec:
    """The options that `read_table` was given, and what it found."""

    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    sheet: str | int | None = None
    transpose: bool = False
    missing: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    preset: str | None = None
    labels: str | None = None
    target: str | None = None
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    target_file: str | None = None
    target_sheet: str | int | None = None

    files: tuple[str, ...] = ()
    # All the columns of the file, in its order.
    layout: tuple[str, ...] = ()
    has_header: bool = True
    found_separator: str | None = None
    decimal: str | None = None
    filename_style: str | None = None
    # The columns with a unit or a date order. None where that is not known: for a table made in
    # memory, and in the models of the first release.
    columns: Mapping[str, ColumnSpec] | None = None

    def to_json(self) -> dict[str, Any]:
        """Plain types to store with a model, without the paths of the training files."""
        stored = {each.name: getattr(self, each.name) for each in fields(self)}
        del stored["files"]
        if self.columns is not None:
            stored["columns"] = {name: asdict(each) for name, each in self.columns.items()}
        return stored | {"missing": list(self.missing), "layout": list(self.layout)}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        known = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        for name in ("missing", "layout", "files"):
            known[name] = tuple(map(str, known.get(name, ())))
        if known.get("columns") is not None:
            known["columns"] = {name: ColumnSpec(**each) for name, each in known["columns"].items()}
        return cls(**known)
