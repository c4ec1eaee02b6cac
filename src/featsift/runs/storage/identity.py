"""What makes two runs the same run: the data, and the options that affect the result."""

import dataclasses
import hashlib
import json
import sys
from collections.abc import Mapping
from functools import partial
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd

from featsift.evaluation.models.estimators import make_estimator
from featsift.runs.storage.files import short_digest
from featsift.search.options import Options, declarations
from featsift.search_spaces import SearchSpace
from featsift.tables import Table
from featsift.tables.frames import plain_blocks, split_plain

# Format 1 recorded these even at their defaults, and its folders are found again by them.
_ALWAYS_RECORDED = {
    "method", "estimator", "scoring", "cv", "budget", "time_limit", "space", "tune", "tune_budget",
    "size_weight", "max_rows", "seed", "device", "holdout", "nested", "repeats", "folds",
}  # fmt: skip


def fingerprint(table: Table) -> dict[str, Any]:
    """A digest of the table's values, names and roles. The file's name and format play no part."""
    digest = hashlib.sha256(json.dumps(table.X.columns.tolist()).encode())
    plain, others = split_plain(table.X)
    for positions, values in plain_blocks(table.X, plain):
        digest.update(positions.astype("<i8").tobytes())
        digest.update(np.where(values != values, np.nan, values).astype("<f8").tobytes())
    for series in (*(table.X.iloc[:, i] for i in others), table.y, table.groups, table.times):
        codes, texts = (np.empty(0), []) if series is None else pd.factorize(series.astype(str))
        digest.update(codes.astype("<i8").tobytes() + json.dumps(list(texts)).encode())
    if table.weights is not None:
        digest.update(table.weights.to_numpy("<f8").tobytes())
    return {
        "sha256": digest.hexdigest(),
        "shape": list(table.X.shape),
        "task": table.task,
        "positive": describe(table.positive),
        "normal": describe(table.normal),
        "allowed": sorted(table.allowed),
    }


def describe_options(options: Options) -> dict[str, Any]:
    """Those that affect the result. One that is left at its default plays no part."""
    described, defaults = {}, {each.name: each.default for each in dataclasses.fields(options)}
    for name, declared in declarations(options).items():
        value = describe(getattr(options, name))
        is_set = declared.key in _ALWAYS_RECORDED or value != describe(defaults[name])
        if declared.affects_result and is_set:
            described[str(declared.key)] = value
    name = options.estimator
    if isinstance(name, str) and ":" in name and _is_editable(name.partition(":")[0]):
        # The object may be edited under the same name.
        described["estimator"] = [name, describe(make_estimator(name))]
    return described


def describe(value: Any, depth: int = 0) -> Any:
    """`value` in JSON's types, in full and the same in every process."""
    inner = partial(describe, depth=depth + 1)
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if np.isfinite(value) else repr(value)
    if depth > 20:
        return "..."
    if isinstance(value, SearchSpace):
        return value.describe() | {"params": inner(dict(value.params))}
    if isinstance(value, np.ndarray | pd.Series | pd.Index | range):
        return short_digest(inner(np.asarray(value).tolist()))
    if isinstance(value, Mapping):
        return {str(key): inner(each) for key, each in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(inner, value), key=repr)
    if isinstance(value, list | tuple):
        return [inner(each) for each in value]
    if isinstance(value, CodeType):
        return short_digest([value.co_code.hex(), value.co_names, inner(value.co_consts)])
    if isinstance(value, FunctionType) and not value.__module__.startswith(
        ("sklearn.", "featsift.")
    ):
        # A user's function may be edited under the same name.
        held = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__qualname__, short_digest(inner([value.__code__, value.__defaults__, held]))]
    if hasattr(value, "__qualname__"):
        return str(value.__qualname__)
    kind = type(value)
    described = {"class": kind.__qualname__, "settings": inner(_settings(value))}
    if hasattr(value, "fit") and _is_editable(kind.__module__):
        own = (vars(each) for each in kind.__mro__ if _is_editable(each.__module__))
        methods = [f.__code__ for each in own for f in each.values() if isinstance(f, FunctionType)]
        described["code"] = short_digest(inner(methods))
    return described


def _is_editable(module: str) -> bool:
    """Whether it is the user's own code, not Python's, featsift's or an installed library's."""
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    is_library = module.partition(".")[0] in (*sys.stdlib_module_names, "featsift")
    return not is_library and "-packages" not in file


def _settings(value: Any) -> Any:
    if hasattr(value, "get_params"):
        return value.get_params(deep=False)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, np.random.RandomState):
        return value.get_state()
    return vars(value) if hasattr(value, "__dict__") else repr(value)
