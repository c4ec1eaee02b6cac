"""How featsift compiles its kernels."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np

# Hides a constant from numba, which would compile a kernel again for that value of an argument.
unknown = cast(Callable[[int], int], np.int64)


def kernel[Function: Callable[..., Any]](
    *, inner: bool = False, **options: Any
) -> Callable[[Function], Function]:
    """Compile on first use, cache on disk, and release the GIL so that threads can share work.

    An `inner` kernel is only for other kernels to call, and compiles sooner without a Python entry.
    """
    options |= {"no_cpython_wrapper": inner}

    def decorate(function: Function) -> Function:
        # numba notices edits to a kernel's own file, but not to the kernels that it calls. Its
        # cache goes by name, so the name says which sources it was compiled from.
        function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename).parent):08x}"
        compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
            function
        )
        # numba raises if neither the install nor the user's cache folder can be written.
        with suppress(RuntimeError):
            compiled.enable_caching()
        return cast(Function, compiled)

    return decorate


@cache
def _checksum(folder: Path) -> int:
    """Of the folder's files that hold kernels. A kernel calls only those of its own folder."""
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if __name__.encode() in source))
