"""Any in-memory table as a DataFrame, and access to its columns in bulk."""

import numbers
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from featsift._core.arrays import Array, Floats, Ints
from featsift._core.checks import is_whole
from featsift.errors import DataError, OptionError, unknown_name
from featsift.tables.limits import check_size

type Kind = Literal["number", "boolean", "date", "duration", "category"]
# A column's name, in any letter case, or its position.
type Column = str | int

_TEXT = pd.StringDtype(na_value=np.nan)
_BLOCK_CELLS = 2**21
_KIND_OF_DTYPE: dict[str, Kind] = {
    "i": "number",
    "u": "number",
    "f": "number",
    "b": "boolean",
    "M": "date",
    "m": "duration",
}
_KIND_OF_OBJECTS: dict[str, Kind] = {
    "integer": "number",
    "integer-na": "number",
    "floating": "number",
    "mixed-integer-float": "number",
    "decimal": "number",
    "empty": "number",
    "boolean": "boolean",
    "date": "date",
    "datetime": "date",
    "datetime64": "date",
    "timedelta": "duration",
    "timedelta64": "duration",
}


def as_frame(X: Any) -> pd.DataFrame:
    """Return `X` with unique text names and a fresh index, its types and gaps intact."""
    frame = _to_pandas(X).copy(deep=False)
    frame.columns = names_of(frame)
    frame.index = pd.RangeIndex(len(frame))
    return frame


def names_of(X: pd.DataFrame | Array) -> pd.Index:
    """Unique names as text for the columns of `X`."""
    given, width = getattr(X, "columns", None), X.shape[1]
    if given is None or (given.dtype != _TEXT and given.equals(pd.RangeIndex(width))):
        return positional_names(width).view()
    if given.dtype == _TEXT and given.is_unique and not given.hasnans:
        return given.rename(None)
    return pd.Index(unique_names(map(str, given.tolist())), dtype=_TEXT)


def finite_numbers(X: pd.DataFrame | Array) -> Floats | None:
    """`X` as floats by row, if it holds nothing but finite numbers and so needs no encoding."""
    dtypes = set(X.dtypes.tolist()) if isinstance(X, pd.DataFrame) else {X.dtype}
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in dtypes):
        return None
    values = np.ascontiguousarray(X, dtype=np.float64)
    # Kernels are compiled apart for read-only arrays, and pandas hands those out.
    return np.require(values, requirements="W") if np.isfinite(values).all() else None


