"""Zeek's logs: tab-separated rows, under lines that give the columns' names and types."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv

from featsift.errors import DataError
from featsift.tables.frames import unique_names
from featsift.tables.limits import check_size
from featsift.tables.reading.formats.streams import open_bytes
from featsift.tables.reading.sheets import FileOptions, Format, Sheet

_NUMBERS = ("count", "int", "double", "interval", "port")


def _read(path: Path, options: FileOptions) -> Sheet:
    declared: dict[str, list[str]] = {}
    body, separator = bytearray(), b"\t"
    with open_bytes(path) as stream:
        for line in stream:
            if line.startswith(b"#separator "):
                separator = line.split()[-1].decode("unicode_escape").encode()
            # The IoT-23 logs set their labels off by three spaces.
            if line.startswith(b"#fields") and b"   " in line:
                declared["spaced"] = []
            if "spaced" in declared:
                line = separator.join(line.rsplit(b"   ", 2))
            if not line.startswith(b"#"):
                body += line
                continue
            key, *values = line[1:].decode().rstrip("\r\n").split(separator.decode())
            if declared.setdefault(key, values) != values and key == "fields":
                raise DataError(f"{path} joins logs with different #fields. Read one kind.")
    names = unique_names(declared.get("fields", ()))
    if not (names and body.strip()):
        raise DataError(f"{path} has no #fields line, or no rows.")
    table = csv.read_csv(
        pa.BufferReader(body),
        csv.ReadOptions(column_names=names),
        csv.ParseOptions(delimiter=separator.decode()[0], quote_char=False),
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    check_size(*table.shape, what=str(path))  # type: ignore[misc]
    frame, unset = table.to_pandas(), declared.get("unset_field", ["-"])
    for name, kind in zip(names, declared.get("types", ()), strict=False):
        cells = frame[name].mask(frame[name].isin(unset), "")
        if kind == "time":
            frame[name] = pd.to_datetime(pd.to_numeric(cells, "coerce"), unit="s", errors="coerce")
        elif kind == "bool":
            frame[name] = cells.replace({"T": "true", "F": "false"})
        elif kind in _NUMBERS:
            frame[name] = cells
        else:  # An unset service or label says something, so it stays a category.
            frame[name] = frame[name].mask(frame[name].isin(options.missing)).astype("category")
    return Sheet(frame, lambda row: f"{path}, row {row + 1}", decimal=".")


FORMAT = Format("Zeek", (), lambda path, head: head.startswith(b"#separator "), _read)
