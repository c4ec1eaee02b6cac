"""Score the columns of a table without a search."""

from dataclasses import fields, replace
from numbers import Integral
from typing import Any

import joblib
import pandas as pd

from featsift.arrays import Task
from featsift.classifiers.validation import whole_number
from featsift.errors import OptionError, unknown_name
from featsift.evaluation.dataset import Dataset
from featsift.selectors import configured
from featsift.selectors.rankers.base import Ranker

_BUILT_IN = "relieff, multisurf, anova, info-gain, mrmr, svd, importance, fusion"


def rank(
    X: Any,
    y: Any,
    method: str | Ranker = "relieff",
    *,
    task: Task | None = None,
    n_jobs: int | None = -1,
    random_state: int = 0,
    **options: Any,
) -> pd.Series:
    """Return each column's score by name, best first. Constant columns score 0 and come last.

    `method` is a ranker's name or a `Ranker`, and `options` set its fields:

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> list(rank(X, y, "mrmr", n=2).index)
    ['flavanoids', 'alcohol']
    """
    ranker = _ranker(method, options)
    ranker.check()
    seed = whole_number("random_state", random_state, least=0)
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise OptionError(f"n_jobs is a number of threads, or -1 for every core, not {n_jobs!r}.")
    data = Dataset.build(X, y, task=task)
    order, scores = ranker.ranking(data.rows, seed, joblib.effective_n_jobs(n_jobs))
    order = order[: ranker.n_ranked(len(order))]
    return pd.Series(scores[order], data.frame.columns[order].rename("column"), name="score")


def _ranker(method: Any, options: dict[str, Any]) -> Ranker:
    ranker = configured(method, **options) if isinstance(method, str) else method
    if not isinstance(ranker, Ranker):
        raise OptionError(
            f"{method!r} does not rank columns. Give a Ranker object or one of: {_BUILT_IN}. "
            "Methods that search for a subset go to FeatureSelector."
        )
    if ranker is not method or not options:
        return ranker
    known = [each.name for each in fields(ranker)]
    for name in options:
        if name not in known:
            raise OptionError(unknown_name(f"{type(ranker).__name__} option", name, known))
    return replace(ranker, **options)
