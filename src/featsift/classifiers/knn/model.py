"""k nearest neighbours, and its batch path."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from threading import Lock
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from featsift._core.arrays import Bools, Floats, Folds, Ints, Params
from featsift._core.checks import one_of, whole_number
from featsift._core.compiling import kernel
from featsift._core.threads import thread_map
from featsift.classifiers.base import Classifier, Model, Regressor, Rows
from featsift.classifiers.knn.neighbours import NeighbourIndex
from featsift.classifiers.knn.rounding import exact_distance
from featsift.classifiers.scaling import Scaler, scale
from featsift.errors import OptionError


@dataclass(eq=False, repr=False)
class _KNN(Model):
    """Nearest neighbours by Euclidean distance on scaled columns; categories differ by 0 or 1.

    Equal distances are settled by one shuffle of the rows, seeded by `random_state`. A tied vote
    goes to the lowest label.

    Parameters
    ----------
    weights : "uniform", or "distance" to weight votes by inverse distance.
    p : 2 for Euclidean distance, 1 for Manhattan.
    scaling : "minmax", "quantile" (for heavy tails) or "standard".
    device : "gpu" scores populations there through JAX, with the same results.
    """

    max_rows = 200_000
    """Time grows with the square of the rows, so studies fit it on no more than this."""

    n_neighbors: int = 5
    _: KW_ONLY
    weights: str = "uniform"
    p: int = 2
    scaling: str = "minmax"
    class_weight: str | None = None
    categorical_features: Any = None
    device: str = "cpu"
    n_jobs: int = 1
    random_state: int | None = 0

    def check_size(self, n_rows: int, n_columns: int) -> None:
        if whole_number("n_neighbors", self.n_neighbors) > n_rows:
            raise OptionError(
                f"n_neighbors is {self.n_neighbors}, but a fit has only n_samples={n_rows:,} rows. "
                "Lower it, or give more rows."
            )

    def _fit(self, rows: Rows) -> None:
        _check(self.get_params())
        self.scaler_ = Scaler.fit(rows.X, rows.categorical, self.scaling)
        order = _shuffle(rows, self.random_state)
        self.points_, self.categorical_ = self.scaler_.transform(rows.X[order]), rows.categorical
        self.targets_, self.n_classes_ = rows.y[order].astype(float), rows.n_classes
        self.weights_ = rows.fit_weights(self.class_weight, order)

    def _outputs(self, X: Floats) -> Floats:
        points = np.vstack([self.points_, self.scaler_.transform(X)])
        index, n_jobs = NeighbourIndex(points, self.categorical_), effective_n_jobs(self.n_jobs)
        references, queries = np.split(np.arange(len(points)), [len(self.points_)])
        masks = np.ones((1, X.shape[1]), dtype=bool)

        def predict(some: Ints) -> Floats:
            found = index.between_many(masks, some, references, self.n_neighbors, self.p)
            closeness = _closeness(self.get_params(), points, self.categorical_, masks, some, found)
            plain = np.ones((1, max(self.n_classes_, 1))), np.zeros(len(some), np.int64)
            return _vote(
                found, closeness, self.targets_, self.weights_, *plain, self.n_classes_
            ).squeeze(0)

        return np.vstack(thread_map(predict, np.array_split(queries, min(n_jobs, len(X))), n_jobs))

    def batch_predictor(self, rows: Rows, folds: Folds) -> _Votes:
        return _Votes(self.get_params(), rows, folds, _fold_of_each_row(folds, len(rows.y)))

    def left_out_predictor(self, rows: Rows, units: Ints) -> _Votes | None:
        if self.device != "cpu":
            return None
        everything = np.arange(len(units))
        return _Votes(self.get_params(), rows, [(everything, everything)], units)


class KNNRegressor(_KNN, Regressor):
    __doc__ = _KNN.__doc__


class KNNClassifier(_KNN, Classifier):
    __doc__ = _KNN.__doc__
    regressor = KNNRegressor


class _Votes:
    """Finds every fold's neighbours in one pass when `parts` says which rows may not meet."""

    def __init__(self, settings: Params, rows: Rows, folds: Folds, parts: Ints | None) -> None:
        self.threaded = settings["device"] == "cpu"
        self.settings, self.rows, self.folds = settings, rows, folds
        self.order = _shuffle(rows, settings["random_state"])
        place = np.argsort(self.order)
        self.shuffled_folds = [(place[train], place[test]) for train, test in folds]
        self.queries = np.concatenate([test for _, test in self.shuffled_folds])
        self.fold_of_query = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
        self.parts = parts[self.order] if parts is not None and self.threaded else None
        self.targets, self.weights = rows.y[self.order].astype(float), rows.weights[self.order]
        self._indexes: dict[str, tuple[Floats, Any]] = {}
        self._class_weights: dict[str | None, Floats] = {}
        self._lock = Lock()

    def __call__(self, masks: Bools, params: Sequence[Params]) -> Floats:
        if not any(params):
            return self._predict(masks, self.settings)
        alike = defaultdict(list)
        for candidate, overrides in enumerate(params):
            alike[tuple(overrides.items())].append(candidate)
        outputs = np.empty((len(masks), len(self.queries), max(self.rows.n_classes, 1)))
        for items, candidates in alike.items():
            outputs[candidates] = self._predict(masks[candidates], {**self.settings, **dict(items)})
        return outputs

    def _predict(self, masks: Bools, settings: Params) -> Floats:
        _check(settings)
        points, index, class_weights = self._prepared(settings["scaling"], settings["class_weight"])
        k, power = int(settings["n_neighbors"]), settings["p"]
        if self.parts is not None:
            found = index.among_many(masks, self.parts, k, power).take(self.queries, axis=1)
        else:
            found = np.hstack(
                [
                    index.between_many(masks, test, train, k, power)
                    for train, test in self.shuffled_folds
                ]
            )
        closeness = _closeness(settings, points, self.rows.categorical, masks, self.queries, found)
        return _vote(
            found,
            closeness,
            self.targets,
            self.weights,
            class_weights,
            self.fold_of_query,
            self.rows.n_classes,
        )

    def _prepared(self, scaling: str, class_weight: str | None) -> tuple[Floats, Any, Floats]:
        with self._lock:
            if scaling not in self._indexes:
                points = scale(self.rows.X[self.order], self.rows.categorical, scaling)
                self._indexes[scaling] = points, self._index(points)
            if class_weight not in self._class_weights:
                per_fold = [self.rows.class_weights(class_weight, train) for train, _ in self.folds]
                self._class_weights[class_weight] = np.array(per_fold)
        return *self._indexes[scaling], self._class_weights[class_weight]

    def _index(self, points: Floats) -> Any:
        if self.settings["device"] == "cpu":
            return NeighbourIndex(points, self.rows.categorical)
        from featsift.classifiers.knn.neighbours_jax import JaxNeighbourIndex

        return JaxNeighbourIndex(points, self.rows.categorical, self.settings["device"])


