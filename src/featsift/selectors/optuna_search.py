"""Optuna's samplers as selection methods, and as a tuning stage on fixed columns."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import TrialState, create_trial

from featsift.arrays import Bools, Floats
from featsift.errors import OptionError
from featsift.optimizers.base import check_setting
from featsift.search_spaces import BoundSpace, Float, Int, Range
from featsift.search_spaces.cube import Cube
from featsift.search_spaces.ranges import is_whole
from featsift.selectors.rankers.anova import Anova

if TYPE_CHECKING:
    from featsift.selectors.search import Search

Candidate = tuple[Bools, dict[str, Any]]

# Hyperband hashes this name to put trials in brackets, so it must not vary.
_STUDY_NAME = "featsift"
_REDUCTION_FACTOR = 3
_GRID_BATCH = 64
_MOST_GROUPS = 64


class _OptunaMethod:
    tunes_params: ClassVar[bool] = True

    def run(self, search: Search) -> None:
        """Search columns and hyperparameters together."""
        self._search(search, search.space)

    def tune(self, search: Search, mask: Bools) -> None:
        """Search hyperparameters only, on the columns of `mask`."""
        size = int(mask.sum())
        fixed = replace(
            search.space, required=mask, allowed=mask, min_features=size, max_features=size
        )
        self._search(search, fixed)

    def _search(self, search: Search, space: BoundSpace) -> None:
        raise NotImplementedError


@dataclass(frozen=True)
class Grid(_OptunaMethod):
    """Visit each valid candidate once, smallest subsets first, as far as the budget reaches."""

    exhaustive: ClassVar[bool] = True

    def _search(self, search: Search, space: BoundSpace) -> None:
        for name in space.continuous:
            raise OptionError(
                f"A grid cannot list the values of params.{name} = {space.ranges[name]}. "
                "Give it a step, list its values, or use the method 'tpe'."
            )
        study = _new_study(search, ["fitness"], optuna.samplers.RandomSampler(search.seed))
        coding = _Params(space)
        candidates = space.candidates(space.subsets())
        while batch := list(islice(candidates, min(_GRID_BATCH, max(search.remaining, 1)))):
            if search.remaining <= 0:
                search.note("The budget ran out before the end of the grid. Raise it to finish.")
                return
            for (mask, params), fitness in zip(batch, _evaluate(search, batch), strict=True):
                trial = create_trial(
                    state=TrialState.COMPLETE if np.isfinite(fitness) else TrialState.FAIL,
                    value=float(fitness) if np.isfinite(fitness) else None,
                    params=coding.encode(params),
                    distributions=coding.distributions,
                    user_attrs={"features": _names(space, mask)},
                )
                study.add_trial(trial)


@dataclass(frozen=True)
class TPE(_OptunaMethod):
    """Optuna's tree-structured Parzen estimator, asked for `batch_size` trials at a time.

    With `hyperband`, an estimator that has an `epochs` parameter is first fitted for a few epochs,
    and only promising trials get them all. Each fit counts against the budget.
    """

    batch_size: int = 4
    hyperband: bool = True

    def _search(self, search: Search, space: BoundSpace) -> None:
        check_setting("batch_size", self.batch_size, 1, whole=True)
        epochs = space.fixed.get("epochs", search.estimator.get_params().get("epochs"))
        rungs, pruner = [], None
        if self.hyperband and is_whole(epochs) and "epochs" not in space.ranges:
            powers = (_REDUCTION_FACTOR**power for power in range(int(epochs).bit_length()))
            # A rung close to the full number of epochs would save nothing.
            rungs = [rung for rung in powers if 2 * rung <= epochs]
        if rungs:
            pruner = optuna.pruners.HyperbandPruner(1, int(epochs), _REDUCTION_FACTOR)
        sampler = optuna.samplers.TPESampler(seed=search.seed)
        study = _new_study(search, ["fitness"], sampler, pruner)
        _Trials(search, space, study, self.batch_size, rungs).run()


@dataclass(frozen=True)
class NSGA2(_OptunaMethod):
    """Optuna's NSGA-II, on two objectives: fitness, and the subset's size or cost."""

    population_size: int = 30

    def _search(self, search: Search, space: BoundSpace) -> None:
        check_setting("population_size", self.population_size, 2, whole=True)
        sampler = optuna.samplers.NSGAIISampler(
            population_size=self.population_size, seed=search.seed
        )
        objectives = ["fitness", "size" if space.costs is None else "cost"]
        study = _new_study(search, objectives[: 2 if len(space.free) else 1], sampler)
        _Trials(search, space, study, self.population_size, rungs=[]).run()


class _Params:
    """Hyperparameter ranges as Optuna's distributions."""

    def __init__(self, space: BoundSpace) -> None:
        self.ranges = space.ranges
        self.distributions = {name: _distribution(each) for name, each in space.ranges.items()}

    def encode(self, params: dict[str, Any]) -> dict[str, Any]:
        return {
            name: params[name] if isinstance(values, Int | Float) else repr(params[name])
            for name, values in self.ranges.items()
        }

    def decode(self, sampled: dict[str, Any]) -> dict[str, Any]:
        return {name: _value(values, sampled[name]) for name, values in self.ranges.items()}


