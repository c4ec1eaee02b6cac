"""Every method, estimator, format and export, through Python and the command line.

The tables are ones that no speed work was tuned on, each also at ten times its size. Rows come
out sorted by their ratio to the fastest peer, worst first. A peer that is far behind is stopped,
and its ratio is then a lower bound.
"""

import argparse
import shutil
import tempfile
import time
import zipfile
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import peers
import scipy.io
from common import DATA, command, load, numbers, seconds, show, stopped_after
from joblib import cpu_count
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import f_classif, mutual_info_classif
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from featsift import Evaluator, FeatureSelector, Study, Table, open_run, rank, read_table
from featsift.optimizers import OPTIMIZERS
from featsift.recipes import RECIPES, run_recipe
from featsift.reports import write_report
from featsift.selectors import SELECTORS

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
BUDGET = 120
# A peer runs for this many seconds, or three times as long as featsift, before it is stopped.
PATIENCE = 5
MAFESE = {"hgso": "OriginalHGSO", "binary-bat": "OriginalBA", "salp-swarm": "OriginalSSO",
          "grey-wolf": "OriginalGWO", "scmwoa": "OriginalWOA",
          "mealpy:OriginalWOA": "OriginalWOA"}  # fmt: skip
SAMPLERS = {"tpe": "TPESampler", "nsga2": "NSGAIISampler", "random": "RandomSampler"}
PLAIN_MODELS = {
    "knn": KNeighborsClassifier(),
    "linear": RidgeClassifier(),
    "tree": DecisionTreeClassifier(random_state=0),
    "forest": RandomForestClassifier(random_state=0),
    "boosting": HistGradientBoostingClassifier(
        max_iter=80, learning_rate=0.15, max_features=0.3, early_stopping=False
    ),
    "sklearn.linear_model:LogisticRegression": LogisticRegression(),
}


def table_of(name):
    """small, wide or long; with "-x10", ten jittered copies along its long side."""
    shape = name.removesuffix("-x10")
    if shape == "long":
        table = read_table(DATA / "ids/cicids2017/cic_0.01km.csv.gz", target=-1)
        table.X = table.X.replace(np.inf, np.nan).fillna(0)
    else:
        table = load({"small": "HeartEW", "wide": "Prostate-GE"}[shape])
    X, y = numbers(table)
    if name != shape:
        X, y = (np.tile(X, 10), y) if shape == "wide" else (np.tile(X, (10, 1)), np.tile(y, 10))
        X = X * np.random.default_rng(0).normal(1, 0.05, X.shape)
    return np.ascontiguousarray(X), y


def timed(work):
    """Warm seconds; a slow job is not repeated."""
    first = seconds(work, 1, warm=False)
    return first if first > 4 else seconds(work, 1 if first > 0.3 else 3, warm=False)


def peer_seconds(work, ours):
    """Warm seconds, and whether they are only a lower bound."""
    start = time.perf_counter()
    stopped = stopped_after(max(PATIENCE, 3 * ours), work)
    first = time.perf_counter() - start
    return (first if stopped or first > 4 else timed(work)), stopped


def per_evaluation(search):
    """A peer's seconds for each subset, over as much of its search as fits in the time."""
    fits, fit = [], KNeighborsClassifier.fit
    with patch.object(KNeighborsClassifier, "fit", lambda *given: fits.append(1) or fit(*given)):
        for _ in range(2):
            fits.clear()
            start = time.perf_counter()
            if stopped_after(PATIENCE, search) or time.perf_counter() - start > 2:
                break
    return (time.perf_counter() - start) / max(len(fits), 1)


def mlxtend_seconds(X, y, forward):
    """Per subset, by the best of three ways to use the cores: none, threads or processes."""
    width = X.shape[1]

    def walk(threads, processes):
        model, size = KNeighborsClassifier(n_jobs=threads), width if forward else 1
        return partial(peers.mlxtend, model, X, y, size, peers.ONE_SPLIT, forward, processes)

    times = [per_evaluation(walk(threads, 1)) for threads in (None, -1)]
    # Fits in other processes cannot be counted, so a walk that is too long gets perfect sharing.
    whole, stopped = peer_seconds(walk(None, -1), 0)
    return min(*times, times[0] / cpu_count() if stopped else whole / (width * (width + 1) / 2))


