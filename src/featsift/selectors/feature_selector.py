"""Feature selection as a scikit-learn transformer."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from featsift._core.arrays import Bools
from featsift._core.notices import shown_once
from featsift.errors import DataError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.metrics.scoring import implied_task
from featsift.evaluation.models.estimators import estimator_task
from featsift.search.engine import select
from featsift.search.options import Options, documented
from featsift.search.plan import Plan, checked
from featsift.search.shuffling import search_importances
from featsift.search.trials import Trials
from featsift.selectors.ordering import column_order


@documented
@dataclass(eq=False, repr=False)
class FeatureSelector(Options, SelectorMixin, BaseEstimator):
    """Choose columns by searching all the rows given. Holding rows out is up to the caller.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> FeatureSelector("hgso", estimator="knn", max_features=3).fit_transform(X, y).shape
    (178, 3)

    Parameters
    ----------
    {options}

    Attributes
    ----------
    support_ : the mask of chosen columns.
    ranking_ : 1 for every chosen column, then 2, 3... for the others, the most promising first.
    feature_importances_ : the score lost in the search's folds when a chosen column is shuffled,
        and 0 for the others. Among hundreds of chosen columns, the least promising have NaN.
    best_params_, best_score_ : the winner's hyperparameters and its score inside the search. That
        score is optimistic.
    estimator_ : the unfitted winning model, which takes the chosen columns.
    estimator_name_, scoring_, notes_ : what "auto" resolved to, and remarks on the search.
    history_ : a DataFrame with one row per candidate scored, in order.
    n_evaluations_, n_failures_ : how many were scored, and how many of them failed.
    """

    @shown_once()
    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> FeatureSelector:
        options = checked(Options(**self.get_params(deep=False)))
        X = self._checked(X.collect() if hasattr(type(X), "collect") else X, reset=True, y=y)
        task = self.task or estimator_task(self.estimator) or implied_task(self.scoring)
        data = Dataset.build(X, y, task=task, groups=groups, sample_weight=sample_weight)
        selection = select(data, Plan.of(data, options))
        self._history, self._fitness = selection.history, selection.fitness
        self.support_, self.estimator_ = selection.mask, selection.model()
        self.best_params_, self.best_score_ = selection.params, selection.score
        self.estimator_name_, self.scoring_ = selection.estimator_name, selection.scoring.name
        self.n_evaluations_, self.n_failures_ = len(self._history), len(self._history.errors())
        self.notes_ = selection.notes
        if selection.interrupted:
            # The selector is fitted to the best so far, and the program still stops.
            raise KeyboardInterrupt
        trials = Trials(selection, data)
        order = column_order(trials)
        self.ranking_ = np.empty_like(order)
        self.ranking_[order] = 1 + np.cumsum(~self.support_[order])
        self.feature_importances_ = search_importances(trials, order)
        return self

    @property
    def history_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return self._history.frame(fitness=self._fitness)

    def transform(self, X: Any) -> Any:
        """Return the chosen columns. A data frame keeps its names, types and index."""
        positions = self.get_support(indices=True).tolist()
        X = self._checked(X, reset=False)
        if isinstance(X, pd.DataFrame):
            return X.iloc[:, positions]
        if (frame := _frame(X)) is not None:
            return frame.select(nw.nth(positions)).to_native()
        return (X.tocsr() if issparse(X) else X)[:, positions]

    def _checked(self, X: Any, reset: bool, y: Any = "no_validation") -> Any:
        """Check the columns against those of the fit. scikit-learn checks only names of text."""
        if isinstance(X, pd.DataFrame):
            names = X.columns.tolist()
        else:
            names = None if (frame := _frame(X)) is None else frame.collect_schema().names()
        if names is None and not issparse(X):
            # numpy would turn the numbers of a mixed list into text.
            is_mixed = isinstance(X, list | tuple) and np.asarray(X).dtype.kind in "US"
            X = check_array(X, dtype=object if is_mixed else None, ensure_all_finite=False)
        if names is None:
            shaped = X
        elif all(isinstance(name, str) for name in names) and len(set(names)) == len(names):
            shaped = pd.DataFrame(np.empty((0, len(names))), columns=names)
        else:
            shaped = np.empty((0, len(names)))
        validate_data(self, shaped, y, skip_check_array=True, reset=reset)
        if reset:
            self._names: Any = names
        elif None not in (names, self._names) and names != self._names:
            raise DataError(
                f"The columns must be those of the fit, in the same order: {self._names[:10]}, "
                f"not {names[:10]}."
            )
        return X

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _frame(X: Any) -> Any:
    """`X` in the interface that all frame libraries share, or None if it is no frame."""
    frame = nw.from_native(X, pass_through=True)
    return frame if isinstance(frame, nw.DataFrame | nw.LazyFrame) else None
