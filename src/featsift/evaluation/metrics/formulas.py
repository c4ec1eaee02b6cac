"""Every metric, for many candidates and folds at once. A zero denominator gives 0."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from featsift._core.arrays import Array, Floats, Ints, Task
from featsift._core.compiling import kernel
from featsift.evaluation.metrics.curves import curve_areas


@dataclass(frozen=True)
class Truth:
    """The true targets of each fold's test rows in turn."""

    y: Array
    weights: Floats
    starts: Ints
    """Where each fold begins, and where the last ends."""
    positive: int | None = None
    normal: int | None = None

    def mean(self, values: Floats) -> Floats:
        """Weighted means per fold, along the last axis."""
        starts = self.starts[:-1]
        totals = np.add.reduceat(values * self.weights, starts, axis=-1)
        return _ratio(totals, np.add.reduceat(self.weights, starts))


@dataclass(frozen=True)
class Predictions:
    """Outputs of shape (candidates, rows, outputs). Each metric gives (candidates, folds)."""

    truth: Truth
    outputs: Floats
    chosen: Ints | None = None
    """The predicted classes, where they may differ from the highest output."""

    @cached_property
    def counts(self) -> Floats:
        """Hits, true rows and predicted rows, as (3, candidates, folds, classes)."""
        truth = self.truth
        chosen = _highest(self.outputs) if self.chosen is None else self.chosen
        return _count(chosen, self.outputs.shape[2], truth.y, truth.weights, truth.starts)

    def reweighted(self, weights: Floats) -> Predictions:
        return replace(self, truth=replace(self.truth, weights=weights))

    @property
    def errors(self) -> Floats:
        return np.asarray(self.outputs[..., 0] - self.truth.y)

    @property
    def true_class_outputs(self) -> Floats:
        return self.outputs[:, np.arange(len(self.truth.y)), self.truth.y]

    def ranking(self, label: int) -> Floats:
        """ROC AUC and average precision of one class against the rest."""
        truth = self.truth
        return curve_areas(self.outputs[..., label], truth.y == label, truth.weights, truth.starts)


@dataclass(frozen=True)
class Metric:
    compute: Callable[[Predictions], Floats]
    needs: Literal["labels", "ranking", "probabilities", "numbers"] = "labels"
    follows: Literal["rows", "classes"] | None = None
    """If it improves as squared error falls: with all rows, or all classes, counting alike."""
    alias: str | None = None
    """scikit-learn's name for it, if that differs."""
    lower_is_better: bool = False
    lowest: float = 0

    @property
    def task(self) -> Task:
        return "regression" if self.needs == "numbers" else "classification"

    def __call__(self, predictions: Predictions) -> Floats:
        return self.compute(predictions)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.asarray(top / np.where(bottom == 0, np.inf, bottom))


# Each takes true positives, false positives, false negatives and true negatives.
ONE_VS_REST: dict[str, Callable[..., Floats]] = {
    "precision": lambda tp, fp, fn, tn: _ratio(tp, tp + fp),
    "recall": lambda tp, fp, fn, tn: _ratio(tp, tp + fn),
    "specificity": lambda tp, fp, fn, tn: _ratio(tn, tn + fp),
    "f1": lambda tp, fp, fn, tn: _ratio(2 * tp, 2 * tp + fp + fn),
    "threat_score": lambda tp, fp, fn, tn: _ratio(tp, tp + fp + fn),
    "false_alarm_rate": lambda tp, fp, fn, tn: _ratio(fp, fp + tn),
    "false_negative_rate": lambda tp, fp, fn, tn: _ratio(fn, fn + tp),
    "ovr_accuracy": lambda tp, fp, fn, tn: _ratio(tp + tn, tp + fp + fn + tn),
    "ovr_mcc": lambda tp, fp, fn, tn: _ratio(
        tp * tn - fp * fn, np.sqrt(np.abs((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)))
    ),
}


def cells(predictions: Predictions) -> Floats:
    """The four cells of each class's one-vs-rest table."""
    hits, true, predicted = predictions.counts
    rest = true.sum(axis=-1, keepdims=True) - true - predicted + hits
    return np.stack([hits, predicted - hits, true - hits, rest])


def averaged(name: str, average: str | None, predictions: Predictions) -> Floats:
    """A one-vs-rest metric. Without `average`: the positive class, else the macro mean."""
    formula, table, (_, true, predicted) = ONE_VS_REST[name], cells(predictions), predictions.counts
    positive, normal = predictions.truth.positive, predictions.truth.normal
    is_binary = true.shape[-1] == 2
    if average is None and not is_binary and name.startswith("false") and normal is not None:
        # All attacks count as one class, whose table mirrors the normal class's.
        return formula(*table[::-1, ..., normal])
    if average is None and (is_binary or positive is not None):
        return formula(*table[..., positive if positive is not None else 1 - (normal or 0)])
    occurs = true + predicted > 0
    if average == "micro":
        return formula(*(table * occurs).sum(axis=-1))
    shares = true if average == "weighted" else occurs
    return _ratio((formula(*table) * shares).sum(axis=-1), shares.sum(axis=-1))


def accuracy(predictions: Predictions) -> Floats:
    hits, true, _ = predictions.counts.sum(axis=-1)
    return _ratio(hits, true)


def balanced_accuracy(predictions: Predictions) -> Floats:
    hits, true, _ = predictions.counts
    return _ratio(_ratio(hits, true).sum(axis=-1), (true > 0).sum(axis=-1))