def _to_pandas(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas"):
        return pd.DataFrame(X.to_pandas())
    # Whoever holds a sparse matrix has imported scipy.sparse already.
    if (sparse := sys.modules.get("scipy.sparse")) and sparse.issparse(X):
        check_size(X.shape[0], X.shape[-1], "The sparse matrix, once dense,")
        X = X.toarray()
    if isinstance(X, Mapping):
        return pd.DataFrame(X)
    array = np.asarray(X, dtype=object if isinstance(X, list | tuple) else None)
    if array.dtype.names or (array.ndim == 1 and array.size and isinstance(array[0], Mapping)):
        return pd.DataFrame(X)
    if array.ndim != 2:
        raise DataError(
            f"Expected a 2D table of rows and columns, got {type(X).__name__} of shape "
            f"{array.shape}. Reshape your data, or use read_table for a file."
        )
    if array.dtype.kind == "c":
        raise DataError("Complex data not supported. Pass real and imaginary parts as columns.")
    frame = pd.DataFrame(X if np.ma.isMaskedArray(X) else array, copy=False)
    return frame.infer_objects() if array.dtype == object else frame


@lru_cache(maxsize=1)
def positional_names(count: int) -> pd.Index:
    digits = pa.array(np.arange(count)).cast(pa.large_string())
    return pd.Index(pd.array(pc.binary_replace_slice(digits, 0, 0, "x"), _TEXT))


def unique_names(names: Iterable[str]) -> list[str]:
    """Give repeats the suffixes .1, .2, ... as pandas does."""
    result = list(names)
    taken = set(result)
    if len(taken) < len(result):
        last_suffix: dict[str, int] = {}
        for position, name in enumerate(result):
            if name not in last_suffix:
                last_suffix[name] = 0
                continue
            while result[position] in taken:
                last_suffix[name] += 1
                result[position] = f"{name}.{last_suffix[name]}"
            taken.add(result[position])
    return result


def folded(value: object) -> str:
    """A name or label without the differences that people do not mean: case and outer spaces."""
    return as_text(value).strip().casefold()


def find_column(names: pd.Index, column: Column) -> str:
    """The name that `column` means: exactly, else in another letter case, else as a position."""
    if isinstance(column, str):
        if column in names:
            return column
        wanted = folded(column)
        matches = [str(name) for name in names.tolist() if folded(name) == wanted]
        if len(matches) > 1:
            raise OptionError(f"{column!r} could mean any of {matches}. Spell it exactly.")
        if matches:
            return matches[0]
        if not wanted.removeprefix("-").isdecimal():
            raise OptionError(unknown_name("column", column, names))
    elif not is_whole(column):
        raise OptionError(unknown_name("column", column, names))
    if not -len(names) <= int(column) < len(names):
        raise OptionError(
            f"There is no column at position {column}: positions run from 0 to {len(names) - 1}, "
            "and -1 is the last."
        )
    return str(names[int(column)])


def find_columns(option: str, names: pd.Index, columns: Iterable[Column]) -> list[str]:
    """`find_column` for each of an option's columns. An error names the option."""
    try:
        return [find_column(names, column) for column in columns]
    except OptionError as error:
        raise OptionError(f"{option}: {error}") from None


def as_text(value: object) -> str:
    """Spell a value so that 1, 1.0 and "1" agree."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def kind_of(column: pd.Series) -> Kind:
    if column.dtype.kind == "c":
        raise DataError(f"Complex data not supported, and column {column.name!r} holds some.")
    if column.dtype.kind in _KIND_OF_DTYPE:
        return _KIND_OF_DTYPE[column.dtype.kind]
    if isinstance(column.dtype, pd.CategoricalDtype | pd.StringDtype):
        return "category"
    present = column.dropna().astype(object)
    content = pd.api.types.infer_dtype(present)
    if content.startswith("mixed") and all(isinstance(each, numbers.Real) for each in present):
        return "number"
    return _KIND_OF_OBJECTS.get(content, "category")


def column_kinds(frame: pd.DataFrame) -> dict[str, Kind]:
    """Each column's kind, as plain text that can be stored."""
    return {
        name: _KIND_OF_DTYPE.get(dtype.kind) or kind_of(frame[name])
        for name, dtype in zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True)
    }


def split_plain(frame: pd.DataFrame) -> tuple[Ints, Ints]:
    """Positions of the columns stored as numpy numbers, and of all others."""
    plain = np.array(
        [isinstance(dtype, np.dtype) and dtype.kind in "iufb" for dtype in frame.dtypes.tolist()],
        dtype=bool,
    )
    return np.flatnonzero(plain), np.flatnonzero(~plain)


def plain_blocks(frame: pd.DataFrame, positions: Ints) -> Iterator[tuple[Ints, Array]]:
    """Yield (positions, columns x rows) for numpy columns, a few megabytes of one dtype a time."""
    dtype_codes = pd.factorize(frame.dtypes.to_numpy()[positions])[0]
    width = max(1, _BLOCK_CELLS // max(1, len(frame)))
    for code in np.unique(dtype_codes):
        alike = positions[dtype_codes == code]
        for start in range(0, len(alike), width):
            block = alike[start : start + width]
            yield block, frame.iloc[:, block].to_numpy().T


def factorize(column: pd.Series) -> tuple[Ints, list[Any]]:
    """Codes by first appearance, -1 for missing, and the values they stand for."""
    try:
        codes, values = pd.factorize(column)
    except TypeError, NotImplementedError:  # Cells such as lists cannot be hashed.
        codes, values = pd.factorize(column.map(str, na_action="ignore"))
    return codes, values.tolist()
