"""Parquet files, and folders of their parts."""

from pathlib import Path

import pandas as pd

from featsift.tables.cells import clean_text
from featsift.tables.formats.headers import column_names
from featsift.tables.limits import check_size
from featsift.tables.sheets import Sheet


def read_parquet(path: Path, parts: list[Path]) -> Sheet:
    from pyarrow import dataset

    files = dataset.dataset(
        list(map(str, parts)), partitioning="hive", partition_base_dir=str(path)
    )
    check_size(files.count_rows(), len(files.schema), str(path))
    # pandas stores an unnamed index under such a name, and it is no feature.
    names = [name for name in files.schema.names if not name.startswith("__index_level_")]
    frame = files.to_table(names).to_pandas(ignore_metadata=True, date_as_object=False)
    frame.columns = pd.Index(column_names([clean_text(name) for name in names]))
    return Sheet(frame, lambda row: f"{path}, row {row + 1}")
