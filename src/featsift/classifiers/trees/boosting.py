"""Gradient-boosted trees."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from featsift._core.arrays import Floats, Ints
from featsift.classifiers.base import Classifier, Regressor, Rows
from featsift.classifiers.trees.growing import grow
from featsift.classifiers.trees.model import Tree, TreeModel

# Smaller gains in log loss only chase rows that are already right.
MIN_GAIN = 1e-3
MAX_STEP = 4.0


@dataclass(eq=False, repr=False)
class _Boosting(TreeModel):
    """Newton boosting of log loss or squared error, on columns cut into at most 256 bins.

    With many classes, each round grows one tree whose leaves hold a step for every class.

    Parameters
    ----------
    max_features : columns tried per split: "sqrt", "log2", a count, a share or None for all.
    l2 : shrinks leaf values, as if each leaf held this much more weight.
    """

    cost = 25.0

    n_estimators: int = 80
    _: KW_ONLY
    learning_rate: float = 0.15
    max_depth: int | None = 7
    min_samples_leaf: int = 5
    max_features: float | str | None = 0.3
    l2: float = 1.0
    class_weight: str | None = None
    categorical_features: Any = None
    random_state: int | None = 0

    def _grow(
        self, bins: Ints, columns: Ints, rows: Rows, weights: Floats, gains: Floats
    ) -> list[Tree]:
        used, n_classes = np.flatnonzero(weights), rows.n_classes
        growth = self._growth(len(columns), l2=self.l2, min_gain=MIN_GAIN if n_classes else 0)
        own_bins, row_weights = bins[columns].take(used, axis=1), weights[used, None]
        reached, first = np.zeros(len(used), np.int64), np.zeros(len(used), np.uint64)
        truth = _truth(rows.y[used], n_classes)
        start = _constant_guess(truth, row_weights, n_classes)
        trees: list[Tree] = [(np.full((1, 3), -1, np.int32), start)]
        margins, own_gains = np.repeat(start, len(used), axis=0), np.zeros(len(columns))
        for seed in np.random.default_rng(self.random_state).integers(
            2**62, size=self.n_estimators
        ):
            guess = expit(margins) if n_classes == 2 else self._finish(margins, 1, n_classes)
            gradients = row_weights * (truth - guess)
            curvature = row_weights * (guess * (1 - guess) + 1e-9) if n_classes else row_weights
            nodes, steps = grow(
                own_bins,
                np.arange(len(columns)),
                curvature.sum(axis=1),
                first,
                gradients,
                truth.shape[1],
                growth,
                int(seed),
                own_gains,
                reached,
            )
            if n_classes > 2:
                # The tree shares one curvature among the classes; each step gets its own.
                steps = _totals(reached, gradients, len(nodes))
                steps /= _totals(reached, curvature, len(nodes)) + max(self.l2, 1e-9)
            steps = self.learning_rate * (steps.clip(-MAX_STEP, MAX_STEP) if n_classes else steps)
            margins += steps.take(reached, axis=0)
            nodes[:, 0] = np.where(nodes[:, 0] < 0, -1, columns[nodes[:, 0]])
            trees.append((nodes, steps))
        gains[columns] += own_gains
        return trees

    def _finish(self, sums: Floats, n_trees: int, n_classes: int) -> Floats:
        if n_classes == 2:
            second = expit(sums)
            return np.hstack([1 - second, second])
        return softmax(sums, axis=1) if n_classes else sums


def _truth(y: Any, n_classes: int) -> Floats:
    """Targets as columns: one for a number or two classes, else one per class."""
    return y.reshape(-1, 1).astype(float) if n_classes in (0, 2) else np.eye(n_classes)[y]  # type: ignore[no-any-return]


def _constant_guess(truth: Floats, weights: Floats, n_classes: int) -> Floats:
    mean: Floats = (weights * truth).sum(axis=0, keepdims=True) / weights.sum()
    if not n_classes:
        return mean
    mean = mean.clip(1e-6, 1 - 1e-6)
    return np.log(mean / (1 - mean) if n_classes == 2 else mean)


def _totals(leaf_of_row: Ints, values: Floats, n_nodes: int) -> Floats:
    return np.stack(
        [np.bincount(leaf_of_row, column, n_nodes) for column in values.T], axis=1
    ).astype(float)


class BoostingRegressor(_Boosting, Regressor):
    __doc__ = _Boosting.__doc__


class BoostingClassifier(_Boosting, Classifier):
    __doc__ = _Boosting.__doc__
    regressor = BoostingRegressor
