"""One pass of a recipe: its rows, and the library's steps with their results stored for resume."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from featsift.arrays import Floats, Ints
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.evaluation.held_out import HeldOut, fit_model, truth_of
from featsift.evaluation.subset_model import SubsetModel, model_outputs
from featsift.runs.model_files import load_model, save_model
from featsift.runs.store import SEARCH
from featsift.runs.study import StageProgress
from featsift.search_spaces import SearchSpace
from featsift.selectors.engine import select
from featsift.selectors.options import Options
from featsift.selectors.selection import Selection
from featsift.tables import Table, row_ids

logger = logging.getLogger(__name__)

TUNING_VALIDATION = 0.25


@dataclass(frozen=True)
class Scored:
    """A model's predictions on held-out rows, beside those of always guessing the majority."""

    held: HeldOut
    majority: HeldOut
    test: Dataset

    @classmethod
    def of(cls, model: SubsetModel, train: Dataset, test: Dataset) -> Scored:
        outputs = model_outputs(model, test.frame, test.classes, "probabilities")
        # A vote's winner need not have the highest mean probability.
        chosen = model_outputs(model, test.frame, test.classes, "labels").argmax(axis=1)
        held = HeldOut(truth_of(test), outputs, chosen, row_ids(test.frame))
        return cls(held, HeldOut.constant(train, test), test)

    @property
    def chosen(self) -> Ints:
        assert self.held.chosen is not None
        return self.held.chosen

    def with_predictions(self, outputs: Floats, chosen: Ints) -> Scored:
        return replace(self, held=replace(self.held, outputs=outputs, chosen=chosen))


@dataclass
class Trial:
    train: Dataset
    test: Dataset
    """Only for scoring."""
    table: Table
    from_test_file: bool
    seed: int
    n_jobs: int | None
    device: str
    archive: Archive
    stages: Path | None
    """The folder for fitted models."""
    progress: StageProgress
    searches: list[Selection] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def select(self, title: str, data: Dataset, **options: Any) -> Selection:
        """Search `data` by accuracy, with any of `Options`."""
        chosen = Options(scoring="accuracy", seed=self.seed, n_jobs=self.n_jobs, **options)
        archive = self.archive.within(f"{SEARCH}-{len(self.searches)}" if self.searches else SEARCH)
        logger.info("%s.", title)
        selection = select(data, chosen, archive, partial(self.progress, title))
        if selection.interrupted:
            raise KeyboardInterrupt
        self.searches.append(selection)
        self.notes += selection.notes
        return selection

    def tune(
        self,
        title: str,
        data: Dataset,
        network: Any,
        ranges: Mapping[str, Any],
        tuner: str,
        budget: int | None,
        max_rows: int,
    ) -> dict[str, Any]:
        """The best hyperparameters, judged on one validation part of a sample of `data`."""
        sample = data.take(Splitter(data, self.seed).sample(min(max_rows, len(data))))
        split = Splitter(sample, self.seed).holdout(TUNING_VALIDATION)
        return self.select(
            title, sample, method="all", estimator=network, cv=[split], tune=tuner,
            tune_budget=budget, space=SearchSpace(params=ranges), device=self.device,
        ).params  # fmt: skip

    def fit(
        self, title: str, estimator: Any, train: Dataset, columns: list[str] | None = None
    ) -> SubsetModel:
        model = SubsetModel(estimator, columns or train.columns)
        return self.stored(title, lambda: fit_model(model, train, self.seed, self.n_jobs or 1))

    def stored[Stored](self, title: str, compute: Callable[[], Stored]) -> Stored:
        """The output of a slow step that yields models, computed unless a run has stored it."""
        name = re.sub(r"\W+", "-", title.lower())
        path = self.stages and self.stages / f"{name}.skops"
        if path and path.is_file():
            logger.info("%s: already stored.", title)
            return load_model(path)  # type: ignore[no-any-return]
        logger.info("%s.", title)
        output = compute()
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            save_model(output, path)
        return output

    def score(self, model: SubsetModel) -> Scored:
        return Scored.of(model, self.train, self.test)


def capped_classes(y: Ints, most: int, seed: int) -> Ints:
    """The positions of at most `most` random rows of each class."""
    rng = np.random.default_rng(seed)
    kept = [rng.permutation(np.flatnonzero(y == label))[:most] for label in np.unique(y)]
    return np.sort(np.concatenate(kept))


def undersampled(train: Dataset, seed: int) -> Dataset:
    """Cut the largest class to the size of the next, which balances two classes."""
    counts = np.sort(np.bincount(train.y, minlength=2))
    return train.take(capped_classes(train.y, counts[-2] or counts[-1], seed))
