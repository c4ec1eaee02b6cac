"""The options of a search, each declared once.

`FeatureSelector`, `Study` and `compare` take these fields as arguments, and the command line, the
study file and a run's identity are all made from them. `--help` loads this, so it imports little.
"""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, NamedTuple


class Declaration(NamedTuple):
    text: str
    kind: type | None
    """How the command line and a study file read it. None is for Python alone."""
    metavar: str = "N"
    key: str | None = None
    """Its name outside Python, if that differs."""
    section: str = "search"
    """Where a study file has it."""
    affects_result: bool = True


def option(default: Any, *declaration: Any, **more: Any) -> Any:
    return field(default=default, metadata={"declared": Declaration(*declaration, **more)})


def declarations(options: Any) -> dict[str, Declaration]:
    """By field name, each with its `key` filled in."""
    declared = {each.name: each.metadata["declared"] for each in fields(options)}
    return {name: each._replace(key=each.key or name) for name, each in declared.items()}


@dataclass(eq=False, repr=False)
class Options:
    """Only stores. `search.plan` checks."""

    method: Any = option("auto", "A name from `featsift list`, or a method object.", str, "M")
    _: KW_ONLY
    estimator: Any = option(
        "auto",
        "A name, module:object, or any scikit-learn estimator.",
        str,
        "E",
        section="estimator",
    )
    scoring: Any = option("auto", "As in scikit-learn, or a metric of ours.", str, "NAME")
    cv: Any = option(5, "Folds inside the search.", int, "K")
    budget: int | None = option(None, "The most distinct candidates to score.", int)
    time_limit: float | None = option(None, "Stop searching after this long.", float, "SECONDS")
    max_features: int | None = option(None, "The most columns to keep.", int, section="features")
    keep: Sequence[str | int] = option(
        (), "A column that every subset has.", list, "COLUMN", section="features"
    )
    space: Any = option(None, "A `SearchSpace`, for other limits and hyperparameters.", None)
    tune: Any = option(None, "Then tune the ranges: tpe, grid or nsga2.", str, "M", section="tune")
    tune_budget: int | None = option(None, "Candidates for that tuning.", int, section="tune")
    size_weight: float = option(0.01, "The weight of size in an optimizer's fitness.", float, "W")
    max_rows: int | str | None = option(None, "Search a sample of about this many rows.", int)
    task: Any = option(None, "Classification or regression, in place of the inferred one.", None)
    random_state: Any = option(0, "The seed of everything.", int, key="seed")
    device: str = option("cpu", "Where knn and the networks run: cpu or gpu.", str, "D")
    n_jobs: int | None = option(
        -1, "Workers. -1 is every core.", int, key="jobs", affects_result=False
    )
    scheduler: str | None = option(
        None, "Evaluate on this Dask cluster.", str, "ADDRESS", affects_result=False
    )


@dataclass(eq=False, repr=False, kw_only=True)
class RunOptions(Options):
    """Those of anything that may be kept in a run folder."""

    max_rows: int | str | None = option("auto", "Search a sample of about this many rows.", int)
    directory: str | os.PathLike[str] | None = option(
        None, "The run folder. Running again resumes it.", str, "DIR", "out", affects_result=False
    )
    parent: str | os.PathLike[str] | None = option(
        None, "Where to make a run folder named after the run.", None, affects_result=False
    )


@dataclass(eq=False, repr=False, kw_only=True)
class StudyOptions(RunOptions):
    holdout: float | None = option(
        None, "The share of rows to hold out: 0.25, from 500 rows up.", float, "SHARE"
    )
    nested: int | None = option(
        None, "Score the whole selection in this many outer folds: 5, under 500 rows.", int, "K"
    )
    stability: int = option(0, "Select again on this many resamples, and count the choices.", int)


@dataclass(eq=False, repr=False, kw_only=True)
class ComparisonOptions(RunOptions):
    estimator: Any = option("knn", "A name, auto, module:object, or any estimator.", str, "E")
    repeats: int = option(2, "Shuffles of the outer folds.", int)
    folds: int = option(5, "Outer folds.", int, "K")


def documented[Taker: type](taker: Taker) -> Taker:
    """Put the class's options where its docstring has `{options}`."""
    defaults = {each.name: each.default for each in fields(taker)}
    entries = (
        f"{name} : default={defaults[name]!r}\n    {each.text}"
        for name, each in declarations(taker).items()
    )
    taker.__doc__ = (taker.__doc__ or "").replace("{options}", "\n".join(entries))
    return taker
