"""A finished comparison."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from featsift.arrays import Bools
from featsift.errors import RunFolderError
from featsift.runs.folder import DETAILS, RESULT, RunFolder

KIND = "comparison"
_COLUMNS = (
    "rank", "score", "low", "high", "size", "evaluations", "seconds", "search_score", "gap",
    "stability",
)  # fmt: skip


@dataclass(repr=False)
class Comparison:
    summary: dict[str, Any]
    """The content of result.json."""
    details: dict[str, Any]
    directory: Path | None = None

    @property
    def verdict(self) -> str:
        return str(self.summary["verdict"])

    @property
    def methods(self) -> dict[str, dict[str, Any]]:
        """Each method's means, best first."""
        return dict(self.summary["methods"])

    @property
    def failed(self) -> dict[str, str]:
        """Each method that failed, and why."""
        return dict(self.summary["failed"])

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

    def save(self, folder: RunFolder) -> None:
        folder.write(DETAILS, self.details)
        folder.write(RESULT, self.summary)
        self.directory = folder.path

    def __repr__(self) -> str:
        return f"{self.to_frame().round(4).to_string()}\n\n{self.verdict}"

    def _repr_html_(self) -> str:
        from featsift.reports.notebook import comparison_html

        return comparison_html(self.summary)


def open_comparison(path: str | os.PathLike[str]) -> Comparison:
    folder = RunFolder.open(path)
    if folder.kind != KIND:
        raise RunFolderError(f"{path} holds a {folder.kind}, not a comparison.")
    return Comparison(folder.read(RESULT), folder.read(DETAILS), folder.path)


def masks_of(records: list[dict[str, Any]], n_columns: int) -> Bools:
    """The chosen columns, as (records, columns)."""
    packed = np.array([np.frombuffer(bytes.fromhex(each["mask"]), np.uint8) for each in records])
    return np.unpackbits(packed, axis=1, count=n_columns).astype(bool)
