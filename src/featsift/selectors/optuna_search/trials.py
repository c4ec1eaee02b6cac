"""The ask/tell loop around an Optuna study."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import optuna
from optuna.trial import TrialState

from featsift._core.arrays import Bools, Floats
from featsift.search_spaces import BoundSpace
from featsift.search_spaces.cube import Cube
from featsift.selectors.optuna_search.coding import ColumnCoding, ParamCoding
from featsift.selectors.rankers.anova import Anova

if TYPE_CHECKING:
    from featsift.search.search import Search

type Candidate = tuple[Bools, dict[str, Any]]

_MOST_GROUPS = 64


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


class Trials:
    """The ask/tell loop around one study."""

    def __init__(
        self, search: Search, space: BoundSpace, study: optuna.Study, size: int, rungs: list[int]
    ) -> None:
        self.search, self.space, self.study = search, space, study
        self.size, self.rungs = size, rungs
        self.params, self.columns = ParamCoding(space), ColumnCoding(_shortlisted(search, space))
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
            trial.set_user_attr("features", names_of(self.space, mask))
        alive = dict(zip(trials, batch, strict=True))
        try:
            self._prune(alive)
            if not alive:
                return
            fitnesses = evaluate(self.search, list(alive.values()))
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
            fitnesses = evaluate(self.search, partial, final=False)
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


def evaluate(search: Search, batch: list[Candidate], final: bool = True) -> Floats:
    return search.evaluate(*_batch(batch), final=final)


def names_of(space: BoundSpace, mask: Bools) -> list[str]:
    return [space.columns[column] for column in np.flatnonzero(mask)]
