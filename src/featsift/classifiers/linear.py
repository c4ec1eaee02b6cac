"""Ridge regression and classification, with a batch path from per-fold Gram matrices."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from featsift._core.arrays import Bools, Floats, Folds, Ints, Params
from featsift._core.checks import positive_number
from featsift._core.compiling import kernel
from featsift.classifiers.base import Classifier, Model, Regressor, Rows, commonest
from featsift.classifiers.calibration import calibration
from featsift.classifiers.scaling import Scaler, scale

# Rarer categories share the all-zero code, so free text cannot exhaust memory.
MAX_CATEGORIES = 256
# Past this many inputs, Gram matrices of the whole table cost more than they save.
MAX_GRAM_WIDTH = 1024
# Turns fitted class indicators into shares, for a search that needs only their order.
SHARPNESS = 4.0


@dataclass(eq=False, repr=False)
class _Linear(Model):
    """Ridge on scaled numbers and one-hot categories; classes are fitted as 0/1 indicators."""

    cost, calibrates = 0.5, True

    alpha: float = 1.0
    _: KW_ONLY
    scaling: str = "minmax"
    class_weight: str | None = None
    categorical_features: Any = None

    def _fit(self, rows: Rows) -> None:
        seen = rows.take(rows.weights > 0)
        self.scaler_ = Scaler.fit(seen.X, rows.categorical, self.scaling)
        self.sources_, self.codes_ = _one_hot_layout(seen)
        self.n_classes_ = rows.n_classes
        inputs = _one_hot(self.scaler_.transform(rows.X), self.sources_, self.codes_)
        weights = rows.fit_weights(self.class_weight)
        self.slopes_, self.intercept_ = _ridge(inputs, _targets(rows), weights, self.alpha)
        if rows.n_classes:
            fitted = inputs @ self.slopes_ + self.intercept_
            self.sharpness_, self.offsets_ = _calibration(inputs, fitted, rows, weights, self.alpha)

    def _outputs(self, X: Floats) -> Floats:
        inputs = _one_hot(self.scaler_.transform(X), self.sources_, self.codes_)
        return np.asarray(inputs @ self.slopes_ + self.intercept_)

    def batch_predictor(self, rows: Rows, folds: Folds) -> _Ridges:
        return _Ridges(self.get_params(), rows, folds)


class LinearRegressor(_Linear, Regressor):
    __doc__ = _Linear.__doc__


class LinearClassifier(_Linear, Classifier):
    __doc__ = _Linear.__doc__
    regressor = LinearRegressor

    def predict_proba(self, X: Any) -> Floats:
        """Calibrated on the training rows, so the likeliest class need not be `predict`'s."""
        return np.asarray(softmax(self._checked_outputs(X) * self.sharpness_ + self.offsets_, 1))


class _Grams(NamedTuple):
    """Per fold: centred products of the training rows, and the centred test rows by input."""

    inputs: Floats
    targets: Floats
    target_means: Floats
    tests: Floats
    test_starts: Ints


class _Ridges:
    threaded, calibrated = True, False

    def __init__(self, settings: Params, rows: Rows, folds: Folds) -> None:
        self.settings, self.rows, self.folds, self.targets = settings, rows, folds, _targets(rows)
        self.sources, self.codes = _one_hot_layout(rows)
        self.starts = np.cumsum([0] + [len(test) for _, test in folds])
        self._prepared: dict[tuple[str, str | None], Floats | _Grams] = {}
        self._lock = Lock()

    def __call__(self, masks: Bools, params: Sequence[Params]) -> Floats:
        fitted = np.empty((len(masks), self.targets.shape[1], self.starts[-1]))
        for mask, overrides, out in zip(masks[:, self.sources], params, fitted, strict=True):
            settings = {**self.settings, **overrides}
            chosen, alpha = np.flatnonzero(mask), positive_number("alpha", settings["alpha"])
            prepared = self._prepare(settings["scaling"], settings["class_weight"])
            if isinstance(prepared, _Grams):
                _solve_folds(prepared, chosen, alpha, out)
                continue
            inputs = prepared[:, chosen]
            for start, (train, test) in zip(self.starts, self.folds, strict=False):
                weights = self.rows.fit_weights(settings["class_weight"], train)
                slopes, intercept = _ridge(inputs[train], self.targets[train], weights, alpha)
                predicted = inputs[test] @ slopes + intercept
                if self.calibrated:
                    seen, rows = inputs[train], self.rows.take(train, slice(0))
                    terms = _calibration(seen, seen @ slopes + intercept, rows, weights, alpha)
                    predicted = (predicted * terms[0] + terms[1]) / SHARPNESS
                out[:, start : start + len(test)] = predicted.T
        return (softmax(SHARPNESS * fitted, 1) if self.rows.n_classes else fitted).swapaxes(1, 2)

    def _prepare(self, scaling: str, class_weight: str | None) -> Floats | _Grams:
        with self._lock:
            if (scaling, class_weight) not in self._prepared:
                inputs = _one_hot(
                    scale(self.rows.X, self.rows.categorical, scaling), self.sources, self.codes
                )
                fits = len(self.folds) * len(self.sources) ** 2 <= 10 * MAX_GRAM_WIDTH**2
                narrow = fits and len(self.sources) <= min(MAX_GRAM_WIDTH, 2 * len(inputs))
                self._prepared[scaling, class_weight] = (
                    self._grams(inputs, class_weight) if narrow and not self.calibrated else inputs
                )
            return self._prepared[scaling, class_weight]

    def _grams(self, inputs: Floats, class_weight: str | None) -> _Grams:
        grams, crosses, means, tests = [], [], [], []
        for train, test in self.folds:
            weights = self.rows.fit_weights(class_weight, train)
            X, input_mean = _centred(inputs.take(train, axis=0), weights)
            Y, target_mean = _centred(self.targets.take(train, axis=0), weights)
            grams.append(X.T @ X)
            crosses.append(Y.T @ X)
            means.append(target_mean)
            tests.append(inputs.take(test, axis=0) - input_mean)
        by_input = np.ascontiguousarray(np.vstack(tests).T)
        return _Grams(np.array(grams), np.array(crosses), np.array(means), by_input, self.starts)


