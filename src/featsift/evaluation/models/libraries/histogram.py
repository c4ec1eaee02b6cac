"""scikit-learn's histogram boosting."""

from collections.abc import Mapping
from typing import Any, ClassVar

from featsift._core.arrays import Params
from featsift.evaluation.models.libraries.base import Form, Library, Part

# Above this, early_stopping="auto" is on.
MANY_ROWS = 10_000


class HistogramBoosting(Library):
    base = ("sklearn", "BaseHistGradientBoosting")
    categorical = ("categorical_features",)
    references: ClassVar[Mapping[str, Form]] = {
        "categorical_features": "some",
        "monotonic_cst": "each",
        "interaction_cst": "groups",
    }

    def most_categories(self, params: Params) -> int | None:
        return int(params["max_bins"])

    def validation_share(self, params: Params, n_rows: int, has_roles: bool) -> float:
        # It cuts its own part at random, which is right unless rows have groups or times.
        stops = params["early_stopping"]
        if not (has_roles and (n_rows > MANY_ROWS if stops == "auto" else stops)):
            return 0
        share = params["validation_fraction"] or 0
        return float(share / n_rows if share >= 1 else share)

    def fit(self, model: Any, train: Part, valid: Part | None, categorical: list[int]) -> Any:
        model.set_params(categorical_features=categorical or None)
        if valid is None:
            return model.fit(*train)
        return model.set_params(early_stopping=True).fit(
            *train, X_val=valid.X, y_val=valid.y, sample_weight_val=valid.weights
        )
