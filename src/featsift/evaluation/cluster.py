"""Running a job on a Dask cluster, as a joblib backend.

joblib's own Dask backend scatters data, which is lost with the worker that holds it, and never
hears of a task whose worker died. Here the scheduler holds the job and gives it to every worker,
those that join later too.
"""

import pickle
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import cached_property
from threading import Lock
from typing import TYPE_CHECKING, Any

import joblib

from featsift.arrays import Bools, Params
from featsift.classifiers.threads import single_threaded
from featsift.errors import OptionError, WorkersLostError, import_extra
from featsift.evaluation.job import Job
from featsift.evaluation.workers import JoblibWorkers, Reply, first_line, packed
from featsift.notices import with_notices

if TYPE_CHECKING:
    import distributed
else:
    distributed = import_extra("distributed", "dask")

# How long to wait for the scheduler, and for a worker when there is none.
PATIENCE_SECONDS = 15.0


class ClusterWorkers(JoblibWorkers):
    task_seconds, ahead = 0.05, "all"
    loss = "The Dask scheduler is gone, or one task killed several workers."
    deaths = (
        *JoblibWorkers.deaths,
        distributed.KilledWorker,
        distributed.client.ClosedClientError,
        OSError,
    )

    def __init__(self, job: Job, address: str) -> None:
        self.address = address
        super().__init__(job, 1)

    def _ship(self, job: Job) -> tuple[Callable[..., Reply], Any, Any]:
        name, parcel = f"featsift-{uuid.uuid4().hex}", _Parcel(packed(job))
        try:
            client = distributed.Client(
                self.address, timeout=PATIENCE_SECONDS, set_as_default=False
            )
            self.resources.enter_context(client)
            client.wait_for_workers(1, timeout=PATIENCE_SECONDS)
        except (OSError, ValueError) as error:
            raise OptionError(
                f"No Dask scheduler with workers answered at {self.address}: {first_line(error)}"
            ) from error
        self.resources.callback(_withdraw, client, name)
        try:
            client.register_plugin(parcel, name=name)
        except ImportError as error:
            raise OptionError(_unimportable(error)) from error
        self.count = sum(client.nthreads().values())
        return _run, name, _Backend(client)


class _Backend(joblib.ParallelBackendBase):
    def __init__(self, client: Any) -> None:
        super().__init__()
        self.client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        # With one job, joblib would do the work in this process.
        return max(n_jobs, 2)

    def submit(self, func: Any, callback: Any = None) -> Any:
        ((function, arguments, _),) = func.items
        return self.client.submit(function, *arguments, pure=False), callback

    def retrieve_result(self, out: Any, timeout: float | None = None) -> list[Any]:
        (future, callback), last_seen = out, time.monotonic()
        while True:
            with suppress(TimeoutError):
                outcomes = future.result(timeout=1)
                callback()
                return [outcomes]
            if self.client.status == "running" and self.client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > PATIENCE_SECONDS:
                raise WorkersLostError(
                    "The cluster has no workers left. Start some and run the same command again: "
                    "a study with a run folder resumes."
                )


class _Parcel(distributed.WorkerPlugin):
    """A packed job, which each worker opens once and shares among its threads."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    def setup(self, worker: Any) -> None:
        self.lock = Lock()

    @cached_property
    def job(self) -> Job:
        try:
            return pickle.loads(self.packed)  # type: ignore[no-any-return]
        except (ImportError, AttributeError) as error:
            raise OptionError(_unimportable(error)) from error


def _run(name: str, masks: Bools, params: Sequence[Params]) -> Reply:
    parcel = distributed.get_worker().plugins[name]
    with parcel.lock:
        job = parcel.job
        predictor = job.plan[0]
    alone = predictor is not None and not predictor.threaded
    with parcel.lock if alone else nullcontext(), single_threaded():
        return with_notices(lambda: job(masks, params))


def _withdraw(client: Any, name: str) -> None:
    # The scheduler or a worker may be gone, and the search's own error matters more.
    with suppress(Exception):
        if client.status == "running":
            client.unregister_worker_plugin(name)


def _unimportable(error: Exception) -> str:
    return (
        f"A Dask worker cannot load the job ({error}). Install the same featsift, and the "
        "estimator's own module, on every worker."
    )
