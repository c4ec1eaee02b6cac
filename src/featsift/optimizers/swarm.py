"""What the built-in metaheuristics share: a population of agents and the best points seen."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator

from featsift._core.arrays import Array, Bools, Floats
from featsift._core.checks import one_of
from featsift.optimizers.transfers import TRANSFERS


@dataclass
class Swarm:
    """The state of one run."""

    positions: Floats
    fitness: Floats
    leaders: Floats
    """The best points ever scored, best first. Empty until the first batch is told."""
    leader_fitness: Floats
    memory: dict[str, Array] = field(default_factory=dict)
    """What else one algorithm carries between batches."""


@dataclass(frozen=True)
class SwarmOptimizer:
    """A subclass says how agents move, and which moves they accept."""

    population_size: int = 30
    transfer: str = "threshold"

    n_best: ClassVar[int] = 1

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Floats:
        raise NotImplementedError

    def accepts(self, swarm: Swarm, fitness: Floats, rng: Generator) -> Any:
        """Which agents take their move: one flag each, or one for all."""
        return True

    def init(self, start: Floats, rng: Generator) -> Swarm:
        one_of("transfer", self.transfer, TRANSFERS)
        return Swarm(start, np.full(len(start), np.inf), start[:0], np.empty(0))

    def ask(self, state: Swarm, progress: float, rng: Generator) -> Floats:
        if not len(state.leaders):
            return state.positions.copy()
        return self.move(state, progress, rng).clip(0, 1)

    def to_bits(self, state: Swarm, positions: Floats, rng: Generator) -> Bools:
        return TRANSFERS[self.transfer](positions, state.positions, rng)

    def tell(self, state: Swarm, positions: Floats, fitness: Floats, rng: Generator) -> Swarm:
        fitness = np.fmin(fitness, np.inf)
        accepted = np.asarray(self.accepts(state, fitness, rng) if len(state.leaders) else True)
        seen = np.concatenate([state.leader_fitness, fitness])
        best = seen.argsort(kind="stable")[: self.n_best]
        return Swarm(
            np.where(accepted[..., None], positions, state.positions),
            np.where(accepted, fitness, state.fitness),
            np.concatenate([state.leaders, positions])[best],
            seen[best],
            state.memory,
        )


def signs(rng: Generator, shape: tuple[int, ...]) -> Floats:
    return np.copysign(1.0, rng.random(shape) - 0.5)
