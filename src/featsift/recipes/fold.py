"""One pass of a recipe: its rows, and the library's steps with their results stored for resume."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from featsift._core.arrays import Ints
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.evaluation.held_out import HeldOut, fit_model
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.runs.pipeline import StageProgress
from featsift.runs.storage.archive import SEARCH
from featsift.runs.storage.folder import STAGES
from featsift.runs.storage.model_files import load_model, save_model
from featsift.search.engine import select
from featsift.search.options import Options
from featsift.search.plan import Plan, checked
from featsift.search.selection import Selection
from featsift.search_spaces import SearchSpace
from featsift.tables import Table, row_ids

logger = logging.getLogger(__name__)

TUNING_VALIDATION = 0.25


@dataclass
class Fold:
    train: Dataset
    test: Dataset
    """Only for scoring."""
    table: Table
    from_test_file: bool
    options: Options
    archive: Archive
    name: str
    progress: StageProgress
    searches: list[Selection] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def seed(self) -> int:
        return int(self.options.random_state)

    @property
    def device(self) -> str:
        return self.options.device

    def select(self, title: str, data: Dataset, **options: Any) -> Selection:
        """Search `data` by accuracy, with any of `Options`."""
        options |= {"random_state": self.seed, "n_jobs": self.options.n_jobs}
        plan = Plan.of(data, checked(Options(scoring="accuracy", **options)))
        archive = self.archive.within(f"{SEARCH}-{len(self.searches)}" if self.searches else SEARCH)
        logger.info("%s.", title)
        selection = select(data, plan, archive, partial(self.progress, title))
        if selection.interrupted:
            raise KeyboardInterrupt
        self.searches.append(selection)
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
        return self.stored(
            title, lambda: fit_model(model, train, self.seed, self.options.n_jobs or 1)
        )

    def stored[Stored](self, title: str, compute: Callable[[], Stored]) -> Stored:
        """The output of a slow step that yields models, computed unless a run has stored it."""
        name = re.sub(r"\W+", "-", title.lower())
        path = self.archive.folder and self.archive.folder / STAGES / self.name / f"{name}.skops"
        if path and path.is_file():
            logger.info("%s: already stored.", title)
            return load_model(path)  # type: ignore[no-any-return]
        logger.info("%s.", title)
        output = compute()
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            save_model(output, path)
        return output

    def score(self, model: SubsetModel, rows: tuple[Dataset, Dataset] | None = None) -> HeldOut:
        """On this fold's rows, or on other training and test `rows`."""
        train, test = rows or (self.train, self.test)
        baseline = HeldOut.constant(train, test)
        return replace(HeldOut.of(model, test), units=row_ids(test.frame), baseline=baseline)


def capped_classes(y: Ints, most: int, seed: int) -> Ints:
    """The positions of at most `most` random rows of each class."""
    rng = np.random.default_rng(seed)
    kept = [rng.permutation(np.flatnonzero(y == label))[:most] for label in np.unique(y)]
    return np.sort(np.concatenate(kept))


def undersampled(train: Dataset, seed: int) -> Dataset:
    """Cut the largest class to the size of the next, which balances two classes."""
    counts = np.sort(np.bincount(train.y, minlength=2))
    return train.take(capped_classes(train.y, counts[-2] or counts[-1], seed))
