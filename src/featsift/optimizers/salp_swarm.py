"""The salp swarm algorithm."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.random import Generator

from featsift._core.arrays import Floats
from featsift._core.checks import whole_number
from featsift.optimizers.swarm import Swarm, SwarmOptimizer


@dataclass(frozen=True)
class SalpSwarm(SwarmOptimizer):
    """Salp swarm (Mirjalili 2017): leaders sample around the best point, and a chain follows.

    Half of the agents lead, unless `n_leaders` is given.
    """

    n_leaders: int | None = None

    def init(self, start: Floats, rng: Generator) -> Swarm:
        if self.n_leaders is not None:
            whole_number("n_leaders", self.n_leaders, 1, len(start))
        return super().init(start, rng)

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Floats:
        n_leaders = self.n_leaders or max(len(swarm.positions) // 2, 1)
        reach = 2 * math.exp(-((4 * progress) ** 2))
        moved = swarm.positions.copy()
        steps = reach * (2 * rng.random(moved[:n_leaders].shape) - 1)
        moved[:n_leaders] = swarm.leaders[0] + steps
        chain = moved[n_leaders - 1 :]
        # einsum, since a BLAS product may round differently with its number of threads.
        chain[:] = np.einsum("ij,jd->id", _chain_weights(len(chain)), chain)
        return moved


@lru_cache(maxsize=8)
def _chain_weights(length: int) -> Floats:
    """The recurrence "halfway to where the salp ahead has moved", solved for a whole chain."""
    places = np.arange(length)
    weights: Floats = np.tril(0.5 ** (np.abs(places[:, None] - places) + 1))
    weights[:, 0] *= 2
    return weights
