"""Hyperparameter ranges, and their mapping to the unit interval."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from featsift._core.checks import is_number, is_whole, one_of
from featsift.errors import OptionError

_RANGE_KEYS = ("low", "high", "step", "log")


@dataclass(frozen=True)
class Int:
    """Whole numbers from `low` to `high`, both included."""

    low: int
    high: int
    step: int = 1
    log: bool = False

    def __post_init__(self) -> None:
        if not all(map(is_whole, (self.low, self.high, self.step))):
            raise OptionError(f"{self} needs whole numbers. Use Float for fractions.")
        _check_bounds(self, stepped=self.step != 1)

    def grid(self) -> Sequence[int]:
        """Every value, in order."""
        return range(self.low, self.high + 1, self.step)

    def decode(self, unit: float) -> int:
        """The value at `unit`, between 0 and 1."""
        if self.log:
            value = round(_geometric(self.low - 0.5, self.high + 0.5, unit))
            return int(min(max(value, self.low), self.high))
        values = self.grid()
        return values[_slot(unit, len(values))]

    def __contains__(self, value: Any) -> bool:
        return is_whole(value) and int(value) in self.grid()

    def describe(self) -> Any:
        return plain(asdict(self))


@dataclass(frozen=True)
class Float:
    """Numbers from `low` to `high`, both included."""

    low: float
    high: float
    step: float | None = None
    log: bool = False

    def __post_init__(self) -> None:
        if not all(map(is_number, (self.low, self.high, 1 if self.step is None else self.step))):
            raise OptionError(f"{self} needs finite numbers. Use Choice for other values.")
        _check_bounds(self, stepped=self.step is not None)

    def grid(self) -> Sequence[float] | None:
        """Every value in order, or None for a continuous range."""
        return [self._value(slot) for slot in range(self._n_values)] if self._n_values else None

    def decode(self, unit: float) -> float:
        """The value at `unit`, between 0 and 1."""
        if self._n_values:
            return self._value(_slot(unit, self._n_values))
        if self.log:
            return self._clipped(_geometric(self.low, self.high, unit))
        return self._clipped(self.low + unit * (self.high - self.low))

    def nearest(self, value: float) -> float:
        """The closest value that the range holds."""
        if self.step is None:
            return self._clipped(value)
        return self._value(min(round((value - self.low) / self.step), self._n_values - 1))

    def __contains__(self, value: Any) -> bool:
        return is_number(value) and bool(value == self.nearest(value))

    def describe(self) -> Any:
        bounds = {"low": float(self.low), "high": float(self.high), "log": self.log}
        return bounds if self.step is None else bounds | {"step": float(self.step)}

    @property
    def _n_values(self) -> int:
        if self.step is None:
            return int(self.low == self.high)
        return math.floor((self.high - self.low) / self.step + 1e-9) + 1

    def _value(self, slot: int) -> float:
        # Rounded, so that three steps of 0.1 give 0.3 and each point has one spelling.
        return self._clipped(float(f"{self.low + slot * (self.step or 0):.14g}"))

    def _clipped(self, value: float) -> float:
        return float(min(max(value, self.low), self.high))


@dataclass(frozen=True)
class Choice:
    """One of the listed values."""

    values: Sequence[Any]

    def __post_init__(self) -> None:
        if isinstance(self.values, str) or not isinstance(self.values, Iterable):
            raise OptionError(f"Choice takes a list of values, not {self.values!r}.")
        values = [each.item() if isinstance(each, np.generic) else each for each in self.values]
        if not values:
            raise OptionError("A choice needs at least one value.")
        if len({repr(each) for each in values}) < len(values):
            raise OptionError(f"The choice {values} repeats a value. List each once.")
        object.__setattr__(self, "values", tuple(values))

    def grid(self) -> Sequence[Any]:
        """Every value, in order."""
        return self.values

    def decode(self, unit: float) -> Any:
        """The value at `unit`, between 0 and 1."""
        return self.values[_slot(unit, len(self.values))]

    def __contains__(self, value: Any) -> bool:
        # By repr, since 1 and 1.0 are equal but mean different things to scikit-learn.
        return repr(value) in map(repr, self.values)

    def describe(self) -> Any:
        return plain(self.values)


Range = Int | Float | Choice  # Not a `type` alias, since isinstance takes it.


def parse_param(name: str, value: Any) -> Any:
    """Read a hyperparameter as JSON or TOML give it.

    A list is a `Choice`. ``{low, high, step, log}`` is an `Int` if its numbers are whole and a
    `Float` otherwise. Anything else is returned as it is.
    """
    try:
        if isinstance(value, list | range):
            return Choice(value)
        if not isinstance(value, Mapping) or not {*_RANGE_KEYS, "min", "max"} & set(value):
            return value
        for key in value:
            one_of("key", key, _RANGE_KEYS)
        if not {"low", "high"} <= set(value):
            raise OptionError(f"A range needs both low and high, but got {dict(value)}.")
        whole = all(is_whole(value[key]) for key in value if key != "log")
        return Int(**value) if whole else Float(**value)
    except OptionError as error:
        raise OptionError(f"params.{name}: {error}") from None


def plain(value: Any) -> Any:
    """`value` in the types that JSON has. Other objects become their repr."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(each) for each in value]
    return value if value is None or isinstance(value, str | int | float) else repr(value)


def _check_bounds(bounds: Int | Float, stepped: bool) -> None:
    if bounds.low > bounds.high:
        raise OptionError(f"{bounds} is empty, since low is above high. Swap them.")
    if bounds.step is not None and bounds.step <= 0:
        raise OptionError(f"{bounds} needs a step above 0.")
    if not isinstance(bounds.log, bool):
        raise OptionError(f"{bounds} needs log to be true or false.")
    if bounds.log and bounds.low <= 0:
        raise OptionError(f"{bounds} is on a log scale, so low must be above 0.")
    if bounds.log and stepped:
        raise OptionError(f"{bounds} has both a step and a log scale. Drop one, or use a Choice.")


def _slot(unit: float, n_values: int) -> int:
    return min(max(int(unit * n_values), 0), n_values - 1)


def _geometric(low: float, high: float, unit: float) -> float:
    return math.exp(math.log(low) + unit * (math.log(high) - math.log(low)))
