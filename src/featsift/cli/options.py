"""Options that several commands share."""

import inspect
import tomllib
from collections.abc import Callable
from typing import Any

import click
from click import option

from featsift.search.options import Options, RunOptions, declarations

type Decorator = Callable[[Any], Any]


def _together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def toml_pairs(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is read as in a study file, or else as a word."""
    pairs = {}
    for name, equals, value in (text.partition("=") for text in texts):
        if not equals:
            raise click.BadParameter(f"write {name!r} as NAME=VALUE")
        try:
            pairs[name] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            pairs[name] = None if value == "None" else value
    return pairs


data = click.argument("data", nargs=-1, required=True, type=click.Path())
as_json = option("--json", "as_json", is_flag=True, help="Print one JSON object.")
trust = option("--trust", is_flag=True, help="Load a model that needs its author's own classes.")
test = option("--test", multiple=True, metavar="FILE", help="Score on this file's rows.")

reading = _together(
    option("--target", metavar="COLUMN", help="A name, or a position such as --target=-1."),
    option("--preset", metavar="NAME", help="A known data set's layout; see `featsift list`."),
    option("--labels", metavar="NAME", help="A preset's classes: binary, category or attack."),
    option(
        "--task", type=click.Choice(["classification", "regression"]), help="[default: inferred]"
    ),
    option("--positive", metavar="LABEL", help="[default: attack, 1, true, yes, or the rarer]"),
    option("--drop", multiple=True, metavar="COLUMN", help="Leave a column out."),
    option(
        "--allow", multiple=True, metavar="COLUMN", help="Search a column that would be left out."
    ),
    option("--group", metavar="COLUMN", help="Keep each group on one side of every split."),
    option("--time", metavar="COLUMN", help="Train on the past and score on the future."),
    option("--weight", metavar="COLUMN", help="How much each row counts, in fits and scores."),
    option("--transpose", is_flag=True, default=None, help="The file has features in rows."),
    option("--target-file", metavar="FILE", help="Labels by sample name, or a .cls file."),
    option("--target-sheet", metavar="SHEET", help="The Excel sheet that holds the labels."),
    option("--label-from-filename", is_flag=True, default=None, help="Each file holds one class."),
    option("--categorical", multiple=True, metavar="COLUMN", help="Take a column as categories."),
    option("--missing", multiple=True, metavar="TEXT", help="Another spelling of a missing value."),
    option("--header/--no-header", default=None, help="[default: detected]"),
    option("--separator", metavar="CHARACTER", help="[default: detected]"),
    option("--decimal", metavar="CHARACTER", help="The decimal mark. [default: detected]"),
    option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="[default: detected]"),
    option(
        "--label-case", type=click.Choice(["keep", "merge"]), help="For labels such as AA and Aa."
    ),
    option("--encoding", metavar="NAME", help="The file's text encoding."),
    option("--sheet", metavar="SHEET", help="An Excel sheet's name or position."),
)


def declared(options: type[Options], *names: str) -> Decorator:
    """Flags for these fields of `options`. They default to None, which leaves the field's own."""

    def flag(name: str) -> Decorator:
        each, default = declarations(options)[name], getattr(options, name)
        text = each.text + f" [default: {default}]" * (default not in (None, ()))
        kind = {"multiple": True} if each.kind is list else {"type": each.kind}
        spelling = f"--{each.key}".replace("_", "-")
        return option(spelling, name, metavar=each.metavar, help=text, **kind)

    return _together(*map(flag, names))


_WHERE_IT_RUNS = ("random_state", "n_jobs", "scheduler", "device", "directory")
running = _together(declared(RunOptions, *_WHERE_IT_RUNS), as_json)


def searching(options: type[Options], *but: str) -> Decorator:
    """Every other option of a run, and the parts of a search space that fit on a command line."""
    names = (name for name, each in declarations(options).items() if each.kind)
    return _together(
        declared(options, *(name for name in names if name not in (*but, *_WHERE_IT_RUNS))),
        option("--min-features", type=int, metavar="N", help="The fewest columns to keep."),
        option("--param", "params", multiple=True, callback=toml_pairs, metavar="NAME=VALUE",
               help="A hyperparameter: a value, a [list] or {low=1,high=15}."),
    )  # fmt: skip


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were set, so that the library's own defaults apply to the rest."""
    return {name: value for name, value in options.items() if value is not None and value != ()}


def take_reading(options: dict[str, Any]) -> dict[str, Any]:
    """Remove from `options` those that `read_table` takes, and return them."""
    from featsift.tables import read_table

    names = [name for name in inspect.signature(read_table).parameters if name in options]
    return given({name: options.pop(name) for name in names})


def with_space(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were set, with those that `searching` adds to a search space folded in."""
    from featsift.search_spaces import SearchSpace

    options = given(options)
    fields = {name: options.pop(name) for name in ("params", "min_features") if name in options}
    return options | {"space": SearchSpace(**fields)}
