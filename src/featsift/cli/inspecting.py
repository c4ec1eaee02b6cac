"""rank, audit and list."""

from typing import Any

import click

from featsift.cli import options as shared
from featsift.search.options import Options


@click.command()
@shared.data
@click.option("--method", default="relieff", show_default=True, metavar="M",
              help="A ranker, with any settings as in 'mrmr(n=20)'.")  # fmt: skip
@click.option("--top", type=click.IntRange(1), metavar="N", help="Show only the best N.")
@shared.reading
@shared.declared(Options, "random_state", "n_jobs")
@shared.as_json
def rank(
    data: tuple[str, ...], method: str, top: int | None, as_json: bool, **options: Any
) -> None:
    """Score every column of DATA, best first."""
    from featsift.cli.feedback import feedback
    from featsift.reports import terminal, wording
    from featsift.runs.storage.files import to_json
    from featsift.selectors import parse_method, ranking
    from featsift.tables import read_table

    ranker = parse_method(method)
    with feedback():
        table = read_table(data, **shared.take_reading(options))
        scores = ranking.rank(
            table.X,
            table.y,
            ranker,
            task=table.task,
            sample_weight=table.weights,
            **shared.given(options),
        ).iloc[:top]
    terminal.show_notes({"excluded": table.excluded, "notes": table.notes})
    if as_json:
        click.echo(to_json({"method": method, "scores": scores.to_dict()}))
    else:
        rows = [
            (place, name, wording.number(score))
            for place, (name, score) in enumerate(scores.items(), 1)
        ]
        terminal.show_table(["Rank", "Column", "Score"], rows, n_left=2)


@click.command()
@shared.data
@shared.reading
@shared.as_json
def audit(data: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Find leaks, identifiers, constants, copies and repeated rows in DATA."""
    from featsift import tables
    from featsift.reports import terminal
    from featsift.runs.storage.files import to_json

    table = tables.read_table(data, **shared.take_reading(options))
    found = tables.audit(table)
    excluded, notes = table.excluded | found.excluded, table.notes + found.notes
    n_features = table.X.shape[1] - len(found.excluded) - len(found.leaks)
    if as_json:
        counts = {
            "n_rows": len(table),
            "n_features": n_features,
            "repeated_rows": found.n_repeated_rows,
        }
        click.echo(
            to_json(
                counts
                | {"task": table.task, "excluded": excluded, "leaks": found.leaks, "notes": notes}
            )
        )
    else:
        terminal.say(
            f"{table.name}: {len(table):,} rows, {n_features:,} usable columns, {table.task}",
            "bold",
        )
        rows = [(name, "leak", why) for name, why in found.leaks.items()]
        if rows := rows + [(name, "left out", why) for name, why in excluded.items()]:
            terminal.show_table(["Column", "Finding", "Reason"], rows, n_left=3)
        terminal.say(f"Rows that repeat an earlier row's features: {found.n_repeated_rows:,}.")
        for note in notes if found.leaks else [*notes, "No column gives the target away."]:
            terminal.say(note)
    found.raise_on_leak()


@click.command("list")
@shared.as_json
def list_names(as_json: bool) -> None:
    """List the methods, estimators, presets and recipes."""
    from featsift.classifiers import CLASSIFIERS
    from featsift.optimizers import OPTIMIZERS
    from featsift.optimizers.mealpy_adapter import mealpy_status
    from featsift.recipes import RECIPES
    from featsift.reports import terminal
    from featsift.search.methods import MEALPY_PREFIX, SELECTORS
    from featsift.tables import preset_names

    mealpy = {MEALPY_PREFIX + name: reason for name, reason in mealpy_status().items()}
    names = {
        "methods": list(SELECTORS),
        "optimizers": list(OPTIMIZERS),
        "estimators": ["auto", *CLASSIFIERS],
        "presets": list(preset_names()),
        "recipes": list(RECIPES),
        "mealpy": [name for name, reason in mealpy.items() if reason is None],
    }
    broken = {name: reason for name, reason in mealpy.items() if reason is not None}
    if as_json:
        import json

        click.echo(json.dumps(names | {"mealpy_unusable": broken}, indent=2))
        return
    titles = {
        "optimizers": "Optimizers (also methods)",
        "mealpy": "mealpy optimizers that work (mealpy extra)",
    }
    for kind, listed in names.items():
        terminal.say(titles.get(kind, kind.capitalize()), "bold")
        text = terminal.visible(", ".join(name.replace("-", "\u2011") for name in listed))
        click.echo(click.wrap_text(text, 98, "  ", "  ").replace("\u2011", "-"))
    terminal.say("mealpy optimizers that do not", "bold")
    for name, reason in broken.items():
        terminal.say(f"  {name}: {reason}")
