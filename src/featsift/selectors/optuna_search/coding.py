"""Subsets and hyperparameter ranges as Optuna's distributions."""

from typing import Any

import numpy as np
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from featsift._core.arrays import Bools
from featsift.search_spaces import BoundSpace, Float, Int, Range
from featsift.search_spaces.cube import Cube


class ParamCoding:
    """Hyperparameter ranges as Optuna's distributions."""

    def __init__(self, space: BoundSpace) -> None:
        self.ranges = space.ranges
        self.distributions = {name: _distribution(each) for name, each in space.ranges.items()}

    def encode(self, params: dict[str, Any]) -> dict[str, Any]:
        return {
            name: params[name] if isinstance(values, Int | Float) else repr(params[name])
            for name, values in self.ranges.items()
        }

    def decode(self, sampled: dict[str, Any]) -> dict[str, Any]:
        return {name: _value(values, sampled[name]) for name, values in self.ranges.items()}


class ColumnCoding:
    """Subsets as Optuna's distributions, one per free group."""

    def __init__(self, space: BoundSpace) -> None:
        self.cube = Cube(space)
        # Under a tight cap most samples need repair, so the sampler chooses its priorities too.
        switch = FloatDistribution(0, 1) if self.cube.sparse else CategoricalDistribution([0, 1])
        names = (f"use {space.columns[column]}" for column in space.free)
        self.distributions: dict[str, BaseDistribution] = dict.fromkeys(names, switch)

    def encode(self, mask: Bools) -> dict[str, Any]:
        switches = mask[self.cube.space.free].astype(float if self.cube.sparse else int)
        return dict(zip(self.distributions, switches.tolist(), strict=True))

    def decode(self, samples: list[dict[str, Any]]) -> Bools:
        points = np.array([[each[name] for name in self.distributions] for each in samples], float)
        return self.cube.masks(points > 0.5, points)


def _distribution(values: Range) -> BaseDistribution:
    if isinstance(values, Int):
        return IntDistribution(values.low, values.decode(1), values.log, values.step)
    if isinstance(values, Float):
        high = values.high if values.step is None else values.decode(1)
        return FloatDistribution(values.low, high, values.log, values.step)
    # Optuna stores only plain values, and cannot tell 1 from 1.0 or True.
    return CategoricalDistribution([repr(value) for value in values.values])


def _value(values: Range, sampled: Any) -> Any:
    if isinstance(values, Int):
        return sampled
    if isinstance(values, Float):
        return values.nearest(sampled)
    return next(value for value in values.values if repr(value) == sampled)
