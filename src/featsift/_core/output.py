"""Keeping standard output for results, whatever a model prints."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from threading import Lock

_LOCK, _UNDO = Lock(), ExitStack()
_C_LIBRARY = ctypes.CDLL(None) if os.name == "posix" else None
_depth = 0


@contextmanager
def printing_to_stderr() -> Iterator[None]:
    """Divert Python's and compiled code's standard output, until the last thread leaves."""
    global _depth
    with _LOCK:
        if not _depth:
            _flush()
            with suppress(OSError):  # A windowed program has neither stream.
                saved = os.dup(1)
                _UNDO.callback(os.close, saved)
                _UNDO.callback(os.dup2, saved, 1)
                os.dup2(2, 1)
            _UNDO.callback(_flush)
            _UNDO.enter_context(redirect_stdout(sys.stderr))
        _depth += 1
    try:
        yield
    finally:
        with _LOCK:
            _depth -= 1
            if not _depth:
                _UNDO.close()


def _flush() -> None:
    with suppress(AttributeError, OSError, ValueError):
        sys.__stdout__.flush()  # type: ignore[union-attr]
    if _C_LIBRARY is not None:
        _C_LIBRARY.fflush(None)
