"""A boosting library's model, made to take any table and any labels wherever it stands."""

from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRequest
from sklearn.utils.metaestimators import available_if

from featsift._core.arrays import Array, Bools, Floats, Ints, Params
from featsift.errors import OptionError
from featsift.evaluation.dataset import Dataset, ranks
from featsift.evaluation.folds import Splitter
from featsift.evaluation.models.libraries import library_of
from featsift.evaluation.models.libraries.base import Library, Part
from featsift.evaluation.models.references import by_position
from featsift.tables import as_frame, category_codes, column_kinds
from featsift.tables.encoding import as_floats
from featsift.tables.frames import Kind, as_text, factorize, plain_blocks, split_plain

# Gives the rows of the fit under way. An ensemble or a search would not hand them on.
TRAINING_ROWS: ContextVar[Callable[[], Dataset] | None] = ContextVar("rows", default=None)


@dataclass
class Coding:
    """Columns as a matrix of floats. A gap or an unseen category is NaN."""

    names: list[str]
    kinds: list[Kind]
    categories: list[list[str] | None]
    is_categorical: list[bool]
    """False for a category whose codes are taken as numbers."""

    @classmethod
    def of(cls, frame: pd.DataFrame, model: Any) -> Coding:
        library, params, kinds = _library(model), model.get_params(), column_kinds(frame)
        declared = set(library.declared(by_position(library, params, list(kinds))))
        coding = cls(list(kinds), list(kinds.values()), [None] * len(kinds), [False] * len(kinds))
        for position, kind in enumerate(kinds.values()):
            if kind == "category" or position in declared:
                column = frame.iloc[:, position]
                is_rank = library.orders_categories and getattr(column.dtype, "ordered", False)
                coding.kinds[position] = "category"
                coding.categories[position] = _categories(column, library.most_categories(params))
                coding.is_categorical[position] = position in declared or not is_rank
        return coding

    def take(self, mask: Bools) -> Coding:
        positions = np.flatnonzero(mask).tolist()
        parts: Any = ([values[i] for i in positions] for values in vars(self).values())
        return Coding(*parts)

    def transform(self, frame: pd.DataFrame) -> Floats:
        matrix, (plain, others) = np.empty(frame.shape), split_plain(frame)
        is_coded = np.array([self.categories[i] is not None for i in plain], dtype=bool)
        for positions, values in plain_blocks(frame, plain[~is_coded]):
            matrix[:, positions] = values.T
        for position in (*plain[is_coded], *others):
            column = frame.iloc[:, position]
            if (categories := self.categories[position]) is None:
                matrix[:, position] = as_floats(column, self.kinds[position])
            else:
                codes = category_codes(column, categories)
                matrix[:, position] = np.where(codes < 0, np.nan, codes)
        return matrix


def offers(method: str) -> Any:
    return available_if(lambda self: hasattr(self.estimator, method))


