"""Why a model failed: the machine, one of its columns, or only this candidate."""

import re
from bisect import bisect_left
from collections.abc import Callable

import numpy as np
import pandas as pd

from featsift.errors import ColumnError, MachineError
from featsift.tables.frames import factorize, kind_of

# How compiled libraries, which have no MemoryError, say that they ran out.
_EXHAUSTED = re.compile(r"(?i)bad_alloc|out of memory|resource.exhausted|can't start new thread")
_KINDS = {"category": "text or categories", "date": "dates", "duration": "durations"}
MOST_SUSPECTS = 30


def raise_if_machine_fault(error: Exception) -> None:
    """What the machine did says nothing about a candidate, and must not be stored against it."""
    if isinstance(error, MemoryError | MachineError):
        raise error
    is_compiler = type(error).__module__.startswith("numba")
    if is_compiler or isinstance(error, OSError | ImportError) or _EXHAUSTED.search(str(error)):
        raise MachineError(
            f"The machine failed while a subset was scored ({type(error).__name__}: "
            f"{str(error)[:300]}). Nothing wrong was stored. Put that right and run again."
        ) from error


def is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C during a compiled kernel can surface as the cause of a SystemError."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or is_interrupt(error.__cause__)
    )


def raise_if_column_fault(
    frame: pd.DataFrame, fails: Callable[[pd.DataFrame], bool], model: str, error: Exception
) -> None:
    """Raise if the model, which fails on `frame`, works with harmless numbers in place of columns.

    Replacing columns, rather than removing them, clears a model that needs a certain number.
    """
    names, rng = frame.columns.tolist(), np.random.default_rng(0)
    harmless = pd.DataFrame(rng.integers(2, size=frame.shape).astype(float), columns=names)

    def fails_without(replaced: list[str]) -> bool:
        return fails(pd.concat([frame.drop(columns=replaced), harmless[replaced]], axis=1)[names])

    if not fails_without(names):
        first = bisect_left(range(1, len(names)), True, key=lambda n: fails_without(names[n:]))
        culprit = names[first]
    else:
        # A step may insist on its own kind of column, such as text.
        suspects = [name for name in names if _contents(frame[name])][:MOST_SUSPECTS]
        culprit = next((name for name in suspects if not fails_without([name])), None)
    if culprit is not None:
        contents = _contents(frame[culprit])
        cause = str(error).strip().partition("\n")[0][:200]
        raise ColumnError(
            f"{model} fails on the column {culprit!r}{contents and f', which holds {contents}'} "
            f"({type(error).__name__}: {cause}). Leave the column out (--drop), prepare it in a "
            "pipeline, or use an estimator that takes any column, such as lightgbm or boosting."
        ) from error


def varies(frame: pd.DataFrame) -> bool:
    return any(np.ptp(factorize(column)[0]) for _, column in frame.items())


def _contents(column: pd.Series) -> str:
    return _KINDS.get(kind_of(column), "gaps" if column.hasnans else "")
