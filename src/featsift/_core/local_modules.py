"""The user's own modules in the working folder, which is never put on the import path.

Libraries try optional imports by name, so any file of such a name in that folder would be run.
"""

import inspect
import sys
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any


class _Finder:
    """Finds the modules that the user named, and those that they import from beside them."""

    def __init__(self) -> None:
        self.named: set[str] = set()
        self.found: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if path is not None or not (name in self.named or _importer() in self.found):
            return None
        PathFinder.invalidate_caches()
        if spec := PathFinder.find_spec(name, [str(Path.cwd())]):
            self.found.add(name)
        return spec


_FINDER = _Finder()


def look_in_working_folder(module: str) -> None:
    """Let `module` be found there, unless one of that name is installed."""
    _FINDER.named.add(module.partition(".")[0])
    if _FINDER not in sys.meta_path:
        sys.meta_path.append(_FINDER)


def local_modules() -> list[ModuleType]:
    """Those found so far. A worker process would not find them."""
    return [sys.modules[name] for name in sorted(_FINDER.found) if name in sys.modules]


def _importer() -> str | None:
    """The package whose code asked for the import under way."""
    frame = inspect.currentframe()
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if module != __name__ and not module.startswith(("importlib", "_frozen_importlib")):
            return module.partition(".")[0]
        frame = frame.f_back
    return None
