"""Scoring subsets with LightGBM, XGBoost and CatBoost, against each one's `cross_val_score`.

    python benchmarks/own_models.py [--rows 20000] [--columns 30] [--subsets 8] [--trees 100]

The plain loop gets the table already converted, and the quicker of two ways to use the cores.
"""

import argparse
from importlib.util import find_spec

import numpy as np
import pandas as pd
from common import seconds
from sklearn.datasets import make_classification
from sklearn.model_selection import StratifiedKFold, cross_val_score

from featsift import Evaluator

SCORING, FOLDS = "neg_log_loss", StratifiedKFold(5)


def model_of(name, trees, threads, categories=()):
    module = __import__(name)
    if name == "catboost":
        quiet = {"verbose": False, "allow_writing_files": False}
        return module.CatBoostClassifier(
            trees, thread_count=threads, cat_features=tuple(categories) or None, **quiet
        )
    settings = {"n_estimators": trees, "n_jobs": threads, "random_state": 0}
    if name == "xgboost":
        return module.XGBClassifier(**settings)
    return module.LGBMClassifier(verbose=-1, **settings)


def compare(name, X, y, masks, trees):
    """Seconds for featsift and for the plain loop, and the largest difference in a score."""
    text, scores = X.select_dtypes("str").columns, {}
    typed = X.astype(dict.fromkeys(text, "category"))

    def ours():
        model = model_of(name, trees, 1)
        with Evaluator(X, y, estimator=model, scoring=SCORING, cv=FOLDS) as evaluator:
            scores["ours"] = evaluator.score(masks)

    def plain(threads, jobs):
        scores["plain"] = []
        for part in (typed.loc[:, mask] for mask in masks):
            model = model_of(name, trees, threads, part.columns.intersection(text))
            folds = cross_val_score(model, part, y, scoring=SCORING, cv=FOLDS, n_jobs=jobs)
            scores["plain"].append(folds.mean())

    own = seconds(ours, 1)
    theirs = min(seconds(lambda: plain(*cores), 1) for cores in ((-1, 1), (1, -1)))
    return own, theirs, np.abs(scores["ours"] - scores["plain"]).max()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"rows": 20_000, "columns": 30, "subsets": 8, "trees": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--libraries", default="lightgbm,xgboost,catboost")
    given = parser.parse_args()
    X, y = make_classification(
        given.rows, given.columns, n_informative=given.columns // 3, random_state=0
    )
    X = pd.DataFrame(X).add_prefix("c")
    for column in X.columns[::5]:
        X[column] = "level " + pd.qcut(X[column], 8, labels=False).astype(str)
    masks = np.random.default_rng(0).random((given.subsets, given.columns)) < 0.5
    masks[:, 1] = True
    print("| Library | Subsets | featsift, s | cross_val_score, s | Ratio | Score difference |")
    print("|---|---|---|---|---|---|")
    for name in filter(find_spec, given.libraries.split(",")):
        for count in sorted({1, given.subsets}):
            own, theirs, gap = compare(name, X, y, masks[:count], given.trees)
            print(
                f"| {name} | {count} | {own:.2f} | {theirs:.2f} | {theirs / own:.2f} | {gap:.0e} |"
            )


if __name__ == "__main__":
    main()