def methods(X, y, path, names=(*OPTIMIZERS, "mealpy:OriginalWOA", *SELECTORS)):
    """Each yields (job, featsift's seconds, the peers' timings by name, a command)."""
    budget = BUDGET // 2 if len(X) > 10**5 else BUDGET
    genetic = cache(lambda: per_evaluation(partial(peers.genetic, X, y, budget)))
    for method in names:
        selector = FeatureSelector(method, estimator="knn", cv=peers.ONE_SPLIT, budget=budget)
        ours, each = timed(lambda: selector.fit(X, y)), {}
        if method in MAFESE:
            each["mafese"] = per_evaluation(partial(peers.mafese, MAFESE[method], X, y, budget))
            each["sklearn-genetic-opt"] = genetic()
        elif method in SAMPLERS:
            each["Optuna"] = per_evaluation(
                partial(peers.optuna_search, SAMPLERS[method], X, y, budget)
            )
        elif method in ("forward", "backward"):
            each["mlxtend"] = mlxtend_seconds(X, y, method == "forward")
        theirs = {peer: (one * selector.n_evaluations_, False) for peer, one in each.items()}
        line = ["select", *path, "--method", method, "--estimator", "knn", "--budget", str(budget)]
        yield f"method {method}", ours, theirs, line


def rankers(X, y, path):
    """ReliefF and MultiSURF meet their peer at equal work in rankers.py."""
    from mrmr import mrmr_classif

    count = min(10, X.shape[1])
    others = {
        "anova": ("scikit-learn", lambda: np.argsort(-f_classif(X, y)[0])),
        "info-gain": ("scikit-learn", lambda: mutual_info_classif(X, y, random_state=0, n_jobs=-1)),
        "svd": ("scikit-learn", lambda: PCA(0.98).fit(X)),
        "importance": (
            "scikit-learn",
            lambda: RandomForestClassifier(n_jobs=-1).fit(X, y).feature_importances_,
        ),
        "mrmr": (
            "mrmr-selection",
            lambda: mrmr_classif(pd.DataFrame(X), y, count, show_progress=False),
        ),
    }
    for name in ("relieff", "multisurf", "fusion", *others):
        options = {"criterion": "fcq", "n": count} if name == "mrmr" else {}
        ours = timed(lambda: rank(X, y, name, **options))
        theirs = {others[name][0]: peer_seconds(others[name][1], ours)} if name in others else {}
        yield f"rank {name}", ours, theirs, ["rank", *path, "--method", name]


def estimators(X, y, path):
    rng = np.random.default_rng(0)
    for name, plain in PLAIN_MODELS.items():
        count = 2 if name in ("forest", "boosting") or len(X) > 10_000 else 16
        masks = rng.random((count, X.shape[1])).argsort(axis=1) < X.shape[1] // 2

        def score(n_jobs=-1):
            with Evaluator(X, y, estimator=name, cv=FOLDS, n_jobs=n_jobs) as evaluator:
                evaluator.score(masks)

        if ":" in name:
            score(cpu_count())  # Starts the worker processes, as the peer's first run does.
        ours = timed(score)
        theirs = min(
            peer_seconds(
                partial(peers.plain_scores, plain, X, y, masks, FOLDS, n_jobs=n_jobs), ours
            )
            for n_jobs in (None, -1)
        )
        line = ["select", *path, "--method", "random", "--estimator", name, "--budget", str(count)]
        yield f"estimator {name.split(':')[-1]}", ours, {"scikit-learn": theirs}, line