def _check(settings: Params) -> None:
    whole_number("n_neighbors", settings["n_neighbors"])
    one_of("weights", settings["weights"], ("uniform", "distance"))
    one_of("p", settings["p"], (1, 2))


def _shuffle(rows: Rows, seed: int | None) -> Ints:
    return np.random.default_rng(seed).permutation(len(rows.y))


def _fold_of_each_row(folds: Folds, n_rows: int) -> Ints | None:
    """Each row's test fold, if every fold trains on exactly the others' test rows."""
    parts = np.full(n_rows, -1)
    for fold, (_, test) in enumerate(folds):
        parts[test] = fold
    for fold, (train, test) in enumerate(folds):
        if len(train) + len(test) != n_rows or not np.array_equal(
            np.sort(train), np.flatnonzero(parts != fold)
        ):
            return None
    return parts if parts.min() >= 0 else None


def _closeness(
    settings: Params, points: Floats, categorical: Bools, masks: Bools, queries: Ints, found: Ints
) -> Floats:
    """Each neighbour's weight by distance, or an empty array for equal votes."""
    if settings["weights"] == "uniform":
        return np.empty((0, 0, 0))
    distances = _distances(points, categorical, masks, queries, found, settings["p"])
    coincide = distances == 0
    inverse = np.where(coincide, 1, distances) ** (-1 / settings["p"])
    # As in scikit-learn, neighbours at distance zero outvote all others.
    return np.asarray(np.where(coincide.any(axis=2, keepdims=True), coincide, inverse))


@kernel()
def _distances(
    points: Floats, categorical: Bools, masks: Bools, queries: Ints, found: Ints, power: int
) -> Floats:
    distances = np.full(found.shape, np.inf)
    for candidate in range(len(masks)):
        columns = np.flatnonzero(masks[candidate])
        for query, rank in np.ndindex(found.shape[1:]):
            other = int(found[candidate, query, rank])
            if other >= 0:
                distances[candidate, query, rank] = exact_distance(
                    points, categorical, columns, int(queries[query]), other, power
                )
    return distances


@kernel()
def _vote(
    found: Ints,
    closeness: Floats,
    targets: Floats,
    weights: Floats,
    class_weights: Floats,
    fold_of_query: Ints,
    n_classes: int,
) -> Floats:
    """Class shares of each query's neighbours, or their mean target."""
    n_candidates, n_queries, k = found.shape
    outputs = np.zeros((n_candidates, n_queries, max(n_classes, 1)))
    for candidate in range(n_candidates):
        for query in range(n_queries):
            total = 0.0
            for rank in range(k):
                other = found[candidate, query, rank]
                if other >= 0:
                    label = int(targets[other]) if n_classes else 0
                    vote = weights[other] * class_weights[fold_of_query[query], label]
                    if len(closeness):
                        vote *= closeness[candidate, query, rank]
                    outputs[candidate, query, label] += vote if n_classes else vote * targets[other]
                    total += vote
            for label in range(outputs.shape[2]):
                share = outputs[candidate, query, label] / total
                outputs[candidate, query, label] = share if total > 0 else 1 / outputs.shape[2]
    return outputs
