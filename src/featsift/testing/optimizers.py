"""The conformance check for optimizers."""

from typing import Any

import numpy as np

from featsift._core.arrays import Floats
from featsift.optimizers.base import Optimizer, planned, population_size, started
from featsift.testing.common import no_global_randomness, no_threads_left, require
from featsift.testing.selectors import check_selector

_N_DIMS = 30
_SHORT_RUN, _LONG_RUN = 180, 900


def check_optimizer(optimizer: Any, *, improves: bool | None = None) -> None:
    """Check the ask/tell contract, then run `check_selector` on the optimizer as a method.

    With `improves`, it must also beat random draws at finding a planted bit pattern. That is the
    default, unless the optimizer is `memoryless`.
    """
    require(isinstance(optimizer, Optimizer), "it lacks population_size, init, ask or tell")
    with no_global_randomness(), no_threads_left():
        first, again, other = (_proposals(optimizer, seed, _SHORT_RUN) for seed in (0, 0, 1))
        # Resuming replays a run from the start, on the same object.
        require(np.array_equal(first, again), "one seed gives different runs")
        require(not np.array_equal(first, other), "it ignores the seed")
        _proposals(optimizer, 0, _SHORT_RUN, fails=True)
    if improves is None:
        improves = not getattr(optimizer, "memoryless", False)
    if improves:
        runs = [_proposals(optimizer, seed, _LONG_RUN) for seed in range(3)]
        found = np.mean([np.sort(_wrong_bits(run))[:30] for run in runs])
        draws = np.random.default_rng(0).random((20, _LONG_RUN, _N_DIMS))
        by_chance = np.sort(_wrong_bits(draws))[:, :30].mean()
        require(
            found < by_chance - 0.5,
            f"it does not beat random draws: {found:.1f} wrong bits against {by_chance:.1f}",
        )
    check_selector(optimizer)


def _wrong_bits(points: Floats) -> Floats:
    return np.asarray(((points > 0.5) != np.arange(_N_DIMS) % 2).sum(axis=-1), dtype=np.float64)


def _proposals(optimizer: Optimizer, seed: int, budget: int, fails: bool = False) -> Floats:
    """Every point proposed in one run. With `fails`, about half of them score inf."""
    rng = np.random.default_rng(seed)
    start = rng.random((population_size(optimizer), _N_DIMS))
    optimizer = planned(optimizer, budget)
    batches, n_points = [], 0
    with started(optimizer, start.copy(), rng) as state:
        while n_points < budget:
            points = optimizer.ask(state, n_points / budget, rng)
            if not n_points:
                require(np.array_equal(points > 0.5, start > 0.5), "its first batch is not `start`")
            if not len(points):
                break
            require(points.shape[1:] == (_N_DIMS,), f"it proposes a batch of shape {points.shape}")
            require(((points >= 0) & (points <= 1)).all(), "it proposes points outside the cube")
            batches.append(points.copy())
            n_points += len(points)
            fitness = (_wrong_bits(points) + 1) / _N_DIMS
            if fails:
                fitness[points[:, 0] > 0.5] = np.inf
            state = optimizer.tell(state, points, fitness, rng)
    return np.concatenate(batches)[:budget]
