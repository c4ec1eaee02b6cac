"""What `scoring` means: a metric computed from predictions, or a scorer that needs a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names, make_scorer

from featsift.arrays import Array, Floats
from featsift.errors import OptionError, unknown_name
from featsift.evaluation import metrics
from featsift.evaluation.dataset import Dataset

# Classes are roughly balanced while the rarest has this share of the rows of the commonest.
BALANCED = 1 / 3

_SCIKIT_LEARN_NAMES = {
    "matthews_corrcoef": "mcc",
    "roc_auc_ovr": "roc_auc",
    **{f"jaccard{end}": f"threat_score{end}" for end in ("", "_macro", "_micro", "_weighted")},
}
_NEGATED = {
    "neg_log_loss": "log_loss",
    "neg_brier_score": "brier",
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
}
_LOWER_IS_BETTER = {*_NEGATED.values(), "false_alarm_rate", "false_negative_rate"}
# Scores that rise as squared error falls: over rows alike, and with every class counting alike.
_ROW_WISE = {"accuracy", "f1_micro", "f1_weighted", "log_loss", "brier", "r2", "mse", "rmse"}
_CLASS_WISE = {"balanced_accuracy", "recall_macro", "f1", "f1_macro", "mcc", "kappa", "roc_auc"}


@dataclass(frozen=True)
class Scoring:
    name: str
    metric: str | None = None
    """A key of `metrics.METRICS`, if the score is one of ours."""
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
        metric = _metric(scoring)
        return cls(scoring, metric, None if metric else get_scorer(scoring))

    @property
    def from_predictions(self) -> bool:
        """False for a plain function, which may look at the fitted model or the columns."""
        return self.metric is not None or isinstance(self.scorer, type(make_scorer(len)))

    @property
    def follows_squared_error(self) -> bool:
        return self.metric in _ROW_WISE or self.class_wise

    @property
    def class_wise(self) -> bool:
        return self.metric in _CLASS_WISE

    @property
    def needs_probabilities(self) -> bool:
        responses = np.atleast_1d(getattr(self.scorer, "_response_method", ())).tolist()
        return self.metric in metrics.PROBABILITY_METRICS or responses == ["predict_proba"]

    def check_estimator(self, estimator: Any) -> None:
        """Refuse a model that cannot predict what the score is computed from."""
        methods = ["predict"]
        if self.metric in metrics.RANKING_METRICS:
            methods = ["predict_proba", "decision_function"]
        elif self.metric in metrics.PROBABILITY_METRICS:
            methods = ["predict_proba"]
        if self.metric is not None and not any(hasattr(estimator, method) for method in methods):
            raise OptionError(
                f"scoring={self.name!r} needs {' or '.join(methods)}, which "
                f"{type(estimator).__name__} lacks. Choose another scoring or estimator."
            )

    def metric_scores(self, predictions: metrics.Predictions) -> Floats:
        values = metrics.METRICS[str(self.metric)](predictions)
        return -values if self.name in _NEGATED else values

    def fold_scores(self, predictions: metrics.Predictions, data: Dataset) -> Floats:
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
    own = [metric for metric in metrics.METRICS if metric not in _LOWER_IS_BETTER]
    if name != "auto" and name not in own and name not in get_scorer_names():
        raise OptionError(
            unknown_name("scoring", name, dict.fromkeys(["auto", *own, *get_scorer_names()]))
        )
    return str(name)


def implied_task(scoring: Any) -> Any:
    """The task that a scoring's name belongs to, or None."""
    if not isinstance(scoring, str) or check_scoring(scoring) == "auto":
        return None
    regression_words = ("error", "variance", "deviance", "r2")
    return "regression" if any(word in scoring for word in regression_words) else "classification"


def _metric(name: str) -> str | None:
    name = (_SCIKIT_LEARN_NAMES | _NEGATED).get(name, name)
    return name if name in metrics.METRICS else None


def _automatic(data: Dataset) -> Scoring:
    if not len(data.classes):
        return Scoring("r2", "r2")
    counts = np.bincount(data.y)
    if counts[counts > 0].min() >= BALANCED * counts.max():
        return Scoring("accuracy", "accuracy")
    return Scoring("balanced_accuracy", "balanced_accuracy", balances=True)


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
