"""A table's numbers to the inputs of a fuzzy system."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np

from featsift._core.arrays import Array, Bools, Floats, Ints
from featsift.classifiers.base import commonest
from featsift.classifiers.scaling import Scaler

RULE_CATEGORIES = 8
MAX_CATEGORIES = 256
LARGEST_INPUT = 1e6


class Layout(TypedDict):
    """Where each input comes from. Inputs of the rules come first, then the shared offsets."""

    scaler: Scaler
    columns: Ints
    codes: Floats
    """The category that an input indicates, or NaN for a number."""
    n_rule_inputs: int
    means: Floats


@dataclass(frozen=True)
class Inputs:
    values: Floats
    """What the rules read: centred numbers, and indicators of the commonest categories."""
    rare: Array
    """Indicators of the other categories. Each adds one offset that all rules share."""

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Any) -> Inputs:
        return Inputs(self.values[rows], self.rare[rows])

    def of_columns(self, mask: Bools, layout: Layout) -> Inputs:
        common, rare = np.split(mask[layout["columns"]], [layout["n_rule_inputs"]])
        return Inputs(self.values.compress(common, axis=1), self.rare.compress(rare, axis=1))


def lay_out(X: Floats, categorical: Bools, scaling: str) -> Layout:
    common: list[tuple[int, float]] = []
    rare: list[tuple[int, float]] = []
    for column, is_category in enumerate(categorical):
        if not is_category:
            common.append((column, np.nan))
            continue
        ranked = [(column, code) for code in commonest(X[:, column], MAX_CATEGORIES)]
        common += ranked[:RULE_CATEGORIES]
        rare += ranked[RULE_CATEGORIES:]
    sources = np.array(common + rare)
    layout: Layout = {
        "scaler": Scaler.fit(X, categorical, scaling),
        "columns": sources[:, 0].astype(np.int64),
        "codes": sources[:, 1].copy(),
        "n_rule_inputs": len(common),
        "means": np.zeros(len(common)),
    }
    means = to_inputs(X, layout).values.mean(axis=0)
    layout["means"] = np.where(np.isnan(layout["codes"][: len(common)]), means, 0)
    return layout


def to_inputs(X: Floats, layout: Layout) -> Inputs:
    split, columns, codes = layout["n_rule_inputs"], layout["columns"], layout["codes"]
    values = layout["scaler"].transform(X).take(columns[:split], axis=1)
    indicators = np.flatnonzero(~np.isnan(codes[:split]))
    values[:, indicators] = values[:, indicators] == codes[indicators]
    values -= layout["means"]
    np.clip(values, -LARGEST_INPUT, LARGEST_INPUT, out=values)
    return Inputs(values, X.take(columns[split:], axis=1) == codes[split:])
