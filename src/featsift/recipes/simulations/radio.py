"""The first-order radio energy model, in joules, bits and metres."""

import numpy as np

from featsift._core.arrays import Floats

PACKET_BITS = 4000
ELECTRONICS, FREE_SPACE, MULTIPATH, AGGREGATION = 50e-9, 10e-12, 0.0013e-12, 5e-9
CROSSOVER = (FREE_SPACE / MULTIPATH) ** 0.5

RECEIVING = PACKET_BITS * ELECTRONICS
AGGREGATING = PACKET_BITS * AGGREGATION


def sending(distance: Floats) -> Floats:
    """The energy that one packet costs its sender."""
    amplifier = np.where(distance < CROSSOVER, FREE_SPACE * distance**2, MULTIPATH * distance**4)
    return PACKET_BITS * (ELECTRONICS + amplifier)
