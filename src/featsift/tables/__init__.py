"""Files and frames to a typed `Table`; presets; the leak audit; encoding."""

from featsift.tables.audit import Audit, audit
from featsift.tables.encoding import Encoder, category_codes
from featsift.tables.frames import as_frame, column_kinds
from featsift.tables.hashing import row_ids
from featsift.tables.reading.new_rows import read_features, read_test
from featsift.tables.reading.presets import preset_names
from featsift.tables.reading.spec import ReadSpec
from featsift.tables.reading.training import read_table
from featsift.tables.table import Table
from featsift.tables.targets import infer_task

__all__ = [
    "Audit",
    "Encoder",
    "ReadSpec",
    "Table",
    "as_frame",
    "audit",
    "category_codes",
    "column_kinds",
    "infer_task",
    "preset_names",
    "read_features",
    "read_table",
    "read_test",
    "row_ids",
]
