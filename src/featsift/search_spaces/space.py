"""A search space as the user declares it, and its validation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from featsift._core.arrays import Bools, Floats, Ints
from featsift._core.checks import number, whole_number
from featsift.errors import OptionError
from featsift.search_spaces.bound import BoundSpace
from featsift.search_spaces.ranges import Range, parse_param, plain
from featsift.tables.frames import Column, find_columns


@dataclass(frozen=True, kw_only=True)
class SearchSpace:
    """Limits on the chosen columns, and the hyperparameters to search.

    A column is given by name or by position.

    Parameters
    ----------
    min_features, max_features : int
        Bounds on the number of chosen columns, kept ones included.
    keep, exclude : list of columns
        Columns in every subset, and columns in none.
    groups : list of lists of columns
        Columns that are chosen together or not at all. Groups that overlap merge.
    costs : dict of column to cost, or one cost per column
        A column that the dict omits is free.
    max_cost : float
        The most that a subset may cost.
    params : dict
        An `Int`, `Float`, `Choice` or list is searched. Any other value is fixed.

    Examples
    --------
    >>> SearchSpace(max_features=2, keep=["a"]).bind(["a", "b", "c"]).count(100)
    3
    """

    min_features: int = 1
    max_features: int | None = None
    keep: Sequence[Column] = ()
    exclude: Sequence[Column] = ()
    groups: Sequence[Sequence[Column]] = ()
    costs: Mapping[Any, float] | Sequence[float] | None = None
    max_cost: float | None = None
    params: Mapping[str, Any] = field(default_factory=dict)

    def describe(self) -> dict[str, Any]:
        """The declaration in the types that JSON has."""
        return {
            "min_features": plain(self.min_features),
            "max_features": plain(self.max_features),
            "keep": plain(_listed(self.keep)),
            "exclude": plain(_listed(self.exclude)),
            "groups": [plain(_listed(group)) for group in _listed(self.groups)],
            "costs": plain(self._declared_costs()),
            "max_cost": plain(self.max_cost),
            "params": {
                name: value.describe() if isinstance(value, Range) else plain(value)
                for name, value in self._parsed_params().items()
            },
        }

    def bind(self, columns: Sequence[str]) -> BoundSpace:
        """Resolve the space against a table's columns. Raise OptionError if nothing qualifies."""
        self._check_limits()
        names = pd.Index(columns, dtype=object)
        heads = self._heads(names)
        required, excluded = (
            np.isin(heads, heads[_find(key, getattr(self, key), names)])
            for key in ("keep", "exclude")
        )
        if (required & excluded).any():
            raise OptionError(
                f"keep and exclude both cover {_names(columns, required & excluded)}, directly or "
                "through a group. Remove them from one of the two."
            )
        self._check_sizes(int(required.sum()), int((~excluded).sum()))
        params = self._parsed_params()
        space = BoundSpace(
            columns=list(columns),
            min_features=int(self.min_features),
            max_features=min(self.max_features or len(columns), int((~excluded).sum())),
            required=required,
            allowed=~excluded,
            heads=heads,
            costs=self._column_costs(names),
            max_cost=self.max_cost,
            ranges={name: each for name, each in params.items() if isinstance(each, Range)},
            fixed={name: each for name, each in params.items() if not isinstance(each, Range)},
        )
        _check_feasible(space)
        return _without_misfits(space)

    def _parsed_params(self) -> dict[str, Any]:
        if not isinstance(self.params, Mapping):
            raise OptionError(f"params maps names to values or ranges, but is {self.params!r}.")
        return {name: parse_param(name, value) for name, value in self.params.items()}

    def _check_limits(self) -> None:
        whole_number("min_features", self.min_features)
        if self.max_features is not None:
            whole_number("max_features", self.max_features)
        if self.max_cost is not None:
            number("max_cost", self.max_cost, 0)
            if self.costs is None:
                raise OptionError(f"max_cost={self.max_cost} needs costs. Give them, or drop it.")

    def _check_sizes(self, n_required: int, n_allowed: int) -> None:
        if self.max_features is not None and n_required > self.max_features:
            raise OptionError(
                f"keep covers {n_required} columns but max_features={self.max_features}, so no "
                f"subset qualifies. Raise max_features to at least {n_required} or shorten keep."
            )
        if self.max_features is not None and self.min_features > self.max_features:
            raise OptionError(
                f"min_features={self.min_features} is above max_features={self.max_features}. "
                "Lower the first or raise the second."
            )
        if self.min_features > n_allowed:
            raise OptionError(
                f"min_features={self.min_features}, but only {n_allowed} columns can be chosen. "
                "Lower min_features or exclude fewer columns."
            )

    def _heads(self, names: pd.Index) -> Ints:
        heads = np.arange(len(names))
        for group in _listed(self.groups):
            if isinstance(group, str) or not isinstance(group, Iterable):
                raise OptionError(
                    f"groups is a list of lists, such as [['a', 'b']], but holds {group!r}."
                )
            merged = heads[_find("groups", group, names)]
            if len(merged):
                heads[np.isin(heads, merged)] = merged.min()
        return heads

    def _declared_costs(self) -> dict[Any, Any] | list[Any] | None:
        if self.costs is None:
            return None
        # A pandas Series has items too, and its labels matter.
        return dict(self.costs.items()) if hasattr(self.costs, "items") else _listed(self.costs)

    def _column_costs(self, names: pd.Index) -> Floats | None:
        declared = self._declared_costs()
        if declared is None:
            return None
        if isinstance(declared, list):
            if len(declared) != len(names):
                raise OptionError(
                    f"costs has {len(declared)} values for {len(names)} columns. "
                    "Give one per column, or a mapping from column to cost."
                )
            declared = dict(zip(names, declared, strict=True))
        for column, cost in declared.items():
            number(f"costs.{column}", cost, 0)
        costs = np.zeros(len(names))
        costs[_find("costs", declared, names)] = list(declared.values())
        return costs


