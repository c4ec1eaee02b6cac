"""Parquet files, and folders of their parts."""

from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from featsift.tables.limits import check_size
from featsift.tables.reading.cells import clean_text
from featsift.tables.reading.formats.headers import column_names
from featsift.tables.reading.numerals import to_frame
from featsift.tables.reading.sheets import FileOptions, Format, Sheet


def read_parts(path: Path, parts: list[Path], options: FileOptions) -> Sheet:
    """If the table has all the columns named in `options.only`, read no others."""
    only, notes = options.only, []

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

        open_parts = partial(
            dataset, list(map(str, parts)), partitioning="hive", partition_base_dir=str(path)
        )
        files = open_parts()
        # Left alone, a data set takes the first part's columns and types for those of all.
        schemas = [part.physical_schema for part in files.get_fragments()]
        files = open_parts(schema=_unified([files.schema, *schemas]))
        named = [set(schema.names) for schema in schemas]
        if partly := sorted(set.union(*named) - set.intersection(*named)):
            notes.append(f"Some parts lack the columns {partly[:10]}, which are missing there.")
        table = files.to_table(wanted(files.schema.names, files.count_rows()))
    # pandas stores an unnamed index under such a name, and it is no feature.
    names = table.column_names
    kept = [at for at, name in enumerate(names) if not name.startswith("__index_level_")]
    frame = to_frame(table.select(kept).replace_schema_metadata(), date_as_object=False)
    frame.columns = pd.Index(column_names([clean_text(names[at]) for at in kept]))
    return Sheet(frame, lambda row: f"{path}, row {row + 1}", notes=notes)


def _unified(schemas: list[pa.Schema]) -> pa.Schema:
    """Each column in a type that holds all its parts, which is text if no other does."""
    versions: dict[str, list[pa.Schema]] = {}
    for field in dict.fromkeys(field for schema in schemas for field in schema):
        versions.setdefault(field.name, []).append(pa.schema([field]))
    fields = []
    for name, alike in versions.items():
        try:
            common = pa.unify_schemas(alike, promote_options="permissive").types[0]
        except pa.ArrowTypeError, pa.ArrowInvalid:
            common = pa.large_string()
        fields.append((name, common))
    return pa.schema(fields)


FORMAT = Format(
    "Parquet",
    (".parquet",),
    lambda path, magic: magic.startswith(b"PAR1") and magic[4:5] < b" ",
    lambda path, options: read_parts(path, [path], options),
    is_binary=True,
)
