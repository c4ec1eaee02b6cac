"""The `featsift` command. Commands import what they need when they run, so help is instant."""

import contextlib
import gc
import io
import sys
from typing import Any

import click

from featsift.cli import comparing, discovering, inspecting, outputs, recipe, studies
from featsift.errors import FeatsiftError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except FeatsiftError as error:
            from featsift.reports.terminal import say

            say(f"Error: {error}", "red", stderr=True)
            ctx.exit(2)
        except MemoryError:
            click.echo("Error: out of memory. Try fewer --jobs, or --max-rows.", err=True)
            ctx.exit(2)
        except KeyboardInterrupt:
            with contextlib.suppress(OSError):
                click.echo("Interrupted. Run the same command again to resume.", err=True)
            ctx.exit(130)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    "featsift",
    cls=_Commands,
    commands=[
        studies.demo,
        studies.select,
        inspecting.rank,
        studies.run,
        comparing.compare,
        outputs.export,
        outputs.predict,
        outputs.explain,
        discovering.relevant,
        outputs.report,
        inspecting.audit,
        recipe.recipe,
        inspecting.list_names,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="featsift")
def main() -> None:
    """Find the columns that your model should use, and how well it will really do with them."""


def program() -> None:
    """`main`, in a process of its own."""
    # Importing and compiling make many lasting objects, which the collector would keep scanning.
    gc.set_threshold(50_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A column's name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        main()
    finally:
        gc.freeze()
