"""Transfer functions, which turn positions into bits."""

import numpy as np
from numpy.random import Generator

from featsift._core.arrays import Bools, Floats


def v_shape(velocity: Floats) -> Floats:
    """The chance that a bit flips."""
    return np.asarray(np.abs(2 / np.pi * np.arctan(np.pi / 2 * velocity)))


def threshold(positions: Floats, previous: Floats, rng: Generator) -> Bools:
    return positions > 0.5


def s_shaped(positions: Floats, previous: Floats, rng: Generator) -> Bools:
    chance: Floats = 1 / (1 + np.exp(-10 * (positions - 0.5)))
    return rng.random(positions.shape) < chance


def v_shaped(positions: Floats, previous: Floats, rng: Generator) -> Bools:
    return (previous > 0.5) ^ (rng.random(positions.shape) < v_shape(10 * (positions - previous)))


TRANSFERS = {"threshold": threshold, "s": s_shaped, "v": v_shaped}
