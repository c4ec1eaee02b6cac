"""Random search."""

from dataclasses import dataclass
from typing import ClassVar

from numpy.random import Generator

from featsift._core.arrays import Floats
from featsift.optimizers.swarm import Swarm, SwarmOptimizer


@dataclass(frozen=True)
class RandomSearch(SwarmOptimizer):
    """Independent random draws: the baseline that other optimizers must beat."""

    memoryless: ClassVar[bool] = True

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Floats:
        return rng.random(swarm.positions.shape)
