"""Scoring on a Dask cluster.

Scattered data is lost with the worker that holds it. So the scheduler holds the scorer, and gives
it to every worker, those that join later too.
"""

import pickle
import time
import uuid
from concurrent.futures import CancelledError
from contextlib import ExitStack, nullcontext, suppress
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any

from featsift._core.notices import with_notices
from featsift._core.threads import single_threaded
from featsift.errors import OptionError, WorkersLostError, import_extra
from featsift.evaluation.workers.local import (
    Chunk,
    Reply,
    Workers,
    first_line,
    lost,
    packed,
    received,
)
from featsift.evaluation.workers.scorer import FoldScorer

if TYPE_CHECKING:
    import distributed
else:
    distributed = import_extra("distributed", "dask")

# How long to wait for the scheduler, and for a worker when there is none.
PATIENCE_SECONDS = 15.0
_DEATHS = (CancelledError, distributed.KilledWorker, distributed.client.ClosedClientError, OSError)


class ClusterWorkers(Workers):
    task_seconds = 0.05

    def __init__(self, scorer: FoldScorer, address: str) -> None:
        super().__init__(scorer, 1)
        self.name, parcel = f"featsift-{uuid.uuid4().hex}", _Parcel(packed(scorer))
        with ExitStack() as opened:
            try:
                client = distributed.Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
                self.client = opened.enter_context(client)
                client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
            except (OSError, ValueError) as error:
                raise OptionError(
                    f"No Dask scheduler with workers answered at {address}: {first_line(error)}"
                ) from error
            opened.callback(_withdraw, client, self.name)
            try:
                client.register_plugin(parcel, name=self.name)
            except ImportError as error:
                raise OptionError(_unimportable(error)) from error
            self.count, self.resources = sum(client.nthreads().values()), opened.pop_all()

    def run(self, chunks: list[Chunk], method: str = "__call__") -> list[list[Any]]:
        try:
            futures = [
                self.client.submit(_run, self.name, method, *each, pure=False) for each in chunks
            ]
            return received([self._awaited(future) for future in futures])
        except _DEATHS as error:
            cause = "The Dask scheduler is gone, or one task killed several workers."
            raise lost(cause, error) from error

    def _awaited(self, future: Any) -> Reply:
        last_seen = time.monotonic()
        while time.monotonic() - last_seen < PATIENCE_SECONDS:
            with suppress(TimeoutError):
                return future.result(timeout=1)  # type: ignore[no-any-return]
            if self.client.status == "running" and self.client.nthreads():
                last_seen = time.monotonic()
        raise WorkersLostError(
            "The cluster has no workers left. Start some and run the same command again: "
            "a study with a run folder resumes."
        )


class _Parcel(distributed.WorkerPlugin):
    """A packed scorer, which each worker opens once and shares among its threads."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    def setup(self, worker: Any) -> None:
        self.lock = Lock()

    @cached_property
    def scorer(self) -> FoldScorer:
        try:
            return pickle.loads(self.packed)  # type: ignore[no-any-return]
        except (ImportError, AttributeError) as error:
            raise OptionError(_unimportable(error)) from error


def _run(name: str, method: str, *chunk: Any) -> Reply:
    parcel = distributed.get_worker().plugins[name]
    with parcel.lock:
        scorer = parcel.scorer
        predictor = scorer.route[0]
    alone = predictor is not None and not predictor.threaded
    with parcel.lock if alone else nullcontext(), single_threaded():
        return with_notices(lambda: getattr(scorer, method)(*chunk))


def _withdraw(client: Any, name: str) -> None:
    # The scheduler or a worker may be gone, and the search's own error matters more.
    with suppress(Exception):
        if client.status == "running":
            client.unregister_worker_plugin(name)


def _unimportable(error: Exception) -> str:
    return (
        f"A Dask worker cannot load the scorer ({error}). Install the same featsift, and the "
        "estimator's own module, on every worker."
    )
