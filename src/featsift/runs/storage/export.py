"""Writing columns, tables, models and predictions to a file, by its extension."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from featsift.errors import OptionError, RunFolderError
from featsift.runs.storage.files import write_atomically
from featsift.tables.reading.guards import guarded

MANY_ROWS = 1000


def write_by_extension(
    path: str | os.PathLike[str], writers: Mapping[str, Callable[[Path], object]]
) -> Path:
    target = Path(path)
    if (write := writers.get(target.suffix.lower())) is None:
        raise OptionError(
            f"Cannot tell what to write to {target}. End it in one of: {', '.join(writers)}."
        )
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        write(target)
    except OSError as error:
        raise RunFolderError(f"Cannot write {target}: {error}") from error
    return target


def table_writers(frame: Callable[[], pd.DataFrame]) -> dict[str, Callable[[Path], object]]:
    return {
        ".csv": lambda path: write_atomically(
            path, lambda to: _fractions_as_text(inert(frame())).to_csv(to, index=False)
        ),
        ".parquet": lambda path: write_parquet(frame(), path),
    }


def write_parquet(frame: pd.DataFrame, path: Path) -> None:
    storable = frame.copy(deep=False)
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.SparseDtype):
            storable[name] = frame[name].sparse.to_dense()
        elif dtype.kind == "O" and _is_mixed(frame[name]):
            storable[name] = frame[name].astype(object).map(str, na_action="ignore")
    write_atomically(path, lambda partial: storable.to_parquet(partial, index=False))


def _is_mixed(column: pd.Series) -> bool:
    values = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else column
    return pd.api.types.infer_dtype(values) in ("mixed", "mixed-integer")


def _fractions_as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Arrow spells floats as exactly as pandas does, and many times sooner."""
    for position, dtype in enumerate(frame.dtypes if len(frame) > MANY_ROWS else ()):
        # It writes 1.0 as 1, so a column of such numbers would come back as integers.
        if dtype == np.float64 and (np.modf(values := frame.iloc[:, position])[0].abs() > 0).any():
            frame.isetitem(position, pd.array(pa.array(values).cast(pa.large_string()), "str"))
    return frame


def inert(frame: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before each name and text cell that a spreadsheet would run."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(position, _quoted(frame.iloc[:, position]))
    return safe.set_axis(_quoted(pd.Series(frame.columns)), axis=1)


def _quoted(values: pd.Series) -> Any:
    return guarded(values.astype(str))
