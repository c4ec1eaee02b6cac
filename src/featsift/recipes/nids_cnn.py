"""Clean the flows, drop repeats, and train a gated CNN for 2, 8 and 13 classes of DDoS traffic."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import Field, PositiveInt

from featsift.arrays import Bools, Ints
from featsift.classifiers.forest import ForestClassifier
from featsift.classifiers.networks import GatedCNNClassifier
from featsift.errors import DataError
from featsift.evaluation.dataset import Dataset
from featsift.recipes.base import Findings, NeuralRecipe
from featsift.recipes.trial import Scored, Trial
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

    def run(self, trial: Trial) -> Findings:
        params = self.training(trial, len(trial.train))
        params |= {"gate": self.gate, "dropout": self.dropout}
        models, scores = [], {}
        for task, train, test in _tasks(trial):
            network = trial.fit(f"Training the {task} CNN", GatedCNNClassifier(**params), train)
            forest = ForestClassifier(random_state=trial.seed)
            reference = trial.fit(f"Growing the {task} forest", forest, train)
            models.append(network)
            scores[task] = Scored.of(network, train, test)
            scores[f"{task} forest"] = Scored.of(reference, train, test)
        names = pd.Series(trial.test.classes)
        merged = load_preset("cic").regroup(names, "binary") if _names_attacks(trial) else names
        return Findings(
            model=models[0],
            estimator="gated-cnn",
            params=params,
            scores=scores,
            merged_labels=dict(zip(names, merged, strict=True)),
        )


def _names_attacks(trial: Trial) -> bool:
    """Whether the labels are CIC's own, with benign rows among them."""
    as_named = (trial.table.preset, trial.table.grouping) == ("cic", "attack")
    return as_named and trial.train.normal in trial.train.y


def _tasks(trial: Trial) -> Iterator[tuple[str, Dataset, Dataset]]:
    """The published tasks that the attack names allow, on one split. Other labels stay as read."""
    if not _names_attacks(trial):
        labels = trial.table.grouping
        task = labels if labels in TASKS else f"{len(trial.train.classes)}-class"
        yield task, trial.train, trial.test
        return
    for task, grouping in TASKS.items():
        train, test = (
            _regrouped(part, trial.train, grouping) for part in (trial.train, trial.test)
        )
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
