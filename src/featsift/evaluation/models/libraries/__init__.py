"""What each boosting library needs, behind one interface. None is imported until it is used."""

from functools import cache
from typing import Any

from featsift.evaluation.models.libraries.base import Library
from featsift.evaluation.models.libraries.catboost import CatBoost
from featsift.evaluation.models.libraries.histogram import HistogramBoosting
from featsift.evaluation.models.libraries.lightgbm import LightGBM
from featsift.evaluation.models.libraries.xgboost import XGBoost

LIBRARIES = (LightGBM(), XGBoost(), CatBoost(), HistogramBoosting())


def library_of(model: Any) -> Library | None:
    kind: Any = type(model)
    return _library_of(kind)


@cache
def _library_of(kind: type) -> Library | None:
    bases = {(each.__module__.partition(".")[0], each.__name__) for each in kind.__mro__}
    return next((library for library in LIBRARIES if library.base in bases), None)
