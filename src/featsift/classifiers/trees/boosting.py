"""Gradient-boosted trees."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from featsift._core.arrays import Floats, Ints
from featsift._core.checks import number, positive_number, whole_number
from featsift.classifiers.base import Classifier, Regressor, Rows
from featsift.classifiers.trees.bins import MAX_BINS, Binned
from featsift.classifiers.trees.growing import Growing
from featsift.classifiers.trees.histograms import Histograms
from featsift.classifiers.trees.lanes import LANES
from featsift.classifiers.trees.model import Tree, TreeModel, columns_tried
from featsift.classifiers.trees.rounds import Rounds, Schedule, boost

# These suit a table of USUAL_ROWS. A shorter one gets fewer, smaller trees and smaller steps.
USUAL_ROWS, N_ROUNDS, RATE, N_LEAVES, MOST_LEAVES = 3000, 80, 0.14, 16, 24
# A tree is shaped by this share of the rows that still have something to teach, within limits.
SAMPLED_SHARE, FEWEST_SAMPLED, MOST_SAMPLED, MOST_SAMPLED_SHARE = 0.7, 600, 4000, 0.05
FEWEST_POOLED, ROWS_PER_BIN, FEWEST_BINS = 24, 32, 32
# Splits on pure noise gain about this much, times 1 + log(columns), in units of the noise.
LUCK = 1.8


@dataclass(eq=False, repr=False)
class Boosting(TreeModel):
    """Newton boosting of log loss or squared error. Each round grows a tree for each class.

    Parameters
    ----------
    n_estimators, learning_rate, max_leaves : None suits each to the number of rows. Without
        `n_estimators`, boosting also ends once its splits gain no more than splits on noise would.
    max_features : the columns that a tree may use: "sqrt", "log2", a count, a share, or None for
        all. They are mostly those that promised most in earlier trees. With "auto", some trees use
        all columns and the others a few dozen.
    subsample : the share of the rows that shape a tree, counting well-predicted rows for less.
        None suits it to the number of rows, and 1 uses all. All rows set the leaves' values.
    l2 : shrinks leaf values, as if each leaf held this much more weight.
    """

    cost = 4.0

    n_estimators: int | None = None
    _: KW_ONLY
    learning_rate: float | None = None
    max_leaves: int | None = None
    max_depth: int | None = None
    min_samples_leaf: int = 5
    max_features: float | str | None = "auto"
    subsample: float | None = None
    l2: float = 0.2
    class_weight: str | None = None
    categorical_features: Any = None
    random_state: int | None = 0

    def _max_bins(self, n_rows: int) -> int:
        return int(np.clip(n_rows // ROWS_PER_BIN, FEWEST_BINS, MAX_BINS))

    def _schedule(self, n_rows: int, n_columns: int, n_classes: int) -> tuple[Schedule, int]:
        """And the most leaves of a tree."""
        doublings = np.log2(max(n_rows, 100) / USUAL_ROWS)
        halvings = max(-doublings, 0)
        n_rounds, rate, n_leaves = (
            usual if given is None else given
            for given, usual in [
                (self.n_estimators, round(N_ROUNDS * (1 - 0.05 * halvings))),
                (self.learning_rate, RATE * (1 - 0.04 * halvings)),
                (self.max_leaves, min(round(N_LEAVES + 2.5 * doublings), MOST_LEAVES)),
            ]
        )
        if self.max_features == "auto":
            n_pooled = min(n_columns, LANES * round((FEWEST_POOLED + n_columns**0.5) / LANES))
            n_screened = n_columns
        else:
            n_pooled = n_screened = columns_tried(self.max_features, n_columns)
        sample = SAMPLED_SHARE, FEWEST_SAMPLED, MOST_SAMPLED + MOST_SAMPLED_SHARE * n_rows
        if self.subsample is not None:
            share = number("subsample", positive_number("subsample", self.subsample), 0, 1)
            sample = share, 1 if share < 1 else 10**18, 1e18
        plan = Schedule(
            n_rounds=whole_number("n_estimators", n_rounds),
            rate=positive_number("learning_rate", rate),
            l2=number("l2", self.l2, 0),
            n_classes=n_classes,
            sampled_share=float(sample[0]),
            fewest_sampled=float(sample[1]),
            most_sampled=sample[2],
            n_pooled=n_pooled,
            n_screened=n_screened,
            luck=LUCK * (1 + np.log(n_pooled)) if self.n_estimators is None else 1e-9,
        )
        return plan, whole_number("max_leaves", n_leaves, 2, 128)

    def _boost(self, table: Binned, columns: Ints, rows: Rows, weights: Floats) -> Fit:
        n_rows, n_used, n_classes = len(weights), np.count_nonzero(weights), rows.n_classes
        plan, n_leaves = self._schedule(int(n_used), len(columns), n_classes)
        weights = weights * (n_used / weights.sum())
        if n_classes:
            shares = (np.bincount(rows.y, weights, n_classes) / n_used).clip(1e-6)
            start = np.log(shares[1:] / shares[0] if n_classes == 2 else shares)
            targets, scale = rows.y, 1.0
        else:
            # The kernels work in float32, on a target of mean 0 and spread 1.
            start = np.array([np.average(rows.y, weights=weights)])
            scale = float(np.average((rows.y - start) ** 2, weights=weights)) ** 0.5 or 1.0
            targets = (rows.y - start) / scale
        tree, n_trees = Growing.make(table, n_rows, n_leaves), plan.n_rounds * len(start)
        rounds = Rounds(
            targets.astype(np.float32), weights.astype(np.float32),
            np.repeat(np.float32(start[:, None] * bool(n_classes)), n_rows, axis=1),
            np.zeros((len(start) + (n_classes > 2), n_rows), np.float32),
            np.empty(n_rows, np.float32), np.empty(n_rows, np.float32),
            np.random.default_rng(self.random_state).random(2 * n_rows, np.float32),
            np.empty(n_rows, np.uint8), np.empty(16 * n_leaves, np.float32),
            np.zeros((len(start), len(columns))),
            np.empty((n_trees, *tree.nodes.shape), np.int32),
            np.zeros((n_trees, 2 * n_leaves), np.float32),
            np.zeros(n_trees, np.int64), np.zeros(len(table.codes)),
        )  # fmt: skip
        # Columns that are alike share a block of the histogram, which then wastes least.
        order = np.lexsort(
            (table.n_bins[columns], table.has_gaps[columns], table.categorical[columns])
        )
        state = Histograms.make(table, columns, plan.n_screened, n_leaves)
        boost(rounds, state, table, self._growth(n_leaves), tree, plan, columns[order])
        return Fit(rounds, start, scale, bool(n_classes))

    def _grow(
        self, table: Binned, columns: Ints, rows: Rows, weights: Floats, gains: Floats
    ) -> list[Tree]:
        fit = self._boost(table, columns, rows, weights)
        gains += fit.rounds.gains
        return fit.trees()

    def _predict_fold(
        self, table: Binned, columns: Ints, rows: Rows, weights: Floats, test: Ints
    ) -> Floats:
        return self._finish(
            self._boost(table, columns, rows, weights).sums(test), 1, rows.n_classes
        )

    def _finish(self, sums: Floats, n_trees: int, n_classes: int) -> Floats:
        if n_classes == 2:
            second = expit(sums)
            return np.hstack([1 - second, second])
        return softmax(sums, axis=1) if n_classes else sums


@dataclass(frozen=True)
class Fit:
    """Boosted trees as the kernels leave them, with every row's sum."""

    rounds: Rounds
    start: Floats
    scale: float
    classifies: bool

    def sums(self, rows: Ints) -> Floats:
        margins = self.rounds.margins[:, rows].T.astype(np.float64)
        return margins if self.classifies else self.start + self.scale * margins

    def trees(self) -> list[Tree]:
        nodes, values = self.rounds.nodes, self.scale * self.rounds.values.astype(np.float64)
        leaf = np.full((1, nodes.shape[2]), -1, np.int32)
        return [
            Tree(leaf, np.array([[each]]), output) for output, each in enumerate(self.start)
        ] + [
            Tree(nodes[number, :size], values[number, :size, None], number % len(self.start))
            for number, size in enumerate(self.rounds.sizes.tolist())
            if size
        ]


class BoostingRegressor(Boosting, Regressor):
    __doc__ = Boosting.__doc__


class BoostingClassifier(Boosting, Classifier):
    __doc__ = Boosting.__doc__
    regressor = BoostingRegressor
