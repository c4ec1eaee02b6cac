"""A finished study: its summary, its model, and their exports."""

import json
import logging
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from featsift._core.arrays import Bools
from featsift._core.checks import whole_number
from featsift.errors import OptionError, OutdatedModelError, RunFolderError
from featsift.evaluation.history import History
from featsift.runs.evidence.columns import column_table, lack, size_table
from featsift.runs.evidence.ladder import Ladder
from featsift.runs.evidence.packing import folded, unfolded
from featsift.runs.exporting import export
from featsift.runs.pipeline import Run
from featsift.runs.predicting import layout_of, predict
from featsift.runs.storage.archive import EVALUATIONS, SEARCH, read_evaluations
from featsift.runs.storage.export import write_parquet
from featsift.runs.storage.folder import (
    FEATURES,
    FRONT,
    LABELS,
    MANIFEST,
    MODEL,
    RESULT,
    RunFolder,
    reading,
    versions,
)
from featsift.runs.storage.model_files import (
    explaining_versions,
    load_model,
    load_unfitted,
    rebuilt,
    save_model,
)
from featsift.runs.storage.overwriting import check_output, inputs_of
from featsift.tables import column_kinds

# scikit-learn takes a second to import, and reports and column lists do without it.
if TYPE_CHECKING:
    from featsift.evaluation.models.subset_model import SubsetModel
    from featsift.runs.split import Split
    from featsift.search.selection import Selection

logger = logging.getLogger(__name__)

ROLES = ("groups", "times", "sample_weight")


