"""Population-based incremental learning, as a featsift optimizer."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np


@dataclass(frozen=True)
class PBIL:
    """Shift each bit's chance of being set towards the best point of every batch."""

    population_size: int = 30
    learning_rate: float = 0.2

    binary: ClassVar[bool] = True

    def init(self, start, rng):
        bits = (start > 0.5).astype(float)
        return bits.mean(axis=0), bits

    def ask(self, state, progress, rng):
        _, batch = state
        return batch

    def tell(self, state, positions, fitness, rng):
        chances, _ = state
        chances = chances + self.learning_rate * (positions[fitness.argmin()] - chances)
        batch = rng.random(positions.shape) < np.clip(chances, 0.02, 0.98)
        return chances, batch.astype(float)
