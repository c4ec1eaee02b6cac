"""Where a scorer runs: here, on threads, or in joblib's processes."""

import pickle
import signal
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import joblib

from featsift._core.local_modules import local_modules
from featsift._core.notices import Notice, with_notices
from featsift._core.threads import single_threaded, thread_map
from featsift.errors import OptionError, WorkersLostError
from featsift.evaluation.workers.scorer import FoldScorer

# The arguments of one call of the scorer, or of one of its methods.
type Chunk = tuple[Any, ...]
type Reply = tuple[list[Any], list[Notice]]


class Workers:
    """Threads, or this thread alone."""

    task_seconds = 0.005
    """A task this long makes the cost of handing it over negligible."""

    def __init__(self, scorer: FoldScorer, count: int) -> None:
        self.scorer, self.count, self.resources = scorer, count, ExitStack()

    def run(self, chunks: list[Chunk], method: str = "__call__") -> list[list[Any]]:
        with single_threaded():
            return thread_map(
                lambda chunk: getattr(self.scorer, method)(*chunk), chunks, self.count
            )

    def close(self) -> None:
        self.resources.close()


class ProcessWorkers(Workers):
    """joblib's processes, each of which reads the scorer once from a file."""

    task_seconds = 0.05

    def __init__(self, scorer: FoldScorer, count: int) -> None:
        super().__init__(scorer, count)
        parcel = packed(scorer)
        self.path = Path(
            self.resources.enter_context(TemporaryDirectory(prefix="featsift-")), "scorer"
        )
        self.path.write_bytes(parcel)
        # A terminal sends Ctrl-C to the workers too. This process hears it, and ends them.
        deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
        parallel = joblib.Parallel(count, batch_size=1, max_nbytes=None, **deaf)
        self.parallel = self.resources.enter_context(parallel)

    def run(self, chunks: list[Chunk], method: str = "__call__") -> list[list[Any]]:
        try:
            return received(
                self.parallel(joblib.delayed(_run)(self.path, method, each) for each in chunks)
            )
        except (BrokenExecutor, CancelledError) as error:
            cause = "A worker died, perhaps for lack of memory; fewer jobs need less."
            raise lost(cause, error) from error


def received(replies: list[Reply]) -> list[list[Any]]:
    for notice in (notice for _, notices in replies for notice in notices):
        notice.warn()
    return [outcomes for outcomes, _ in replies]


def lost(cause: str, error: BaseException) -> WorkersLostError:
    return WorkersLostError(
        f"{cause} A study with a run folder has kept its work: run it again to resume. "
        f"({first_line(error)})"
    )


def packed(scorer: FoldScorer) -> bytes:
    for module in local_modules():
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(scorer))
    except (pickle.PicklingError, TypeError) as error:
        raise OptionError(
            f"The estimator or scorer cannot be sent to workers ({error}). Use n_jobs=1."
        ) from error


@lru_cache(maxsize=1)
def _opened(parcel: Path) -> FoldScorer:
    return pickle.loads(parcel.read_bytes())  # type: ignore[no-any-return]


def _run(parcel: Path, method: str, chunk: Chunk) -> Reply:
    scorer = _opened(parcel)
    with single_threaded():
        return with_notices(lambda: getattr(scorer, method)(*chunk))


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
