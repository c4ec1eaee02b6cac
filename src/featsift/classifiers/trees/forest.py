"""A decision tree and a random forest."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from featsift._core.arrays import Floats, Ints
from featsift._core.checks import whole_number
from featsift._core.threads import thread_map
from featsift.classifiers.base import Classifier, Regressor, Rows
from featsift.classifiers.trees.bins import Binned
from featsift.classifiers.trees.draws import Draws, grow_deep
from featsift.classifiers.trees.growing import Growing, leaves
from featsift.classifiers.trees.model import Tree, TreeModel, TreePredictor, columns_tried

TREES_PER_TASK = 10


class _Planter:
    """Grows deep trees on one set of columns, one after another, in the same room."""

    def __init__(self, model: Any, table: Binned, columns: Ints, rows: Rows, gains: Floats) -> None:
        self.table, self.rows, self.gains, self.growth = table, rows, gains, model._growth()
        n_leaves = min(len(rows.y), 1 << min(self.growth.max_depth, 30))
        self.tree = Growing.make(table, len(rows.y), n_leaves)
        outputs = rows.y.view(np.uint64) if rows.n_classes else np.zeros(len(rows.y), np.uint64)
        n_tried, random_cuts = (
            columns_tried(model.max_features, len(columns)),
            getattr(model, "random_cuts", False),
        )
        self.draws = Draws.make(
            outputs, max(rows.n_classes, 1), columns, n_tried, bool(random_cuts), 2 * n_leaves
        )

    def grow(self, weights: Floats, seed: int) -> Tree:
        targets, centre = weights, 0.0
        if not self.rows.n_classes:
            # Centring keeps a large offset from swamping the differences between splits.
            centre = float(weights @ self.rows.y / (weights.sum() or 1))
            targets = weights * (self.rows.y - centre)
        draws = self.draws._replace(weights=weights, targets=targets)
        draws.random[0] = seed
        size = grow_deep(draws, self.table, self.growth, self.tree, self.gains)
        return Tree(self.tree.nodes[:size].copy(), draws.values[:size] + centre)


@dataclass(eq=False, repr=False, kw_only=True)
class _Tree(TreeModel):
    """A CART tree (Gini impurity or squared error) on columns cut into at most 255 bins."""

    cost = 2.0

    max_depth: int | None = None
    min_samples_leaf: int = 1
    max_features: float | str | None = None
    class_weight: str | None = None
    categorical_features: Any = None
    random_state: int | None = 0

    def _grow(
        self, table: Binned, columns: Ints, rows: Rows, weights: Floats, gains: Floats
    ) -> list[Tree]:
        seed = int(np.random.default_rng(self.random_state).integers(2**62))
        return [_Planter(self, table, columns, rows, gains).grow(weights, seed)]


@dataclass(eq=False, repr=False)
class _Forest(TreeModel):
    """A random forest on columns cut into at most 255 bins.

    Parameters
    ----------
    max_features : columns tried per split: "sqrt", "log2", a count, a share or None for all.
    random_cuts : grow extra trees: one random cut per column tried, and no bootstrap.
    """

    cost = 20.0

    n_estimators: int = 100
    _: KW_ONLY
    max_depth: int | None = None
    min_samples_leaf: int = 1
    max_features: float | str | None = "sqrt"
    random_cuts: bool = False
    class_weight: str | None = None
    categorical_features: Any = None
    n_jobs: int = 1
    random_state: int | None = 0

    def _grow(
        self, table: Binned, columns: Ints, rows: Rows, weights: Floats, gains: Floats
    ) -> list[Tree]:
        usable = np.flatnonzero(weights)

        def grow_some(task: tuple[int, np.random.Generator]) -> tuple[list[Tree], Floats]:
            n_trees, rng = task
            trees, own_gains = [], np.zeros(len(gains))
            planter = _Planter(self, table, columns, rows, own_gains)
            for seed in rng.integers(2**62, size=n_trees).tolist():
                drawn = weights
                if not self.random_cuts:
                    drawn = weights * _bootstrap(usable, len(weights), rng)
                trees.append(planter.grow(drawn, seed))
            return trees, own_gains

        # Tasks of a fixed size make the forest the same on any number of threads.
        sizes = np.bincount(
            np.arange(whole_number("n_estimators", self.n_estimators)) // TREES_PER_TASK
        ).tolist()
        tasks = zip(sizes, np.random.default_rng(self.random_state).spawn(len(sizes)), strict=True)
        grown = thread_map(grow_some, tasks, effective_n_jobs(self.n_jobs))
        gains += sum(own_gains for _, own_gains in grown)
        return [tree for trees, _ in grown for tree in trees]

    def left_out_predictor(self, rows: Rows, units: Ints) -> _OutOfBag | None:
        return None if self.random_cuts else _OutOfBag(self, rows, units)


def _bootstrap(among: Ints, size: int, rng: np.random.Generator) -> Ints:
    """How often each of `size` items is drawn, when drawing with replacement from `among`."""
    return np.bincount(among[rng.integers(len(among), size=len(among))], minlength=size)


class _OutOfBag(TreePredictor):
    """Predicts each row by the trees that did not draw its unit."""

    def __init__(self, model: _Forest, rows: Rows, units: Ints) -> None:
        super().__init__(model, rows, [])
        self.distinct, self.units = np.unique(units, return_inverse=True)

    def _predict(self, model: Any, columns: Ints) -> Floats:
        rows, codes = self.rows, self.table.codes
        planter = _Planter(model, self.table, columns, rows, np.zeros(len(codes)))
        rng, all_units = np.random.default_rng(model.random_state), np.arange(len(self.distinct))
        weights = rows.fit_weights(model.class_weight)
        sums, votes = np.zeros((len(weights), max(rows.n_classes, 1))), np.zeros((len(weights), 1))
        for seed in rng.integers(2**62, size=model.n_estimators).tolist():
            draws = _bootstrap(all_units, len(all_units), rng)[self.units]
            nodes, values, _ = planter.grow(weights * draws, seed)
            left_out = np.flatnonzero(draws == 0)
            sums[left_out] += values.take(leaves(nodes, codes, left_out), axis=0)
            votes[left_out] += 1
        unknown = 1 / rows.n_classes if rows.n_classes else rows.y.mean()
        return np.where(votes > 0, sums / np.maximum(votes, 1), unknown)


class TreeRegressor(_Tree, Regressor):
    __doc__ = _Tree.__doc__


class TreeClassifier(_Tree, Classifier):
    __doc__ = _Tree.__doc__
    regressor = TreeRegressor


class ForestRegressor(_Forest, Regressor):
    __doc__ = _Forest.__doc__


class ForestClassifier(_Forest, Classifier):
    __doc__ = _Forest.__doc__
    regressor = ForestRegressor
