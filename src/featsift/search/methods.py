"""The methods by name. Each is imported on first use."""

import ast
import inspect
from typing import Any, cast

from featsift._core.checks import one_of
from featsift._core.registry import Registry, load_object
from featsift.errors import OptionError, unknown_name
from featsift.optimizers import OPTIMIZERS, Optimizer
from featsift.search.method import Method, Plugin, Runnable
from featsift.search.population import PopulationSearch

MEALPY_PREFIX = "mealpy:"

SELECTORS = Registry(
    "method",
    "featsift.selectors",
    {
        name: f"featsift.selectors.{path}"
        for name, path in {
            "auto": "auto:Auto",
            "eliminate": "eliminate:Eliminate",
            "forward": "sequential:Forward",
            "backward": "sequential:Backward",
            "all": "sequential:AllColumns",
            "relieff": "rankers:ReliefF",
            "multisurf": "rankers:MultiSURF",
            "anova": "rankers:Anova",
            "info-gain": "rankers:InfoGain",
            "mrmr": "rankers:MRMR",
            "lasso": "rankers:Lasso",
            "svd": "rankers:SVD",
            "importance": "rankers:Importance",
            "fusion": "rankers:Fusion",
            "grid": "optuna_search:Grid",
            "tpe": "optuna_search:TPE",
            "nsga2": "optuna_search:NSGA2",
        }.items()
    },
)


def configured(name: str, /, **options: Any) -> Any:
    """Build the method or optimizer called `name`, with these settings."""
    if name.startswith(MEALPY_PREFIX):
        adapter = load_object("featsift.optimizers.mealpy_adapter:Mealpy")
        return adapter(name.removeprefix(MEALPY_PREFIX), **options)
    if name not in SELECTORS and name not in OPTIMIZERS:
        raise OptionError(unknown_name("method", name, [*SELECTORS, *OPTIMIZERS, "mealpy:<Class>"]))
    kind = (SELECTORS if name in SELECTORS else OPTIMIZERS).get(name)
    for option in options:
        one_of(f"{name} option", option, inspect.signature(kind).parameters)
    return kind(**options)


def parse_method(text: str) -> Any:
    """Build a method from its name, with any settings as in ``hgso(population_size=10)``."""
    name, bracket, rest = text.partition("(")
    try:
        call: Any = ast.parse(f"f({rest}" if bracket else "f()", mode="eval").body
        options = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
        if call.args or None in options:
            raise ValueError
    except SyntaxError, ValueError, AttributeError:
        raise OptionError(
            f"Cannot read the settings in {text!r}. Write them as in mrmr(criterion='miq', n=20)."
        ) from None
    return configured(name.strip(), **options)


def method_name(method: Any) -> str:
    """The name that a method was given by, or that its class is registered under."""
    if isinstance(method, str):
        return method
    if type(method).__name__ == "Mealpy":
        return f"{MEALPY_PREFIX}{method.name}"
    kind = type(method)
    return SELECTORS.name_of(kind) or OPTIMIZERS.name_of(kind) or kind.__name__


def as_method(method: Any) -> Method:
    """From a name, a method, an optimizer, or any object with `run(search)`."""
    made = parse_method(method) if isinstance(method, str) else method
    if isinstance(made, Method):
        return made
    if isinstance(made, Runnable) and not isinstance(made, type):
        return cast(Method, Plugin(made))
    if isinstance(made, Optimizer) and not isinstance(made, type):
        return PopulationSearch(made)
    raise OptionError(
        f"method must be a name, a method object or an optimizer object, not {method!r}."
    )
