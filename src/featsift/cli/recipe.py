"""recipe."""

from collections.abc import Mapping
from typing import Any

import click

from featsift.cli import options as shared
from featsift.cli.studies import RUNS
from featsift.recipes import RECIPES
from featsift.search.options import RunOptions


@click.command(epilog=f"NAME is one of: {', '.join(RECIPES)}.")
@click.argument("name")
@shared.data
@shared.test
@click.option("--folds", type=int, metavar="K", help="Run the whole system in K folds.")
@click.option("--set", "settings", multiple=True, callback=shared.toml_pairs, metavar="NAME=VALUE",
              help="A setting of the recipe, such as epochs=3 or max_rows=5000.")  # fmt: skip
@shared.reading
@shared.declared(RunOptions, "random_state", "n_jobs", "device", "directory")
@shared.as_json
def recipe(name: str, data: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Run a published intrusion-detection system on DATA.

    Without --preset or --target, the data set is recognised by its columns.
    """
    from featsift.cli.feedback import feedback, show_result, this_command
    from featsift.recipes.running import run_recipe

    with feedback() as progress:
        result = run_recipe(
            name, data, parent=RUNS, progress=progress, command=this_command(),
            **shared.given(options),
        )  # fmt: skip
    show_result(result, as_json, _show)


def _show(summary: Mapping[str, Any]) -> None:
    from featsift.reports.recipe import wording
    from featsift.reports.terminal import say, show_table

    say(wording.headline(summary), "bold")
    say(wording.protocol_sentence(summary))
    if len(summary["features"]) < summary["n_features"]:
        say(f"Columns: {', '.join(summary['features'])}")
    for listing in wording.listings(summary):
        say()
        say(listing.title, "bold")
        say(listing.text, "dim")
        show_table(listing.header, listing.rows, listing.n_words)
    say()
    say("Differences from the paper", "bold")
    for difference in summary["published"]["differences"]:
        say(f"- {difference}")
