"""The rows that a model sets aside to check itself."""

import numpy as np

from featsift._core.arrays import Ints

VALIDATION_SHARE = 0.1
MIN_VALIDATION_ROWS = 10


def validation_split(y: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return shuffled (training, validation) rows, with a tenth of each class for validation.

    Every class keeps training rows. Validation is empty if it would be too small to trust.
    """
    order = rng.permutation(len(y))
    held = np.zeros(len(y), dtype=bool)
    for label in np.unique(y):
        places = np.flatnonzero(y[order] == label)
        held[places[: round(len(places) * VALIDATION_SHARE)]] = True
    if held.sum() < MIN_VALIDATION_ROWS:
        held[:] = False
    return order[~held], order[held]
