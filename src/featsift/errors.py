"""The errors that users see, and the wording they share."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType

_NEED_PYTHON_314 = ("neural", "catboost")


class FeatsiftError(Exception):
    """A problem the user can fix. The command line prints it without a traceback."""


class DataError(FeatsiftError, ValueError):
    """A file or table cannot be used as given."""


class LeakError(DataError):
    """A column gives the target away."""


class OptionError(FeatsiftError, ValueError):
    """An option is unknown, out of range, or at odds with another."""


class SearchError(FeatsiftError, RuntimeError):
    """A search could not produce a result."""


class ColumnError(DataError, SearchError):
    """A column makes the user's model fail, so a search would pass over it unseen."""


class MachineError(SearchError):
    """The disk, the memory or a library failed. Nothing wrong was stored, so a run can resume."""


class WorkersLostError(MachineError):
    """The search was sound, and can resume on other workers."""


class RunFolderError(FeatsiftError, RuntimeError):
    """A run folder cannot be opened, resumed or written."""


class UntrustedModelError(RunFolderError):
    """A stored model needs code that featsift cannot vouch for."""


class OutdatedModelError(RunFolderError):
    """A model was stored under another scikit-learn, and does not work under this one."""


class MissingExtraError(FeatsiftError, ImportError):
    """An optional dependency is not installed."""


def unknown_name(kind: str, name: object, known: Iterable[object]) -> str:
    """Say that `name` is not a known `kind`, with the nearest names and some valid ones."""
    names = [str(each) for each in known]
    by_folded = {each.casefold(): each for each in names}
    nearest = difflib.get_close_matches(str(name).casefold(), by_folded, n=1)
    hint = f" Did you mean {by_folded[nearest[0]]!r}?" if nearest else ""
    more = f", and {len(names) - 30} more" if len(names) > 30 else ""
    return f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names[:30])}{more}."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or give the command that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        python = " on Python 3.14" if extra in _NEED_PYTHON_314 else ""
        raise MissingExtraError(
            f"This needs {error.name}, which comes with featsift's {extra!r} extra{python}. "
            f'In your clone of featsift, run: pip install ".[{extra}]"'
        ) from error
