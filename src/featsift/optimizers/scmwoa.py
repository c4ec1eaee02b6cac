"""A sine-cosine and modified whale hybrid."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from featsift._core.arrays import Bools, Floats
from featsift.optimizers.swarm import Swarm, SwarmOptimizer


@dataclass(frozen=True)
class SCMWOA(SwarmOptimizer):
    """Sine-cosine search crossed with a whale optimizer that explores through three agents.

    Reconstructed: the paper (El-kenawy et al. 2022) was not available, so this is not exact.
    """

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Floats:
        x, best = swarm.positions, swarm.leaders[0]
        reach, spread = 2 * (1 - progress), 1 - progress**2
        branch, step, emphasis, turn, across, towards = rng.random((6, len(x), 1))
        step, turn = reach * (2 * step - 1), 2 * turn - 1

        # The sine and the cosine of a uniform angle have one distribution, so one serves.
        angle, weight = rng.random((2, *x.shape))
        wave = x + reach * np.cos(2 * np.pi * angle) * np.abs(2 * weight * best - x)
        spiral = best + np.abs(best - x) * (np.exp(turn) * np.cos(2 * np.pi * turn))
        encircle = best - step * np.abs(2 * emphasis * best - x)
        p, q, w = x[rng.integers(len(x), size=(3, len(x)))]
        explore = p + spread * across * (q - w) + (1 - spread) * towards * (best - p)

        whale = np.where(branch < 0.75, spiral, np.where(np.abs(step) < 1, encircle, explore))
        return np.asarray(np.where(branch < 0.5, wave, whale))

    def accepts(self, swarm: Swarm, fitness: Floats, rng: Generator) -> Bools:
        return fitness <= swarm.fitness
