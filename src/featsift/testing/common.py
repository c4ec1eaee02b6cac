"""What the checks share."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from featsift._core.arrays import Floats, Ints


def require(condition: Any, problem: str) -> None:
    """Like `assert`, but still active under ``python -O``."""
    if not condition:
        raise AssertionError(problem)


def planted_table(n_rows: int, n_columns: int, signal: list[int], seed: int) -> tuple[Floats, Ints]:
    """Noise with balanced binary labels, which shift the `signal` columns."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(n_rows) % 2
    X = rng.normal(size=(n_rows, n_columns))
    X[:, signal] += 2.0 * y[:, None]
    return X, y


@contextmanager
def no_global_randomness() -> Iterator[None]:
    before = _global_random_state()
    yield
    require(_global_random_state() == before, "it draws from a global random generator")


@contextmanager
def no_threads_left() -> Iterator[None]:
    before = set(threading.enumerate())
    yield
    require(set(threading.enumerate()) <= before, "it leaves a thread running")


def _global_random_state() -> tuple[Any, ...]:
    _, key, *rest = np.random.get_state()  # noqa: NPY002
    return np.asarray(key).tobytes(), rest, random.getstate()
