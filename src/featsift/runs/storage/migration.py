"""Bring a model that an earlier release stored up to what today's classes expect."""

from typing import Any

# By class name: the attributes that format 1 lacks, with the values that keep its predictions.
_ADDED: dict[str, dict[str, Any]] = {
    "SubsetModel": {"balanced": False, "keeps_gaps_": False, "categories_": {}},
    "LinearClassifier": {"sharpness_": 4.0, "offsets_": 0.0},
    "ANFISClassifier": {"offsets_": 0.0},
}


def migrated(value: Any) -> Any:
    """Fill in, in place, every model of ours inside `value`."""
    if isinstance(value, list | tuple):
        for each in value:
            migrated(each)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        is_ours = type(value).__module__.startswith("featsift.")
        for name, default in _ADDED.get(type(value).__name__, {}).items() if is_ours else ():
            vars(value).setdefault(name, default)
        migrated(list(vars(value).values()))
    return value
