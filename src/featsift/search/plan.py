"""Options checked before any work, and then settled against one table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from featsift._core.arrays import TASKS, Params, Task
from featsift._core.checks import one_of, whole_number
from featsift._core.devices import jax_device
from featsift.classifiers.base import Model
from featsift.errors import OptionError, unknown_name
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.evaluator import check_limits
from featsift.evaluation.metrics.scoring import check_scoring
from featsift.evaluation.models.estimators import (
    check_params,
    make_estimator,
    narrowed,
    resolve_estimator,
)
from featsift.search.methods import as_method, method_name
from featsift.search.options import Options
from featsift.search_spaces import BoundSpace, SearchSpace
from featsift.tables.table import listed


@dataclass(frozen=True)
class Plan:
    """What to search, and how. One plan serves every fold of a run."""

    options: Options
    """As `checked` returns them."""
    space: BoundSpace
    task: Task
    given_columns: list[str]
    """Those that the user's estimator may refer to. The audit may have taken some away."""

    @classmethod
    def of(cls, data: Dataset, options: Options) -> Plan:
        return cls(options, options.space.bind(data.columns), data.task, data.columns)

    def but(self, **changes: Any) -> Plan:
        return replace(self, options=replace(self.options, **changes))

    @cached_property
    def estimator(self) -> Any:
        """Seeded and unfitted, or None if each search is to choose one."""
        return None if self.options.estimator == "auto" else self._audited({})

    def followed(self, name: str, value: Any) -> Any:
        """A hyperparameter's value, once it has forgotten the columns that the audit took."""
        is_plain = value is None or isinstance(value, Real) or isinstance(self.estimator, Model)
        if is_plain or len(self.given_columns) == len(self.space.columns):
            return value
        return self._audited({name: value}).get_params()[name]

    def _audited(self, params: Params) -> Any:
        options = self.options
        made = resolve_estimator(options.estimator, self.task, options.random_state, options.device)
        if len(self.given_columns) == len(self.space.columns):
            return made
        present = np.isin(self.given_columns, self.space.columns)
        return narrowed(made, params, self.given_columns, present)


def checked[Some: Options](options: Some) -> Some:
    """A copy with a whole seed and every limit in `space`. Raise for anything out of range."""
    seed = options.random_state
    if seed is None or isinstance(seed, np.random.RandomState | np.random.Generator):
        seed = int(np.random.default_rng(seed).integers(2**32))
    options = replace(options, space=_space(options), max_features=None, keep=(), random_state=seed)
    if isinstance(options.cv, Iterator):  # The folds are read more than once.
        options = replace(options, cv=list(options.cv))
    check_limits(options.budget, options.time_limit, options.n_jobs, seed)
    one_of("task", options.task, (None, *TASKS))
    as_method(options.method).check()
    if options.tune is not None and not as_method(options.tune).tunes_params:
        raise OptionError(
            unknown_name("tuner", method_name(options.tune), ["tpe", "grid", "nsga2"])
        )
    if options.tune_budget is not None:
        whole_number("tune_budget", options.tune_budget)
    if options.estimator != "auto":
        task: Task = options.task or "classification"
        check_params(make_estimator(options.estimator, task), list(options.space.params))
    if options.scoring is not None and not callable(options.scoring):
        check_scoring(options.scoring)
    if not (isinstance(options.size_weight, Real) and 0 <= options.size_weight < 1):
        raise OptionError(f"size_weight is from 0 to below 1, not {options.size_weight!r}.")
    if options.max_rows not in (None, "auto"):
        whole_number("max_rows", options.max_rows, 20)
    if options.device != "cpu":
        jax_device(options.device)
    return options


def _space(options: Options) -> SearchSpace:
    space, most = options.space or SearchSpace(), options.max_features
    if not isinstance(space, SearchSpace):
        raise OptionError(f"space must be a SearchSpace, not {space!r}.")
    if most is not None and space.max_features not in (None, most):
        raise OptionError(
            f"max_features is {most} but the space says {space.max_features}. Give it once."
        )
    keep = [] if options.keep is None else listed(options.keep)
    return replace(
        space,
        max_features=space.max_features if most is None else most,
        keep=[*listed(space.keep), *keep] if keep else space.keep,
    )
