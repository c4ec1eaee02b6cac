"""Score the columns of a table without a search."""

from dataclasses import fields, replace
from functools import cache
from typing import Any

import joblib
import numpy as np
import pandas as pd

from featsift.arrays import TASKS, Task
from featsift.checks import check_jobs, one_of, whole_number
from featsift.classifiers.base import Rows, row_weights
from featsift.errors import DataError, OptionError
from featsift.evaluation.dataset import Dataset
from featsift.selectors import configured
from featsift.selectors.rankers.base import Ranker
from featsift.tables.frames import (
    finite_numbers,
    names_of,
)
from featsift.tables.targets import infer_task

_BUILT_IN = "relieff, multisurf, anova, info-gain, mrmr, svd, importance, fusion"
# Counting cores reads several files, and no score depends on the answer.
_n_threads = cache(joblib.effective_n_jobs)


def rank(
    X: Any,
    y: Any,
    method: str | Ranker = "relieff",
    *,
    task: Task | None = None,
    sample_weight: Any = None,
    n_jobs: int | None = -1,
    random_state: int = 0,
    **options: Any,
) -> pd.Series:
    """Return each column's score by name, best first. Constant columns score 0 and come last.

    `method` is a ranker's name or a `Ranker`, and `options` set its fields:

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> list(rank(X, y, "mrmr", n=2).index)
    ['flavanoids', 'hue']
    """
    ranker = _ranker(method, options)
    ranker.check()
    one_of("task", task, (None, *TASKS))
    seed = whole_number("random_state", random_state, least=0)
    check_jobs(n_jobs)
    columns, rows = _already_numbers(X, y, task) or _encoded(X, y, task)
    if sample_weight is not None:
        rows = replace(rows, weights=row_weights(sample_weight, len(rows.y)))
    if (rows.y == rows.y[0]).all():
        raise DataError("y has the same value in every row, so no column can be told from another.")
    order, scores = ranker.ranking(rows, seed, _n_threads(n_jobs))
    order = order[: ranker.n_ranked(len(order))]
    names = pd.Index(columns.array.take(order), name="column", copy=False)
    return pd.Series(scores[order], names, name="score", copy=False)


def _encoded(X: Any, y: Any, task: Task | None) -> tuple[pd.Index, Rows]:
    data = Dataset.build(X, y, task=task)
    return data.frame.columns, data.rows


def _already_numbers(X: Any, y: Any, task: Task | None) -> tuple[pd.Index, Rows] | None:
    """What `_encoded` gives for finite numbers with classes, or None for any other input.

    On a small table, building a data frame takes longer than ranking.
    """
    if type(X) not in (pd.DataFrame, np.ndarray) or not isinstance(y, np.ndarray | pd.Series):
        return None
    if X.ndim != 2 or not X.size or y.shape != (len(X),):
        return None
    codes, classes = pd.factorize(np.asarray(y), sort=True)
    if task is None:
        is_flag = len(classes) == 2 and y.dtype.kind in "iub"
        task = "classification" if is_flag else infer_task(y)
    if task != "classification" or codes.min() < 0 or (values := finite_numbers(X)) is None:
        return None
    categorical = np.zeros(X.shape[1], dtype=bool)
    return names_of(X), Rows(values, categorical, codes, len(classes), np.ones(len(X)))


def _ranker(method: object, options: dict[str, Any]) -> Ranker:
    ranker: object = configured(method, **options) if isinstance(method, str) else method
    if not isinstance(ranker, Ranker):
        raise OptionError(
            f"{method!r} does not rank columns. Give a Ranker object or one of: {_BUILT_IN}. "
            "Methods that search for a subset go to FeatureSelector."
        )
    if ranker is not method or not options:
        return ranker
    for name in options:
        one_of(f"{type(ranker).__name__} option", name, (each.name for each in fields(ranker)))
    return replace(ranker, **options)
