"""Checks of a model's options, and the rows it sets aside to check itself."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from featsift.arrays import Ints
from featsift.errors import OptionError, unknown_name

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


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def positive_number(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise OptionError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, known: Collection[Any]) -> Any:
    if value not in tuple(known):
        raise OptionError(unknown_name(name, value, known))
    return value
