"""Parquet files, and folders of their parts."""

from pathlib import Path

import pandas as pd

from featsift.tables.limits import check_size
from featsift.tables.reading.cells import clean_text
from featsift.tables.reading.formats.headers import column_names
from featsift.tables.reading.sheets import Sheet


def read_parquet(path: Path, parts: list[Path], only: frozenset[str] = frozenset()) -> Sheet:
    """If the table has all the columns named in `only`, read no others."""

    def wanted(names: list[str], n_rows: int) -> list[str] | None:
        check_size(n_rows, len(names), str(path))
        return [name for name in names if name in only] if only and only <= set(names) else None

    # A data set of one file would do too, but is much slower over a wide table.
    if parts == [path]:
        from pyarrow.parquet import ParquetFile

        with ParquetFile(path) as file:
            table = file.read(wanted(file.schema_arrow.names, file.metadata.num_rows))
    else:
        from pyarrow.dataset import dataset

        files = dataset(list(map(str, parts)), partitioning="hive", partition_base_dir=str(path))
        table = files.to_table(wanted(files.schema.names, files.count_rows()))
    # pandas stores an unnamed index under such a name, and it is no feature.
    names = table.column_names
    kept = [at for at, name in enumerate(names) if not name.startswith("__index_level_")]
    frame = table.select(kept).replace_schema_metadata().to_pandas(date_as_object=False)
    frame.columns = pd.Index(column_names([clean_text(names[at]) for at in kept]))
    return Sheet(frame, lambda row: f"{path}, row {row + 1}")
