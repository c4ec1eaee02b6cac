"""Checks of a single option. Each returns the value, or raises `OptionError`."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from featsift.errors import OptionError, unknown_name


def is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def whole_number(name: str, value: Any, least: int = 1, most: float = math.inf) -> int:
    if not is_whole(value) or not least <= value <= most:
        raise OptionError(f"{name} must be a whole number {_span(least, most)}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, least: float, most: float = math.inf) -> float:
    if not is_number(value) or not least <= value <= most:
        raise OptionError(f"{name} must be a number {_span(least, most)}, not {value!r}.")
    return float(value)


def positive_number(name: str, value: Any) -> float:
    if not is_number(value) or value <= 0:
        raise OptionError(f"{name} must be a number above 0, not {value!r}.")
    return float(value)


def one_of(name: str, value: Any, known: Iterable[Any]) -> Any:
    if value not in (choices := tuple(known)):
        raise OptionError(unknown_name(name, value, choices))
    return value


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and not (is_whole(n_jobs) and n_jobs != 0):
        raise OptionError(f"n_jobs is a number of workers, or -1 for every core, not {n_jobs!r}.")


def _span(least: float, most: float) -> str:
    return f"of at least {least}" if most == math.inf else f"from {least} to {most}"
