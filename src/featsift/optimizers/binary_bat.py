"""The binary bat algorithm."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from featsift._core.arrays import Bools, Floats
from featsift._core.checks import number
from featsift.optimizers.swarm import Swarm, SwarmOptimizer
from featsift.optimizers.transfers import v_shape

_MAX_VELOCITY = 6


@dataclass(frozen=True)
class BinaryBat(SwarmOptimizer):
    """Binary bat (Mirjalili 2014). Its positions are bits, so it needs no transfer.

    `loudness` is the chance of accepting a move that is no worse. Each bit is copied from the
    best point with chance 1 - `pulse_rate`.
    """

    transfer: str = field(default="threshold", init=False, repr=False)
    loudness: float = 0.25
    pulse_rate: float = 0.5
    max_frequency: float = 2.0

    binary: ClassVar[bool] = True

    def init(self, start: Floats, rng: Generator) -> Swarm:
        number("loudness", self.loudness, 0, 1)
        number("pulse_rate", self.pulse_rate, 0, 1)
        number("max_frequency", self.max_frequency, 0)
        swarm = super().init((start > 0.5).astype(np.float64), rng)
        swarm.memory["velocity"] = np.zeros(start.shape)
        return swarm

    def move(self, swarm: Swarm, progress: float, rng: Generator) -> Floats:
        bits, best, velocity = swarm.positions, swarm.leaders[0], swarm.memory["velocity"]
        frequency, flip, pulse = rng.random((3, *bits.shape))
        velocity += (bits - best) * self.max_frequency * frequency
        velocity.clip(-_MAX_VELOCITY, _MAX_VELOCITY, out=velocity)
        flipped = np.abs(bits - (flip < v_shape(velocity)))
        return np.asarray(np.where(pulse >= self.pulse_rate, best, flipped))

    def accepts(self, swarm: Swarm, fitness: Floats, rng: Generator) -> Bools:
        return (fitness <= swarm.fitness) & (rng.random(len(fitness)) < self.loudness)
