"""What every kind of run shares: find its folder, claim it, resume or reopen, and save."""

import logging
import re
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Self

from featsift._core.notices import shown_once
from featsift.evaluation.archive import Archive
from featsift.runs.storage.files import jsonable, short_digest
from featsift.runs.storage.folder import DETAILS, RESULT, RunFolder
from featsift.runs.storage.model_files import Trust
from featsift.runs.storage.overwriting import spellings
from featsift.search.options import RunOptions
from featsift.tables import Table

logger = logging.getLogger(__name__)

# Called with the stage's name, the candidates it has scored, and its budget.
type StageProgress = Callable[[str, int, int], None]


class Run:
    """A finished run. Each key of its result.json is an attribute."""

    def __init__(
        self,
        kind: str,
        summary: Any,
        details: Any,
        directory: Path | None = None,
        trust: Trust = False,
    ) -> None:
        self.kind, self.directory, self._trust = kind, directory, trust
        self.summary: dict[str, Any] = jsonable(summary)
        self.details: dict[str, Any] = jsonable(details)

    @classmethod
    def open(cls, folder: RunFolder, trust: Trust = False) -> Self:
        return cls(folder.kind, folder.read(RESULT), folder.read(DETAILS), folder.path, trust)

    def save(self, folder: RunFolder) -> None:
        folder.write(DETAILS, self.details)
        folder.write(RESULT, self.summary)
        self.directory = folder.path

    def __getattr__(self, name: str) -> Any:
        try:
            return self.__dict__["summary"][name]
        except KeyError:
            raise AttributeError(f"A result has no attribute {name!r}.") from None

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.summary]

    def _repr_html_(self) -> str:
        from featsift.reports.notebook import as_html

        return as_html(self)


@shown_once()
def run_once[Some: Run](
    kind: type[Some],
    name: str,
    identity: dict[str, Any],
    work: Callable[[Archive], Some],
    options: RunOptions,
    tables: Iterable[Table | None],
    command: str | None,
    trust: Trust = False,
) -> Some:
    """Do `work`, with an archive that replays any earlier attempt. A finished run just opens."""
    start, directory = time.monotonic(), options.directory

    def finished(archive: Archive) -> Some:
        run = work(archive)
        files = [file for table in tables if table is not None for file in table.files]
        run.summary["seconds"] = time.monotonic() - start
        run.details |= {"command": command, "inputs": spellings(files)}
        return run

    if directory is None and options.parent is not None:
        slug = re.sub(r"[^\w.+-]+", "-", name).strip("-.")[:60]
        directory = Path(options.parent, f"{slug}-{short_digest(identity)}")
    if directory is None:
        return finished(Archive())
    folder = RunFolder(directory)
    with folder.claim(identity) as archive:
        if not folder.finished:
            run = finished(archive)
            run.save(folder)
            return run
        logger.info("This run had already finished in %s.", folder.path)
        run = kind.open(folder, trust)
        if "evaluations" in run.summary:
            run.summary["replayed"] = run.summary["evaluations"]
            folder.write(RESULT, run.summary)
        return run
