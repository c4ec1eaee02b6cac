"""Selection methods, and the one engine that runs them."""

import ast
import inspect
from typing import Any

from featsift.checks import one_of
from featsift.errors import OptionError, unknown_name
from featsift.optimizers import OPTIMIZERS
from featsift.registry import Registry, load_object

MEALPY_PREFIX = "mealpy:"

SELECTORS = Registry(
    "method",
    "featsift.selectors",
    {
        name: f"{__name__}.{path}"
        for name, path in {
            "auto": "auto:Auto",
            "forward": "sequential:Forward",
            "backward": "sequential:Backward",
            "all": "sequential:AllColumns",
            "relieff": "rankers:ReliefF",
            "multisurf": "rankers:MultiSURF",
            "anova": "rankers:Anova",
            "info-gain": "rankers:InfoGain",
            "mrmr": "rankers:MRMR",
            "svd": "rankers:SVD",
            "importance": "rankers:Importance",
            "fusion": "rankers:Fusion",
            "grid": "optuna_search:Grid",
            "tpe": "optuna_search:TPE",
            "nsga2": "optuna_search:NSGA2",
        }.items()
    },
)
__all__ = ["SELECTORS", "configured", "method_name", "parse_method"]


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
