"""compare."""

from typing import Any

import click

from featsift.cli import options as shared
from featsift.cli.studies import RUNS
from featsift.search.options import ComparisonOptions


@click.command()
@shared.data
@click.option(
    "--methods",
    required=True,
    multiple=True,
    metavar="A,B,C",
    help="With any settings as in 'hgso(population_size=10)'. Adds all and random.",
)
@click.option(
    "--to", multiple=True, metavar="FILE", help="Write the table: .csv, .md, .tex, .json."
)
@click.option("--join", is_flag=True, help="The files are parts of one table.")
@shared.searching(ComparisonOptions, "method", "tune", "tune_budget")
@shared.reading
@shared.running
def compare(
    data: tuple[str, ...],
    methods: tuple[str, ...],
    to: tuple[str, ...],
    join: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare methods on held-out rows. Each file of DATA is a table."""
    from featsift.cli.feedback import feedback, show_result, this_command
    from featsift.reports import terminal
    from featsift.reports.comparison import tables
    from featsift.runs import comparison
    from featsift.tables import read_table

    for path in to:
        tables.check_target(path, [*data, *filter(None, [options["target_file"]])])
    reading = shared.take_reading(options)
    parts = [data] if join or reading.get("label_from_filename") else data
    with feedback() as progress:
        result = comparison.compare(
            [read_table(paths, **reading) for paths in parts],
            ",".join(methods),
            parent=RUNS,
            progress=progress,
            command=this_command(),
            **shared.with_space(options),
        )
    for path in to:
        terminal.say(f"Wrote {tables.write_table(result, path)}", stderr=True)
    for name, table in result.summary["tables"].items():
        size = f"{table['n_rows']:,} rows, {table['n_features']:,} columns"
        terminal.say(f"{name}: {size}, {table['task']}.", "dim", stderr=True)
        terminal.show_notes(table)
    show_result(result, as_json, terminal.show_comparison)
