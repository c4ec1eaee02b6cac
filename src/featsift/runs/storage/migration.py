"""Bring a model that an earlier release stored up to what today's classes expect."""

from typing import Any

import numpy as np

from featsift.classifiers.trees.growing import COLUMN, CUT
from featsift.classifiers.trees.model import TreeModel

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
        if isinstance(value, TreeModel):
            _migrate_trees(value)
        migrated(list(vars(value).values()))
    return value


def _migrate_trees(model: TreeModel) -> None:
    """Format 1 had no bin for gaps, took categories as numbers, and gave a tree every output."""
    if hasattr(model, "nodes_") and not hasattr(model, "outputs_"):
        model.nodes_ = np.pad(model.nodes_, ((0, 0), (0, 1)))
        model.nodes_[model.nodes_[:, COLUMN] >= 0, CUT] += 1
        model.outputs_ = np.zeros(len(model.roots_) - 1, np.int64)
        model.categorical_ = np.zeros(len(model.edges_), bool)