class Adapted(BaseEstimator):
    """Has the parameters and fitted attributes of `estimator`.

    With a `coding`, its input is that coding's matrix already.
    """

    def __init__(self, estimator: Any, coding: Coding | None = None) -> None:
        self.estimator = estimator
        self.coding = coding

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        library, y = _library(self.estimator), np.asarray(y)
        model, self.coding_ = library.copy(self.estimator), self.coding
        params = model.get_params()
        if self.coding is None and not (issparse(X) or library.reads_cells(params)):
            self.coding_ = Coding.of(as_frame(X), model)
        names = (
            self.coding_.names if self.coding_ else list(getattr(X, "columns", range(X.shape[1])))
        )
        settings = by_position(library, params, names)
        self.categorical_: list[int] = library.declared(settings)
        if self.coding_ is not None:
            self.categorical_ = np.flatnonzero(self.coding_.is_categorical).tolist()
        if is_classifier(self):
            y, self.classes_ = ranks(pd.Series(y))
            settings |= self._class_weights(library, params)
        weights = None if sample_weight is None else np.asarray(sample_weight)
        train, valid = Part(self._inputs(X), y, weights), None
        if not library.fits_constants and self.coding_ and _is_constant(np.asarray(train.X)):
            blind = DummyClassifier if is_classifier(self) else DummyRegressor
            self.estimator_: Any = blind().fit(*train)
            return self
        if cut := self._cut(library, params, X, y):
            train, valid = (Part(*(_take(each, rows) for each in train)) for rows in cut)
        self.estimator_ = library.fit(model.set_params(**settings), train, valid, self.categorical_)
        return self

    def predict(self, X: Any) -> Array:
        predicted = np.ravel(self.estimator_.predict(self._inputs(X)))
        return self.classes_[predicted.astype(int)] if is_classifier(self) else predicted

    @offers("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        return np.asarray(self.estimator_.predict_proba(self._inputs(X)))

    @offers("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        return np.asarray(self.estimator_.decision_function(self._inputs(X)))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        return usual_score(self, X, y, sample_weight)

    def _inputs(self, X: Any) -> Any:
        if self.coding_ is not None:
            X = self.coding_.transform(as_frame(X)) if self.coding is None else X
            for step in _library(self.estimator).finishing(self.categorical_):
                X = step(X)
        return X

    def _class_weights(self, library: Library, params: Params) -> Params:
        """Weights that are keyed by the user's labels, keyed by codes."""
        weights = params.get(library.class_weight)
        if weights is not None and params.get("class_names") and not isinstance(weights, Mapping):
            weights = dict(zip(params["class_names"], weights, strict=True))
        if not isinstance(weights, Mapping):
            return {}
        # A study file can only have text for keys.
        by_text = {as_text(label): weight for label, weight in weights.items()}
        labels = list(map(as_text, self.classes_.tolist()))
        if by_text.keys() - labels and labels - by_text.keys():
            raise OptionError(f"{library.class_weight} has {list(weights)}, not classes: {labels}.")
        return {library.class_weight: {i: by_text.get(each, 1) for i, each in enumerate(labels)}}

    def _cut(self, library: Library, params: Params, X: Any, y: Array) -> tuple[Ints, Ints] | None:
        """The rows to train on and those to stop early on, if the model stops early."""
        if not (share := library.validation_share(params, len(y), has_roles=True)):
            return None
        data = source() if (source := TRAINING_ROWS.get()) else None
        has_roles = data is not None and not (data.groups is None and data.times is None)
        if not library.validation_share(params, len(y), has_roles):
            return None
        if data is not None and len(data) != len(y):
            # Inside a search or a stack, only a frame's index says which rows these are.
            data = data.take(X.index.to_numpy()) if isinstance(X, pd.DataFrame) else None
        if data is None:
            if has_roles:
                raise OptionError(
                    "Early stopping cannot keep to groups or times here, since its rows have lost "
                    "their index. Use set_output(transform='pandas'), or do not stop early."
                )
            task: Any = "classification" if is_classifier(self) else "regression"
            data = Dataset.build(np.arange(len(y))[:, None], y, task=task)
        seed = params.get("random_state", params.get("random_seed"))
        train, valid = Splitter(data, seed if isinstance(seed, int) else 0).holdout(share)
        if is_classifier(self):
            # The libraries refuse to validate on a class that they have not been trained on.
            train = np.union1d(train, np.flatnonzero(~np.isin(y, y[train])))
            valid = np.setdiff1d(valid, train)
        return train, valid

    def get_params(self, deep: bool = True) -> Params:
        return dict(self.estimator.get_params(deep=deep))

    def set_params(self, **params: Any) -> Self:
        self.estimator.set_params(**params)
        return self

    def get_metadata_routing(self) -> Any:
        request = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "score"):
            own = getattr(getattr(self.estimator, "_metadata_request", None), method, None)
            alias = own and own.requests.get("sample_weight")
            getattr(request, method).add_request(param="sample_weight", alias=alias is not False)
        return request

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "estimator_" not in vars(self):
            raise AttributeError(name)
        return getattr(self.estimator_, name)

    def __repr__(self) -> str:
        return repr(self.estimator)

    def __sklearn_clone__(self) -> Adapted:
        return Adapted(_library(self.estimator).copy(self.estimator), self.coding)

    def __sklearn_tags__(self) -> Any:
        return get_tags(self.estimator)


def usual_score(model: Any, X: Any, y: Any, weights: Any) -> float:
    """Accuracy, or R² for a numeric target."""
    from sklearn.metrics import r2_score

    if is_classifier(model):
        return float(np.average(model.predict(X) == np.asarray(y), weights=weights))
    return float(r2_score(y, model.predict(X), sample_weight=weights))


def adapted(model: Any, safe: bool = True) -> Any:
    """An unfitted copy, in which every model of a boosting library is `Adapted`."""
    return clone(
        _replaced(model, lambda part: Adapted(part) if library_of(part) else part), safe=safe
    )


def cloned(model: Any, safe: bool = True) -> Any:
    """`clone`, which some of those models defeat."""
    return _replaced(
        adapted(model, safe), lambda part: part.estimator if type(part) is Adapted else part
    )


def parts(model: Any) -> Iterator[tuple[str, Any]]:
    """The model and each estimator inside it, with the prefix of its parameters."""
    yield "", model
    for name, value in model.get_params().items():
        if _is_estimator(value):
            yield f"{name}__", value


def _replaced(value: Any, change: Callable[[Any], Any]) -> Any:
    """`value` with `change` applied to each estimator in it. Only what changes is copied."""
    if type(value) in (list, tuple):
        items = [_replaced(each, change) for each in value]
        return (
            value if all(a is b for a, b in zip(items, value, strict=True)) else type(value)(items)
        )
    if not _is_estimator(value) or isinstance(value, FrozenEstimator):
        return value
    if library_of(value) or isinstance(value, Adapted):
        return change(value)
    for name, old in value.get_params(deep=False).items():
        if (new := _replaced(old, change)) is not old:
            setattr(value := copy(value), name, new)
    return value


def _is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def _library(model: Any) -> Library:
    library = library_of(model)
    assert library is not None
    return library


def _categories(column: pd.Series, most: int | None) -> list[str]:
    """In the order that pandas gives them, and only the `most` commonest."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        values = column.cat.categories.tolist()
    else:
        values = ranks(pd.Series(factorize(column)[1], dtype=object))[1].tolist()
    texts = list(dict.fromkeys(map(as_text, values)))
    if most is None or len(texts) <= most:
        return texts
    counts = np.bincount(category_codes(column, texts) + 1, minlength=len(texts) + 1)[1:]
    return [texts[i] for i in np.sort(np.argsort(-counts, kind="stable")[:most])]


def _is_constant(matrix: Floats) -> bool:
    return bool(((matrix == matrix[0]) | np.isnan(matrix) & np.isnan(matrix[0])).all())


def _take(values: Any, rows: Ints) -> Any:
    return None if values is None else getattr(values, "iloc", values)[rows]
