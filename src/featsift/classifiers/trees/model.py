"""What `tree`, `forest` and `boosting` share: binning, stored trees and the batch path."""

from collections.abc import Sequence
from copy import copy
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from featsift._core.arrays import Bools, Floats, Folds, Ints, Params
from featsift._core.checks import whole_number
from featsift._core.threads import thread_map
from featsift.classifiers.base import Model, Rows
from featsift.classifiers.trees.bins import MAX_BINS, bin_edges, to_bins
from featsift.classifiers.trees.growing import COLUMN, CUT, LEFT, Growth, leaves
from featsift.errors import OptionError

type Tree = tuple[Ints, Floats]

# Rows times the model's cost. Below this, handing a fold to a thread costs more than it saves.
SLOW_FOLD = 4000


class TreeModel(Model):
    """A model that sums the leaf values of trees. Categories are split as ordered codes."""

    max_depth: int | None
    min_samples_leaf: int
    max_features: float | str | None
    class_weight: str | None

    def _grow(
        self, bins: Ints, columns: Ints, rows: Rows, weights: Floats, gains: Floats
    ) -> list[Tree]:
        """Return trees fitted to the rows with positive weight, on `columns`."""
        raise NotImplementedError

    def _finish(self, sums: Floats, n_trees: int, n_classes: int) -> Floats:
        return sums / n_trees

    def _growth(
        self, n_columns: int, random_cuts: bool = False, l2: float = 0, min_gain: float = -1e-9
    ) -> Growth:
        whole_number("n_estimators", getattr(self, "n_estimators", 1))
        return Growth(
            2**30 if self.max_depth is None else whole_number("max_depth", self.max_depth),
            whole_number("min_samples_leaf", self.min_samples_leaf),
            _columns_tried(self.max_features, n_columns),
            bool(random_cuts),
            float(l2),
            float(min_gain),
        )

    def _fit(self, rows: Rows) -> None:
        n_jobs, seen = effective_n_jobs(getattr(self, "n_jobs", 1)), rows.weights > 0
        self.edges_ = bin_edges(rows.X if seen.all() else rows.X[seen], n_jobs)
        self.n_classes_, gains = rows.n_classes, np.zeros(rows.X.shape[1])
        bins, weights = to_bins(rows.X, self.edges_, n_jobs), rows.fit_weights(self.class_weight)
        trees = self._grow(bins, np.arange(len(gains)), rows, weights, gains)
        self.nodes_, self.values_ = (np.vstack(part) for part in zip(*trees, strict=True))
        self.roots_ = np.cumsum([0] + [len(nodes) for nodes, _ in trees])
        self.feature_importances_ = gains / (gains.sum() or 1)

    def _outputs(self, X: Floats) -> Floats:
        starts = self.roots_[1:-1]
        trees = list(
            zip(np.split(self.nodes_, starts), np.split(self.values_, starts), strict=True)
        )
        for nodes, _ in trees:
            _check_tree(nodes, X.shape[1], self.edges_)
        return self._predict(trees, to_bins(X, self.edges_), np.arange(len(X)), self.n_classes_)

    def _predict(self, trees: list[Tree], bins: Ints, rows: Ints, n_classes: int) -> Floats:
        sums = np.zeros((len(rows), trees[0][1].shape[1]))
        for nodes, values in trees:
            sums += values.take(leaves(nodes, bins, rows), axis=0)
        return self._finish(sums, len(trees), n_classes)

    def batch_predictor(self, rows: Rows, folds: Folds) -> TreePredictor:
        return TreePredictor(self, rows, folds)


class TreePredictor:
    threaded = True
    n_jobs = 1
    """Threads that have no candidate of their own take over folds."""

    def __init__(self, model: TreeModel, rows: Rows, folds: Folds) -> None:
        self.model, self.rows, self.folds = model, rows, folds
        self.bins = to_bins(rows.X, bin_edges(rows.X))

    def __call__(self, masks: Bools, params: Sequence[Params]) -> Floats:
        return np.stack(
            [
                self._predict(copy(self.model).set_params(**overrides), np.flatnonzero(mask))
                for mask, overrides in zip(masks, params, strict=True)
            ]
        )

    def _predict(self, model: Any, columns: Ints) -> Floats:
        rows, bins = self.rows, self.bins

        def in_fold(fold: tuple[Ints, Ints]) -> Floats:
            train, test = fold
            weights = np.bincount(train, rows.fit_weights(model.class_weight, train), len(rows.y))
            trees = model._grow(bins, columns, rows, weights, np.zeros(len(bins)))
            return np.asarray(model._predict(trees, bins, test, rows.n_classes))

        is_slow = model.cost * len(rows.y) > SLOW_FOLD
        return np.vstack(thread_map(in_fold, self.folds, self.n_jobs if is_slow else 1))


def _columns_tried(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if max_features in ("sqrt", "log2"):
        return max(1, int(getattr(np, max_features)(n_columns)))
    if isinstance(max_features, Integral) and int(max_features) > 0:
        return int(max_features)
    if isinstance(max_features, Real) and 0 < float(max_features) <= 1:
        return int(np.ceil(float(max_features) * n_columns))
    raise OptionError(
        f"max_features is None, 'sqrt', 'log2', a count or a share, not {max_features!r}."
    )


def _check_tree(nodes: Ints, n_columns: int, edges: Floats) -> None:
    """Kernels check no bounds, and a stored model may come from anyone."""
    inner = np.flatnonzero(nodes[:, COLUMN] >= 0)
    columns, _, children = nodes[inner][:, [COLUMN, CUT, LEFT]].T
    sound = (columns < n_columns) & (children > inner) & (children < len(nodes) - 1)
    binned = edges.ndim == 2 and len(edges) == n_columns and edges.shape[1] < MAX_BINS
    if not (len(nodes) and sound.all() and binned):
        raise ValueError("This model's trees are damaged.")
