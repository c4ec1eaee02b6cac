"""Subset scoring and whole searches, against scikit-learn, mafese and mlxtend."""

import itertools
import tempfile

import numpy as np
import peers
from common import DATA, chosen_parts, command, geometric_mean, load, numbers, seconds, show
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from featsift import Evaluator, FeatureSelector

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
# Table: the masks that featsift scores in one call, and how many of them scikit-learn scores.
TABLES = {"Sonar": (1000, 40), "WaveformEW": (100, 8), "madelon": (60, 8), "nsl-kdd": (30, 4)}


def batches(n_columns, count):
    """Random masks of half the columns. None repeats, so no cache can help."""
    rng = np.random.default_rng(0)
    while True:
        yield rng.random((count, n_columns)).argsort(axis=1) < n_columns // 2


def seconds_per_subset(X, y, count, **options):
    evaluator, masks = Evaluator(X, y, **{"cv": FOLDS} | options), batches(X.shape[1], count)
    ready = iter(list(itertools.islice(masks, 4)))
    return seconds(lambda: evaluator.score(next(ready))) / count


def against_scikit_learn(name, estimator, plain, count, n_plain):
    table = load(name)
    X, y = numbers(table)
    masks = next(batches(X.shape[1], count))[:n_plain]
    theirs = seconds(lambda: peers.plain_scores(plain, X, y, masks, FOLDS), repeats=2) / n_plain
    ours = seconds_per_subset(table.X, table.y, count, estimator=estimator)
    return {
        "table": name,
        "estimator": estimator,
        "featsift ms": 1e3 * ours,
        "scikit-learn ms": 1e3 * theirs,
        "ratio": theirs / ours,
    }


def scoring():
    rows = [
        against_scikit_learn(name, "knn", KNeighborsClassifier(), *counts)
        for name, counts in TABLES.items()
    ]
    rows.append(against_scikit_learn("WaveformEW", "linear", RidgeClassifier(), 1000, 20))
    show("Evaluator.score against cross_val_score, per subset", rows)


def searches():
    rows = []
    for name, budget in {"Sonar": 930, "WaveformEW": 300, "madelon": 300, "nsl-kdd": 120}.items():
        X, y = numbers(load(name))
        counts = [
            peers.mafese(
                "OriginalGWO", X[::10] if len(X) > 1000 else X, y[::10] if len(X) > 1000 else y, 60
            )
        ]
        theirs = seconds(
            lambda: counts.append(peers.mafese("OriginalGWO", X, y, budget)), 1, warm=False
        )
        selector = FeatureSelector(
            "grey-wolf", estimator="knn", cv=peers.ONE_SPLIT, budget=counts[-1]
        )
        ours = seconds(lambda: selector.fit(X, y))
        rows.append(
            {
                "table": name,
                "evaluations": selector.n_evaluations_,
                "featsift s": ours,
                "mafese s": theirs,
                "ratio": theirs / ours,
            }
        )
    show("A whole grey-wolf search on one 80/20 split", rows)
    print(f"Geometric mean: {geometric_mean([row['ratio'] for row in rows]):.1f}")


def forward():
    rows = []
    for name, size in (("Sonar", 6), ("WaveformEW", 3), ("nsl-kdd", 4)):
        X, y = numbers(load(name))
        tree = DecisionTreeClassifier(random_state=0)
        theirs = seconds(lambda: peers.mlxtend(tree, X, y, size, FOLDS), 1)
        row = {"table": name, "mlxtend s": theirs}
        for label, estimator in (("tree", "tree"), ("scikit-learn's tree", tree)):
            selector = FeatureSelector(
                "forward", estimator=estimator, cv=FOLDS, max_features=size, budget=10_000
            )
            row[f"ratio with {label}"] = theirs / seconds(lambda: selector.fit(X, y), 1)
        rows.append(row | {"evaluations": selector.n_evaluations_})
    show("Forward selection, both sides on every core", rows)


def scorers():
    rows = []
    for (name, count), estimator in itertools.product(
        (("Sonar", 1000), ("WaveformEW", 60)), ("knn", "linear")
    ):
        table = load(name)
        X, y = table.X, table.y
        as_text = X.assign(
            **{column: (X[column] > X[column].median()).map(str) for column in X.columns[::5]}
        )
        cases = {
            name: (X, y, {"scoring": name})
            for name in ("balanced_accuracy", "f1_macro", "mcc", "roc_auc")
        }
        cases["r2"] = X, X.iloc[:, 0] + 0.5, {"scoring": "r2", "cv": 5}
        cases["text"] = as_text, y, {}
        cases["groups"] = X, y, {"cv": 5, "groups": np.arange(len(y)) // 4}
        plain = seconds_per_subset(X, y, count, estimator=estimator)
        times = {
            case: seconds_per_subset(*given, count, estimator=estimator, **options)
            for case, (*given, options) in cases.items()
        }
        rows.append(
            {"table": name, "estimator": estimator}
            | {case: time / plain for case, time in times.items()}
        )
    show("Time per subset, as a multiple of plain accuracy's", rows)


def commands():
    small, full = (DATA / "ids/nsl-kdd" / f"KDDTrain+{part}.txt.gz" for part in ("_20Percent", ""))
    hgso = ["--preset", "nsl-kdd", "--method", "hgso", "--estimator", "knn", "--budget"]
    sonar = [DATA / "classic/Sonar.csv", "--target=-1", "--estimator", "knn", "--budget", "1000"]
    with tempfile.TemporaryDirectory() as empty:
        rows = [("first demo, compiling", *command("demo", NUMBA_CACHE_DIR=empty))]
        rows.append(("second demo", *command("demo", NUMBA_CACHE_DIR=empty)))
    rows += [
        ("--help", *command("--help")),
        ("select NSL-KDD 20%, hgso, 1,000", *command("select", small, *hgso, "1000")),
        ("select NSL-KDD 20%, defaults", *command("select", small, "--preset", "nsl-kdd")),
        ("select KDDTrain+, hgso, 100", *command("select", full, *hgso, "100")),
        (
            "compare five methods on Sonar",
            *command("compare", *sonar, "--methods", "fusion,mrmr,hgso,grey-wolf,auto"),
        ),
    ]
    show(
        "Whole commands",
        [dict(zip(("command", "seconds", "peak MB"), row, strict=True)) for row in rows],
    )


if __name__ == "__main__":
    chosen_parts(scoring, searches, forward, scorers, commands)
