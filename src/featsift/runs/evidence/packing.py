"""Arrays as short text, since JSON takes seconds over 100,000 numbers; and wide frames likewise."""

import base64
import zlib
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from featsift._core.arrays import Array
from featsift.errors import RunFolderError

# Parquet takes about a second for every 10,000 columns.
MOST_PARQUET_COLUMNS = 2000


def packed(values: Any, dtype: str) -> str:
    content = zlib.compress(np.asarray(values, f"<{dtype}").tobytes(), 1)
    return f"{dtype}:{base64.b64encode(content).decode()}"


def unpacked(text: str) -> Array:
    try:
        dtype, content = text.split(":")
        return np.frombuffer(zlib.decompress(base64.b64decode(content)), f"<{dtype}")
    except (zlib.error, TypeError, ValueError, AttributeError) as error:
        raise RunFolderError(f"The run's details.json is damaged: {error}.") from error


def folded(frame: pd.DataFrame, apart: Collection[str]) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A wide frame with its numbers, but for those `apart`, as one column of bytes for each type.

    The second value says which columns each such block holds.
    """
    if frame.shape[1] <= MOST_PARQUET_COLUMNS:
        return frame, {}
    codes, dtypes = pd.factorize(frame.dtypes)
    codes[frame.columns.isin(apart)] = -1
    blocks, contents = {}, {}
    for code, dtype in enumerate(dtypes):
        positions = np.flatnonzero(codes == code)
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and len(positions):
            name, codes[positions] = f"featsift block of {dtype}", -2
            values = frame.iloc[:, positions].to_numpy(dtype.newbyteorder("<"))
            contents[name] = [row.tobytes() for row in np.ascontiguousarray(values)]
            blocks[name] = {"dtype": dtype.str[1:], "columns": packed(positions, "i4")}
    return frame.iloc[:, codes != -2].assign(**contents), blocks


def unfolded(frame: pd.DataFrame, blocks: dict[str, Any], columns: list[str]) -> pd.DataFrame:
    parts = [frame.drop(columns=list(blocks))]
    for name, block in blocks.items():
        values = np.frombuffer(b"".join(frame[name]), f"<{block['dtype']}")
        names = [columns[i] for i in unpacked(block["columns"]).tolist()]
        parts.append(pd.DataFrame(values.reshape(len(frame), -1), columns=names))
    return pd.concat(parts, axis=1)
