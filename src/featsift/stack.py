"""Room for deep recursion."""

from collections.abc import Callable
from typing import Any


def in_large_frame(work: Callable[..., Any], *arguments: Any) -> Any:
    """Call `work` with a block of frames to spare.

    CPython maps and unmaps memory each time a call crosses the end of a 16 kB block of frames.
    Compiling and importing recurse so deeply that this can take a sixth of their time.
    """
    return work(*arguments)


in_large_frame.__code__ = in_large_frame.__code__.replace(co_stacksize=2**16)
