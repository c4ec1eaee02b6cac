"""Fast feature selection and model tuning, with a score that is safe to publish."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `featsift --help` loads no numerical library.
_HOMES = {
    "Choice": "search_spaces",
    "Evaluator": "evaluation",
    "FeatureSelector": "runs.feature_selector",
    "Float": "search_spaces",
    "Int": "search_spaces",
    "Result": "runs.result",
    "SearchSpace": "search_spaces",
    "Study": "runs.study",
    "Table": "tables",
    "audit": "tables",
    "compare": "runs.comparison",
    "load_model": "runs.model_files",
    "open_run": "runs.result",
    "rank": "selectors.ranking",
    "read_table": "tables",
    "read_test": "tables",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
