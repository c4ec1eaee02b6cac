"""Where a job runs: here, on threads, or in joblib's processes."""

import pickle
import signal
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import joblib

from featsift.arrays import Bools, Params
from featsift.classifiers.threads import single_threaded, thread_map
from featsift.errors import OptionError, WorkersLostError
from featsift.evaluation.archive import Outcome
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.job import Job
from featsift.local_modules import local_modules
from featsift.notices import Notice, with_notices

# About what processes take to start, and a table on which a few fits take as long.
START_SECONDS, LARGE_TABLE_CELLS = 1.5, 2_000_000

type Chunk = tuple[Bools, Sequence[Params]]
type Reply = tuple[list[Outcome], list[Notice]]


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


class JoblibWorkers(Workers):
    task_seconds = 0.05
    have_started = False
    """joblib keeps its processes for a while, so a later search finds them running."""
    seconds_without = 0.0
    """How long this process has spent on work that they could have shared."""
    ahead = "2*n_jobs"
    """Tasks handed over in advance. Past its queue's length, loky fails noisily on Ctrl-C."""
    loss = "A worker died, perhaps for lack of memory; fewer jobs need less."
    deaths: tuple[type[BaseException], ...] = (BrokenExecutor, CancelledError)

    def __init__(self, job: Job, count: int) -> None:
        super().__init__(job, count)
        self.resources = ExitStack()
        try:
            self.task, self.parcel, backend = self._ship(job)
            parallel = joblib.Parallel(
                self.count,
                backend,
                batch_size=1,
                pre_dispatch=self.ahead,
                max_nbytes=None,
                # A terminal sends Ctrl-C to the workers too. This process hears it, and ends them.
                initializer=signal.signal,
                initargs=(signal.SIGINT, signal.SIG_IGN),
            )
            self.parallel = self.resources.enter_context(parallel)
        except BaseException:
            self.close()
            raise

    @classmethod
    def pay_off(cls, data: Dataset) -> bool:
        is_large = data.frame.size > LARGE_TABLE_CELLS
        return cls.have_started or is_large or cls.seconds_without > START_SECONDS

    def _ship(self, job: Job) -> tuple[Callable[..., Reply], Any, Any]:
        """Send the job once. Return a task's function, its first argument, and joblib's backend."""
        folder = self.resources.enter_context(tempfile.TemporaryDirectory(prefix="featsift-"))
        path = Path(folder, "job")
        path.write_bytes(packed(job))
        JoblibWorkers.have_started = True
        return _run, path, None

    def run(self, chunks: list[Chunk]) -> list[list[Outcome]]:
        try:
            replies = self.parallel(
                joblib.delayed(self.task)(self.parcel, *each) for each in chunks
            )
        except self.deaths as error:
            raise WorkersLostError(
                f"{self.loss} A study with a run folder has kept its work: run it again to resume. "
                f"({first_line(error)})"
            ) from error
        for notice in (notice for _, notices in replies for notice in notices):
            notice.warn()
        return [outcomes for outcomes, _ in replies]

    def close(self) -> None:
        self.resources.close()


def packed(job: Job) -> bytes:
    for module in local_modules():
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(job))
    except (pickle.PicklingError, TypeError) as error:
        raise OptionError(
            f"The estimator or scorer cannot be sent to workers ({error}). Use n_jobs=1."
        ) from error


@lru_cache(maxsize=1)
def _opened(parcel: Path) -> Job:
    return pickle.loads(parcel.read_bytes())  # type: ignore[no-any-return]


def _run(parcel: Path, masks: Bools, params: Sequence[Params]) -> Reply:
    job = _opened(parcel)
    with single_threaded():
        return with_notices(lambda: job(masks, params))


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
