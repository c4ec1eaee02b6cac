"""MATLAB files that hold a matrix X and a target Y."""

from pathlib import Path

import numpy as np
import pandas as pd

from featsift.errors import DataError
from featsift.tables.frames import as_frame
from featsift.tables.limits import check_size
from featsift.tables.reading.sheets import FileOptions, Format, Sheet


def read_matlab(path: Path, options: FileOptions) -> Sheet:
    from scipy import io, sparse

    try:
        shapes = {name: shape for name, shape, _ in io.whosmat(path)}
        names = {name.upper(): name for name in shapes if name.upper() in ("X", "Y")}
        if "X" not in names or len(shapes[names["X"]]) != 2:
            raise DataError(f"{path} needs a matrix X and a target Y, but holds {shapes}.")
        check_size(*shapes[names["X"]], what=str(path))  # type: ignore[misc]
        content = io.loadmat(path, variable_names=list(names.values()), spmatrix=False)
    except DataError:
        raise
    except Exception as error:  # SciPy raises nearly any type on a damaged file.
        raise DataError(
            f"Cannot read {path}: {error}. It may be truncated. In MATLAB, save it with '-v7'."
        ) from error
    X, *Y = (
        content[name].toarray() if sparse.issparse(content[name]) else content[name]
        for _, name in sorted(names.items())
    )
    if X.dtype.kind not in "iufb":
        raise DataError(f"X in {path} must be a matrix of real numbers, not of {X.dtype}.")
    # Differences wrap around in the small integer types that these files use.
    frame = as_frame((X.T if options.transpose else X).astype(np.float64))
    if Y:
        if Y[0].size != len(frame):
            raise DataError(
                f"In {path}, X has {len(frame):,} rows but Y has shape {Y[0].shape}. Y needs one "
                "value a row; if samples are the columns of X, use --transpose."
            )
        labels = Y[0].ravel()
        if labels.dtype == object:  # A cell array wraps each label in an array.
            labels = [cell.item() if np.size(cell) == 1 else None for cell in labels]
        frame = pd.concat([frame, pd.Series(labels, name="Y")], axis=1)
    return Sheet(frame, lambda row: f"{path}, row {row + 1}", target="Y" if Y else None)


def _is_matlab(path: Path, magic: bytes) -> bool:
    return magic.startswith(b"MATLAB ") and b"MAT-" in magic


FORMAT = Format("MATLAB", (".mat",), _is_matlab, read_matlab, is_binary=True, orients=True)
