"""A finished search for relevant columns."""

import os
from pathlib import Path

import pandas as pd

from featsift.runs.exporting import listing_writers
from featsift.runs.pipeline import Run
from featsift.runs.storage.export import table_writers, write_by_extension
from featsift.runs.storage.overwriting import check_output, inputs_of

KIND = "discovery"


class Discoveries(Run):
    """Has the relevant columns in `features`, and a record for every column in `columns`."""

    def to_frame(self) -> pd.DataFrame:
        """One row per column, in the table's order."""
        frame = pd.DataFrame(self.columns).set_index("column")
        return frame.astype({"effect": "str", "partner": "str", "goes_with": "str"})

    def export(self, path: str | os.PathLike[str]) -> Path:
        """Write the relevant names (.json, .txt), or every column's q-value (.csv, .parquet)."""
        check_output(path, inputs_of(self.details))
        frame = self.to_frame().sort_values("p_value", kind="stable")
        q_values = frame["q_value"][self.features].to_dict()
        listing = {"features": self.features, "fdr": self.fdr, "q_values": q_values}
        return write_by_extension(path, listing_writers(listing) | table_writers(frame.reset_index))

    def __repr__(self) -> str:
        return str(self.to_frame().query("relevant").to_string())
