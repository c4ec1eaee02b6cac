"""Fitting any estimator with row weights, and with its rows on hand for early stopping."""

from collections.abc import Callable
from typing import Any

from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from featsift._core.arrays import Floats
from featsift._core.output import printing_to_stderr
from featsift.errors import OptionError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.models.adapted import TRAINING_ROWS, Adapted, parts


def fit_weighted(
    model: Any, X: Any, y: Any, weights: Floats | None, rows: Callable[[], Dataset] | None = None
) -> Any:
    # The model says whether weights are routed: a worker or a refit lacks the user's config.
    routes = weights is not None and _needs_routing(model)
    name = "sample_weight" if routes or weights is None else weight_argument(model)
    with config_context(enable_metadata_routing=routes), printing_to_stderr():
        if routes:
            _request_weights(model)
        token = TRAINING_ROWS.set(rows)
        try:
            model.fit(X, y, **({} if weights is None else {name: weights}))
        finally:
            TRAINING_ROWS.reset(token)
    return model


def weight_argument(model: Any) -> str:
    """The name under which `fit` takes row weights, without metadata routing."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        return f"{name}__{weight_argument(last)}"
    if has_fit_parameter(model, "sample_weight"):
        return "sample_weight"
    if members := _members(model):
        for member in members:
            weight_argument(member)
        return "sample_weight"
    # A search or another wrapper hands on what it is given.
    if inner := [
        each for name in ("estimator", "regressor") if (each := vars(model).get(name)) is not None
    ]:
        return weight_argument(inner[0])
    raise OptionError(
        f"{type(model).__name__} takes no sample_weight. Leave out the weights, or use another "
        "estimator."
    )


def _members(model: Any) -> list[Any]:
    """Those of a stack or a vote."""
    members = getattr(model, "estimators", None)
    return [each[1] for each in members if each[1] != "drop"] if isinstance(members, list) else []


def _needs_routing(model: Any) -> bool:
    """Whether the user has asked for it, or weights have no other way into a member's last step."""
    return any(
        hasattr(part.estimator if isinstance(part, Adapted) else part, "_metadata_request")
        or any(weight_argument(member) != "sample_weight" for member in _members(part))
        for _, part in parts(model)
    )


def _request_weights(model: Any) -> None:
    """Where the user has not said, models get the weights and transformers do not."""
    for _, part in parts(model):
        if isinstance(part, Adapted) or not hasattr(part, "_get_metadata_request"):
            continue
        for method in ("fit", "score"):
            requests = getattr(part._get_metadata_request(), method).requests
            if requests.get("sample_weight", False) not in (True, False):
                wanted = hasattr(part, "predict") or requests["sample_weight"] is not None
                getattr(part, f"set_{method}_request")(sample_weight=wanted)
