"""What `tree`, `forest` and `boosting` share: binning, stored trees and the batch path."""

from collections.abc import Sequence
from copy import copy
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs

from featsift._core.arrays import Array, Bools, Floats, Folds, Ints, Params
from featsift._core.checks import whole_number
from featsift._core.threads import thread_map
from featsift.classifiers.base import Model, Rows
from featsift.classifiers.trees.bins import MAX_BINS, Binned, cut, to_bins
from featsift.classifiers.trees.growing import COLUMN, CUT, LEFT, SET, Growth, leaves
from featsift.errors import OptionError

# Rows times the model's cost. Below this, handing a fold to a thread costs more than it saves.
SLOW_FOLD = 4000


class Tree(NamedTuple):
    nodes: Ints
    values: Floats
    """By (node, output)."""
    output: int = 0
    """The first of the outputs that it adds to."""


class TreeModel(Model):
    """A model that sums the leaf values of trees.

    A gap has a bin of its own and goes to the better side, and categories are split as sets.
    """

    max_depth: int | None
    min_samples_leaf: int
    class_weight: str | None
    n_jobs = 1
    takes_gaps = True

    def _grow(
        self, table: Binned, columns: Ints, rows: Rows, weights: Floats, gains: Floats
    ) -> list[Tree]:
        """Return trees fitted to the rows with positive weight, on `columns`."""
        raise NotImplementedError

    def _finish(self, sums: Floats, n_trees: int, n_classes: int) -> Floats:
        return sums / n_trees

    def _max_bins(self, n_rows: int) -> int:
        return MAX_BINS

    def _growth(self, max_leaves: int = 0) -> Growth:
        depth = 2**30 if self.max_depth is None else whole_number("max_depth", self.max_depth)
        return Growth(depth, max_leaves, whole_number("min_samples_leaf", self.min_samples_leaf))

    def _fit(self, rows: Rows) -> None:
        seen, n_jobs = rows.weights > 0, effective_n_jobs(self.n_jobs)
        max_bins = self._max_bins(int(seen.sum()))
        self.edges_, table = cut(
            rows.X, rows.categorical, max_bins, None if seen.all() else seen, n_jobs
        )
        self.categorical_, self.n_classes_ = rows.categorical, rows.n_classes
        gains = np.zeros(rows.X.shape[1])
        trees = self._grow(
            table, np.arange(len(gains)), rows, rows.fit_weights(self.class_weight), gains
        )
        nodes, values, outputs = zip(*trees, strict=True)
        self.nodes_, self.values_, self.outputs_ = (
            np.vstack(nodes),
            np.vstack(values),
            np.array(outputs),
        )
        self.roots_ = np.cumsum([0, *map(len, nodes)])
        self.feature_importances_ = gains / (gains.sum() or 1)

    def _outputs(self, X: Floats) -> Floats:
        parts = (np.split(each, self.roots_[1:-1]) for each in (self.nodes_, self.values_))
        trees = list(map(Tree, *parts, self.outputs_.tolist(), strict=True))
        codes = to_bins(X, self.edges_, self.categorical_)
        for tree in trees:
            _check_tree(tree.nodes, codes, self.edges_)
        return self._predict(trees, codes, np.arange(len(X)), self.n_classes_)

    def _predict(self, trees: list[Tree], codes: Array, rows: Ints, n_classes: int) -> Floats:
        return self._finish(summed(trees, codes, rows), len(trees), n_classes)

    def _predict_fold(
        self, table: Binned, columns: Ints, rows: Rows, weights: Floats, test: Ints
    ) -> Floats:
        trees = self._grow(table, columns, rows, weights, np.zeros(len(table.codes)))
        return self._predict(trees, table.codes, test, rows.n_classes)

    def batch_predictor(self, rows: Rows, folds: Folds) -> TreePredictor:
        return TreePredictor(self, rows, folds)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def summed(trees: Sequence[Tree], codes: Array, rows: Ints) -> Floats:
    width = trees[0].values.shape[1]
    sums = np.zeros((len(rows), width + max(tree.output for tree in trees)))
    for nodes, values, output in trees:
        sums[:, output : output + width] += values.take(leaves(nodes, codes, rows), axis=0)
    return sums


class TreePredictor:
    threaded = True
    n_jobs = 1
    """Threads that have no candidate of their own take over folds."""

    def __init__(self, model: TreeModel, rows: Rows, folds: Folds) -> None:
        self.model, self.rows, self.folds = model, rows, folds
        self.table = cut(rows.unfilled, rows.categorical, model._max_bins(len(rows.y)))[1]

    def __call__(self, masks: Bools, params: Sequence[Params]) -> Floats:
        models = (copy(self.model).set_params(**each) if each else self.model for each in params)
        return np.stack(list(map(self._predict, models, map(np.flatnonzero, masks), strict=True)))

    def _predict(self, model: TreeModel, columns: Ints) -> Floats:
        def predict(weights: Floats, test: Ints) -> Floats:
            return model._predict_fold(self.table, columns, self.rows, weights, test)

        return np.vstack(self.by_fold(model, predict))

    def by_fold(self, model: TreeModel, work: Any) -> list[Any]:
        """Call `work` with each fold's weights, 0 outside its training rows, and its test rows."""
        rows = self.rows

        def in_fold(fold: tuple[Ints, Ints]) -> Any:
            train, test = fold
            return work(
                np.bincount(train, rows.fit_weights(model.class_weight, train), len(rows.y)), test
            )

        is_slow = model.cost * len(rows.y) > SLOW_FOLD
        return thread_map(in_fold, self.folds, self.n_jobs if is_slow else 1)


def columns_tried(max_features: Any, n_columns: int) -> int:
    if max_features is None:
        return n_columns
    if max_features in ("sqrt", "log2"):
        return max(1, int(getattr(np, max_features)(n_columns)))
    if isinstance(max_features, Integral) and int(max_features) > 0:
        return min(int(max_features), n_columns)
    if isinstance(max_features, Real) and 0 < float(max_features) <= 1:
        return int(np.ceil(float(max_features) * n_columns))
    raise OptionError(
        f"max_features is None, 'sqrt', 'log2', a count or a share, not {max_features!r}."
    )


def _check_tree(nodes: Ints, codes: Array, edges: Floats) -> None:
    """Kernels check no bounds, and a stored model may come from anyone."""
    inner = np.flatnonzero(nodes[:, COLUMN] >= 0)
    columns, cuts, children = nodes[inner][:, [COLUMN, CUT, LEFT]].T
    sound = (columns < len(codes)) & (children > inner) & (children < len(nodes) - 1)
    if not (len(nodes) and sound.all() and len(edges) == len(codes) and nodes.shape[1] >= SET) or (
        codes[np.unique(columns[cuts < 0])].max(initial=0) >= 32 * (nodes.shape[1] - SET)
        and (cuts < 0).any()
    ):
        raise ValueError("This model's trees are damaged.")
