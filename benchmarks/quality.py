"""How well the chosen columns do on rows that the selector never saw.

Per seed: split 70/30, scale on the training part, select on it, then fit scikit-learn's model on
the chosen columns and score the test part. Classes under 10 rows are dropped.
"""

import argparse
import time
from itertools import islice

import numpy as np
import pandas as pd
from common import geometric_mean, load, numbers, show
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import MinMaxScaler

from featsift import FeatureSelector

TABLES = "Sonar,Ionosphere,BreastEW,Arrhythmia,WaveformEW,colon,warpAR10P,madelon"
JUDGES = {"knn": KNeighborsClassifier(5), "forest": RandomForestClassifier(100, random_state=0)}


def splits(name, first_seed):
    X, y = numbers(load(name))
    common = np.bincount(y)[y] >= 10
    X, y = X[common], y[common]
    for seed in range(first_seed, first_seed + (2 if len(y) >= 2000 else 5)):
        train, test, *labels = train_test_split(X, y, test_size=0.3, stratify=y, random_state=seed)
        scaler = MinMaxScaler().fit(train)
        yield scaler.transform(train), scaler.transform(test), *labels


def choose(selector, judge, X, y):
    if selector == "all":
        return np.ones(X.shape[1], dtype=bool)
    if selector == "boruta":
        from boruta import BorutaPy

        forest = RandomForestClassifier(max_depth=5, n_jobs=-1)
        found = BorutaPy(forest, n_estimators=100, max_iter=50, random_state=0).fit(X, y)
        chosen = found.support_ | found.support_weak_
        return chosen if chosen.any() else ~chosen
    return FeatureSelector(selector, estimator=judge, scoring="accuracy").fit(X, y).get_support()


def measure(name, selectors, judges, options):
    for X, X_test, y, y_test in islice(splits(name, options.first_seed), options.most_seeds):
        for selector in selectors:
            mask = None
            for judge in judges:
                # Boruta's choice does not depend on the judge.
                if mask is None or selector != "boruta":
                    start = time.perf_counter()
                    mask = choose(selector, judge, X, y)
                    spent = time.perf_counter() - start
                accuracy = JUDGES[judge].fit(X[:, mask], y).score(X_test[:, mask], y_test)
                yield name, judge, selector, 100 * accuracy, mask.sum(), spent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", default=TABLES)
    parser.add_argument("--selectors", default="auto,all,boruta")
    parser.add_argument("--judges", default="knn,forest")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--most-seeds", type=int, default=5)
    options = parser.parse_args()
    tables, selectors, judges = (
        text.split(",") for text in (options.tables, options.selectors, options.judges)
    )
    X, _, y, _ = next(splits("Wine", 0))
    for judge in judges:
        choose("auto", judge, X, y)  # Compiling is not part of a selection's time.
    rows = [row for name in tables for row in measure(name, selectors, judges, options)]
    runs = pd.DataFrame(
        rows, columns=["table", "judge", "selector", "accuracy", "columns", "seconds"]
    )
    means = {"accuracy": "mean", "columns": geometric_mean, "seconds": "mean"}
    by_table = runs.groupby(["judge", "selector", "table"], sort=False).agg(means)
    for measured in means:
        show(
            f"By table: {measured}",
            by_table[measured].unstack()[tables].reset_index().to_dict("records"),
        )
    show(
        "Over the tables",
        by_table.groupby(["judge", "selector"]).agg(means).reset_index().to_dict("records"),
    )


if __name__ == "__main__":
    main()
