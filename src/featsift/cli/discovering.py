"""relevant."""

from typing import Any

import click

from featsift.cli import options as shared
from featsift.cli.studies import RUNS
from featsift.runs.discovery.options import DiscoveryOptions


@click.command()
@shared.data
@shared.declared(DiscoveryOptions, "fdr")
@shared.reading
@shared.declared(DiscoveryOptions, "random_state", "n_jobs", "directory")
@shared.as_json
def relevant(data: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """List every column of DATA that is related to the target."""
    from featsift.cli.feedback import feedback, show_result, show_shape, this_command
    from featsift.reports.discovery.terminal import show_discoveries
    from featsift.runs.discovery.finding import discover
    from featsift.tables import read_table

    with feedback() as progress:
        table = read_table(data, **shared.take_reading(options))
        show_shape(table)
        result = discover(
            table, parent=RUNS, progress=progress, command=this_command(), **shared.given(options)
        )
    show_result(result, as_json, show_discoveries)
