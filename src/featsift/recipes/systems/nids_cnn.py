"""Clean the flows, drop repeats, and train a gated CNN for 2, 8 and 13 classes of DDoS traffic."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from featsift._core.arrays import Bools, Ints
from featsift.classifiers.networks import GatedCNNClassifier
from featsift.classifiers.trees.forest import ForestClassifier
from featsift.errors import DataError
from featsift.evaluation.dataset import Dataset
from featsift.recipes.base import Findings, NeuralRecipe
from featsift.recipes.fold import Fold
from featsift.tables import Table, row_ids
from featsift.tables.reading.presets import load_preset

TASKS = {"2-class": "binary", "8-class": "8-class", "13-class": "13-class"}
Rate = Annotated[float, Field(ge=0, lt=1)]


class NIDSCNN(NeuralRecipe):
    presets = ("cic",)
    labels = ("attack", "binary")
    row_visits, most_epochs = 100_000, 30

    batch_size: PositiveInt = 32
    gate: Literal["relu", "sigmoid"] = "relu"
    dropout: list[Rate] = Field([0.0, 0.0, 0.0], min_length=3, max_length=3)

    def clean(self, table: Table) -> Table:
        infinite = np.isinf(table.X.select_dtypes("number")).any(axis=1)
        complete = table.take(~(table.X.isna().any(axis=1) | infinite).to_numpy(bool))
        if complete.y.nunique() < min(table.y.nunique(), 2):
            raise DataError(
                f"Only {len(complete):,} rows of {table.name} have no missing or infinite value, "
                "and they lack a second class. Leave out the columns with gaps, using --drop."
            )
        cleaned = complete.take(_firsts(complete.X, complete.y.factorize()[0]))
        cleaned.notes.append(
            f"Dropped {len(table) - len(complete):,} rows of {table.name} with missing or infinite "
            f"values, and {len(complete) - len(cleaned):,} duplicates."
        )
        return cleaned

    def run(self, fold: Fold) -> Findings:
        params = self.training(fold, len(fold.train))
        params |= {"gate": self.gate, "dropout": self.dropout}
        models, scores = [], {}
        for task, train, test in _tasks(fold):
            network = fold.fit(f"Training the {task} CNN", GatedCNNClassifier(**params), train)
            forest = ForestClassifier(random_state=fold.seed)
            reference = fold.fit(f"Growing the {task} forest", forest, train)
            models.append(network)
            scores[task] = fold.score(network, (train, test))
            scores[f"{task} forest"] = fold.score(reference, (train, test))
        names = pd.Series(fold.test.classes)
        merged = load_preset("cic").regroup(names, "binary") if _names_attacks(fold) else names
        return Findings(
            model=models[0],
            estimator="gated-cnn",
            params=params,
            scores=scores,
            merged_labels=dict(zip(names, merged, strict=True)),
        )


def _names_attacks(fold: Fold) -> bool:
    """Whether the labels are CIC's own, with benign rows among them."""
    as_named = (fold.table.preset, fold.table.grouping) == ("cic", "attack")
    return as_named and fold.train.normal in fold.train.y


def _tasks(fold: Fold) -> Iterator[tuple[str, Dataset, Dataset]]:
    """The published tasks that the attack names allow, on one split. Other labels stay as read."""
    if not _names_attacks(fold):
        labels = fold.table.grouping
        task = labels if labels in TASKS else f"{len(fold.train.classes)}-class"
        yield task, fold.train, fold.test
        return
    for task, grouping in TASKS.items():
        train, test = (_regrouped(part, fold.train, grouping) for part in (fold.train, fold.test))
        if len(np.unique(train.y)) > 1 and len(test):
            yield task, train, test


def _regrouped(data: Dataset, like: Dataset, grouping: str) -> Dataset:
    """The rows that the task covers, without those that merging classes turns into duplicates."""
    preset = load_preset("cic")
    merged = preset.regroup(pd.Series(data.classes), grouping)
    classes = pd.Index(np.unique(preset.regroup(pd.Series(like.classes), grouping).dropna()))
    classes = classes.append(pd.Index(merged.dropna().unique()).difference(classes))
    y = classes.get_indexer(merged)[data.y].astype(np.int64)
    normal = classes.get_loc(merged[data.normal])
    positive = 1 - normal if len(classes) == 2 else None
    regrouped = replace(data, y=y, classes=classes.to_numpy(), normal=normal, positive=positive)
    return regrouped.take(np.flatnonzero((y >= 0) & _firsts(data.frame, y)))


def _firsts(frame: pd.DataFrame, y: Ints) -> Bools:
    """Whether no earlier row has the same features and label."""
    return np.asarray(~pd.DataFrame({"features": row_ids(frame), "label": y}).duplicated())
