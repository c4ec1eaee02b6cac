"""What the built-in models share: their input, and the offer of a fast path."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from featsift._core.arrays import Array, Bools, Floats, Params
from featsift.errors import DataError


@dataclass(frozen=True)
class Rows:
    """Labelled rows as numbers."""

    X: Floats
    """Finite float64 values, not scaled. A categorical column holds codes; -1 is an unseen one."""
    categorical: Bools
    y: Array
    """Class codes from 0 as int64, or a numeric target as float64."""
    n_classes: int
    """0 for a numeric target."""
    weights: Floats
    gaps: Bools | None = None
    """Which cells of `X` stand in for a missing number, if any do."""

    def take(self, rows: Any = slice(None), columns: Any = slice(None)) -> Rows:
        X, y = np.ascontiguousarray(self.X[rows][:, columns]), self.y[rows]
        gaps = None if self.gaps is None else self.gaps[rows][:, columns]
        return Rows(X, self.categorical[columns], y, self.n_classes, self.weights[rows], gaps)

    @property
    def unfilled(self) -> Floats:
        """`X` with NaN in its gaps."""
        return self.X if self.gaps is None else np.where(self.gaps, np.nan, self.X)

    def class_weights(self, class_weight: Any, among: Any = slice(None)) -> Floats:
        """One weight per class: all 1, or ``"balanced"`` over the rows `among`."""
        weights = np.ones(max(self.n_classes, 1))
        if class_weight is not None and self.n_classes:
            if class_weight != "balanced":
                raise ValueError(f"class_weight is None or 'balanced', not {class_weight!r}.")
            totals = np.bincount(self.y[among], self.weights[among], self.n_classes)
            present = totals > 0
            weights[present] = totals.sum() / (present.sum() * totals[present])
        return weights

    def fit_weights(self, class_weight: Any, among: Any = slice(None)) -> Floats:
        """The weights of the rows `among`, times their class's weight."""
        weights: Floats = self.weights[among]
        if class_weight is None or not self.n_classes:
            return weights
        by_class: Floats = self.class_weights(class_weight, among)[self.y[among]]
        return weights * by_class


class BatchPredictor(Protocol):
    """A fast path: cross-validated predictions for many column subsets at once.

    A model offers one with ``batch_predictor(rows: Rows, folds: Folds)``, which does the
    label-free preparation once. A model that can predict every row from all the others for the
    price of one fit also offers ``left_out_predictor(rows: Rows, units: Ints)``; rows of one
    unit are left out together.

    A predictor that runs threads of its own has an `n_jobs` for the evaluator to set, and one that
    pads its batches has the `width` that it pads them to. One whose probabilities are only in the
    right order unless asked has `calibrated`, for the evaluator to set.
    """

    threaded: bool
    """True if calls release the GIL and may run side by side. Otherwise they come one at a time."""

    def __call__(self, masks: Bools, params: Sequence[Params]) -> Floats:
        """Return (candidates, test rows of each fold in turn, outputs).

        The outputs are class probabilities, or one column for a numeric target. `params`
        overrides the model's own parameters, per candidate. A candidate's predictions never
        depend on the rest of its batch.
        """


class Model(BaseEstimator):
    """A scikit-learn estimator on numbers. Studies encode the user's table for it.

    Subclasses take `categorical_features` (a boolean mask, positions or None) and
    `random_state`, and keep their fitted state in plain arrays so that it can be stored safely.
    """

    categorical_features: Any
    cost: ClassVar[float] = 1.0
    """Rough price of scoring a subset, where `knn` is 1. Default budgets shrink with it."""

    takes_gaps: ClassVar[bool] = False
    """True if it takes NaN for a missing number, and reads `X` only by blocks of columns."""
    calibrates: ClassVar[bool] = False
    """True if its probabilities keep the true rates even when it weights the classes."""

    def _fit(self, rows: Rows) -> None:
        raise NotImplementedError

    def _outputs(self, X: Floats) -> Floats:
        """Return (rows, outputs), as a `BatchPredictor` does for one candidate."""
        raise NotImplementedError

    def check_size(self, n_rows: int, n_columns: int) -> None:
        """Raise `OptionError` if the model cannot be fitted to a table of this shape."""

    def on_columns(self, mask: Bools) -> Model:
        """Adjust settings that refer to column positions, for a fit on only these columns."""
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Model:
        classifies = is_classifier(self)
        X, y = validate_data(self, X, y, y_numeric=not classifies, **self._input_rules)
        weights = row_weights(sample_weight, len(X))
        self.check_size(*X.shape)
        categorical = categorical_mask(self.categorical_features, X.shape[1])
        if classifies:
            check_classification_targets(y)
            self.classes_, codes = np.unique(y, return_inverse=True)
            self._fit(Rows(X, categorical, codes.astype(np.int64), len(self.classes_), weights))
        else:
            self._fit(Rows(X, categorical, y.astype(np.float64), 0, weights))
        return self

    @property
    def _input_rules(self) -> dict[str, Any]:
        finite = "allow-nan" if self.takes_gaps else True
        return {"dtype": np.float64, "order": "C", "ensure_all_finite": finite}

    def _checked_outputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self._outputs(validate_data(self, X, reset=False, **self._input_rules))


class Regressor(RegressorMixin, Model):
    def predict(self, X: Any) -> Floats:
        return self._checked_outputs(X)[:, 0]


class Classifier(ClassifierMixin, Model):
    regressor: ClassVar[type[Regressor] | None] = None
    """The model that stands in when the target is numeric."""

    def predict_proba(self, X: Any) -> Floats:
        return self._checked_outputs(X)

    def predict(self, X: Any) -> Array:
        best = self._checked_outputs(X).argmax(axis=1)
        return np.asarray(self.classes_[best])


def row_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, 1 if sample_weight is None else sample_weight)
    weights: Floats = check_array(
        sample_weight, dtype=np.float64, order="C", ensure_2d=False, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise DataError(f"X has {n_rows:,} rows but sample_weight has shape {weights.shape}.")
    if weights.min() < 0 or not weights.any():
        raise DataError("sample_weight cannot be negative, or zero for every row.")
    return weights


def categorical_mask(categorical_features: Any, n_columns: int) -> Bools:
    """One flag per column, from a boolean mask, positions or None."""
    mask = np.zeros(n_columns, dtype=bool)
    if categorical_features is not None and len(categorical_features):
        mask[np.asarray(categorical_features)] = True
    return mask


def commonest(codes: Floats, count: int) -> Floats:
    """Up to `count` distinct category codes, the most frequent first."""
    distinct, counts = np.unique(codes, return_counts=True)
    return np.asarray(distinct[np.argsort(-counts, kind="stable")[:count]])
