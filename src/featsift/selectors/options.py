"""The options of one selection, checked before any work."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from featsift.checks import whole_number
from featsift.classifiers.devices import jax_device
from featsift.errors import OptionError, unknown_name
from featsift.evaluation.estimators import check_params, make_estimator
from featsift.evaluation.evaluator import check_limits
from featsift.evaluation.scoring import check_scoring
from featsift.search_spaces import SearchSpace
from featsift.selectors import method_name, parse_method
from featsift.selectors.population import PopulationSearch


@dataclass(frozen=True, kw_only=True)
class Options:
    method: Any = "auto"
    estimator: Any = "auto"
    scoring: Any = "auto"
    cv: Any = 5
    budget: int | None = None
    time_limit: float | None = None
    space: SearchSpace = field(default_factory=SearchSpace)
    tune: Any = None
    tune_budget: int | None = None
    size_weight: float = 0.01
    max_rows: int | str | None = None
    seed: int = 0
    device: str = "cpu"
    n_jobs: int | None = -1
    scheduler: str | None = None

    def __post_init__(self) -> None:
        check_limits(self.budget, self.time_limit, self.n_jobs, self.seed)
        if self.tune_budget is not None:
            whole_number("tune_budget", self.tune_budget)
        if hasattr(method := as_method(self.method), "check"):
            method.check()
        if self.tune is not None and not hasattr(as_method(self.tune), "tune"):
            raise OptionError(
                unknown_name("tuner", method_name(self.tune), ["tpe", "grid", "nsga2"])
            )
        if self.estimator != "auto":
            check_params(make_estimator(self.estimator), list(self.space.params))
        if self.scoring is not None and not callable(self.scoring):
            check_scoring(self.scoring)
        if not (isinstance(self.size_weight, Real) and 0 <= self.size_weight < 1):
            raise OptionError(f"size_weight is from 0 to below 1, not {self.size_weight!r}.")
        if self.max_rows not in (None, "auto"):
            whole_number("max_rows", self.max_rows, 20)
        if self.device != "cpu":
            jax_device(self.device)


def as_method(method: Any) -> Any:
    """An object with `run(search)`, from a name, a method or an optimizer."""
    made = parse_method(method) if isinstance(method, str) else method
    if not isinstance(made, type):
        if hasattr(made, "run"):
            return made
        if hasattr(made, "ask"):
            return PopulationSearch(made)
    raise OptionError(
        f"method must be a name, a method object or an optimizer object, not {method!r}."
    )
