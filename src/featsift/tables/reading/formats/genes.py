"""GEO's series matrices, and the .cls files that label the samples of an expression table."""

import csv
import re
from pathlib import Path

import pandas as pd

from featsift.errors import DataError
from featsift.tables.frames import unique_names
from featsift.tables.limits import check_size
from featsift.tables.reading.formats.streams import find_encoding, open_text, read_head
from featsift.tables.reading.numerals import MISSING
from featsift.tables.reading.reshaping import SAMPLE_COLUMN
from featsift.tables.reading.sheets import FileOptions, Format, Sheet


def _read_series(path: Path, options: FileOptions) -> Sheet:
    """Samples become rows. Their characteristics are columns to predict, not features."""
    traits: dict[str, dict[int, str]] = {}
    with open_text(path, find_encoding(path, read_head(path), options.encoding)) as file:
        for line in file:
            if line.startswith("!series_matrix_table_begin"):
                break
            if found := re.match(r"!Sample_(characteristics|title|source_name)\w*\t", line):
                for sample, cell in enumerate(next(csv.reader([line[found.end() :]], "excel-tab"))):
                    # A line holds different traits for different samples where one lacks some.
                    key, colon, value = cell.partition(":")
                    if not colon or found[1] != "characteristics":
                        key, value = found[1], cell
                    if cell:
                        traits.setdefault(key.strip(), {}).setdefault(sample, value.strip())
        try:
            gaps = [*MISSING, *map(str.upper, MISSING), *options.missing]
            table = pd.read_csv(file, sep="\t", dtype={0: str}, na_values=gaps, low_memory=False)
            if len(table) < 2 or table.iloc[-1, 0] != "!series_matrix_table_end":
                raise ValueError("it is empty or truncated")
            check_size(table.shape[1], len(table), str(path))
            values = table.iloc[:-1, 1:].to_numpy(dtype=float).T
        except ValueError as error:
            raise DataError(f"Cannot read the table of values in {path}: {error}.") from error
    samples = table.columns[1:]
    about = pd.DataFrame(traits, pd.RangeIndex(len(samples)), dtype=str).fillna("")
    about.insert(0, SAMPLE_COLUMN, pd.Categorical(samples), allow_duplicates=True)
    frame = pd.concat([about, pd.DataFrame(values)], axis=1)
    frame.columns = pd.Index(unique_names([*about.columns, *map(str, table.iloc[:-1, 0])]))
    excluded = dict.fromkeys(frame.columns[: about.shape[1]], "describes the sample")
    return Sheet(frame, lambda row: f"Sample {samples[row]!r}", excluded=excluded, decimal=".")


def read_cls(path: Path, n_samples: int) -> pd.api.extensions.ExtensionArray:
    """One label for each sample, in the table's order."""
    with open_text(path, find_encoding(path, read_head(path), None)) as file:
        lines = [line.strip() for line in file if line.strip()]
    if len(lines) < 3 or not lines[1].startswith("#"):
        raise DataError(f"{path} needs a line of counts, one of # and the classes, and the labels.")
    names, labels = lines[1][1:].split(), " ".join(lines[2:]).split()
    if len(labels) != n_samples:
        raise DataError(
            f"{path} has {len(labels):,} labels, but the table has {n_samples:,} rows. If its "
            "samples are columns, use --transpose."
        )
    used = list(dict.fromkeys(labels))
    if not lines[0].lower().startswith("#numeric") and not set(used) <= set(names):
        # Numbers from 0 are positions among the names. Other marks go by first appearance.
        positions = list(map(str, range(len(names))))
        marks = positions if set(used) <= set(positions) else used
        if len(marks) != len(names):
            raise DataError(f"{path} names {len(names)} classes but uses {len(used)}.")
        labels = [names[marks.index(label)] for label in labels]
    return pd.array(labels, dtype="str")


def _is_series(path: Path, head: bytes) -> bool:
    return re.match(rb"(\xef\xbb\xbf)?\s*!([Ss]eries|Sample)_", head) is not None


FORMAT = Format("GEO series matrix", (), _is_series, _read_series, orients=True)
