"""What a search leaves behind: its history, and its winner as a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift._core.arrays import Bools, Floats
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.held_out import fit_model
from featsift.evaluation.history import History
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.estimators import estimator_name, leaves_balancing, narrowed
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.search.plan import Plan


@dataclass(frozen=True)
class Selection:
    plan: Plan
    """With the estimator that was chosen, if it was "auto"."""
    history: History
    fitness: Floats
    eligible: Bools
    """False for failures and partial fits."""
    winner: int
    estimator: Any
    """Unfitted, seeded, and with the fixed hyperparameters set."""
    scoring: Scoring
    n_rows: int
    n_replayed: int
    notes: list[str]
    interrupted: bool
    path: dict[int, Bools]
    """The method's own choice at some sizes, if it made any."""

    @property
    def estimator_name(self) -> str:
        return estimator_name(self.plan.options.estimator)

    @property
    def costs(self) -> Floats | None:
        return self.plan.space.costs

    @property
    def mask(self) -> Bools:
        return np.asarray(self.history.masks([self.winner])[0])

    @property
    def features(self) -> list[str]:
        return self.history.features(self.winner)

    @property
    def params(self) -> dict[str, Any]:
        return self.params_of(self.winner)

    @property
    def score(self) -> float:
        return self.history.outcomes[self.winner].score

    def params_of(self, position: int) -> dict[str, Any]:
        return {**self.plan.space.fixed, **self.history.params[position]}

    def model(self, mask: Bools | None = None, position: int | None = None) -> SubsetModel:
        """The unfitted winner or another candidate, optionally on other columns."""
        position, columns = self.winner if position is None else position, self.history.columns
        mask = self.history.masks([position])[0] if mask is None else mask
        estimator = narrowed(self.estimator, self.history.params[position], columns, mask)
        balanced = self.scoring.balances and leaves_balancing(estimator)
        return SubsetModel(estimator, [columns[i] for i in np.flatnonzero(mask)], balanced)

    def fitted(self, train: Dataset, mask: Bools | None = None) -> SubsetModel:
        options = self.plan.options
        return fit_model(self.model(mask), train, options.random_state, options.n_jobs or 1)
