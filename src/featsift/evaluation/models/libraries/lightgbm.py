"""LightGBM."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from featsift._core.arrays import Params
from featsift.evaluation.models.libraries.base import VALIDATION_SHARE, Form, Library, Part

_CATEGORICAL = (
    "categorical_feature", "cat_feature", "categorical_column", "cat_column", "categorical_features"
)  # fmt: skip
_FOR_EACH = (
    "monotone_constraints", "mc", "monotone_constraint", "monotonic_cst", "feature_contri",
    "feature_contrib", "fc", "fp", "feature_penalty", "max_bin_by_feature",
    "cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled",
)  # fmt: skip


class LightGBM(Library):
    base = ("lightgbm", "LGBMModel")
    categorical = _CATEGORICAL
    references: ClassVar[Mapping[str, Form]] = {
        **dict.fromkeys(_CATEGORICAL, "some"),
        **dict.fromkeys(_FOR_EACH, "each"),
        "interaction_constraints": "groups",
    }
    orders_categories = True

    def keywords(self, model: Any) -> Iterable[str]:
        from lightgbm.basic import _ConfigAliases

        return _spellings(*_ConfigAliases._get_all_param_aliases())

    def without_groups(self, n_columns: int) -> Params:
        # A column that is in no group is never split on.
        return {"feature_contri": [0] * n_columns}

    def validation_share(self, params: Params, n_rows: int, has_roles: bool) -> float:
        rounds = (params.get(name) or 0 for name in _spellings("early_stopping_round"))
        return VALIDATION_SHARE * (max(rounds) > 0)

    def fit(self, model: Any, train: Part, valid: Part | None, categorical: list[int]) -> Any:
        # Without its networking, a stored model that is fitted again can reach no other machine.
        ours = {*_CATEGORICAL, *_spellings("num_threads", "machines", "num_machines")}
        params = {name: value for name, value in model.get_params().items() if name not in ours}
        if not _spellings("verbosity") & params.keys():
            params["verbose"] = -1
        if not params.get("force_row_wise"):
            # Otherwise it times both ways of summing, and takes the quicker.
            params["force_col_wise"] = True
        signs = (params.get(name) for name in _spellings("monotone_constraints"))
        if any(each[column] for each in signs if each for column in categorical):
            # LightGBM would end the whole process.
            raise ValueError("A category cannot have a monotone constraint. Set it to 0.")
        model = type(model)().set_params(**params, n_jobs=1)
        extra: dict[str, Any] = {"categorical_feature": categorical} if categorical else {}
        if valid is not None:
            weights = None if valid.weights is None else [valid.weights]
            extra |= {"eval_X": valid.X, "eval_y": valid.y, "eval_sample_weight": weights}
        return model.fit(train.X, train.y, sample_weight=train.weights, **extra)


def _spellings(*names: str) -> set[str]:
    from lightgbm.basic import _ConfigAliases

    return set(_ConfigAliases.get(*names))
