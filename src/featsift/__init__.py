"""Fast feature selection and model tuning, with a score that is safe to publish."""

from importlib.metadata import version as _version
from typing import Any

from featsift._core.registry import lazy_names as _lazy_names

# Imported on first use, so that `featsift --help` loads no numerical library.
_HOMES = {
    "Choice": "search_spaces",
    "Evaluator": "evaluation.evaluator",
    "FeatureSelector": "selectors.feature_selector",
    "Float": "search_spaces",
    "Int": "search_spaces",
    "Result": "runs.result",
    "SearchSpace": "search_spaces",
    "Study": "runs.study",
    "Table": "tables",
    "audit": "tables",
    "compare": "runs.comparison",
    "load_model": "runs.storage.model_files",
    "open_run": "runs.result",
    "rank": "selectors.ranking",
    "read_table": "tables",
    "read_test": "tables",
    "relevant": "runs.discovery",
}
__all__ = list(_HOMES)
_find = _lazy_names(__name__, _HOMES)


def __getattr__(name: str) -> Any:
    return _version(__name__) if name == "__version__" else _find(name)


def __dir__() -> list[str]:
    return __all__
