"""Feature selection as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from featsift.arrays import Bools, Task
from featsift.errors import DataError, OptionError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.estimators import estimator_task
from featsift.evaluation.scoring import implied_task
from featsift.search_spaces import SearchSpace
from featsift.selectors.engine import select
from featsift.selectors.options import Options
from featsift.tables.table import listed


class FeatureSelector(SelectorMixin, BaseEstimator):
    """Choose columns by searching all the rows given. Holding rows out is up to the caller.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> FeatureSelector("hgso", estimator="knn", max_features=3).fit_transform(X, y).shape
    (178, 3)

    Parameters
    ----------
    method : a name from `featsift list`, or a configured method or optimizer.
    estimator : a name, or any scikit-learn estimator.
    scoring, cv : as in scikit-learn. "auto" is accuracy for roughly balanced classes, balanced
        accuracy otherwise, and R² for a numeric target.
    budget : the most distinct candidates to score. None picks one from the table and estimator.
    max_features, keep : shorthands for the same fields of `space`.
    space : a `SearchSpace`, for other constraints and for hyperparameters.
    tune, tune_budget : "tpe", "grid" or "nsga2", to tune hyperparameters after selecting.
    size_weight : the weight of the share of columns in an optimizer's fitness.
    max_rows : search a stratified sample of about this many rows.

    Attributes
    ----------
    support_ : the mask of chosen columns.
    best_params_, best_score_ : the winner's hyperparameters and its score inside the search. That
        score is optimistic.
    estimator_ : the unfitted winning model, which takes the chosen columns.
    estimator_name_, scoring_, notes_ : what "auto" resolved to, and remarks on the search.
    history_ : a DataFrame with one row per candidate scored, in order.
    n_evaluations_, n_failures_ : how many were scored, and how many of them failed.
    """

    def __init__(
        self,
        method: Any = "auto",
        *,
        estimator: Any = "auto",
        scoring: Any = "auto",
        cv: Any = 5,
        budget: int | None = None,
        max_features: int | None = None,
        keep: Sequence[str | int] = (),
        n_jobs: int | None = -1,
        random_state: Any = 0,
        space: SearchSpace | None = None,
        time_limit: float | None = None,
        tune: Any = None,
        tune_budget: int | None = None,
        size_weight: float = 0.01,
        max_rows: int | None = None,
        task: Task | None = None,
        scheduler: str | None = None,
        device: str = "cpu",
    ) -> None:
        self.method = method
        self.estimator = estimator
        self.scoring = scoring
        self.cv = cv
        self.budget = budget
        self.max_features = max_features
        self.keep = keep
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.space = space
        self.time_limit = time_limit
        self.tune = tune
        self.tune_budget = tune_budget
        self.size_weight = size_weight
        self.max_rows = max_rows
        self.task = task
        self.scheduler = scheduler
        self.device = device

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None) -> FeatureSelector:
        settings = self.get_params(deep=False)
        task = settings.pop("task")
        options = options_from(**settings)
        X = self._checked(X, reset=True, y=y)
        task = task or estimator_task(self.estimator) or implied_task(self.scoring)
        selection = select(
            Dataset.build(
                X.collect() if hasattr(X, "collect") else X,
                y,
                task=task,
                groups=groups,
                sample_weight=sample_weight,
            ),
            options,
        )
        self._history, self._fitness = selection.history, selection.fitness
        self.support_, self.estimator_ = selection.mask, selection.model()
        self.best_params_, self.best_score_ = selection.params, selection.score
        self.estimator_name_, self.scoring_ = selection.estimator_name, selection.scoring.name
        self.n_evaluations_, self.n_failures_ = len(self._history), len(self._history.errors())
        self.notes_ = selection.notes
        if selection.interrupted:
            # The selector is fitted to the best so far, and the program still stops.
            raise KeyboardInterrupt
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
        elif all(isinstance(name, str) for name in names):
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


def options_from(
    *,
    space: Any = None,
    max_features: Any = None,
    keep: Any = (),
    random_state: Any = 0,
    **settings: Any,
) -> Options:
    """Engine options from the public keyword arguments."""
    if space is not None and not isinstance(space, SearchSpace):
        raise OptionError(f"space must be a SearchSpace, not {space!r}.")
    space = space or SearchSpace()
    if max_features is not None:
        if space.max_features not in (None, max_features):
            raise OptionError(
                f"max_features is {max_features} but the space says {space.max_features}. "
                "Give it once."
            )
        space = replace(space, max_features=max_features)
    if keep is not None and len(listed(keep)):
        space = replace(space, keep=[*listed(space.keep), *listed(keep)])
    if random_state is None or isinstance(
        random_state, np.random.RandomState | np.random.Generator
    ):
        random_state = int(np.random.default_rng(random_state).integers(2**32))
    return Options(space=space, seed=random_state, **settings)
