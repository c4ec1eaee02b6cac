"""Exact nearest neighbours for a whole population of column subsets, through JAX."""

from functools import partial
from typing import Any

import numpy as np

from featsift._core.arrays import Bools, Floats, Ints
from featsift._core.devices import import_jax, jax_device

jax = import_jax()
jnp = jax.numpy

CANDIDATES_PER_CALL = 8
DISTANCES_PER_CALL = {"cpu": 2**20, "gpu": 2**26}
COLUMNS_PER_PASS = 16


class JaxNeighbourIndex:
    """Finds the same neighbours as `NeighbourIndex`, on a CPU or a GPU.

    Distances are float64 sums in column order. Categories differ by 0 or 1, and ties go to the
    lower row number.
    """

    def __init__(self, X_scaled: Floats, categorical: Bools, device: str = "cpu") -> None:
        self.device = jax_device(device)
        self._distances_per_call = DISTANCES_PER_CALL[device]
        self._columns = np.array(X_scaled.T, dtype=np.float64, order="C")
        # Whole-number codes differ by 1 or more, so a cap of 1 makes their distance 0 or 1.
        for column in np.flatnonzero(categorical):
            self._columns[column] = np.unique(self._columns[column], return_inverse=True)[1]
        self._caps = np.where(categorical, 1.0, np.inf)

    def between_many(
        self, masks: Bools, queries: Ints, references: Ints, k: int, power: int = 2
    ) -> Ints:
        """Return (candidates, queries, k) row numbers, nearest first, padded with -1.

        `power` is 2 for Euclidean distance, or 1 for the sum of absolute differences.
        """
        found = np.full((len(masks), len(queries), k), -1, dtype=np.int32)
        if not (found.size and len(references)):
            return found
        references = np.sort(references)
        n_places = _rounded_up(len(references))
        fitting = max(self._distances_per_call // (CANDIDATES_PER_CALL * n_places), 1)
        n_queries = min(fitting, _rounded_up(len(queries)))
        with jax.enable_x64(True):
            put = partial(jax.device_put, device=self.device)
            pool = put(self._columns[:, np.resize(references, n_places)])
            start = put(np.where(np.arange(n_places) < len(references), 0, np.inf))
            chunks = [
                put(self._columns[:, np.resize(queries[first : first + n_queries], n_queries)])
                for first in range(0, len(queries), n_queries)
            ]
            for first in range(0, len(masks), CANDIDATES_PER_CALL):
                group = masks[first : first + CANDIDATES_PER_CALL]
                padded = np.pad(group, ((0, CANDIDATES_PER_CALL - len(group)), (0, 0)))
                caps = put(np.where(padded, self._caps, 0).T)
                # All chunks are queued before the first is read, so the device never waits.
                parts = [_nearest(chunk, pool, caps, start, k, power) for chunk in chunks]
                places = np.concatenate(jax.device_get(parts), axis=1)[: len(group), : len(queries)]
                found[first : first + len(group)] = np.where(places < 0, -1, references[places])
        return found


def _rounded_up(count: int) -> int:
    """One of eight sizes per doubling, so that folds of nearly equal size compile once."""
    step = 1 << max(count.bit_length() - 4, 3)
    return -(-count // step) * step


def _nearest_places(queries: Any, pool: Any, caps: Any, start: Any, k: int, power: int) -> Any:
    def add_column(distances: Any, column: tuple[Any, Any, Any]) -> tuple[Any, None]:
        query, reference, cap = column
        gaps = query[:, None] - reference
        terms = gaps * gaps if power == 2 else jnp.abs(gaps)
        # A cap of 0 masks the column. Capping also keeps the compiler from fusing the product
        # into the sum, which would round differently from the CPU kernels.
        return distances + jnp.minimum(terms, cap[:, None, None]), None

    shape = (caps.shape[1], queries.shape[1], pool.shape[1])
    distances = jax.lax.scan(
        add_column, jnp.broadcast_to(start, shape), (queries, pool, caps), unroll=COLUMNS_PER_PASS
    )[0]
    places = jnp.arange(pool.shape[1], dtype=jnp.int32)

    def next_nearest(last: tuple[Any, Any], _: None) -> tuple[tuple[Any, Any], Any]:
        distance, place = (each[..., None] for each in last)
        later = (distances > distance) | ((distances == distance) & (places > place))
        left = jnp.where(later, distances, jnp.inf)
        distance, place = left.min(axis=2), left.argmin(axis=2).astype(jnp.int32)
        return (distance, place), jnp.where(distance < jnp.inf, place, -1)

    before_all = jnp.full(shape[:2], -1.0, jnp.float64), jnp.zeros(shape[:2], jnp.int32)
    return jnp.moveaxis(jax.lax.scan(next_nearest, before_all, length=k)[1], 0, 2)


_nearest = jax.jit(_nearest_places, static_argnums=(4, 5))
