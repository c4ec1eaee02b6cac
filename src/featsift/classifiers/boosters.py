"""The models behind the names `lightgbm`, `xgboost` and `catboost`."""

from typing import Any

from featsift._core.arrays import Task
from featsift.errors import import_extra


def lightgbm(task: Task = "classification") -> Any:
    return _made("lightgbm", "LGBM", task, verbose=-1)


def xgboost(task: Task = "classification") -> Any:
    return _made("xgboost", "XGB", task)


def catboost(task: Task = "classification") -> Any:
    # A search cannot afford the usual 1,000 trees. CatBoost raises its learning rate to match.
    return _made("catboost", "CatBoost", task, iterations=200, verbose=False)


def _made(package: str, prefix: str, task: Task, **settings: Any) -> Any:
    kind = "Regressor" if task == "regression" else "Classifier"
    return getattr(import_extra(package, package), prefix + kind)(**settings)
