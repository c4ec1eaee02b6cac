"""Threads for compiled kernels.

joblib polls for results every 10 ms, longer than a whole population takes on a small table, so
work that releases the GIL runs on a plain pool instead.
"""

import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _pool(n_threads: int, process: int) -> ThreadPoolExecutor:
    # Keyed by process, because a forked child inherits the pool but not its threads.
    return ThreadPoolExecutor(n_threads, thread_name_prefix="featsift")


def thread_map[Item, Output](
    function: Callable[[Item], Output], items: Iterable[Item], n_jobs: int
) -> list[Output]:
    """Apply `function` to each item on up to `n_jobs` threads, and keep the order."""
    work = list(items)
    if n_jobs <= 1 or len(work) <= 1:
        return [function(item) for item in work]
    pool = _pool(n_jobs - 1, os.getpid())
    futures = [pool.submit(function, item) for item in work[1:]]
    try:
        # The caller works too, on whatever the pool has not begun. So nested maps cannot deadlock.
        done = {0: function(work[0])}
        for index in range(len(work) - 1, 0, -1):
            if futures[index - 1].cancel():
                done[index] = function(work[index])
        return [done[i] if i in done else futures[i - 1].result() for i in range(len(work))]
    finally:
        for future in futures:
            future.cancel()


@lru_cache(maxsize=1)
def _thread_libraries(n_modules: int) -> ThreadpoolController:
    # Finding them takes milliseconds, and only an import can add one.
    return ThreadpoolController()


def single_threaded() -> AbstractContextManager[Any]:
    """Pin BLAS and OpenMP, so that workers do not multiply threads or change any rounding."""
    return _thread_libraries(len(sys.modules)).limit(limits=1)  # type: ignore[no-any-return]
