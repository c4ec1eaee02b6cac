"""The ask/tell contract, and the plainest loop over it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from featsift._core.arrays import Floats
from featsift._core.checks import whole_number


@runtime_checkable
class Optimizer(Protocol):
    """Proposes points of the unit cube, and learns from their fitness. Lower is better.

    The object holds settings only. All that changes in a run lives in the state, and all
    randomness comes from `rng`. docs/plugins.md lists the optional members.
    """

    @property
    def population_size(self) -> int: ...

    def init(self, start: Floats, rng: Generator) -> Any:
        """Return the state of a new run from `start`, of shape (population, dimensions)."""

    def ask(self, state: Any, progress: float, rng: Generator) -> Floats:
        """Return a batch of points: `start` at first, and an empty batch when done.

        `progress` is the share of the budget spent.
        """

    def tell(self, state: Any, positions: Floats, fitness: Floats, rng: Generator) -> Any:
        """Return the next state, given the batch as it was scored. A failure is inf.

        Repair may have moved the points since `ask`.
        """


def minimize(
    optimizer: Optimizer,
    objective: Callable[[Floats], ArrayLike],
    n_dims: int,
    n_iterations: int,
    rng: Generator,
    start: ArrayLike | None = None,
) -> tuple[Floats, float]:
    """Return the best point found and its value, after a first batch and `n_iterations` more.

    `objective` maps a batch of points to their values. The first batch is uniform, apart from
    its leading points, which `start` may give.
    """
    points = rng.random((population_size(optimizer), n_dims))
    if start is not None:
        given = np.atleast_2d(np.asarray(start, dtype=np.float64))[: len(points)]
        points[: len(given)] = given
    optimizer = planned(optimizer, len(points) * (n_iterations + 1))
    best, best_value = points[0], np.inf
    with started(optimizer, points, rng) as state:
        for iteration in range(n_iterations + 1):
            positions = optimizer.ask(state, iteration / max(n_iterations, 1), rng)
            if not len(positions):
                break
            values = np.fmin(np.asarray(objective(positions), dtype=np.float64), np.inf)
            if iteration == 0 or values.min() < best_value:
                best, best_value = positions[values.argmin()].copy(), float(values.min())
            state = optimizer.tell(state, positions, values, rng)
    return best, best_value


@contextmanager
def started(optimizer: Optimizer, start: Floats, rng: Generator) -> Iterator[Any]:
    """Give the first state of a run, and let the optimizer release what it holds afterwards."""
    state = optimizer.init(start, rng)
    try:
        yield state
    finally:
        if hasattr(optimizer, "close"):
            optimizer.close(state)


def planned(optimizer: Optimizer, n_evaluations: int) -> Optimizer:
    """Tell the budget to an optimizer that must fix its schedule in advance."""
    return optimizer.for_budget(n_evaluations) if hasattr(optimizer, "for_budget") else optimizer


def population_size(optimizer: Optimizer) -> int:
    return whole_number("population_size", optimizer.population_size)
