"""A model together with its columns and their preparation: what is scored, and what is exported."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import has_fit_parameter

from featsift._core.arrays import Array, Floats, Task
from featsift.classifiers.base import Model
from featsift.errors import DataError, OptionError
from featsift.evaluation.dataset import Dataset
from featsift.tables import Encoder, as_frame


def _offers(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, method))


class SubsetModel(BaseEstimator):
    """Fit `estimator` on `columns` of a table, which may hold other columns too, in any order.

    A built-in model gets the columns encoded. Any other gets them as they are. If `balanced`,
    `predict` gives the class whose probability is highest against its share of the training rows.
    """

    def __init__(self, estimator: Any, columns: list[str], balanced: bool = False) -> None:
        self.estimator = estimator
        self.columns = columns
        self.balanced = balanced

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> SubsetModel:
        task: Task = "classification" if is_classifier(self) else "regression"
        return self.fit_rows(
            Dataset.build(self._chosen(X), y, task=task, sample_weight=sample_weight)
        )

    def fit_rows(self, data: Dataset) -> SubsetModel:
        model, y, self.encoder_ = clone(self.estimator), data.labels, None
        if len(data.classes):
            seen, codes = np.unique(data.y, return_inverse=True)
            self.classes_: Array = data.classes[seen]
            self.class_totals_ = np.bincount(codes, data.weights)
        if isinstance(model, Model):
            self.encoder_ = Encoder().fit(self._chosen(data.frame))
            model.set_params(categorical_features=self.encoder_.categorical_)
            self.keeps_gaps_ = model.takes_gaps
            y = codes if len(data.classes) else y
        self.estimator_ = fit_weighted(model, self.inputs(data.frame), y, data.sample_weight)
        return self

    def inputs(self, X: Any) -> Any:
        """What the fitted estimator is given for these rows."""
        chosen = self._chosen(X)
        return (
            chosen if self.encoder_ is None else self.encoder_.transform(chosen, self.keeps_gaps_)
        )

    def predict(self, X: Any) -> Array:
        if self.balanced:
            return self.classes_.take(balanced(self.predict_proba(X), self.class_totals_).argmax(1))
        predicted = np.asarray(self.estimator_.predict(self.inputs(X)))
        coded = self.encoder_ is not None and hasattr(self, "classes_")
        return np.asarray(self.classes_[predicted]) if coded else predicted

    @_offers("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(self.estimator_.predict_proba(self.inputs(X)))

    @_offers("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        return np.asarray(self.estimator_.decision_function(self.inputs(X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or R² for a numeric target."""
        from sklearn.metrics import r2_score

        if hasattr(self, "classes_"):
            return float(np.average(self.predict(X) == np.asarray(y), weights=sample_weight))
        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))

    def _chosen(self, X: Any) -> pd.DataFrame:
        frame = as_frame(X)
        if not hasattr(X, "columns") and frame.shape[1] == len(self.columns):
            return frame.set_axis(self.columns, axis=1)
        if absent := [name for name in self.columns if name not in frame.columns]:
            raise DataError(f"The table lacks these columns, which the model needs: {absent[:20]}.")
        return frame[self.columns]

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.estimator_type = inner.estimator_type
        tags.classifier_tags, tags.regressor_tags = inner.classifier_tags, inner.regressor_tags
        return tags


def balanced(probabilities: Floats, class_totals: Floats) -> Floats:
    """What the probabilities would be if every class were equally common."""
    ratios = probabilities / np.where(class_totals > 0, class_totals, np.inf)
    return np.asarray(ratios / ratios.sum(axis=-1, keepdims=True))


def weight_argument(model: Any) -> str:
    """The name under which `fit` takes row weights."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{weight_argument(last)}"
    if not has_fit_parameter(model, "sample_weight"):
        raise OptionError(
            f"{type(model).__name__} takes no sample_weight. Drop it, or use another estimator."
        )
    return "sample_weight"


def fit_weighted(model: Any, X: Any, y: Any, weights: Floats | None) -> Any:
    model.fit(X, y, **({} if weights is None else {weight_argument(model): weights}))
    return model


def model_outputs(model: Any, X: Any, classes: Array, kind: str | None) -> Floats:
    """A fitted model's (rows, outputs), in the order of `classes`.

    `kind` is "labels" for one-hot predictions, "probabilities", or "ranking", which also accepts a
    decision function. A model that lacks what is asked for gives its labels.
    """
    if not len(classes):
        return np.asarray(model.predict(X), dtype=float).reshape(len(X), 1)
    outputs, known = np.zeros((len(X), len(classes))), pd.Index(classes)
    if kind != "labels" and hasattr(model, "predict_proba"):
        outputs[:, known.get_indexer(model.classes_)] = model.predict_proba(X)
    elif kind == "ranking" and hasattr(model, "decision_function"):
        margins = np.asarray(model.decision_function(X))
        outputs[:] = -np.abs(margins).max()
        both = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        outputs[:, known.get_indexer(model.classes_)] = both
    else:
        outputs[:] = np.asarray(model.predict(X)).reshape(-1, 1) == classes
    return outputs