def portion(X, y, path):
    """A twentieth of a long table or a hundredth of a wide one, and its file."""
    rows = np.random.default_rng(0).permutation(len(X))[: len(X) // 20 if len(X) > 10**4 else None]
    X, y = X[rows, : X.shape[1] // 100 if X.shape[1] > 1000 else None], y[rows]
    frame_of(X, y).to_parquet(file := Path(path[0]).with_name("portion.parquet"))
    return X, y, file


def networks(X, y, path):
    """One subset on one split, for two epochs. Their baselines are in networks.py."""
    X, y, file = portion(X, y, path)
    for name in ("anfis", "ffnn", "lstm", "mhcnn", "gated-cnn", "cnn"):
        evaluator = Evaluator(X, y, estimator=name, cv=peers.ONE_SPLIT)
        masks, epochs = iter(~np.eye(X.shape[1], dtype=bool)), name != "anfis"
        ours = seconds(lambda: evaluator.score(next(masks), [{"epochs": 2} if epochs else {}]), 1)
        line = ["select", file, *path[1:], "--method", "all", "--estimator", name, "--cv", "2"]
        yield f"estimator {name}", ours, {}, line + ["--param", "epochs=2"] * epochs


def formats(X, y, path):
    folder, frame = Path(path[0]).parent, frame_of(X, y)
    files = {
        name: folder / f"table.{name}"
        for name in ("csv", "csv.gz", "zip", "parquet", "mat", "arff", "xlsx")
    }
    frame.to_csv(files["csv"], index=False)
    frame.to_csv(files["csv.gz"], index=False, compression={"method": "gzip", "compresslevel": 1})
    with zipfile.ZipFile(files["zip"], "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(files["csv"], "table.csv")
    scipy.io.savemat(files["mat"], {"X": X, "Y": y[:, None]})
    attributes = "".join(f"@attribute {name} numeric\n" for name in frame.columns)
    files["arff"].write_text(
        f"@relation r\n{attributes}@data\n{frame.to_csv(index=False, header=False)}"
    )
    if frame.size < 10**6:
        frame.to_excel(files["xlsx"], index=False)
    for name, file in files.items():
        if file.exists():
            target = [] if name == "mat" else ["--target=-1"]
            yield (
                f"read {name}",
                timed(lambda: read_table(file, -1 if target else None)),
                {},
                ["audit", file, *target],
            )


def exports(X, y, path):
    folder = Path(path[0]).parent / "run"
    shutil.rmtree(folder, ignore_errors=True)
    Study("anova", estimator="knn", budget=10, directory=folder).run(
        Table(frame_of(X, y).iloc[:, :-1], y)
    )
    for ending in ("json", "txt", "csv", "parquet", "skops"):
        to = folder.with_name(f"export.{ending}")
        yield (
            f"export {ending}",
            timed(lambda: open_run(folder).export(to)),
            {},
            ["export", folder, "--to", to],
        )
    to = folder.with_name("predicted.csv")
    yield (
        "predict",
        timed(lambda: open_run(folder).predict(path[0])),
        {},
        ["predict", folder, path[0], "--to", to],
    )
    yield "report", timed(lambda: write_report(open_run(folder))), {}, ["report", folder]


def recipes(X, y, path):
    """Cut to one epoch or 30 subsets, and run once. recipes.py runs them whole."""
    file = portion(X, y, path)[2]
    for name in RECIPES:
        key, value = ("budget", 30) if name == "mfsfl" else ("epochs", 1)
        run = partial(run_recipe, name, file, target="label", settings={key: value})
        line = ["recipe", name, file, *path[1:], "--set", f"{key}={value}"]
        yield f"recipe {name}", seconds(run, 1, warm=False), {}, line


def frame_of(X, y):
    return pd.DataFrame(X).add_prefix("x").assign(label=y)


def main():
    groups = {
        group.__name__: group
        for group in (methods, rankers, estimators, networks, formats, exports, recipes)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", default="small,wide,long,small-x10,wide-x10,long-x10")
    parser.add_argument("--groups", default=",".join(groups))
    parser.add_argument("--python-only", action="store_true")
    parser.add_argument("--methods", help="only these, as in forward,backward")
    options, rows = parser.parse_args(), []
    if options.methods:
        groups["methods"] = partial(methods, names=options.methods.split(","))
    for name in options.tables.split(","):
        X, y = table_of(name)
        with tempfile.TemporaryDirectory() as folder:
            frame_of(X, y).to_parquet(Path(folder, "table.parquet"))
            path = [Path(folder, "table.parquet"), "--target", "label"]
            for group in options.groups.split(","):
                for job, ours, theirs, line in groups[group](X, y, path):
                    row = {"job": job, "table": name, "Python s": ours, "ratio": np.nan}
                    if theirs:
                        peer = min(theirs, key=theirs.get)
                        taken, stopped = theirs[peer]
                        row |= {"ratio": taken / ours, "peer": peer + " (stopped)" * stopped}
                    if line and not options.python_only:
                        held_out = ["--holdout", "0.25"] if line[0] == "select" else []
                        row["command s"], row["peak MB"] = command(*line, *held_out)
                    print(time.strftime("%X"), row, flush=True)
                    rows.append(row)
    show(
        "Worst ratio first",
        pd.DataFrame(rows).sort_values("ratio", kind="stable").to_dict("records"),
    )


if __name__ == "__main__":
    main()
