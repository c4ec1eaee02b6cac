"""study.toml, checked in full before any work."""

import tomllib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from featsift.errors import OptionError, unknown_name
from featsift.evaluation.models.estimators import make_estimator
from featsift.runs.study import Study
from featsift.search.options import declarations
from featsift.search_spaces import SearchSpace
from featsift.search_spaces.published import CNN_GRID, FFNN_HYPERBAND
from featsift.selectors import configured
from featsift.tables import Table, read_table, read_test

Column = str | int
PUBLISHED = {"cnn": CNN_GRID, "ffnn": FFNN_HYPERBAND}


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    def given(self, *apart: str) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude=set(apart))


class _Data(_Section):
    path: str | list[str]
    test: str | list[str] | None = None
    target: Column | None = None
    preset: str | None = None
    labels: str | None = None
    drop: list[Column] = []
    allow: list[Column] = []
    categorical: list[Column] = []
    missing: list[str] = []
    group: Column | None = None
    time: Column | None = None
    weight: Column | None = None
    task: Literal["classification", "regression"] | None = None
    positive: str | int | bool | None = None
    transpose: bool = False
    target_file: str | None = None
    target_sheet: Column | None = None
    label_from_filename: bool = False
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    label_case: Literal["keep", "merge"] | None = None
    header: bool | None = None
    sheet: Column | None = None


class _Features(_Section):
    min_features: int = 1
    max_features: int | None = None
    keep: list[Column] = []
    exclude: list[Column] = []
    groups: list[list[Column]] = []
    costs: dict[str, float] | list[float] | None = None
    max_cost: float | None = None


class _Estimator(_Section):
    name: str = "auto"
    params: dict[str, Any] = {}
    published_space: bool = False


class _Method(_Section):
    method: str = "auto"
    options: dict[str, Any] = {}
    budget: int | None = None

    def built(self) -> Any:
        return configured(self.method, **self.options) if self.options else self.method


# Each key of [search], and the argument of `Study` that it gives.
_SEARCH = {
    str(each.key): (name, each.kind)
    for name, each in declarations(Study).items()
    if each.kind and each.section == "search" and name not in _Method.model_fields
}
_keys: dict[str, Any] = {key: (kind, None) for key, (_, kind) in _SEARCH.items()}
_Search: Any = create_model("_Search", __base__=_Method, **_keys)


class _Tune(_Method):
    method: str = "tpe"
    params: dict[str, Any] = {}


class StudyFile(_Section):
    data: _Data
    features: _Features = Field(default_factory=_Features)
    estimator: _Estimator = Field(default_factory=_Estimator)
    search: _Search = Field(default_factory=_Search)
    tune: _Tune | None = None


_SECTIONS = {
    "data": _Data,
    "features": _Features,
    "estimator": _Estimator,
    "search": _Search,
    "tune": _Tune,
}


def load_study(path: str | Path, **overrides: Any) -> tuple[Study, Table, Table | None]:
    """The study that a file declares, its table, and its test table if it has one.

    `overrides` are arguments of `Study`. Paths in the file are relative to it.
    """
    declared, base = _parse(Path(path)), Path(path).parent
    data, search, tune = declared.data, declared.search, declared.tune
    name = declared.estimator.name
    known = [] if name == "auto" else list(make_estimator(name).get_params())
    params = _flat(declared.estimator.params, known) | _flat(tune.params if tune else {}, known)
    if declared.estimator.published_space:
        if name not in PUBLISHED:
            raise OptionError(f"estimator.published_space exists only for: {', '.join(PUBLISHED)}.")
        params = PUBLISHED[name] | params
    settings = {
        _SEARCH[key][0]: value for key, value in search.given(*_Method.model_fields).items()
    }
    settings["budget"] = search.budget
    if search.out is not None:
        settings["directory"] = base / search.out
    if tune is not None:
        settings |= {"tune": tune.built(), "tune_budget": tune.budget}
    space = SearchSpace(**declared.features.given(), params=params)
    space.describe()  # Malformed ranges fail here, before the table is read.
    study = Study(search.built(), estimator=name, space=space, **settings | overrides)

    def located(paths: str | list[str]) -> list[Path]:
        return [base / each for each in ([paths] if isinstance(paths, str) else paths)]

    reading = data.given("path", "test")
    if data.target_file is not None:
        reading["target_file"] = base / data.target_file
    table = read_table(located(data.path), **reading)
    return study, table, None if data.test is None else read_test(located(data.test), table)


def _parse(path: Path) -> StudyFile:
    try:
        return StudyFile.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        problems = {problem["loc"][:2]: _explain(problem) for problem in reversed(error.errors())}
        raise OptionError(f"In {path}: " + " ".join(reversed(problems.values()))) from None
    except (OSError, ValueError) as error:
        raise OptionError(f"Cannot read the study file {path}: {error}") from error


def _explain(problem: Any) -> str:
    section, *rest = problem["loc"]
    if problem["type"] == "extra_forbidden":
        if not rest:
            return unknown_name("section", section, _SECTIONS)
        homes = [name for name, kind in _SECTIONS.items() if rest[0] in kind.model_fields]
        if homes:
            return f"The key {rest[0]!r} belongs in [{homes[0]}], not in [{section}]."
        return unknown_name(f"[{section}] key", rest[0], _SECTIONS[section].model_fields)
    key = ".".join(map(str, problem["loc"][:2]))
    if problem["type"] == "missing":
        return f"{key} is missing."
    return f"{key} is {problem['input']!r}, but {problem['msg'].replace('Input', 'it', 1)}."


def _flat(params: dict[str, Any], known: list[str], prefix: str = "") -> dict[str, Any]:
    """Let ``params.svc.C`` stand for a pipeline's ``svc__C``."""
    flat: dict[str, Any] = {}
    for name, value in params.items():
        step = f"{prefix}{name}__"
        nests = isinstance(value, dict) and any(each.startswith(step) for each in known)
        flat |= _flat(value, known, step) if nests else {prefix + name: value}
    return flat
