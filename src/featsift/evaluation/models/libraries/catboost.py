"""CatBoost."""

import inspect
from collections.abc import Iterable, Mapping
from operator import methodcaller
from typing import Any, ClassVar

import pandas as pd

from featsift._core.arrays import Params
from featsift.evaluation.models.libraries.base import VALIDATION_SHARE, Form, Library, Part, Step

_UNCODED = ("text_features", "embedding_features")
_FOR_EACH = (
    "monotone_constraints", "feature_weights", "first_feature_use_penalties",
    "per_object_feature_penalties",
)  # fmt: skip
_LOGGING = ("verbose", "silent", "logging_level", "verbose_eval")
# It refuses two spellings of one parameter, and ours may have been set before the user's.
_SYNONYMS = (
    ("iterations", "n_estimators", "num_boost_round", "num_trees"),
    ("random_seed", "random_state"),
    _LOGGING,
)
# Workers would write over each other's files, and a stored model must not choose where to write.
_FILES = ("train_dir", "save_snapshot", "snapshot_file", "output_borders", "roc_file")


class CatBoost(Library):
    base = ("catboost", "CatBoost")
    categorical = ("cat_features",)
    references: ClassVar[Mapping[str, Form]] = {
        **dict.fromkeys(("cat_features", "ignored_features", *_UNCODED), "some"),
        **dict.fromkeys(_FOR_EACH, "each"),
    }
    class_weight = "class_weights"
    cost = 75.0
    fits_constants = False

    def copy(self, model: Any) -> Any:
        params = model.get_params()
        for synonyms in _SYNONYMS:
            for name in [name for name in params if name in synonyms][:-1]:
                del params[name]
        # scikit-learn cannot clone one that has a list among its parameters.
        return type(model)().set_params(**params)

    def keywords(self, model: Any) -> Iterable[str]:
        return inspect.signature(type(model)).parameters

    def seeding(self, params: Params, seed: int) -> Params:
        return {} if {"random_seed", "random_state"} & params.keys() else {"random_seed": seed}

    def reads_cells(self, params: Params) -> bool:
        return any(params.get(name) for name in _UNCODED)

    def finishing(self, categorical: list[int]) -> list[Step]:
        # A category must be a whole number, even where it is missing.
        filled = methodcaller("fillna", dict.fromkeys(categorical, -1))
        whole = methodcaller("astype", dict.fromkeys(categorical, "int64"))
        return [pd.DataFrame, filled, whole] if categorical else []

    def validation_share(self, params: Params, n_rows: int, has_roles: bool) -> float:
        stopping = ("early_stopping_rounds", "od_wait", "od_pval", "od_type", "use_best_model")
        return VALIDATION_SHARE * any(params.get(name) for name in stopping)

    def fit(self, model: Any, train: Part, valid: Part | None, categorical: list[int]) -> Any:
        from catboost import Pool

        given, known = model.get_params().items(), set(self.keywords(model)).difference(_FILES)
        params = {name: value for name, value in given if name in known and value is not None}
        if not params.keys() & _LOGGING:
            params["verbose"] = False
        # Classes are codes by now, so their names only say whose weight is whose.
        params.pop("class_names", None)
        if isinstance(weights := params.get("class_weights"), dict):
            params["class_weights"] = [weights.get(code, 1) for code in range(train.y.max() + 1)]
        params |= {"thread_count": 1, "allow_writing_files": False}
        params |= {"cat_features": categorical} if categorical else {}
        kinds = {name: params.get(name) for name in ("cat_features", *_UNCODED)}
        pool, scored = (
            part and Pool(part.X, part.y, weight=part.weights, thread_count=1, **kinds)
            for part in (train, valid)
        )
        return type(model)().set_params(**params).fit(pool, eval_set=scored)
