"""Henry gas solubility optimization."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from featsift._core.arrays import Bools, Floats
from featsift._core.checks import whole_number
from featsift.optimizers.swarm import Swarm, SwarmOptimizer, signs

_REFERENCE_TEMPERATURE = 298.15


@dataclass(frozen=True)
class HGSO(SwarmOptimizer):
    """Henry gas solubility optimization (Hashim 2019).

    Agents follow the best of their group and the best point seen, under a pull towards small
    subsets. The worst tenth to fifth start afresh in each batch.
    """

    n_groups: int = 5

    def init(self, start: Floats, rng: Generator) -> Swarm:
        whole_number("n_groups", self.n_groups)
        swarm = super().init(start, rng)
        group = np.arange(len(start)) * self.n_groups // len(start)
        henry, cooling = rng.random((2, self.n_groups))[:, group]
        swarm.memory.update(
            peers=group[:, None] == group,
            solubility=0.05 * henry * 100 * rng.random(len(start)),
            cooling=0.01 * cooling,
        )
        return swarm

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Floats:
        positions, memory = swarm.positions, swarm.memory
        n_agents = len(positions)
        chill = math.exp(progress) - 1 / _REFERENCE_TEMPERATURE
        memory["solubility"] *= np.exp(-memory["cooling"] * chill)
        ranked = swarm.fitness.argsort(kind="stable")
        group_best = positions[ranked[memory["peers"][:, ranked].argmax(axis=1)]]
        to_group, to_best = rng.random((2, *positions.shape))
        to_group *= _interaction(swarm)[:, None] * (group_best - positions)
        to_best *= memory["solubility"][:, None] * swarm.leaders[0] - positions
        moved: Floats = positions + signs(rng, (n_agents, 1)) * (to_group + to_best)

        worst = ranked[n_agents - round(n_agents * (0.1 + 0.1 * rng.random())) :]
        moved[worst] = rng.random((len(worst), positions.shape[1]))
        memory["restarted"] = worst
        return moved

    def accepts(self, swarm: Swarm, fitness: Floats, rng: Generator) -> Bools:
        accepted = fitness < swarm.fitness
        accepted[swarm.memory["restarted"]] = True
        return accepted


def _interaction(swarm: Swarm) -> Floats:
    best = float(swarm.leader_fitness[0])
    if not math.isfinite(best):
        return np.ones(len(swarm.fitness))
    shift = 0.05 - min(best, 0)
    return np.exp(-(best + shift) / (swarm.fitness + shift))
