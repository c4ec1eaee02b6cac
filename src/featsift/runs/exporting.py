"""A subset as a file: its columns, its part of the table, or its model."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from featsift.errors import OptionError
from featsift.runs.storage.export import table_writers, write_by_extension
from featsift.runs.storage.files import to_json, write_atomically, write_text
from featsift.runs.storage.folder import FORMAT
from featsift.runs.storage.model_files import save_model


def export(
    path: str | os.PathLike[str],
    listing: dict[str, Any],
    rows: Callable[[], pd.DataFrame],
    model: Callable[[], Any],
    refit: bool,
) -> Path:
    """`rows` and `model` are called only if the file's extension needs them."""
    if refit and Path(path).suffix.lower() not in (".skops", ".joblib"):
        raise OptionError("refit applies to the model, so the file must end in .skops or .joblib.")
    return write_by_extension(
        path,
        {
            **listing_writers(listing),
            **table_writers(rows),
            ".skops": lambda to: save_model(model(), to),
            ".joblib": lambda to: _save_pipeline(model(), to),
        },
    )


def listing_writers(listing: dict[str, Any]) -> dict[str, Callable[[Path], object]]:
    names = "".join(f"{name}\n" for name in listing["features"])
    return {
        ".json": lambda to: write_text(to, to_json({"format": FORMAT} | listing) + "\n"),
        ".txt": lambda to: write_text(to, names),
    }


def _save_pipeline(model: Any, path: Path) -> None:
    import joblib

    from featsift.evaluation.models.standalone import standalone

    pipeline = standalone(model)
    write_atomically(path, lambda partial: joblib.dump(pipeline, partial))
