"""compare."""

from typing import Any

import click

from featsift.cli import options as shared
from featsift.cli.studies import RUNS


@click.command()
@shared.data
@click.option(
    "--methods",
    required=True,
    multiple=True,
    metavar="A,B,C",
    help="With any settings as in 'hgso(population_size=10)'. Adds all and random.",
)
@click.option("--repeats", type=int, metavar="N", help="Shuffles of the outer folds. [default: 2]")
@click.option("--folds", type=int, metavar="K", help="Outer folds. [default: 5]")
@click.option(
    "--to", multiple=True, metavar="FILE", help="Write the table: .csv, .md, .tex, .json."
)
@click.option("--join", is_flag=True, help="The files are parts of one table.")
@shared.searching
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
    from featsift.cli.feedback import feedback, this_command
    from featsift.reports import comparison_tables, terminal, write_report
    from featsift.runs import comparison
    from featsift.runs.folder import to_json
    from featsift.tables import read_table

    for path in to:
        comparison_tables.check_target(path, data)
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
    # Files come first, since a closed pipe ends the command.
    report = write_report(result)
    for path in to:
        terminal.say(f"Wrote {comparison_tables.write_table(result, path)}", stderr=True)
    for name, table in result.summary["tables"].items():
        size = f"{table['n_rows']:,} rows, {table['n_features']:,} columns"
        terminal.say(f"{name}: {size}, {table['task']}.", "dim", stderr=True)
        terminal.show_notes(table)
    if as_json:
        click.echo(to_json(result.summary))
    else:
        terminal.show_comparison(result.summary)
    terminal.say(f"Run folder: {result.directory}", stderr=True)
    terminal.say(f"Report: {report}", stderr=True)


# The estimator's default differs from a study's.
for _parameter in compare.params:
    if isinstance(_parameter, click.Option) and _parameter.name == "estimator":
        _parameter.help = "A name, auto, or module:object. [default: knn]"