def _listed(values: Any) -> list[Any]:
    if values is None:
        return []
    if isinstance(values, set | frozenset):
        return sorted(values, key=repr)
    return [values] if isinstance(values, str) or not isinstance(values, Iterable) else list(values)


def _find(key: str, columns: Any, names: pd.Index) -> Ints:
    found = find_columns(key, names, _listed(columns))
    return np.array([names.get_loc(name) for name in found], dtype=np.intp)


def _names(columns: Sequence[str], mask: Bools) -> str:
    return ", ".join(repr(columns[position]) for position in np.flatnonzero(mask)[:10])


def _check_feasible(space: BoundSpace) -> None:
    least = space.packing.least_cost()
    if np.isinf(least):
        raise OptionError(
            f"No set of whole groups has between min_features={space.min_features} and "
            f"max_features={space.max_features} columns. Widen that range or split a group."
        )
    if space.costs is not None and least > space.packing.money:
        total = least + space.costs[space.required].sum()
        raise OptionError(
            f"The cheapest valid subset costs {total:g} but max_cost={space.max_cost:g}. "
            f"Raise max_cost to at least {total:g}, shorten keep or lower min_features."
        )


def restricted(space: BoundSpace, kept: Bools) -> BoundSpace:
    """The space over only these columns, which include all that are required."""
    if space.min_features > kept.sum():
        raise OptionError(
            f"min_features={space.min_features}, but only {kept.sum()} columns can be chosen. "
            "Lower min_features or exclude fewer columns."
        )
    _, firsts, groups = np.unique(space.heads[kept], return_index=True, return_inverse=True)
    smaller = replace(
        space,
        columns=list(compress(space.columns, kept)),
        max_features=min(space.max_features, int(kept.sum())),
        required=space.required[kept],
        allowed=space.allowed[kept],
        heads=firsts[groups],
        costs=None if space.costs is None else space.costs[kept],
    )
    _check_feasible(smaller)
    return smaller


def _without_misfits(space: BoundSpace) -> BoundSpace:
    """Rule out the groups that break a limit on their own."""
    packing = space.packing
    misfits = space.free[(packing.sizes > packing.room) | (packing.costs > packing.money)]
    allowed = space.allowed & ~np.isin(space.heads, misfits)
    return replace(space, allowed=allowed, max_features=min(space.max_features, int(allowed.sum())))