def _one_hot_layout(rows: Rows) -> tuple[Ints, Floats]:
    """For each input, its column and the category it stands for (NaN for a number)."""
    sources = [np.flatnonzero(~rows.categorical)]
    codes = [np.full(len(sources[0]), np.nan)]
    for column in np.flatnonzero(rows.categorical):
        codes.append(commonest(rows.X[:, column], MAX_CATEGORIES))
        sources.append(np.full(len(codes[-1]), column))
    return np.concatenate(sources), np.concatenate(codes)


def _one_hot(X: Floats, sources: Ints, codes: Floats) -> Floats:
    if (n_numeric := np.isnan(codes).sum()) == X.shape[1]:
        return X
    inputs = X.take(sources, axis=1)
    inputs[:, n_numeric:] = inputs[:, n_numeric:] == codes[n_numeric:]
    return inputs


def _targets(rows: Rows) -> Floats:
    return np.asarray(np.eye(rows.n_classes)[rows.y] if rows.n_classes else rows.y.reshape(-1, 1))


def _calibration(
    inputs: Floats, fitted: Floats, rows: Rows, weights: Floats, alpha: float
) -> tuple[Floats, Floats]:
    """Calibrate on each row's fit from all the others, which ridge gives in closed form."""
    X = _centred(inputs, weights)[0]
    gram = X.T @ X if X.shape[1] <= len(X) else X @ X.T
    inverse = np.linalg.inv(gram + alpha * np.eye(len(gram)))
    pulls = (
        (X @ inverse * X).sum(axis=1) if X.shape[1] <= len(X) else 1 - alpha * inverse.diagonal()
    )
    pulls = np.minimum(pulls + weights / weights.sum(), 1 - 1e-9)[:, None]
    return calibration((fitted - pulls * _targets(rows)) / (1 - pulls), rows.y, rows.weights)


def _centred(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    mean = weights @ values / weights.sum()
    centred = values - mean
    if (weights != 1).any():
        centred *= np.sqrt(weights)[:, None]
    return centred, mean


def _ridge(inputs: Floats, targets: Floats, weights: Floats, alpha: float) -> tuple[Floats, Floats]:
    (X, input_mean), (Y, target_mean) = _centred(inputs, weights), _centred(targets, weights)
    ridge = positive_number("alpha", alpha) * np.eye(min(X.shape))
    if X.shape[1] <= len(X):
        slopes = np.linalg.solve(X.T @ X + ridge, X.T @ Y)
    else:
        slopes = X.T @ np.linalg.solve(X @ X.T + ridge, Y)
    return slopes, target_mean - input_mean @ slopes


@kernel(fastmath=True)
def _solve_folds(grams: _Grams, chosen: Ints, alpha: float, out: Floats) -> None:
    """Fill `out` (outputs, test rows), by a Cholesky factorisation per fold."""
    size, n_outputs = len(chosen), len(out)
    # The right-hand sides ride along as extra rows, which does the forward substitution.
    lower = np.empty((size + n_outputs, size))
    for fold in range(len(grams.inputs)):
        for i in range(size + n_outputs):
            source = grams.inputs[fold, chosen[i]] if i < size else grams.targets[fold, i - size]
            for j in range(min(i + 1, size)):
                rest = source[chosen[j]]
                for k in range(j):
                    rest -= lower[i, k] * lower[j, k]
                lower[i, j] = np.sqrt(max(rest, 0.0) + alpha) if i == j else rest / lower[j, j]
        start, end = grams.test_starts[fold], grams.test_starts[fold + 1]
        for output in range(n_outputs):
            slopes, fitted = lower[size + output], out[output, start:end]
            for row in range(len(fitted)):
                fitted[row] = grams.target_means[fold, output]
            for i in range(size - 1, -1, -1):
                slope, values = slopes[i] / lower[i, i], grams.tests[chosen[i], start:end]
                for j in range(i):
                    slopes[j] -= slope * lower[i, j]
                for row in range(len(fitted)):
                    fitted[row] += slope * values[row]
