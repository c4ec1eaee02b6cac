"""Score the columns of a table without a search."""

from dataclasses import fields, replace
from functools import cache
from typing import Any

import joblib
import pandas as pd

from featsift._core.arrays import Task
from featsift._core.checks import check_jobs, one_of, whole_number
from featsift.errors import DataError, OptionError
from featsift.evaluation.dataset import Dataset
from featsift.search.methods import SELECTORS, configured
from featsift.selectors.rankers.base import Ranker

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
    seed = whole_number("random_state", random_state, least=0)
    check_jobs(n_jobs)
    data = Dataset.build(X, y, task=task, sample_weight=sample_weight)
    columns, rows = data.frame.columns, data.rows
    if (rows.y == rows.y[0]).all():
        raise DataError("y has the same value in every row, so no column can be told from another.")
    order, scores = ranker.ranking(rows, seed, _n_threads(n_jobs))
    order = order[: ranker.n_ranked(len(order))]
    names = pd.Index(columns.array.take(order), name="column", copy=False)
    return pd.Series(scores[order], names, name="score", copy=False)


def _ranker(method: object, options: dict[str, Any]) -> Ranker:
    ranker: object = configured(method, **options) if isinstance(method, str) else method
    if not isinstance(ranker, Ranker):
        names = ", ".join(name for name in SELECTORS if issubclass(SELECTORS.get(name), Ranker))
        raise OptionError(
            f"{method!r} does not rank columns. Give a Ranker object or one of: {names}. "
            "Methods that search for a subset go to FeatureSelector."
        )
    if ranker is not method or not options:
        return ranker
    for name in options:
        one_of(f"{type(ranker).__name__} option", name, (each.name for each in fields(ranker)))
    return replace(ranker, **options)
