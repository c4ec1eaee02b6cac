"""A finished comparison."""

import os
from typing import Any

import numpy as np
import pandas as pd

from featsift._core.arrays import Bools
from featsift.errors import RunFolderError
from featsift.runs.pipeline import Run
from featsift.runs.storage.folder import RunFolder

KIND = "comparison"
_COLUMNS = (
    "rank", "score", "low", "high", "size", "evaluations", "seconds", "search_score", "gap",
    "stability",
)  # fmt: skip


class Comparison(Run):
    """Has `verdict`, each method's means in `methods`, and why any method `failed`."""

    @property
    def pairs(self) -> pd.DataFrame:
        """One row per pair of methods. `difference` is a less b, and `p_value` is corrected."""
        columns = ["a", "b", "difference", "p_value", "clear"]
        return pd.DataFrame(self.summary["pairs"], columns=columns)

    @property
    def splits(self) -> pd.DataFrame:
        """One row per table, method and outer split, with the columns chosen there."""
        rows = []
        for name, table in self.details["tables"].items():
            columns = np.array(table["columns"], dtype=object)
            for label, records in table["records"].items():
                for number, mask in enumerate(masks_of(records, len(columns))):
                    place = {"table": name, "method": label, "split": number + 1}
                    rows.append(place | records[number] | {"features": tuple(columns[mask])})
        return pd.DataFrame(rows).drop(columns=["mask", "convergence"])

    def to_frame(self) -> pd.DataFrame:
        """One row per method, best first. `low` and `high` bound the score's 95% interval."""
        frame = pd.DataFrame.from_dict(self.methods, orient="index").rename_axis("method")
        frame[["low", "high"]] = frame["interval"].tolist()
        return frame[[name for name in _COLUMNS if name in frame]]

    def __repr__(self) -> str:
        return f"{self.to_frame().round(4).to_string()}\n\n{self.verdict}"


def open_comparison(path: str | os.PathLike[str]) -> Comparison:
    folder = RunFolder.open(path)
    if folder.kind != KIND:
        raise RunFolderError(f"{path} holds a {folder.kind}, not a comparison.")
    return Comparison.open(folder)


def masks_of(records: list[dict[str, Any]], n_columns: int) -> Bools:
    """The chosen columns, as (records, columns)."""
    packed = np.array([np.frombuffer(bytes.fromhex(each["mask"]), np.uint8) for each in records])
    return np.unpackbits(packed, axis=1, count=n_columns).astype(bool)
