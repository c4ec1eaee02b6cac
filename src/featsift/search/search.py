"""What a method sees of a search. It proposes; this enforces constraints and the budget."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.dummy import DummyClassifier, DummyRegressor

from featsift._core.arrays import Array, Bools, Floats, Params
from featsift.errors import SearchError
from featsift.evaluation.archive import Archive, Outcome
from featsift.evaluation.evaluator import Evaluator
from featsift.evaluation.held_out import truth_of
from featsift.evaluation.history import keys_of
from featsift.evaluation.metrics import formulas
from featsift.search.options import Options
from featsift.search_spaces import BoundSpace


class SearchOver(Exception):
    """The budget or the time is used up. The engine catches it, so methods need not."""


class Search:
    """One stage of a selection. Stages share an evaluator, and so its history and its cache."""

    def __init__(
        self,
        evaluator: Evaluator,
        space: BoundSpace,
        budget: int,
        options: Options,
        archive: Archive,
        tuned_later: bool = False,
    ) -> None:
        self.evaluator, self.budget, self.options, self.archive = (
            evaluator,
            budget,
            options,
            archive,
        )
        self.data, self.estimator, self.history = (
            evaluator.data,
            evaluator.estimator,
            evaluator.history,
        )
        self.seed, self.n_jobs = options.random_state, evaluator.n_jobs
        self.default_params: Params = space.starting_params(self.estimator.get_params())
        self.space = replace(space, ranges={}) if tuned_later else space
        self.notes: list[str] = []
        self.optuna_studies: list[Any] = []
        self.partial: set[int] = set()
        self.chosen: tuple[Bools, Params] | None = None
        self.path: dict[int, Bools] = {}
        """A method may put here the best subset that it knows of each size, scored or not."""
        self._constant_score: float | None = None

    def tuning(self, space: BoundSpace, winner: int, budget: int) -> Search:
        """A new search, of `space`'s hyperparameters on the columns of this one's winner."""
        mask = self.history.masks([winner])[0]
        size = int(mask.sum())
        space = replace(space, required=mask, allowed=mask, min_features=size, max_features=size)
        stage = Search(
            self.evaluator, space, len(self.history) + budget, self.options, self.archive
        )
        stage.partial, stage.path = set(self.partial), self.path
        return stage

    @property
    def remaining(self) -> int:
        return self.budget - len(self.history)

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        return len(self.history) / self.budget

    def evaluate(
        self, masks: Bools, params: Sequence[Params] | None = None, *, final: bool = True
    ) -> Floats:
        """Return each candidate's fitness: lower is better, and a failure is infinite.

        Known candidates cost nothing. `final=False` marks a partial fit, which cannot win.
        """
        if not self.space.allows(masks).all():
            raise SearchError(
                "The method proposed a subset outside the search space. Repair it first."
            )
        positions = self.evaluator.evaluate(masks, self._params(masks, params), self.budget)
        scored = [position for position in positions if position is not None]
        if not final:
            self.partial.update(scored)
        if len(scored) < len(positions):
            raise SearchOver
        return self.fitness(self.history.scores(scored), masks.sum(axis=1))

    def is_new(self, masks: Bools, params: Sequence[Params] | None = None) -> Bools:
        keys = keys_of(masks, self._params(masks, params))
        return np.array([key not in self.history.positions for key in keys], dtype=bool)

    def scores(self, masks: Bools, params: Sequence[Params] | None = None) -> Floats:
        """The mean scores of candidates that have been evaluated."""
        return self.history.scores(self._positions(masks, params))

    def block_losses(self, masks: Bools) -> Floats:
        """Evaluate, and return losses as (candidates, blocks of rows); infinite for a failure.

        Only a method with ``wants_block_losses = True`` gets these.
        """
        self.evaluate(masks)
        return self.losses_of([self.history.outcomes[i] for i in self._positions(masks, None)])

    def losses_of(self, outcomes: Sequence[Outcome]) -> Floats:
        details = [each.detail for each in outcomes]
        losses = np.full((len(details), max([4, *map(len, details)]) // 4), np.inf)
        for row, detail in zip(losses, details, strict=True):
            if detail:
                row[:] = np.frombuffer(detail, np.float32)
        # Without a squared error to follow, the blocks are the folds, and hold negated scores.
        return losses if self.evaluator.scoring.follows_squared_error else self._losses(-losses)

    def stage(self, key: str, compute: Callable[[], Array]) -> Array:
        """Run a slow step such as a ranking, unless an earlier attempt stored its output."""
        return self.archive.stage(key, compute)

    def choose(self, mask: Bools, params: Params | None = None) -> None:
        """Name the winner, an evaluated candidate. Otherwise the best fitness wins."""
        self.chosen = mask, self.default_params if params is None else params

    def note(self, text: str) -> None:
        self.notes.append(text)

    def fitness(self, scores: Floats, sizes: Array) -> Floats:
        losses = self._losses(scores)
        fitness = (1 - self.options.size_weight) * losses + self.options.size_weight * sizes / len(
            self.space.columns
        )
        return np.where(np.isnan(scores), np.inf, fitness)

    def eligible(self) -> Bools:
        """Which candidates in the history were fitted in full, and did not fail."""
        eligible: Bools = ~np.isnan(self.history.scores())
        eligible[list(self.partial)] = False
        return eligible

    def winner(self) -> int | None:
        """The winner's position in the history, or None if no full fit has succeeded."""
        if self.chosen is not None:
            position = self._positions(self.chosen[0][None], [self.chosen[1]])[0]
            if self.history.outcomes[position].error is None:
                return position
        sizes, eligible = self.history.sizes(), self.eligible()
        if not len(self.space.free):  # An earlier stage may have tried other columns.
            own = np.packbits(self.space.required).tobytes()
            eligible &= np.array([mask == own for mask, _ in self.history.keys], dtype=bool)
        fitness = np.where(eligible, self.fitness(self.history.scores(), sizes), np.inf)
        return int(np.lexsort((sizes, fitness.round(12)))[0]) if eligible.any() else None

    def _params(self, masks: Bools, params: Sequence[Params] | None) -> Sequence[Params]:
        return [self.default_params] * len(masks) if params is None else params

    def _positions(self, masks: Bools, params: Sequence[Params] | None) -> list[int]:
        return [self.history.positions[key] for key in keys_of(masks, self._params(masks, params))]

    def _losses(self, scores: Floats) -> Floats:
        """Losses without a unit: 1 - score, or the ratio to a constant predictor's loss."""
        if self._constant_score is None:
            first = next(
                (i for i, each in enumerate(self.history.outcomes) if each.error is None), None
            )
            if first is None:
                return scores
            self._constant_score = self._score_of_constant(first)
        if self._constant_score < 0:
            return scores / self._constant_score
        return 1 - scores / max(self._constant_score, 1)

    def _score_of_constant(self, first: int) -> float:
        """The score of predicting the mean, or 0 if the scorer is bounded."""
        scoring = self.evaluator.scoring
        if scoring.metric is not None and not scoring.name.startswith("neg_"):
            return 0.0
        if 0 < self.history.outcomes[first].score <= 1:
            return 0.0
        data = self.data
        if scoring.from_predictions:
            targets = np.eye(len(data.classes))[data.y] if len(data.classes) else data.y[:, None]
            guess = np.broadcast_to(targets.mean(axis=0), (1, *targets.shape)).copy()
            score = float(
                scoring.fold_scores(formulas.Predictions(truth_of(data), guess), data)[0, 0]
            )
        else:
            X = self.evaluator.scorer.columns_of(self.history.masks([first])[0])
            dummy = (DummyClassifier if len(data.classes) else DummyRegressor)().fit(X, data.labels)
            try:
                score = scoring.call(dummy, X, data.labels, data.sample_weight)
            except Exception:  # A user's scorer may read what only their own model has.
                score = self.history.outcomes[first].score
        return score if math.isfinite(score) else 0.0
