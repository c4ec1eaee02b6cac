"""How well the chosen columns serve LightGBM on rows that the selector never saw.

Per seed: draw at most 4,000 rows, split 70/30, select on the training part, and fit the judge on
the chosen columns. Skill is R² or Brier skill in percent, and is shown less that of all columns.
A capped selection keeps at most 8 columns, or 4 of 25 or fewer. A free one picks its own size.
"""

import argparse
import time
import warnings

import lightgbm
import numpy as np
import pandas as pd
from common import show
from sklearn.model_selection import train_test_split
from tables import cleaned
from threadpoolctl import threadpool_limits

from featsift import FeatureSelector

NAMES = "titanic,german,adult,unsw,waveform,madelon,ames,communities,pol,polish,spambase,dna"
MOST_ROWS = 4000


def judge(classifies):
    kind = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
    return kind(n_estimators=150, num_leaves=15, learning_rate=0.06, n_jobs=1, verbose=-1)


def skill(columns, X, X_test, y, y_test, classifies):
    model = judge(classifies).fit(X[list(columns)], y)
    predict = model.predict_proba if classifies else model.predict
    if classifies:
        y, y_test = (np.eye(y.max() + 1)[each] for each in (y, y_test))
    errors = ((predict(X_test[list(columns)]) - y_test) ** 2).sum()
    return 100 * (1 - errors / ((y.mean(axis=0) - y_test) ** 2).sum())


def auto_capped(X, y, classifies, cap):
    return {"capped": FeatureSelector(max_features=cap, n_jobs=1).fit(X, y).get_feature_names_out()}


def auto_free(X, y, classifies, cap):
    return {"free": FeatureSelector(n_jobs=1).fit(X, y).get_feature_names_out()}


def gain(X, y, classifies, cap):
    gains = judge(classifies).fit(X, y).booster_.feature_importance("gain")
    return {"capped": X.columns[np.argsort(-gains)[:cap]]}


def catboost(X, y, classifies, cap):
    from catboost import CatBoostClassifier, CatBoostRegressor

    text = X.select_dtypes(exclude=["number", "bool"]).columns.tolist()
    X = X.assign(**{name: X[name].astype(object).fillna("").astype(str) for name in text})
    model = (CatBoostClassifier if classifies else CatBoostRegressor)(
        iterations=150, cat_features=text, thread_count=1, allow_writing_files=False
    )
    found = model.select_features(
        X, y, features_for_select=list(X), num_features_to_select=cap, steps=4,
        train_final_model=False, logging_level="Silent",
    )  # fmt: skip
    return {"capped": found["selected_features_names"]}


def probatus(X, y, classifies, cap):
    from probatus.feature_elimination import ShapRFECV

    if classifies and y.max() > 1:
        return {}  # It fails on more than two classes.
    scoring = "neg_brier_score" if classifies else "r2"
    search = ShapRFECV(
        judge(classifies), step=0.25, cv=3, scoring=scoring, n_jobs=1, random_state=0
    )
    steps = search.fit_compute(X, pd.Series(y, X.index))
    return {
        "capped": steps[steps.num_features <= cap].features_set.iloc[0],
        "free": steps.features_set[steps.val_metric_mean.idxmax()],
    }


SELECTORS = {each.__name__: each for each in (auto_capped, auto_free, gain, catboost, probatus)}


def measure(name, selectors, first_seed):
    X, y, classifies = cleaned(name)
    cap = 8 if X.shape[1] > 25 else 4
    for seed in range(first_seed, first_seed + (2 if len(y) >= 2000 else 4)):
        rows = np.random.default_rng(seed).permutation(len(y))[:MOST_ROWS]
        strata = y[rows] if classifies else None
        parts = train_test_split(
            X.iloc[rows], y[rows], test_size=0.3, stratify=strata, random_state=seed
        )
        everything = skill(X, *parts, classifies)
        for selector in selectors:
            start = time.process_time()
            chosen = SELECTORS[selector](parts[0], parts[2], classifies, cap)
            spent = time.process_time() - start
            for kind, columns in chosen.items():
                lead = skill([each for each in X if each in set(columns)], *parts, classifies)
                share = len(columns) / X.shape[1]
                yield kind, selector.partition("_")[0], name, lead - everything, share, spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", default=NAMES)
    parser.add_argument("--selectors", default=",".join(SELECTORS))
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    names, selectors = options.tables.split(","), options.selectors.split(",")
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        list(measure("titanic", ["auto_free"], 0))  # Compiling is no part of a selection's time.
        rows = [row for name in names for row in measure(name, selectors, options.first_seed)]
    runs = pd.DataFrame(rows, columns=["size", "selector", "table", "skill", "share", "seconds"])
    by_table = runs.groupby(["size", "selector", "table"]).mean()
    skills = by_table.skill.unstack()[names].round(1)
    show("Skill less that of all columns", skills.reset_index().to_dict("records"))
    views = {"all tables": names, "the tables that all can do": skills.dropna(axis=1).columns}
    for title, tables in views.items():
        own = by_table[by_table.index.isin(tables, level="table")].groupby(["size", "selector"])
        means = own.mean().assign(worst=own.skill.min(), tables=own.size())
        show(f"Means over {title}", means.reset_index().to_dict("records"))


if __name__ == "__main__":
    main()
