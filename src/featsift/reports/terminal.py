"""Results for a terminal. Users' text is printed as text, never as markup or control codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from featsift.reports import wording
from featsift.reports.wording import Facts

MOST_LISTED = 200
WIDEST_COLUMN = 80
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def visible(value: object) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(value))


def say(text: object = "", style: str = "", *, stderr: bool = False) -> None:
    Console(stderr=stderr, highlight=False).print(Text(visible(text), style=style), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], n_left: int = 1) -> None:
    """Print a table whose first `n_left` columns are words and whose others are numbers."""
    rows = list(rows)
    if len(rows) > MOST_LISTED:
        _show_long_table([header, *rows], n_left)
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for position, title in enumerate(header):
        table.add_column(
            Text(visible(title)), justify="left" if position < n_left else "right", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    console = Console(highlight=False)
    # In a file or a pipe, a folded name could no longer be searched for.
    (console if console.is_terminal else Console(highlight=False, width=1000)).print(table)


def _show_long_table(rows: Sequence[Sequence[object]], n_left: int) -> None:
    """rich's layout takes a second for every 4,000 rows."""
    columns = []
    for position, cells in enumerate(zip(*rows, strict=True)):
        texts, align = list(map(visible, cells)), str.ljust if position < n_left else str.rjust
        width = min(max(map(len, texts)), WIDEST_COLUMN)
        columns.append([align(text, width) for text in texts])
    header, *lines = map("  ".join, zip(*columns, strict=True))
    print(header, "-" * len(header), "\n".join(lines), sep="\n")


def show_notes(summary: Facts) -> None:
    excluded = [f"{name} ({reason})" for name, reason in summary.get("excluded", {}).items()]
    if excluded:
        more = f", and {len(excluded) - 12:,} more" if len(excluded) > 12 else ""
        say(f"Left out: {', '.join(excluded[:12])}{more}.", "dim", stderr=True)
    for note in summary.get("notes", ()):
        say(note, "dim", stderr=True)


def show_comparison(summary: Facts) -> None:
    show_table(*wording.method_rows(summary))
    say()
    say(f"{wording.setup_sentence(summary)} Gap is the search score less the held-out score.")
    say(wording.tests_sentence(summary))
    if clear := [pair for pair in summary["pairs"] if pair["clear"]]:
        say()
        show_table(*wording.pair_rows(clear), n_left=3)
    if len(summary["tables"]) > 1:
        say()
        show_table(*wording.leader_rows(summary), n_left=4)
    for sentence in wording.failure_sentences(summary):
        say(sentence, "red")
    say()
    say(summary["verdict"], "bold")