class Result(Run):
    """Of a study or a recipe: `features`, `params`, `holdout` and each other key of result.json."""

    @classmethod
    def of(
        cls,
        kind: str,
        split: Split,
        model: SubsetModel,
        searches: Sequence[Selection],
        summary: dict[str, Any],
        details: dict[str, Any],
    ) -> Result:
        """Add to `summary` and `details` what follows from the rows, the model and the searches."""
        table, data, chosen = split.table, split.data, set(model.columns)
        history = searches[0].history if searches else History(data.columns)
        shared = {
            "features": [name for name in data.columns if name in chosen],
            "n_rows": len(data),
            "n_features": len(data.columns),
            "excluded": table.excluded,
            "data": table.name,
            "target": str(table.y.name),
            "task": table.task,
            "evaluations": sum(len(search.history) for search in searches),
            "replayed": sum(search.n_replayed for search in searches),
            "search_score": searches[0].score if searches else None,
            "positive": data.positive_label,
            "holdout": {},
            "all_features": {},
            "pareto": [],
            "interrupted": False,
        }
        notes = [*split.notes, *summary.get("notes", ()), *(n for s in searches for n in s.notes)]
        summary = shared | summary | {"notes": list(dict.fromkeys(notes))}
        result = cls(kind, summary, details | {"columns": history.columns})
        model.layout_ = layout_of(table, model.columns)
        result.model, result._front, result._history = model, [], history
        # A size may need any column.
        needed = chosen.union(*(point["features"] for point in summary["pareto"]))
        result._features = (
            data.frame
            if "ladder" in details
            else data.frame[[name for name in data.columns if name in needed]]
        )
        is_held_out = ~np.isin(np.arange(len(data)), split.final_rows)
        roles = {name: getattr(data, name) for name in ROLES if getattr(data, name) is not None}
        result._labels = pd.DataFrame({"target": data.labels, "held_out": is_held_out} | roles)
        return result

    def save(self, folder: RunFolder) -> None:
        # An interrupted attempt's result must not vouch for this attempt's model.
        (folder.path / RESULT).unlink(missing_ok=True)
        features = self._features
        if "ladder" in self.details:
            features, blocks = folded(features, self.features)
            self.details |= {"blocks": blocks} if blocks else {}
        write_parquet(features, folder.path / FEATURES)
        write_parquet(self._labels, folder.path / LABELS)
        try:
            save_model(self.model, folder.path / MODEL)
            save_model(self._front, folder.path / FRONT)
        except OptionError as error:
            self.summary["notes"].append(str(error))
        super().save(folder)

    def __repr__(self) -> str:
        score = self.holdout.get(self.scoring)
        held = "no held-out score" if score is None else f"held-out {self.scoring} {score:.4f}"
        return f"<Result: {len(self.features)} of {self.n_features} columns, {held}>"

    @cached_property
    def model(self) -> SubsetModel:
        """The fitted model that was scored. It takes any table that has the chosen columns."""
        path = self._file(MODEL)
        try:
            model: SubsetModel = load_model(path, self._trust)
            if model.encoder_ is None:
                # A model of another scikit-learn may load, and still lack what it needs.
                with explaining_versions(path):
                    model.predict(self._features[:2])
        except OutdatedModelError:
            logger.warning(
                "The model was stored under scikit-learn %s and does not work under %s, so it was "
                "fitted again on the run's rows.",
                RunFolder(path.parent).read(MANIFEST)["versions"]["scikit-learn"],
                versions()["scikit-learn"],
            )
            model = self._fitted(load_unfitted(path, self._trust), on_all_rows=False)
        return model

    @property
    def history(self) -> pd.DataFrame:
        """One row per candidate that the search scored, in order."""
        return self._history.frame()

    @cached_property
    def columns(self) -> pd.DataFrame:
        """A verdict on every column but the target: its `status`, the `reason`, and the figures."""
        self._require_evidence()
        return column_table(self.summary, self.details)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """By size, the best subset found: its `features`, `search_score` and `holdout` score."""
        self._require_evidence()
        return size_table(self.summary, self.details)

    @property
    def difference(self) -> dict[str, Any] | None:
        """The held-out score less that of all columns, or None if the estimator fails on those."""
        if "difference" not in self.summary:
            self._require_evidence()
        difference: dict[str, Any] | None = self.summary["difference"]
        return difference

    def _require_evidence(self) -> None:
        if why := lack(self.summary, self.details):
            raise RunFolderError(why)

    def predict(self, data: Any, proba: bool = False) -> pd.DataFrame:
        """Predict for a table in memory, or for the path of a file."""
        return predict(self.model, data, proba)

    def export(
        self, path: str | os.PathLike[str], *, size: int | None = None, refit: bool = False
    ) -> Path:
        """Write the column list (.json, .txt), reduced table (.csv, .parquet) or model (.skops).

        `size` picks the best subset found of that many columns, whose model is fitted now. `refit`
        fits the model on all rows, held-out ones included, and no score describes that model.
        """
        check_output(path, inputs_of(self.details))
        features, params, unfitted = self._subset(size)
        listing = {"features": features, "params": params, "estimator": self.estimator}
        rows, model = partial(self._reduced_table, features), partial(self._model, unfitted, refit)
        return export(path, listing, rows, model, refit)

    def _reduced_table(self, features: list[str]) -> pd.DataFrame:
        name = f"{self.target} (target)" if self.target in features else self.target
        return pd.concat([self._features[features], self._labels["target"].rename(name)], axis=1)

    def _subset(self, size: int | None) -> tuple[list[str], Any, Callable[[], SubsetModel] | None]:
        """Columns, hyperparameters, and a maker of the unfitted model, or None for the winner."""
        if size is None or whole_number("size", size) == len(self.features):
            return self.features, self.params, None
        if "ladder" not in self.details:
            return self._on_front(size)
        if size > self.n_features:
            raise OptionError(
                f"size is from 1 to the {self.n_features:,} columns searched, not {size}."
            )
        ladder = Ladder.from_json(self.details["ladder"])
        mask = ladder.mask(size)
        if not ladder.is_whole(mask):
            logger.warning(
                "No subset of %d columns obeys keep and groups, so this one does not.", size
            )
        score = next((each["holdout"] for each in self.size_scores if each["size"] == size), None)
        if score is None:
            logger.info("This size has no held-out score.")
        else:
            logger.info("This size's held-out %s is %.4f.", self.scoring, score)
        features = [self.details["columns"][i] for i in np.flatnonzero(mask)]
        return features, self.params, partial(self._narrowed, mask, features)

    def _on_front(self, size: int) -> tuple[list[str], Any, Callable[[], SubsetModel]]:
        places = {point["n_features"]: index for index, point in enumerate(self.pareto)}
        if size not in places:
            raise OptionError(
                f"This run kept no subset of {size} columns. Its sizes are {list(places)}. "
                f"{lack(self.summary, self.details)}"
            )
        logger.info("The held-out score belongs to the chosen subset, not to this one.")
        point = self.pareto[places[size]]
        return point["features"], point["params"], lambda: rebuilt(self._front[places[size]])

    def _narrowed(self, mask: Bools, features: list[str]) -> SubsetModel:
        from featsift.evaluation.models.estimators import narrowed

        model: SubsetModel = rebuilt(self._front[-1])
        model.estimator = narrowed(model.estimator, {}, self.details["columns"], mask)
        model.columns = features
        return model

    def _model(self, unfitted: Callable[[], SubsetModel] | None, refit: bool) -> SubsetModel:
        if unfitted is None and not refit:
            return self.model
        model = self._fitted(rebuilt(self.model) if unfitted is None else unfitted(), refit)
        model.layout_ = self.model.layout_ | {"kinds": column_kinds(self._features[model.columns])}
        return model

    def _fitted(self, model: SubsetModel, on_all_rows: bool) -> SubsetModel:
        from featsift.evaluation.dataset import Dataset
        from featsift.evaluation.held_out import fit_model

        roles = {name: self._labels.get(name) for name in ROLES}
        frame = self._features[model.columns]
        data = Dataset.build(frame, self._labels["target"], task=self.task, **roles)
        rows = np.flatnonzero(on_all_rows | ~self._labels["held_out"])
        return fit_model(model, data.take(rows), n_jobs=-1)

    def _file(self, name: str) -> Path:
        if self.directory is None or not (self.directory / name).is_file():
            raise RunFolderError(f"The run in {self.directory} has no {name}.")
        return self.directory / name

    @cached_property
    def _front(self) -> list[SubsetModel]:
        return list(load_unfitted(self._file(FRONT), self._trust))

    @cached_property
    def _features(self) -> pd.DataFrame:
        with reading(self._file(FEATURES)) as path:
            frame, blocks = pd.read_parquet(path), self.details.get("blocks")
            return unfolded(frame, blocks, self.details["columns"]) if blocks else frame

    @cached_property
    def _labels(self) -> pd.DataFrame:
        with reading(self._file(LABELS)) as path:
            return pd.read_parquet(path)

    @cached_property
    def _history(self) -> History:
        path = self._file(EVALUATIONS).resolve()
        # Without a log beside it the file is complete, and can be read in a read-only folder.
        mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
        with (
            reading(path),
            closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as connection,
        ):
            stored = dict(read_evaluations(connection, SEARCH))
        history = History(self.details["columns"])
        history.extend(
            list(stored),
            [json.loads(params or "{}") for _, params in stored],
            list(stored.values()),
        )
        return history


def open_run(path: str | os.PathLike[str], trust: bool = False) -> Result:
    """Open a study or recipe. Nothing in its folder is executed, unless you `trust` its model."""
    folder = RunFolder.open(path)
    if folder.kind == "comparison":
        raise RunFolderError(f"{path} holds a {folder.kind}, which has no single subset and model.")
    if folder.kind == "discovery":
        raise RunFolderError(
            f"{path} holds q-values and no model. Use `featsift export` or `featsift report`."
        )
    return Result.open(folder, trust)
