"""What `scoring` means: a metric computed from predictions, or a scorer that needs a model."""

import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from featsift._core.arrays import Array, Floats, Task
from featsift._core.checks import one_of
from featsift.errors import OptionError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.metrics import formulas

# Classes are roughly balanced while the rarest has this share of the rows of the commonest.
BALANCED = 1 / 3

# What `scoring` may name. A score is better when higher, so a loss goes by its negated alias.
_SCORES = {name: each for name, each in formulas.METRICS.items() if not each.lower_is_better} | {
    each.alias: each for each in formulas.METRICS.values() if each.alias
}


@dataclass(frozen=True)
class Scoring:
    name: str
    metric: formulas.Metric | None = None
    """None for a scorer that is not one of ours."""
    scorer: Any = None
    balances: bool = False
    """True if "auto" found the classes imbalanced, so predictions should treat them alike."""

    @classmethod
    def resolve(cls, scoring: Any, data: Dataset) -> Scoring:
        if isinstance(scoring, Scoring):
            return scoring
        if callable(scoring):
            made = isinstance(scoring, type(make_scorer(len)))
            return cls(
                repr(scoring) if made else getattr(scoring, "__name__", "custom"), scorer=scoring
            )
        if scoring is None:
            scoring = "accuracy" if len(data.classes) else "r2"
        if scoring == "auto":
            return _automatic(data)
        task = implied_task(check_scoring(scoring))
        if task != data.task:
            raise OptionError(
                f"scoring={scoring!r} is for {task}, but the task is {data.task}. Choose another "
                "scoring, or set the task."
            )
        metric = _SCORES.get(scoring)
        return cls(scoring, metric, None if metric else get_scorer(scoring))

    @property
    def needs(self) -> str | None:
        return None if self.metric is None else self.metric.needs

    def outputs(self, n_classes: int) -> str | None:
        """The kind of `model_outputs` that scikit-learn's scorer of this name would use."""
        is_margins = self.name == "average_precision" or (self.name, n_classes) == ("roc_auc", 2)
        return "margins" if is_margins else self.needs

    @property
    def from_predictions(self) -> bool:
        """False for a plain function, which may look at the fitted model or the columns."""
        return self.metric is not None or isinstance(self.scorer, type(make_scorer(len)))

    @property
    def follows_squared_error(self) -> bool:
        return self.metric is not None and self.metric.follows is not None

    @property
    def class_wise(self) -> bool:
        return self.metric is not None and self.metric.follows == "classes"

    @property
    def needs_probabilities(self) -> bool:
        responses = np.atleast_1d(getattr(self.scorer, "_response_method", ())).tolist()
        return self.needs == "probabilities" or responses == ["predict_proba"]

    def check_estimator(self, estimator: Any) -> None:
        """Refuse a model that cannot predict what the score is computed from."""
        ways = {
            "ranking": ["predict_proba", "decision_function"],
            "probabilities": ["predict_proba"],
        }
        methods = ways.get(self.needs or "", ["predict"])
        if self.metric is not None and not any(hasattr(estimator, method) for method in methods):
            raise OptionError(
                f"scoring={self.name!r} needs {' or '.join(methods)}, which "
                f"{type(estimator).__name__} lacks. Choose another scoring or estimator."
            )

    def metric_scores(self, predictions: formulas.Predictions) -> Floats:
        assert self.metric is not None
        return (
            -self.metric(predictions) if self.metric.lower_is_better else self.metric(predictions)
        )

    def fold_scores(self, predictions: formulas.Predictions, data: Dataset) -> Floats:
        """Return (candidates, folds)."""
        if self.metric is not None:
            return self.metric_scores(predictions)
        truth = predictions.truth
        labels = data.classes[truth.y] if len(data.classes) else truth.y
        scores = np.empty((len(predictions.outputs), len(truth.starts) - 1))
        for candidate, fold in np.ndindex(scores.shape):
            rows = slice(*truth.starts[fold : fold + 2])
            outputs = predictions.outputs[candidate, rows]
            model = _ReplayedClasses(data.classes) if len(data.classes) else _ReplayedNumbers()
            weights = None if data.sample_weight is None else truth.weights[rows]
            scores[candidate, fold] = self.call(model, outputs, labels[rows], weights)
        return scores

    def call(self, model: Any, X: Any, y: Array, weights: Floats | None) -> float:
        extra = {} if weights is None else {"sample_weight": weights}
        return float(self.scorer(model, X, y, **extra))


def check_scoring(name: Any) -> str:
    known = dict.fromkeys(["auto", *_SCORES, *get_scorer_names()])
    return str(one_of("scoring", name, known))


def implied_task(scoring: Any) -> Task | None:
    if not isinstance(scoring, str) or check_scoring(scoring) == "auto":
        return None
    if scoring in _SCORES:
        return _SCORES[scoring].task
    # scikit-learn keeps the metrics of each task in a module of its own.
    home = inspect.unwrap(get_scorer(scoring)._score_func).__module__
    return "regression" if home.endswith("_regression") else "classification"


def _automatic(data: Dataset) -> Scoring:
    if not len(data.classes):
        return Scoring("r2", _SCORES["r2"])
    counts = np.bincount(data.y)
    if counts[counts > 0].min() >= BALANCED * counts.max():
        return Scoring("accuracy", _SCORES["accuracy"])
    return Scoring("balanced_accuracy", _SCORES["balanced_accuracy"], balances=True)


class _ReplayedClasses(ClassifierMixin, BaseEstimator):
    """Hands stored probabilities to a scikit-learn scorer, which passes them in as X."""

    def __init__(self, classes_: Array) -> None:
        self.classes_ = classes_

    def predict_proba(self, outputs: Floats) -> Floats:
        return outputs

    def predict(self, outputs: Floats) -> Array:
        return np.asarray(self.classes_[outputs.argmax(axis=1)])


class _ReplayedNumbers(RegressorMixin, BaseEstimator):
    def predict(self, outputs: Floats) -> Floats:
        return outputs[:, 0]
