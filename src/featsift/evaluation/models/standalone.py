"""A fitted model as a pipeline that needs only scikit-learn, pandas and the model's library."""

import io
import pickle
from contextlib import suppress
from itertools import groupby
from operator import itemgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, LabelEncoder
from sklearn.utils import Bunch

from featsift._core.arrays import Array
from featsift.classifiers.base import Model
from featsift.errors import OptionError
from featsift.evaluation.models.adapted import Adapted, Coding, parts
from featsift.evaluation.models.libraries import library_of
from featsift.evaluation.models.libraries.base import Step
from featsift.evaluation.models.subset_model import SubsetModel

# By the start of a built-in model's class name.
_COUNTERPARTS = {
    "KNN": "sklearn.neighbors:KNeighbors{kind}",
    "Linear": "sklearn.linear_model:{ridge}",
    "Tree": "sklearn.tree:DecisionTree{kind}",
    "Forest": "sklearn.ensemble:RandomForest{kind}",
    "Boosting": "lightgbm",
}
_SECOND, _EPOCH = pd.Timedelta(seconds=1), pd.Timestamp(0, unit="s", tz="UTC")


def standalone(model: SubsetModel) -> Pipeline:
    """A pipeline that takes a frame with the model's columns, and predicts as the model does."""
    buffer = io.BytesIO()
    try:
        _Translator(buffer).dump(model.estimator_)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise OptionError(f"The model cannot be stored with joblib: {error}") from error
    inner, choosing = pickle.loads(buffer.getvalue()), [itemgetter(list(model.columns))]
    steps: list[tuple[str, Any]] = [("columns", _chain(*choosing, *_casts(model)))]
    if isinstance(model.estimator_, Adapted):
        steps, inner = steps + inner.steps[:-1], inner[-1]
    return Pipeline([*steps, ("model", _balancing(inner, model) if model.balanced else inner)])


class _Translator(pickle.Pickler):
    """Finds each of our objects, however deep in an ensemble it lies."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Adapted):
            return itemgetter(0), ([_plain(value)],)
        if isinstance(value, Model) or type(value).__module__.startswith("featsift."):
            raise OptionError(_refusal(value))
        return NotImplemented


def _refusal(model: Any) -> str:
    name = type(model).__name__
    kind, ridge = (
        ("Regressor", "Ridge") if "Regressor" in name else ("Classifier", "RidgeClassifier")
    )
    other = _COUNTERPARTS.get(name.removesuffix(kind), "sklearn.neural_network:MLP{kind}")
    other = other.format(kind=kind, ridge=ridge)
    return (
        f"{name} is built into featsift and cannot run without it. For a .joblib file, select "
        f"again with --estimator {other}"
        + " (or lightgbm, which takes text and gaps too)" * (other != "lightgbm")
        + ". Or export this model as .skops."
    )


def _plain(model: Adapted) -> Any:
    if not hasattr(model, "estimator_"):
        return model.estimator
    inner, library, steps = model.estimator_, library_of(model.estimator), []
    if library and model.coding_ is not None:
        coding = _chain(pd.DataFrame, _union(model.coding_), *library.finishing(model.categorical_))
        steps = [("coding", coding)]
    classes = vars(model).get("classes_")
    # With more than two classes, CatBoost predicts a column and not a flat array.
    if classes is not None and (classes.dtype.kind != "i" or classes.tolist() != [0, 1]):
        inner = _around(VotingClassifier([("model", inner)], voting="soft"), inner, classes)
    return Pipeline([*steps, ("model", inner)])


def _around(ensemble: Any, fitted: Any, classes: Array) -> Any:
    """An ensemble of one fitted model. Ensembles turn class codes into labels."""
    ensemble.estimators_, ensemble.named_estimators_ = [fitted], Bunch(model=fitted)
    ensemble.le_ = ensemble._label_encoder = LabelEncoder()
    ensemble.classes_ = ensemble.le_.classes_ = classes
    return ensemble


def _balancing(inner: Any, model: SubsetModel) -> Any:
    """Decide for the class whose probability is highest against its share of the rows."""
    totals, classes = model.class_totals_, model.classes_
    if len(classes) == 2:
        threshold = float(np.nextafter(totals[1] / totals.sum(), 1))
        deciding = FixedThresholdClassifier(
            FrozenEstimator(inner), threshold=threshold, response_method="predict_proba"
        )
        deciding.estimator_ = inner
        return deciding
    # scikit-learn has no thresholds for more classes. A stack decides, and a vote keeps the rates.
    weighing = LogisticRegression()
    weighing.coef_ = np.diag(1 / np.where(totals > 0, totals, np.inf))
    weighing.intercept_, weighing.classes_ = np.zeros(len(totals)), np.arange(len(totals))
    stack = _around(StackingClassifier([("model", inner)]), inner, classes)
    stack.final_estimator_, stack.stack_method_ = weighing, ["predict_proba"]
    vote = _around(VotingClassifier([("model", inner)], voting="soft"), inner, classes)
    vote.predict = stack.predict
    return vote


def _casts(model: SubsetModel) -> list[Step]:
    """The trained categories, for code of the user's own, which may read their codes."""
    is_own = any(
        isinstance(part, FunctionTransformer)
        or not (library_of(part) or type(part).__module__.startswith("sklearn."))
        for _, part in parts(model.estimator)
    )
    dtypes = {name: pd.CategoricalDtype(*each) for name, each in model.categories_.items()}
    if not (is_own and dtypes):
        return []
    known = {name: each.categories.tolist() for name, each in dtypes.items()}
    # pandas casts no value that is not a category, so the others become gaps first.
    cleaners = {name: methodcaller("map", {v: v for v in known[name]}) for name in known}
    same = dict.fromkeys(model.columns, methodcaller("copy"))
    return [methodcaller("transform", same | cleaners), methodcaller("astype", dtypes)]


def _union(coding: Coding) -> Any:
    """`Coding.transform`, in pandas's own methods."""
    branches, columns = [], enumerate(zip(coding.kinds, coding.categories, strict=True))
    for (kind, categories), run in groupby(columns, itemgetter(1)):
        steps: list[Step] = [methodcaller("take", [position for position, _ in run], axis=1)]
        if categories is not None:
            steps += [
                methodcaller("astype", object),
                methodcaller("map", str, na_action="ignore"),
                methodcaller("map", _codes_by_spelling(categories).get),
            ]
        elif kind == "date":
            steps.append(methodcaller("apply", pd.to_datetime, utc=True, format="ISO8601"))
            steps += [methodcaller("sub", _EPOCH), methodcaller("div", _SECOND)]
        elif kind == "duration":
            steps += [methodcaller("apply", pd.to_timedelta), methodcaller("div", _SECOND)]
        else:
            steps.append(methodcaller("apply", pd.to_numeric))
        branches.append(_chain(*steps, methodcaller("to_numpy", float, na_value=np.nan)))
    return make_union(*branches)


def _codes_by_spelling(categories: list[str]) -> dict[str, int]:
    """A plain reader may have made 7 or 7.0 of the category "007"."""
    codes = {text: code for code, text in enumerate(categories)}
    for code, text in enumerate(categories):
        with suppress(ValueError):
            for spelling in (str(float(text)), str(float(text)).removesuffix(".0")):
                codes.setdefault(spelling, code)
    return codes


def _chain(*steps: Any) -> Any:
    made = [each if hasattr(each, "fit") else FunctionTransformer(each) for each in steps]
    return made[0] if len(made) == 1 else make_pipeline(*made)
