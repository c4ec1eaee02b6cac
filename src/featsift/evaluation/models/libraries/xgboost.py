"""XGBoost."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np

from featsift._core.arrays import Params
from featsift.evaluation.models.libraries.base import VALIDATION_SHARE, Form, Library, Part, Step

_KEYWORDS = (
    "eta", "alpha", "lambda", "min_split_loss", "seed", "nthread", "verbose", "updater",
    "refresh_leaf", "process_type", "max_cached_hist_node", "sample_type", "normalize_type",
    "rate_drop", "one_drop", "skip_drop", "feature_selector", "top_k", "tweedie_variance_power",
    "huber_slope", "quantile_alpha", "num_class", "disable_default_eval_metric",
)  # fmt: skip
_LARGEST = float(np.finfo(np.float32).max) / 4


class XGBoost(Library):
    base = ("xgboost", "XGBModel")
    categorical = ("feature_types",)
    references: ClassVar[Mapping[str, Form]] = {
        **dict.fromkeys(("monotone_constraints", "feature_types", "feature_weights"), "each"),
        "interaction_constraints": "groups",
    }

    def keywords(self, model: Any) -> Iterable[str]:
        return _KEYWORDS

    def declared(self, params: Params) -> list[int]:
        return [i for i, kind in enumerate(params.get("feature_types") or ()) if kind == "c"]

    def without_groups(self, n_columns: int) -> Params:
        # A column that is in no group interacts with no other.
        return {"interaction_constraints": [[column] for column in range(n_columns)]}

    def finishing(self, categorical: list[int]) -> list[Step]:
        # It refuses what is infinite as a float32.
        return [partial(np.clip, min=-_LARGEST, max=_LARGEST)]

    def validation_share(self, params: Params, n_rows: int, has_roles: bool) -> float:
        from xgboost.callback import EarlyStopping

        stops = any(isinstance(each, EarlyStopping) for each in params.get("callbacks") or ())
        return VALIDATION_SHARE * bool(stops or params.get("early_stopping_rounds"))

    def fit(self, model: Any, train: Part, valid: Part | None, categorical: list[int]) -> Any:
        keywords = getattr(model, "kwargs", None) or {}
        keywords.pop("nthread", None)
        extra: dict[str, Any] = {"verbose": keywords.pop("verbose", False)}
        model.n_jobs = 1
        if categorical:
            model.enable_categorical = True
            model.feature_types = ["qc"[i in categorical] for i in range(train.X.shape[1])]
        if isinstance(model.monotone_constraints, list):
            model.monotone_constraints = tuple(model.monotone_constraints)
        if isinstance(model.interaction_constraints, list):
            # In a list, it would take positions for names.
            model.interaction_constraints = str(model.interaction_constraints)
        if valid is not None:
            extra |= {"eval_set": [valid[:2]], "sample_weight_eval_set": [valid.weights]}
        return model.fit(train.X, train.y, sample_weight=train.weights, **extra)
