"""Names to plugins."""

import pkgutil
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any

from featsift.errors import FeatsiftError, OptionError, unknown_name


class Registry:
    """The classes of one kind, by name: built in, installed as entry points, or registered.

    An entry is a class or a ``"module:Class"`` path, which is imported on first use.
    """

    def __init__(self, kind: str, group: str, built_in: Mapping[str, Any]) -> None:
        self.kind = kind
        self.group = group
        self._built_in = dict(built_in)

    @cached_property
    def _entries(self) -> dict[str, Any]:
        installed = {point.name: point.value for point in entry_points(group=self.group)}
        # A plugin cannot take a built-in name: results would change without a trace.
        return self._built_in | {
            name: path for name, path in sorted(installed.items()) if name not in self._built_in
        }

    def register(self, name: str, plugin: Any) -> None:
        """Add a class under a new name, for this process."""
        if self._entries.setdefault(name, plugin) is not plugin:
            raise OptionError(f"The {self.kind} name {name!r} is taken. Choose another.")

    def get(self, name: str) -> Any:
        """Return the class called `name`."""
        if name not in self:
            raise OptionError(unknown_name(self.kind, name, self))
        entry = self._built_in.get(name) or self._entries[name]
        return load_object(entry) if isinstance(entry, str) else entry

    def name_of(self, kind: type) -> str | None:
        """The name that a class is registered under, found without importing the others."""
        for name, entry in self._entries.items():
            if entry is kind or (
                str(entry).endswith(f":{kind.__name__}") and self.get(name) is kind
            ):
                return name
        return None

    def __contains__(self, name: object) -> bool:
        return name in self._built_in or name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)


def load_object(path: str) -> Any:
    """Import ``"module:object"``."""
    try:
        return pkgutil.resolve_name(path)
    except FeatsiftError:
        raise
    except (ImportError, AttributeError, ValueError) as error:
        raise OptionError(f"Cannot load {path!r}: {error}. Write it as module:object.") from error


def lazy_names(package: str, homes: Mapping[str, str]) -> Callable[[str], Any]:
    """A package's `__getattr__`, which imports each name from its module on first use."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{homes[name]}"), name)

    return find
