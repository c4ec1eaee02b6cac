"""Files and frames to a typed `Table`; presets; the leak audit; encoding."""

from featsift.tables.encoding import Encoder
from featsift.tables.frames import as_frame, column_kinds
from featsift.tables.hashing import row_ids
from featsift.tables.table import Table
from featsift.tables.targets import infer_task

__all__ = ["Encoder", "Table", "as_frame", "column_kinds", "infer_task", "row_ids"]
