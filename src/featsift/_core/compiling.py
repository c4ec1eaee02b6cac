"""How featsift compiles its kernels."""

import hashlib
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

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
            compiled._cache = _Cache(function)
        return cast(Function, compiled)

    return decorate


class _Cache(FunctionCache):
    """One file for each compiled form, and a fault in any of them only costs the compiling.

    numba's own cache numbers its files in a shared index, which two processes can mix up.
    """

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(Exception):  # Unpickling a damaged file can raise anything.
            stored = zlib.decompress(self._path(signature, context.codegen()).read_bytes())
            return self._impl.rebuild(context, pickle.loads(stored))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._impl.check_cachable(compiled):
            # Stored without packing, for zlib's checksum alone.
            content = zlib.compress(dumps(self._impl.reduce(compiled)), level=0)
            path = self._path(signature, compiled.codegen)
            with suppress(OSError), self._cache_file._open_for_write(str(path)) as file:
                file.write(content)

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = f"{numba.__version__}{self._index_key(signature, codegen)}"
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._impl.filename_base}.{digest}.nbc")


@cache
def _checksum(folder: Path) -> int:
    """Of the folder's files that hold kernels. A kernel calls only those of its own folder."""
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    marks = __name__.encode(), b"numba"
    return zlib.crc32(b"".join(each for each in sources if any(mark in each for mark in marks)))
