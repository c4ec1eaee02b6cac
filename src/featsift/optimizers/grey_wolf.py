"""The grey wolf optimizer."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from featsift._core.arrays import Floats
from featsift.optimizers.swarm import Swarm, SwarmOptimizer


@dataclass(frozen=True)
class GreyWolf(SwarmOptimizer):
    """Grey wolf optimizer (Mirjalili 2014): wolves close in on the three best points seen.

    ``transfer="s"`` gives the second binary form of Emary (2016).
    """

    n_best: ClassVar[int] = 3

    @property
    def keeps_bits(self) -> bool:
        return self.transfer == "s"

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Floats:
        leaders = swarm.leaders[:, None]
        step, emphasis = 2 * rng.random((2, len(leaders), *swarm.positions.shape))
        offsets = (step - 1) * np.abs(emphasis * leaders - swarm.positions)
        moved: Floats = leaders.sum(axis=0) - 2 * (1 - progress) * offsets.sum(axis=0)
        return moved / len(leaders)
