"""Parameters that refer to columns, by name or position, follow them into a subset."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import OneToOneFeatureMixin
from sklearn.frozen import FrozenEstimator

from featsift._core.arrays import Bools, Params
from featsift.errors import OptionError, unknown_name
from featsift.evaluation.models.libraries import library_of
from featsift.evaluation.models.libraries.base import Library

_NOT_COLUMNS = ("", "auto", "from_dtype", "pairwise", "no_interactions")


@dataclass(frozen=True)
class Inputs:
    """The columns that a step would get from the whole table, and which of them are left."""

    names: Sequence[str]
    mask: Bools
    in_place: bool = True
    """False after a step whose output cannot be foreseen, where only names can be followed."""

    @property
    def removed(self) -> set[str]:
        return {name for name, kept in zip(self.names, self.mask.tolist(), strict=True) if not kept}


def follow(model: Any, inputs: Inputs) -> None:
    """Make `model` and the estimators inside it forget the removed columns, in place."""
    if isinstance(model, list | tuple):
        for each in model:
            follow(each, inputs)
    elif isinstance(model, type | FrozenEstimator) or not hasattr(model, "get_params"):
        return
    elif library := library_of(model):
        model.set_params(**_followed(library, model.get_params(), inputs))
    elif hasattr(model, "steps"):
        for _, step in model.steps:
            after = _after(step, inputs)
            follow(step, inputs)
            inputs = after
    elif isinstance(getattr(model, "transformers", None), list):
        for _, transformer, _ in model.transformers:
            follow(transformer, Inputs(inputs.names, inputs.mask, False))
        model.transformers = [
            (name, transformer, _remaining(chosen, inputs))
            for name, transformer, chosen in model.transformers
        ]
    else:
        for name, value in model.get_params(deep=False).items():
            if name == "param_grid":
                model.param_grid = _followed_grid(model.estimator, value, inputs)
            elif name != "final_estimator":  # That one gets predictions.
                follow(value, inputs)


def by_position(library: Library, params: Params, names: Sequence[Any]) -> dict[str, Any]:
    """The references among `params` as lists of positions, or of a value for each column."""
    places = {name: position for position, name in enumerate(names)}

    def place(column: Any) -> int:
        if isinstance(column, str) and column not in places:
            raise OptionError(f"{name}: {unknown_name('column', column, names)}")
        if not (isinstance(column, str) or 0 <= column < len(names)):
            raise OptionError(f"{name} has position {column}, but there are {len(names)} columns.")
        return places[column] if isinstance(column, str) else int(column)

    settings: dict[str, Any] = {}
    for name, value in _references(library, params).items():
        if library.references[name] == "groups":
            settings[name] = [list(map(place, group)) for group in value]
        elif library.references[name] == "some":
            settings[name] = list(map(place, value))
        elif isinstance(value, Mapping):
            given = {place(column): each for column, each in value.items()}
            neutral = int(name == "feature_weights")
            settings[name] = [given.get(position, neutral) for position in range(len(names))]
        else:
            settings[name] = _one_each(name, value, len(names))
    return settings


def _one_each(name: str, values: list[Any], count: int) -> list[Any]:
    """Monotone constraints may leave out the last columns."""
    if len(values) > count or (len(values) < count and not name.startswith("monotone")):
        raise OptionError(f"{name} has {len(values)} values, but there are {count} columns.")
    return [*values, *[0] * (count - len(values))]


def _references(library: Library, params: Params) -> Params:
    """Those that are set, as lists and dicts, however the library lets them be written."""
    found: dict[str, Any] = {}
    for name in library.references.keys() & params.keys():
        value, form = params[name], library.references[name]
        if value is None or (isinstance(value, str) and value in _NOT_COLUMNS):
            continue
        value = _parsed(value, form == "groups") if isinstance(value, str) else value
        if not isinstance(value, Mapping):
            value = value.tolist() if hasattr(value, "tolist") else list(value)
        if form == "some" and value and isinstance(value[0], bool | np.bool_):
            value = np.flatnonzero(value).tolist()
        found[name] = value
    return found


def _parsed(text: str, is_groups: bool) -> Any:
    """Read "name:a,b", "0,2", "(1,0,-1)", "a:1,2:-1", "[0,1],[2]" or "[[0,1],[2]]"."""
    if is_groups:
        groups = ast.literal_eval(f"[{text}]")
        return groups[0] if groups[0] and isinstance(groups[0][0], list) else groups
    if text.startswith("name:"):
        return text.removeprefix("name:").split(",")
    items = [item.split(":") for item in text.strip("()[] ").split(",") if item.strip()]
    pairs = [[_number_or_name(part.strip()) for part in item] for item in items]
    return dict(map(tuple, pairs)) if ":" in text else [value for (value,) in pairs]


def _number_or_name(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return text


def _followed(library: Library, params: Params, inputs: Inputs) -> Params:
    mask, removed, places = inputs.mask, inputs.removed, inputs.mask.cumsum() - 1

    def check_countable() -> None:
        if not inputs.in_place:
            raise OptionError(
                f"{name} counts columns, but an earlier step makes new ones, so it cannot follow "
                "them into a subset. Give it by name, with set_output(transform='pandas')."
            )

    def moved(column: Any) -> Any:
        if not isinstance(column, Integral):
            # A ColumnTransformer puts a prefix before each name.
            source = column if column in inputs.names else column.partition("__")[2]
            return None if source in removed else column
        check_countable()
        if not 0 <= int(column) < len(mask):
            return column  # `by_position` refuses it.
        return int(places[int(column)]) if mask[int(column)] else None

    def left(columns: Any) -> list[Any]:
        return [each for each in map(moved, columns) if each is not None]

    settings: dict[str, Any] = {}
    stand_in: Params = {}
    for name, value in _references(library, params).items():
        if library.references[name] == "groups":
            settings[name] = list(filter(None, map(left, value))) or None
            if value and not settings[name]:
                stand_in = library.without_groups(int(mask.sum()))
        elif library.references[name] == "some":
            settings[name] = left(value) or None
        elif isinstance(value, Mapping):
            kept = {moved(column): each for column, each in value.items()}
            settings[name] = {key: each for key, each in kept.items() if key is not None} or None
        else:
            check_countable()
            value = _one_each(name, value, len(mask))
            settings[name] = [value[position] for position in np.flatnonzero(mask)]
    return {**settings, **stand_in}


def _followed_grid(model: Any, grid: Any, inputs: Inputs) -> Any:
    if isinstance(grid, list):
        return [_followed_grid(model, each, inputs) for each in grid]
    if (library := library_of(model)) is None:
        return grid
    return grid | {
        name: [_followed(library, {name: each}, inputs).get(name, each) for each in grid[name]]
        for name in library.references.keys() & grid.keys()
    }


def _after(step: Any, inputs: Inputs) -> Inputs:
    """What the step after this one gets."""
    unknown = Inputs(inputs.names, inputs.mask, False)
    if _keeps_columns(step):
        return inputs
    if not (inputs.in_place and isinstance(getattr(step, "transformers", None), list)):
        return unknown
    if any(callable(chosen) for *_, chosen in step.transformers):
        return unknown
    parts = [(name, part, _positions(chosen, inputs)) for name, part, chosen in step.transformers]
    taken = {position for *_, positions in parts for position in positions}
    parts.append(("remainder", step.remainder, sorted(set(range(len(inputs.mask))) - taken)))
    parts = [each for each in parts if each[1] != "drop" and each[2]]
    if not all(_keeps_columns(part) for _, part, _ in parts):
        return unknown
    prefix = "{}__" if step.verbose_feature_names_out else ""
    names = [prefix.format(name) + inputs.names[i] for name, _, own in parts for i in own]
    return Inputs(names, inputs.mask[[i for *_, own in parts for i in own]])


def _keeps_columns(step: Any) -> bool:
    if hasattr(step, "steps"):
        return all(_keeps_columns(each) for _, each in step.steps)
    return (
        step in (None, "passthrough")
        or (isinstance(step, OneToOneFeatureMixin) and not hasattr(step, "target_type"))
        or getattr(step, "add_indicator", None) is False
        or getattr(step, "feature_names_out", None) == "one-to-one"
        or isinstance(getattr(step, "func", None), np.ufunc)
    )


def _positions(chosen: Any, inputs: Inputs) -> list[int]:
    """A ColumnTransformer's selection."""
    names = list(inputs.names)
    if _is_named_slice(chosen):
        stop = names.index(chosen.stop) + 1 if chosen.stop else None
        chosen = slice(names.index(chosen.start) if chosen.start else 0, stop)
    elif _are_names(chosen):
        return [names.index(name) for name in np.atleast_1d(chosen) if name in names]
    return list(np.atleast_1d(np.arange(len(names))[chosen]).tolist())


def _is_named_slice(chosen: Any) -> bool:
    return isinstance(chosen, slice) and str in (type(chosen.start), type(chosen.stop))


def _are_names(chosen: Any) -> bool:
    return bool(np.iterable(chosen)) and all(isinstance(name, str) for name in chosen)


def _remaining(chosen: Any, inputs: Inputs) -> Any:
    """A ColumnTransformer's selection after removal. It skips a transformer that has none."""
    if callable(chosen):
        return chosen
    removed, mask = inputs.removed, inputs.mask
    if isinstance(chosen, str):
        return [] if chosen in removed else chosen
    if _is_named_slice(chosen):
        chosen = [inputs.names[position] for position in _positions(chosen, inputs)]
    if _are_names(chosen):
        return [name for name in chosen if name not in removed]
    if not inputs.in_place:
        return chosen
    moved = [int(mask[:i].sum()) for i in _positions(chosen, inputs) if mask[i]]
    return moved[0] if moved and np.isscalar(chosen) else moved
