"""The one loop that runs any ask/tell optimizer as a selection method."""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from featsift._core.arrays import Bools, Floats
from featsift.optimizers.base import Optimizer, planned, population_size, started
from featsift.search.method import Method
from featsift.search_spaces.cube import Cube

if TYPE_CHECKING:
    from featsift.search.search import Search

# An optimizer has stalled when less than this share of its proposals is new.
_STALLED = 0.25
_FEWEST_TO_JUDGE = 20
_SWEEP_BATCH = 256


@dataclass(frozen=True)
class PopulationSearch(Method):
    """Search columns and hyperparameters together with an ask/tell optimizer.

    Proposals are repaired, never penalised, and the optimizer is told the points as they were
    scored. When it keeps proposing known candidates, it restarts around the best one.
    """

    optimizer: Optimizer

    tunes_params: ClassVar[bool] = True

    def run(self, search: Search) -> None:
        _Loop(self.optimizer, search).run()


class _Loop:
    def __init__(self, optimizer: Optimizer, search: Search) -> None:
        self.optimizer = optimizer
        self.search = search
        self.size = population_size(optimizer)
        self.rng = np.random.default_rng(search.seed)
        self.cube = Cube(search.space, getattr(optimizer, "binary", False))
        self.memoryless = getattr(optimizer, "memoryless", False)
        self.unvisited = search.space.candidates(search.space.subsets())
        self.best = np.zeros(self.cube.n_dims)
        self.best_fitness = np.inf

    def run(self) -> None:
        search, cube = self.search, self.cube
        if not cube.n_dims:
            self._sweep()
            return
        radius = 1
        while search.remaining > 0:
            afresh = self.memoryless or self.best_fitness == np.inf or radius > cube.most
            if afresh:
                start = cube.draw(self.size, self.rng)
            else:
                start = cube.scatter(self.best, self.size, radius, self.rng)
            fitness_before, budget_before = self.best_fitness, search.remaining
            self._follow(start)
            barren = budget_before - search.remaining < _STALLED * self.size
            if self.best_fitness < fitness_before or afresh:
                radius = 1
            elif barren:
                radius *= 2
            # Even random draws are mostly known, so listing what is left is the quicker way.
            if barren and afresh and not search.space.continuous and not self._sweep():
                return

    def _sweep(self) -> bool:
        """Score the next few candidates that nobody has proposed. Return False if none are left."""
        search = self.search
        enough = max(search.remaining - _SWEEP_BATCH, 0)
        while search.remaining > enough:
            batch = list(islice(self.unvisited, _SWEEP_BATCH))
            if not batch:
                return False
            params = [values for _, values in batch] if search.space.ranges else None
            search.evaluate(np.array([mask for mask, _ in batch]), params)
        return True

    def _follow(self, start: Floats) -> None:
        """Run the optimizer from `start` until it stalls or ends."""
        search, rng = self.search, self.rng
        optimizer = planned(self.optimizer, search.remaining)
        is_start = True
        n_proposed, budget_before = 0, search.remaining
        with started(optimizer, start, rng) as state:
            while search.remaining > 0:
                points = np.clip(optimizer.ask(state, search.progress, rng), 0.0, 1.0)
                if not len(points):
                    return
                if hasattr(optimizer, "to_bits") and not is_start:
                    switches = optimizer.to_bits(state, points, rng)
                else:
                    switches = points > 0.5
                masks = self._masks(points, switches, is_start)
                fitness = search.evaluate(masks, self.cube.params(points))
                self._record(points, masks, fitness)
                state = optimizer.tell(state, points, fitness, rng)
                is_start, n_proposed = False, n_proposed + len(points)
                if self.memoryless:
                    return
                if n_proposed >= max(self.size, _FEWEST_TO_JUDGE):
                    if budget_before - search.remaining < _STALLED * n_proposed:
                        return
                    n_proposed, budget_before = 0, search.remaining

    def _masks(self, points: Floats, switches: Bools, is_start: bool) -> Bools:
        cube = self.cube
        switches, best = switches[:, : cube.n_groups], self.best[: cube.n_groups] > 0.5
        if cube.sparse and not is_start:
            switches = cube.restrain(switches, best, self.rng)
        # Clipping and bits leave many ties, which must not favour the table's first columns.
        priority = points[:, : cube.n_groups] + 1e-3 * self.rng.random(switches.shape)
        # Newcomers outrank the rest, or a subset at the size cap could never change.
        priority += switches & ~best
        return cube.masks(switches, priority)

    def _record(self, points: Floats, masks: Bools, fitness: Floats) -> None:
        """Move the points to where they were scored, and remember the best."""
        cube = self.cube
        switches = masks[:, cube.space.free]
        if cube.binary or getattr(self.optimizer, "keeps_bits", False):
            points[:, : cube.n_groups] = switches
        else:
            cube.align(points, switches)
        best = fitness.argmin()
        if fitness[best] < self.best_fitness:
            self.best, self.best_fitness = points[best].copy(), fitness[best]
