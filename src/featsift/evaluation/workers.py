"""Where a job runs: here, on threads, in joblib's processes, or on a Dask cluster."""

import pickle
import tempfile
import uuid
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle
import joblib

from featsift.arrays import Bools, Params
from featsift.classifiers.threads import thread_map
from featsift.errors import OptionError, SearchError, import_extra
from featsift.evaluation.job import Job, Outcome, single_threaded

Chunk = tuple[Bools, Sequence[Params]]
CONNECT_SECONDS = 15


class Workers:
    """Threads, or this thread alone."""

    task_seconds = 0.005
    """A task this long makes the cost of handing it over negligible."""

    def __init__(self, job: Job, count: int) -> None:
        self.job, self.count = job, count

    def run(self, chunks: list[Chunk]) -> list[list[Outcome]]:
        with single_threaded():
            return thread_map(lambda chunk: self.job(*chunk), chunks, self.count)

    def close(self) -> None:
        pass


class _JoblibWorkers(Workers):
    task_seconds = 0.05
    deaths: tuple[type[BaseException], ...] = (BrokenExecutor, CancelledError)

    def __init__(self, job: Job, count: int) -> None:
        super().__init__(job, count)
        self.resources = ExitStack()
        try:
            self.parcel, backend = self._ship(job)
            parallel = joblib.Parallel(
                self.count, backend, batch_size=1, pre_dispatch="all", max_nbytes=None
            )
            self.parallel = self.resources.enter_context(parallel)
        except BaseException:
            self.close()
            raise

    def _ship(self, job: Job) -> tuple[Any, Any]:
        """Send the job once. Return what stands for it in tasks, and joblib's backend."""
        folder = self.resources.enter_context(tempfile.TemporaryDirectory(prefix="featsift-"))
        path = Path(folder, "job")
        path.write_bytes(_packed(job))
        return path, None

    def run(self, chunks: list[Chunk]) -> list[list[Outcome]]:
        try:
            return list(self.parallel(joblib.delayed(_run)(self.parcel, *each) for each in chunks))
        except self.deaths as error:
            raise SearchError(
                "A worker died, perhaps for lack of memory. A study with a run folder has kept its "
                f"work: run it again to resume, with fewer jobs if need be. ({_first_line(error)})"
            ) from error

    def close(self) -> None:
        self.resources.close()


class _DaskWorkers(_JoblibWorkers):
    task_seconds = 0.1

    def __init__(self, job: Job, address: str) -> None:
        self.address = address
        super().__init__(job, 1)

    def _ship(self, job: Job) -> tuple[Any, Any]:
        distributed = import_extra("distributed", "dask")
        self.deaths += (distributed.KilledWorker, OSError)
        try:
            client = distributed.Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
            self.resources.enter_context(client)
            client.wait_for_workers(1, timeout=CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise OptionError(
                f"No Dask scheduler with workers answered at {self.address}: {_first_line(error)}"
            ) from error
        parcel = _Parcel(_packed(job))
        config = joblib.parallel_config("dask", client=client, scatter=[parcel])
        # joblib takes the sequential path for n_jobs=1, which would keep the work here.
        self.count = max(sum(client.nthreads().values()), 2)
        with config as settings:
            return parcel, settings["backend"]


class _Parcel:
    """A packed job, opened once by each worker that is given it."""

    def __init__(self, packed: bytes) -> None:
        self.packed, self.name = packed, uuid.uuid4().hex

    def read_bytes(self) -> bytes:
        return self.packed


def start_workers(job: Job, n_jobs: int, scheduler: str | None) -> Workers:
    if scheduler is not None:
        return _DaskWorkers(job, scheduler)
    predictor = job.plan[0]
    if predictor is not None:
        return Workers(job, n_jobs if predictor.threaded else 1)
    return _JoblibWorkers(job, n_jobs) if n_jobs > 1 else Workers(job, 1)


def _packed(job: Job) -> bytes:
    try:
        return bytes(cloudpickle.dumps(job))
    except (pickle.PicklingError, TypeError) as error:
        raise OptionError(
            f"The estimator or scorer cannot be sent to workers ({error}). Use n_jobs=1."
        ) from error


@lru_cache(maxsize=1)
def _opened(parcel: Path | _Parcel) -> Job:
    return pickle.loads(parcel.read_bytes())  # type: ignore[no-any-return]


def _run(parcel: Path | _Parcel, masks: Bools, params: Sequence[Params]) -> list[Outcome]:
    job = _opened(parcel)
    with single_threaded():
        return job(masks, params)


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
