"""The conformance check for selection methods."""

from typing import Any

import numpy as np
import pandas as pd

from featsift.errors import OptionError
from featsift.search.methods import as_method
from featsift.search_spaces import Int, SearchSpace
from featsift.testing.common import no_global_randomness, planted_table, require

_COLUMNS = list("abcdefghij")
_SIGNAL = ["d", "h"]


def check_selector(method: Any, *, takes_limits: bool = True) -> None:
    """Check that a method, or its name, repeats itself, obeys limits and finds a planted signal.

    With ``takes_limits=False``, it must refuse a size cap with `OptionError` instead.
    """
    values, y = planted_table(160, len(_COLUMNS), [_COLUMNS.index(name) for name in _SIGNAL], 0)
    X = pd.DataFrame(values, columns=_COLUMNS)
    with no_global_randomness():
        _check_seeding_and_signal(method, X, y)
        _check_budget(method, X, y)
        (_check_constraints if takes_limits else _check_refusal)(method, X, y)
        if as_method(method).tunes_params:
            _check_ranges(method, X, y)


def _fit(method: Any, X: pd.DataFrame, y: Any, **options: Any) -> Any:
    from featsift import FeatureSelector

    options = {"estimator": "knn", "cv": 3, "n_jobs": 1, "random_state": 0} | options
    return FeatureSelector(method, **options).fit(X, y)


def _check_seeding_and_signal(method: Any, X: pd.DataFrame, y: Any) -> None:
    first, again = (_fit(method, X, y, budget=80, n_jobs=n_jobs) for n_jobs in (1, 2))
    # Resuming replays a run from the start, and needs the same proposals in the same order.
    proposals = ["features", "params", "fitness"]
    require(
        first.history_[proposals].equals(again.history_[proposals]),
        "one seed gives different histories",
    )
    chosen = list(first.get_feature_names_out())
    require(set(_SIGNAL) <= set(chosen), f"it chose {chosen}, but the signal is in {_SIGNAL}")


def _check_budget(method: Any, X: pd.DataFrame, y: Any) -> None:
    for budget in (1, 7):
        spent = _fit(method, X, y, budget=budget).n_evaluations_
        require(1 <= spent <= budget, f"it scored {spent} candidates on a budget of {budget}")
    spent = _fit(method, X.iloc[:, :3], y, budget=100).n_evaluations_
    require(spent <= 7, f"it scored {spent} subsets of 3 columns")


def _check_constraints(method: Any, X: pd.DataFrame, y: Any) -> None:
    costs = dict(zip(_COLUMNS, [1, 2, 2, 3, 1, 4, 1, 1, 2, 5], strict=True))
    space = SearchSpace(
        min_features=3,
        max_features=5,
        keep=["a"],
        exclude=["h"],
        groups=[["b", "d"]],
        costs=costs,
        max_cost=8,
    )
    selector = _fit(method, X, y, budget=20, space=space)
    for subset in map(set, [*selector.history_["features"], selector.get_feature_names_out()]):
        require(
            3 <= len(subset) <= 5
            and {"a", "h"} & subset == {"a"}
            and ("b" in subset) == ("d" in subset)
            and sum(costs[name] for name in subset) <= 8,
            f"{sorted(subset)} breaks the limits of {space}",
        )


def _check_refusal(method: Any, X: pd.DataFrame, y: Any) -> None:
    try:
        _fit(method, X, y, budget=20, max_features=2)
    except OptionError:
        return
    raise AssertionError("it accepts a size cap, so check it with takes_limits=True")


def _check_ranges(method: Any, X: pd.DataFrame, y: Any) -> None:
    space = SearchSpace(params={"n_neighbors": Int(3, 9, step=2)})
    history = _fit(method, X, y, budget=40, space=space).history_
    tried = np.unique([params["n_neighbors"] for params in history["params"]]).tolist()
    require(len(tried) > 1 and set(tried) <= {3, 5, 7, 9}, f"of 3, 5, 7 and 9 it tried {tried}")
