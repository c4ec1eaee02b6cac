"""LIBSVM and SVMlight: a label, then index:value for each cell that is not zero."""

import re
from pathlib import Path

import pandas as pd

from featsift.errors import DataError
from featsift.tables.limits import check_size
from featsift.tables.reading.formats.streams import open_bytes
from featsift.tables.reading.numerals import integers_if_whole
from featsift.tables.reading.sheets import FileOptions, Format, Sheet

_ROW = re.compile(rb"[-+.,\deE]+(\s+(qid|\d+):[-+.\w]+)*+")


def _is_libsvm(path: Path, head: bytes) -> bool:
    lines = (line.partition(b"#")[0].strip() for line in head.splitlines()[:50])
    rows = [line for line in lines if line][:5]
    return all(map(_ROW.fullmatch, rows)) and any(b":" in row for row in rows)


def _read(path: Path, options: FileOptions) -> Sheet:
    from sklearn.datasets import load_svmlight_file

    with open_bytes(path) as stream:
        try:
            # Guessing where indices start would shift the columns from one file to the next.
            X, y = load_svmlight_file(stream, zero_based=True)
        except (ValueError, OverflowError) as error:
            raise DataError(f"Cannot read {path} as LIBSVM with one label a row: {error}") from None
    check_size(X.shape[0], X.shape[1], f"{path}, once dense,")
    first = 0 if (X.indices == 0).any() else 1
    frame = pd.DataFrame(
        X[:, first:].toarray(), columns=[f"x{i}" for i in range(first, X.shape[1])]
    )
    frame["label"] = integers_if_whole(y)
    return Sheet(frame, lambda row: f"{path}, row {row + 1}", target="label", is_sparse=True)


FORMAT = Format("LIBSVM", (".libsvm", ".svm", ".svmlight"), _is_libsvm, _read, orients=True)
