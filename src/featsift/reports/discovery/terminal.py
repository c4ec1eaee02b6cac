"""The relevant columns in a terminal."""

from featsift.reports.discovery import wording
from featsift.reports.terminal import say, show_table
from featsift.reports.wording import Facts


def show_discoveries(summary: Facts) -> None:
    if summary["features"]:
        show_table(*wording.relevant_rows(summary), n_left=3)
        say()
    say(wording.headline(summary), "bold")
    say(wording.meaning(summary))