def _beyond_chance(predictions: Predictions) -> tuple[Floats, Floats, Floats, Floats]:
    hits, true, predicted = predictions.counts
    total, chance = true.sum(axis=-1), (true * predicted).sum(axis=-1)
    spreads = (total**2 - (each**2).sum(axis=-1) for each in (true, predicted))
    return hits.sum(axis=-1) * total - chance, total**2 - chance, next(spreads), next(spreads)


def mcc(predictions: Predictions) -> Floats:
    gain, _, true_spread, predicted_spread = _beyond_chance(predictions)
    return _ratio(gain, np.sqrt(np.maximum(true_spread * predicted_spread, 0)))


def kappa(predictions: Predictions) -> Floats:
    return _ratio(*_beyond_chance(predictions)[:2])


def _over_classes(curve: int, predictions: Predictions) -> Floats:
    """The positive class's area, or the mean over the classes present. NaN if only one is."""
    n_classes, positive = predictions.outputs.shape[2], predictions.truth.positive
    if n_classes == 2 and curve == 0:
        # ROC AUC is the same for both, but for rounding. scikit-learn takes the second.
        positive = 1
    labels = [positive] if positive is not None else [1] if n_classes == 2 else range(n_classes)
    areas = np.array([predictions.ranking(label)[curve] for label in labels])
    n_present = np.isfinite(areas).sum(axis=0)
    return np.where(n_present > 0, _ratio(np.nansum(areas, axis=0), n_present), np.nan)


def log_loss(predictions: Predictions) -> Floats:
    tiny = np.finfo(float).eps
    return -predictions.truth.mean(np.log(predictions.true_class_outputs.clip(tiny, 1 - tiny)))


def squared_errors(predictions: Predictions) -> Floats:
    """Per row: the Brier loss over all classes, or the squared error of a number."""
    if predictions.truth.y.dtype.kind == "f":
        return predictions.errors**2
    squares = np.einsum("crk,crk->cr", predictions.outputs, predictions.outputs)
    return np.asarray(1 - 2 * predictions.true_class_outputs + squares)


def mse(predictions: Predictions) -> Floats:
    return predictions.truth.mean(squared_errors(predictions))


def mae(predictions: Predictions) -> Floats:
    return predictions.truth.mean(np.abs(predictions.errors))


def r2(predictions: Predictions) -> Floats:
    truth, error = predictions.truth, mse(predictions)
    variance = truth.mean((truth.y - np.repeat(truth.mean(truth.y), np.diff(truth.starts))) ** 2)
    return np.where(variance > 0, 1 - _ratio(error, variance), error == 0)


def brier(predictions: Predictions) -> Floats:
    return mse(predictions) / (2 if predictions.outputs.shape[2] == 2 else 1)


def _one_vs_rest(name: str, average: str | None) -> tuple[str, Metric]:
    end = f"_{average}" if average else ""
    follows: Any = {"f1": "classes", "f1_macro": "classes", "recall_macro": "classes",
                    "f1_micro": "rows", "f1_weighted": "rows"}.get(name + end)  # fmt: skip
    alias = f"jaccard{end}" if name == "threat_score" else None
    compute = partial(averaged, name, average)
    is_loss, lowest = name.startswith("false"), -(name == "ovr_mcc")
    return name + end, Metric(compute, "labels", follows, alias, is_loss, lowest)


_loss = partial(Metric, lower_is_better=True)
METRICS = {
    "accuracy": Metric(accuracy, follows="rows"),
    "balanced_accuracy": Metric(balanced_accuracy, follows="classes"),
    "mcc": Metric(mcc, follows="classes", alias="matthews_corrcoef", lowest=-1),
    "kappa": Metric(kappa, follows="classes", lowest=-1),
    **dict(_one_vs_rest(name, None) for name in ONE_VS_REST),
    **dict(
        _one_vs_rest(name, average)
        for name in ("precision", "recall", "specificity", "f1", "threat_score")
        for average in ("macro", "micro", "weighted")
    ),
    "roc_auc": Metric(partial(_over_classes, 0), "ranking", "classes", "roc_auc_ovr"),
    "average_precision": Metric(partial(_over_classes, 1), "ranking"),
    "log_loss": _loss(log_loss, "probabilities", "rows", "neg_log_loss"),
    "brier": _loss(brier, "probabilities", "rows", "neg_brier_score"),
    "r2": Metric(r2, "numbers", "rows", lowest=-np.inf),
    "rmse": _loss(
        lambda each: np.sqrt(mse(each)), "numbers", "rows", "neg_root_mean_squared_error"
    ),
    "mae": _loss(mae, "numbers", None, "neg_mean_absolute_error"),
    "mse": _loss(mse, "numbers", "rows", "neg_mean_squared_error"),
}


@kernel()
def _highest(outputs: Floats) -> Ints:
    """argmax over the last axis, which numpy does slowly when that axis is short."""
    chosen = np.zeros((outputs.shape[0], outputs.shape[1]), np.int64)
    for candidate in range(len(chosen)):
        for row in range(chosen.shape[1]):
            best, highest = 0, outputs[candidate, row, 0]
            for label in range(1, outputs.shape[2]):
                output = outputs[candidate, row, label]
                best, highest = label if output > highest else best, max(output, highest)
            chosen[candidate, row] = best
    return chosen


@kernel()
def _count(chosen: Ints, n_classes: int, y: Ints, weights: Floats, starts: Ints) -> Floats:
    counts = np.zeros((3, len(chosen), len(starts) - 1, n_classes))
    for candidate in range(len(chosen)):
        for fold in range(len(starts) - 1):
            for row in range(starts[fold], starts[fold + 1]):
                label = chosen[candidate, row]
                counts[0, candidate, fold, label] += weights[row] * (label == y[row])
                counts[1, candidate, fold, y[row]] += weights[row]
                counts[2, candidate, fold, label] += weights[row]
    return counts
