"""What a command says while it runs, and when it ends."""

import logging
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import click
from numba.core import event
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from featsift.reports import write_report
from featsift.reports.terminal import say, show_notes, visible
from featsift.runs.storage.files import to_json


class _Notes(logging.Handler):
    """Outer folds and repeats say the same things, so each is shown once."""

    def __init__(self) -> None:
        super().__init__()
        self.shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (text := record.getMessage()) not in self.shown:
            self.shown.add(text)
            say(text, "dim", stderr=True)


class _CompileNotice(event.Listener):
    """numba sends this event only when its cache has no code for a kernel."""

    told = False

    def on_start(self, compilation: Any) -> None:
        if not self.told:
            self.told = True
            say(
                "First run: compiling kernels, which takes some seconds. They are cached.",
                "dim",
                stderr=True,
            )

    def on_end(self, compilation: Any) -> None:
        pass


@contextmanager
def feedback() -> Iterator[Callable[[str, int, int], None]]:
    """Show the library's notes, and yield a function that moves a progress bar."""
    logger, handler, console = logging.getLogger("featsift"), _Notes(), Console(stderr=True)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    bar = Progress(
        *columns,
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal,
    )
    task, logged = bar.add_task("Preparing", total=None), 0.0

    def show(stage: str, done: int, total: int) -> None:
        nonlocal logged
        bar.update(task, description=visible(stage), completed=done, total=total)
        # A log file gets a line now and then instead of a bar.
        if not console.is_terminal and (elapsed := bar.tasks[0].elapsed or 0) > logged + 5:
            logged = elapsed
            say(f"{stage}: {done:,} of {total:,}", stderr=True)

    try:
        with bar, event.install_listener("numba:compile", _CompileNotice()):
            yield show
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def this_command() -> str:
    return shlex.join(["featsift", *sys.argv[1:]])


def show_shape(table: Any) -> None:
    n_rows, n_columns = table.X.shape
    say(f"{table.name}: {n_rows:,} rows, {n_columns:,} columns, {table.task}.", "dim", stderr=True)


def show_result(result: Any, as_json: bool, show: Callable[[Any], None]) -> None:
    """The files come first, since a closed pipe ends the command."""
    report = write_report(result)
    show_notes(result.summary)
    if as_json:
        click.echo(to_json(result.summary))
    else:
        show(result.summary)
    say(f"Run folder: {result.directory}", stderr=True)
    say(f"Report: {report}", stderr=True)
