"""What a fitted model says of its columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift._core.arrays import Floats
from featsift._core.checks import whole_number
from featsift._core.threads import single_threaded
from featsift.classifiers.base import Model, Rows
from featsift.classifiers.trees.forest import ForestClassifier, ForestRegressor
from featsift.errors import OptionError
from featsift.evaluation.models.estimators import seeded
from featsift.selectors.rankers.base import Ranker
from featsift.selectors.rankers.expansion import Expansion


@dataclass(frozen=True)
class Importance(Ranker):
    """Impurity importance from the built-in forest, or the importances of your own model."""

    model: Any = None
    """An estimator with `feature_importances_` or `coef_`. A clone is fitted, on min-max scaled
    numbers and one-hot categories, and a column scores the sum over its indicators."""
    n_estimators: int = 100
    random_cuts: bool = False
    """Grow extra trees instead of a random forest."""
    weighting = "weights"

    def check(self) -> None:
        super().check()
        whole_number("n_estimators", self.n_estimators)
        if self.model is not None and (
            isinstance(self.model, type) or not hasattr(self.model, "get_params")
        ):
            raise OptionError(
                "model must be a scikit-learn estimator, such as ExtraTreesClassifier(), or None "
                f"for the built-in forest, not {self.model!r}."
            )

    @property
    def reads_gaps(self) -> bool:
        return self.model is None or getattr(self.model, "takes_gaps", False)

    def scores(self, rows: Rows, seed: int, n_jobs: int) -> Floats:
        if self.model is None:
            forest = ForestClassifier if rows.n_classes else ForestRegressor
            model = forest(self.n_estimators, random_cuts=self.random_cuts, n_jobs=n_jobs)
            model.set_params(random_state=seed)
        else:
            model = seeded(self.model, seed)
        weights = {} if (rows.weights == 1).all() else {"sample_weight": rows.weights}
        if isinstance(model, Model):
            model.set_params(categorical_features=rows.categorical)
            return _importances(model.fit(rows.unfilled, rows.y, **weights))
        expansion = Expansion.fit(rows.X, rows.categorical)
        with single_threaded():
            model.fit(expansion.transform(rows.X), rows.y, **weights)
        return expansion.by_column(_importances(model))


def _importances(model: Any) -> Floats:
    if hasattr(model, "feature_importances_"):
        return np.asarray(model.feature_importances_, dtype=np.float64)
    if hasattr(model, "coef_"):
        return np.asarray(np.abs(np.atleast_2d(model.coef_)).sum(axis=0))
    raise OptionError(
        f"{type(model).__name__} has neither feature_importances_ nor coef_ once fitted. "
        "Give a tree or linear model, or leave model out for the built-in forest."
    )
