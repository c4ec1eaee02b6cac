"""export, predict, explain and report."""

from pathlib import Path

import click

from featsift.cli import options as shared
from featsift.errors import OptionError, unknown_name


@click.command()
@click.argument("run", type=click.Path())
@click.option(
    "--to",
    required=True,
    metavar="FILE",
    help="Columns (.json, .txt), reduced table (.csv, .parquet) or model (.skops, .joblib).",
)
@click.option("--size", type=int, metavar="N", help="The best subset found of N columns.")
@click.option("--refit", is_flag=True, help="Fit the model on all rows, held-out ones included.")
@shared.trust
def export(run: str, to: str, size: int | None, refit: bool, trust: bool) -> None:
    """Write a run's columns, reduced table or fitted model.

    For a comparison, write its table as .csv, .md, .tex or .json. For relevant columns, write
    their names (.json, .txt) or every column's q-value (.csv, .parquet).
    """
    from featsift.cli.feedback import feedback
    from featsift.reports.terminal import say
    from featsift.runs.result import open_run
    from featsift.runs.storage.folder import RunFolder

    folder = RunFolder.open(run)
    if folder.kind in ("comparison", "discovery") and (size is not None or refit):
        raise OptionError(f"{run} holds a {folder.kind}, so --size and --refit do not apply.")
    if folder.kind == "discovery":
        from featsift.runs.discovery.result import Discoveries

        path = Discoveries.open(folder).export(to)
    elif folder.kind == "comparison":
        from featsift.reports import write_table
        from featsift.runs.comparison.result import open_comparison

        path = write_table(open_comparison(run), to)
    else:
        with feedback():
            path = open_run(run, trust).export(to, size=size, refit=refit)
    say(f"Wrote {path}", stderr=True)


@click.command()
@click.argument("run", type=click.Path())
@shared.data
@click.option("--to", required=True, metavar="FILE", help="A .csv or .parquet file.")
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@shared.trust
def predict(run: str, data: tuple[str, ...], to: str, proba: bool, trust: bool) -> None:
    """Predict for the rows of DATA, with a run folder or an exported model."""
    from featsift.cli.feedback import feedback
    from featsift.reports.terminal import say
    from featsift.runs import predicting, result
    from featsift.runs.storage.export import table_writers, write_by_extension
    from featsift.runs.storage.model_files import explaining_versions, load_model
    from featsift.runs.storage.overwriting import check_output, inputs_of

    check_output(to, data)
    with feedback():
        if Path(run).is_file():
            with explaining_versions(run):
                predictions = predicting.predict(load_model(run, trust), data, proba)
        else:
            opened = result.open_run(run, trust)
            check_output(to, inputs_of(opened.details))
            predictions = opened.predict(data, proba)
        path = write_by_extension(to, table_writers(lambda: predictions))
    say(f"Wrote {path}", stderr=True)


@click.command()
@click.argument("run", type=click.Path())
@click.argument("columns", nargs=-1, metavar="[COLUMN]...")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, a record a column.")
def explain(run: str, columns: tuple[str, ...], as_json: bool) -> None:
    """Say why each column was kept or dropped, and what each size costs."""
    from featsift.reports.study import terminal
    from featsift.runs.result import open_run
    from featsift.runs.storage.files import to_json

    result = open_run(run)
    table = result.columns
    for name in columns:
        if name == result.target and name not in table.index:
            raise OptionError(f"{name!r} is the target, so it has no verdict.")
        if name not in table.index:
            raise OptionError(unknown_name("column", name, table.index.tolist()))
    if columns:
        table = table.loc[list(dict.fromkeys(columns))]
    if as_json:
        click.echo(to_json(table.reset_index().to_dict("records")))
    elif columns:
        terminal.show_verdicts(table)
    else:
        terminal.show_evidence(result.summary, table)


@click.command()
@click.argument("run", type=click.Path())
def report(run: str) -> None:
    """Rebuild a run's report.html, and print its path."""
    from featsift.reports import write_report
    from featsift.reports.terminal import say
    from featsift.runs.pipeline import Run
    from featsift.runs.storage.folder import RunFolder

    say(write_report(Run.open(RunFolder.open(run))))
