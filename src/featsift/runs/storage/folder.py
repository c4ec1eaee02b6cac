"""A run folder: claimed by one process, tied to one identity, and written atomically."""

import json
import os
import platform
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from featsift.errors import FeatsiftError, MachineError, RunFolderError
from featsift.evaluation.archive import Archive
from featsift.runs.storage.archive import EVALUATIONS, TRIALS, StoredArchive
from featsift.runs.storage.files import (
    PARTIAL,
    to_json,
    write_text,
)
from featsift.runs.storage.summaries import check_summary

FORMAT = 2
MANIFEST, RESULT, DETAILS, REPORT = "study.json", "result.json", "details.json", "report.html"
MODEL, FRONT, STAGES = "model.skops", "front.skops", "stages"
FEATURES, LABELS = "features.parquet", "labels.parquet"
OWN_FILES = (MANIFEST, RESULT, DETAILS, REPORT, MODEL, FRONT, FEATURES, LABELS, EVALUATIONS, TRIALS)
_LOCK = ".lock"
_LIBRARIES = ("featsift", "numpy", "pandas", "scipy", "scikit-learn", "numba", "optuna")


class RunFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> RunFolder:
        """An existing run, for reading."""
        folder = cls(path)
        if not (folder.path / MANIFEST).is_file():
            raise RunFolderError(f"{path} is not a run folder: it has no {MANIFEST}.")
        manifest = folder.read(MANIFEST)
        if (found := manifest.get("format")) not in range(1, FORMAT + 1):
            raise RunFolderError(
                f"{path} has format {found!r}, and this featsift reads formats up to {FORMAT}. "
                "Upgrade featsift."
            )
        if not all(isinstance(manifest.get(part), dict) for part in ("identity", "versions")):
            raise RunFolderError(f"Cannot read {folder.path / MANIFEST}: parts of it are missing.")
        return folder

    @property
    def kind(self) -> str:
        return str(self.read(MANIFEST)["identity"].get("kind"))

    @property
    def finished(self) -> bool:
        """result.json is written last, so it vouches for the other files."""
        return (self.path / RESULT).is_file() and not self.read(RESULT).get("interrupted")

    @contextmanager
    def claim(self, identity: Mapping[str, Any]) -> Iterator[Archive]:
        """Create or resume the run, alone, and yield its archive."""
        identity = json.loads(json.dumps(identity))
        try:
            self._check(identity)
            made = [each for each in (self.path, *self.path.parents) if not each.exists()]
            self.path.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path / _LOCK, timeout=0):
                if is_new := not self._check(identity):
                    self.write(
                        MANIFEST, {"format": FORMAT, "versions": versions(), "identity": identity}
                    )
                if self.finished:
                    yield Archive()
                    return
                with closing(StoredArchive(self.path)) as archive:
                    try:
                        yield archive
                    except MachineError, RunFolderError:
                        raise
                    except FeatsiftError:
                        if is_new and not archive.has_scores:
                            archive.close()
                            self._withdraw(made)
                        raise
        except Timeout:
            raise RunFolderError(
                f"Another process is using {self.path}. Wait for it to end, or choose "
                "another folder."
            ) from None
        except (OSError, sqlite3.Error) as error:
            raise RunFolderError(
                f"Cannot write to {self.path}: {error}. What was stored is safe. If the disk is "
                "full, free some space and run the same command again to resume."
            ) from error

    def _withdraw(self, made: list[Path]) -> None:
        """Undo a start that scored nothing, so that the corrected command can use the folder."""
        own = (EVALUATIONS, MANIFEST, _LOCK)
        if any(path.name not in own for path in self.path.iterdir()):
            return
        with suppress(OSError):
            for name in own:
                (self.path / name).unlink(missing_ok=True)
            for folder in made:
                folder.rmdir()

    def _check(self, identity: Mapping[str, Any]) -> bool:
        """Refuse a folder that holds anything else. Return whether this run has begun in it."""
        if not (self.path / MANIFEST).exists():
            names = [each.name for each in self.path.iterdir()] if self.path.is_dir() else []
            if self.path.is_file() or any(
                name != _LOCK and not name.endswith(PARTIAL) for name in names
            ):
                raise RunFolderError(
                    f"{self.path} exists and is not a run folder. Choose a new or empty folder."
                )
            return False
        manifest = RunFolder.open(self.path).read(MANIFEST)
        if differences := list(_differences(manifest["identity"], identity)):
            raise RunFolderError(
                f"{self.path} holds a run with other data or options "
                f"({'; '.join(differences[:4])}). It was left as it is. Choose another folder."
            )
        if not self.finished and (changed := list(_differences(manifest["versions"], versions()))):
            raise RunFolderError(
                f"{self.path} was begun under other versions ({'; '.join(changed)}), so it "
                "cannot be replayed. Finish it with those, or choose another folder."
            )
        return True

    def read(self, name: str) -> Any:
        if not (path := self.path / name).exists():
            raise RunFolderError(
                f"{self.path} has no {name} yet. Run its command again to finish it."
            )
        with reading(path):
            content = json.loads(path.read_text(encoding="utf-8"))
            if not isinstance(content, dict):
                raise ValueError("it is not a JSON object")
            if name == RESULT:
                check_summary(content, self.kind)
        return content

    def write(self, name: str, content: Any) -> None:
        write_text(self.path / name, to_json(content) + "\n")


@contextmanager
def reading(path: Path) -> Iterator[Path]:
    """Explain a damaged file."""
    try:
        yield path
    except (OSError, ValueError, sqlite3.Error) as error:
        raise RunFolderError(f"Cannot read {path}: {error}") from error


@cache
def versions() -> dict[str, str]:
    python = ".".join(platform.python_version_tuple()[:2])
    return {"python": python} | {name: version(name) for name in _LIBRARIES}


def _differences(stored: Any, given: Any, key: str = "") -> Iterator[str]:
    if isinstance(stored, dict) and isinstance(given, Mapping):
        for name in {**stored, **given}:
            yield from _differences(
                stored.get(name), given.get(name), f"{key}.{name}" if key else name
            )
    elif stored != given:
        yield f"{key} was {str(stored)[:40]}, now {str(given)[:40]}"
