"""Predictions for new rows, which are read as the training rows were."""

import os
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from featsift.errors import OptionError
from featsift.tables import Table, column_kinds, read_features

# scikit-learn takes a second to import, and reports and column lists do without it.
if TYPE_CHECKING:
    from featsift.evaluation.models.subset_model import SubsetModel

# skops takes seconds over a list of thousands of names, and no time over an array of them.
MANY_NAMES, LONG_NAME = 1000, 200


def layout_of(table: Table, columns: list[str]) -> dict[str, Any]:
    """What `predict` needs to read new rows as the training rows were read."""
    kinds, source = column_kinds(table.X[columns]), table.source.to_json()
    names = source["layout"]
    if len(names) > MANY_NAMES and max(map(len, names)) <= LONG_NAME:
        source["layout"] = np.array(names)
    return {"kinds": kinds, "source": source, "target": str(table.y.name)}


def predict(model: SubsetModel, data: Any, proba: bool = False) -> pd.DataFrame:
    """The predicted labels under the target's name, and with `proba` one column per class."""
    if not hasattr(model, "layout_"):
        raise OptionError(
            "This is not a study's model. Use a run folder, or a model exported from one."
        )
    if proba and not (hasattr(model, "predict_proba") and hasattr(model, "classes_")):
        raise OptionError("This model gives no class probabilities. Leave out --proba.")
    layout, paths = model.layout_, data if isinstance(data, list | tuple) else [data]
    if all(isinstance(path, str | os.PathLike) for path in paths):
        data = read_features(paths, layout["kinds"], layout["source"])
    columns = {layout["target"]: model.predict(data)}
    if proba:
        columns |= {
            f"p({label})": shares
            for label, shares in zip(model.classes_, model.predict_proba(data).T, strict=True)
        }
    return pd.DataFrame(columns, index=data.index if isinstance(data, pd.DataFrame) else None)
