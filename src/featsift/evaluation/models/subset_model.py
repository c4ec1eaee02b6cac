"""A model together with its columns and their preparation: what is scored, and what is exported."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import get_tags

from featsift._core.arrays import Array, Floats, Task
from featsift._core.output import printing_to_stderr
from featsift.classifiers.base import Model
from featsift.errors import DataError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.models.adapted import Adapted, adapted, offers, usual_score
from featsift.evaluation.models.fitting import fit_weighted
from featsift.tables import Encoder, as_frame, category_codes
from featsift.tables.frames import as_text


class SubsetModel(BaseEstimator):
    """Fit `estimator` on `columns` of a table, which may hold other columns too, in any order.

    A built-in model gets the columns encoded. A boosting library's is `Adapted`, and any other
    gets them as they are. If `balanced`, `predict` gives the class whose probability is highest
    against its share of the training rows.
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
        model, y, self.encoder_ = adapted(self.estimator), data.labels, None
        self.categories_: dict[str, tuple[list[Any], bool]] = {}
        if len(data.classes):
            seen, codes = np.unique(data.y, return_inverse=True)
            self.classes_: Array = data.classes[seen]
            self.class_totals_ = np.bincount(codes, data.weights)
        if isinstance(model, Model):
            self.encoder_ = Encoder().fit(self._chosen(data.frame))
            model.set_params(categorical_features=self.encoder_.categorical_)
            self.keeps_gaps_ = model.takes_gaps
            y = codes if len(data.classes) else y
        elif not isinstance(model, Adapted):
            self.categories_ = _plain_categories(self._chosen(data.frame))
        X = self.inputs(data.frame)
        self.estimator_ = fit_weighted(model, X, y, data.sample_weight, lambda: data)
        return self

    def inputs(self, X: Any) -> Any:
        """What the fitted estimator is given for these rows."""
        chosen = self._chosen(X)
        for name, trained in self.categories_.items():
            chosen[name] = _as_trained(chosen[name], *trained)
        return (
            chosen if self.encoder_ is None else self.encoder_.transform(chosen, self.keeps_gaps_)
        )

    def predict(self, X: Any) -> Array:
        if self.balanced:
            return self.classes_.take(balanced(self.predict_proba(X), self.class_totals_).argmax(1))
        predicted = self._call("predict", X)
        coded = self.encoder_ is not None and hasattr(self, "classes_")
        return np.asarray(self.classes_[predicted]) if coded else predicted

    @offers("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        return self._call("predict_proba", X)

    @offers("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        return self._call("decision_function", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or R² for a numeric target."""
        return usual_score(self, X, y, sample_weight)

    def _call(self, method: str, X: Any) -> Array:
        with printing_to_stderr():
            return np.asarray(getattr(self.estimator_, method)(self.inputs(X)))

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


def _plain_categories(frame: pd.DataFrame) -> dict[str, tuple[list[Any], bool]]:
    """The categories, and whether they are ordered, of each column whose own can be stored."""
    dtypes = {k: v for k, v in frame.dtypes.items() if isinstance(v, pd.CategoricalDtype)}
    found = {name: (each.categories.tolist(), bool(each.ordered)) for name, each in dtypes.items()}
    return {k: v for k, v in found.items() if all(isinstance(c, str | int | float) for c in v[0])}


def _as_trained(column: pd.Series, categories: list[Any], ordered: bool) -> Any:
    """Each category keeps the code that it had in training, and new ones come after."""
    if isinstance(column.dtype, pd.CategoricalDtype) and list(column.cat.categories) == categories:
        return column
    codes = category_codes(column, list(map(as_text, categories)))
    new_codes, new = pd.factorize(column[is_new := (codes < 0) & column.notna().to_numpy()])
    codes[is_new] = len(categories) + new_codes
    return pd.Categorical.from_codes(codes, [*categories, *new], ordered)


def model_outputs(model: Any, X: Any, classes: Array, kind: str | None) -> Floats:
    """A fitted model's (rows, outputs), in the order of `classes`.

    `kind` is "labels" for one-hot predictions, "probabilities", "ranking", which also accepts a
    decision function, or "margins", which prefers one. A model that lacks what is asked for gives
    its labels.
    """
    if not len(classes):
        return np.asarray(model.predict(X), dtype=float).reshape(len(X), 1)
    outputs, known = np.zeros((len(X), len(classes))), pd.Index(classes)
    has_margins = kind in ("ranking", "margins") and hasattr(model, "decision_function")
    if (
        kind != "labels"
        and hasattr(model, "predict_proba")
        and not (has_margins and kind == "margins")
    ):
        outputs[:, known.get_indexer(model.classes_)] = model.predict_proba(X)
    elif has_margins:
        margins = np.asarray(model.decision_function(X))
        outputs[:] = -np.abs(margins).max()
        both = np.column_stack([-margins, margins]) if margins.ndim == 1 else margins
        outputs[:, known.get_indexer(model.classes_)] = both
    else:
        outputs[:] = np.asarray(model.predict(X)).reshape(-1, 1) == classes
    return outputs