class _Columns:
    """Subsets as Optuna's distributions, one per free group."""

    def __init__(self, space: BoundSpace) -> None:
        self.cube = Cube(space)
        # Under a tight cap most samples need repair, so the sampler chooses its priorities too.
        switch = FloatDistribution(0, 1) if self.cube.sparse else CategoricalDistribution([0, 1])
        names = (f"use {space.columns[column]}" for column in space.free)
        self.distributions: dict[str, BaseDistribution] = dict.fromkeys(names, switch)

    def encode(self, mask: Bools) -> dict[str, Any]:
        switches = mask[self.cube.space.free].astype(float if self.cube.sparse else int)
        return dict(zip(self.distributions, switches.tolist(), strict=True))

    def decode(self, samples: list[dict[str, Any]]) -> Bools:
        points = np.array([[each[name] for name in self.distributions] for each in samples], float)
        return self.cube.masks(points > 0.5, points)


def _shortlisted(search: Search, space: BoundSpace) -> BoundSpace:
    """On a wide table, leave only the groups with the best ANOVA F to the sampler.

    Its time per trial grows with its parameters, and it learns little about hundreds of them.
    """
    size = max(min(4 * Cube(space).most, _MOST_GROUPS), _MOST_GROUPS // 4, 2 * space.packing.need)
    if len(space.free) <= max(size, _MOST_GROUPS):
        return space
    order = Anova().search_order(search)
    heads = space.heads[order[(space.allowed & ~space.required)[order]]]
    best = list(dict.fromkeys(heads.tolist()))[:size]
    # One valid subset stays within reach, whatever the best groups cost.
    allowed = np.isin(space.heads, best) | space.prefixes(order, [space.min_features])[0]
    search.note(
        f"Optuna samples from {allowed.sum()} of the {len(allowed)} columns, shortlisted by ANOVA "
        "F. To search them all, use 'auto' or an optimizer such as 'grey-wolf'."
    )
    return replace(space, allowed=allowed, max_features=min(space.max_features, int(allowed.sum())))


class _Trials:
    """The ask/tell loop around one study."""

    def __init__(
        self, search: Search, space: BoundSpace, study: optuna.Study, size: int, rungs: list[int]
    ) -> None:
        self.search, self.space, self.study = search, space, study
        self.size, self.rungs = size, rungs
        self.params, self.columns = _Params(space), _Columns(_shortlisted(search, space))
        self.distributions = self.params.distributions | self.columns.distributions
        self.unvisited = space.candidates(space.subsets())
        self.rng = np.random.default_rng(search.seed)
        self.best, self.best_fitness = space.required, np.inf

    def run(self) -> None:
        search = self.search
        while search.remaining > 0:
            before = search.remaining
            n_trials = min(self.size, before)
            self._score(*self._sample(n_trials))
            # A converged sampler would burn time on repeats, so other candidates fill its batch.
            n_missing = n_trials - (before - search.remaining)
            if 2 * n_missing > n_trials and not self._explore(n_missing):
                return

    def _sample(self, n_trials: int) -> tuple[list[optuna.Trial], list[Candidate]]:
        trials = [self.study.ask(self.distributions) for _ in range(n_trials)]
        samples = [trial.params for trial in trials]
        params = map(self.params.decode, samples)
        return trials, list(zip(self.columns.decode(samples), params, strict=True))

    def _explore(self, count: int) -> bool:
        """Score up to `count` new candidates. Return False if none are left."""
        batch: dict[tuple[bytes, str], Candidate] = {}
        for mask, params in chain(self._variations(4 * count), self.unvisited):
            if self.search.is_new(*_batch([(mask, params)]))[0]:
                batch[mask.tobytes(), repr(params)] = mask, params
            if len(batch) == count:
                break
        trials = []
        for mask, params in batch.values():
            self.study.enqueue_trial(self.params.encode(params) | self.columns.encode(mask))
            trials.append(self.study.ask(self.distributions))
        if batch:
            self._score(trials, list(batch.values()))
        return bool(batch)

    def _variations(self, count: int) -> Iterator[Candidate]:
        """Subsets close to the best one, with random hyperparameter values."""
        cube = self.columns.cube
        centre = self.rng.random(cube.n_dims)
        centre[: cube.n_groups] = self.best[cube.space.free]
        points = cube.scatter(centre, count + 1, 2, self.rng)
        groups = points[:, : cube.n_groups]
        params = cube.params(points) or [{}] * len(points)
        return zip(cube.masks(groups > 0.5, groups), params, strict=True)

    def _score(self, trials: list[optuna.Trial], batch: list[Candidate]) -> None:
        for trial, (mask, _) in zip(trials, batch, strict=True):
            trial.set_user_attr("features", _names(self.space, mask))
        alive = dict(zip(trials, batch, strict=True))
        try:
            self._prune(alive)
            if not alive:
                return
            fitnesses = _evaluate(self.search, list(alive.values()))
            for trial, fitness in zip(list(alive), fitnesses.tolist(), strict=True):
                mask, _ = alive.pop(trial)
                if fitness < self.best_fitness:
                    self.best, self.best_fitness = mask, fitness
                burden = mask.sum() if self.space.costs is None else self.space.costs[mask].sum()
                # A failure is told as inf. Samplers ignore failed trials, and would repeat them.
                self.study.tell(trial, [fitness, float(burden)][: len(self.study.directions)])
        finally:
            for trial in alive:
                self.study.tell(trial, state=TrialState.FAIL)

    def _prune(self, alive: dict[optuna.Trial, Candidate]) -> None:
        """Fit for few epochs, then more, and remove from `alive` the trials that fall behind."""
        for epochs in self.rungs:
            # A partial fit cannot win, so the survivors' full fits must stay within the budget.
            if not alive or self.search.remaining < 2 * len(alive):
                return
            partial = [(mask, params | {"epochs": epochs}) for mask, params in alive.values()]
            fitnesses = _evaluate(self.search, partial, final=False)
            for trial, fitness in zip(alive, fitnesses.tolist(), strict=True):
                trial.report(fitness, epochs)
            behind = [trial for trial in alive if trial.should_prune()]
            if len(behind) == len(alive) and self.best_fitness == np.inf:
                behind.pop(int(fitnesses.argmin()))
            for trial in behind:
                del alive[trial]
                self.study.tell(trial, state=TrialState.PRUNED)


def _batch(batch: list[Candidate]) -> tuple[Bools, list[dict[str, Any]] | None]:
    params = [params for _, params in batch]
    return np.array([mask for mask, _ in batch]), params if any(params) else None


def _evaluate(search: Search, batch: list[Candidate], final: bool = True) -> Floats:
    return search.evaluate(*_batch(batch), final=final)


def _names(space: BoundSpace, mask: Bools) -> list[str]:
    return [space.columns[column] for column in np.flatnonzero(mask)]


def _distribution(values: Range) -> BaseDistribution:
    if isinstance(values, Int):
        return IntDistribution(values.low, values.decode(1), values.log, values.step)
    if isinstance(values, Float):
        high = values.high if values.step is None else values.decode(1)
        return FloatDistribution(values.low, high, values.log, values.step)
    # Optuna stores only plain values, and cannot tell 1 from 1.0 or True.
    return CategoricalDistribution([repr(value) for value in values.values])


def _value(values: Range, sampled: Any) -> Any:
    if isinstance(values, Int):
        return sampled
    if isinstance(values, Float):
        return values.nearest(sampled)
    return next(value for value in values.values if repr(value) == sampled)


def _new_study(
    search: Search,
    objectives: list[str],
    sampler: optuna.samplers.BaseSampler,
    pruner: optuna.pruners.BasePruner | None = None,
) -> optuna.Study:
    with _unannounced():
        study = optuna.create_study(
            study_name=_STUDY_NAME,
            sampler=sampler,
            pruner=pruner,
            directions=["minimize"] * len(objectives),
        )
    study.set_user_attr("objectives", objectives)
    search.keep_trials(study)
    return study


@contextmanager
def _unannounced() -> Iterator[None]:
    """Drop Optuna's note that our study exists, and leave the user's verbosity alone."""

    def is_not_ours(record: logging.LogRecord) -> bool:
        return not record.getMessage().endswith(_STUDY_NAME)

    logger = logging.getLogger(optuna.storages.InMemoryStorage.__module__)
    logger.addFilter(is_not_ours)
    try:
        yield
    finally:
        logger.removeFilter(is_not_ours)
