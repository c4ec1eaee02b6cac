"""True and false discoveries of `featsift.relevant`, beside the F test, ipss and Boruta.

    python benchmarks/relevant.py [planted] [peers] [awkward] [shuffled] [epistasis] [wide]

`peers` needs ipss and Boruta from peers.txt, and takes about half an hour. Seconds are CPU seconds
on one thread, except in `wide`.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import DATA, chosen_parts, load, seconds, show
from planted import AWKWARD, STANDARD, Maker, Problem, linear
from scipy.stats import false_discovery_control
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_selection import f_classif, f_regression
from threadpoolctl import threadpool_limits

from featsift import Table, read_table, relevant

FDR, N_SEEDS = 0.1, 20
REAL = ("Sonar", "Ionosphere", "Arrhythmia", "german", "hypothyroid", "auto_imports", "colon")

type Method = Callable[[pd.DataFrame, Any, dict[str, Any], int], Any]


def ours(X: pd.DataFrame, y: Any, roles: dict[str, Any], seed: int) -> Any:
    return relevant(X, y, FDR, n_jobs=1, **roles)["relevant"].to_numpy()


def f_test(X: pd.DataFrame, y: Any, roles: dict[str, Any], seed: int) -> Any:
    test = f_classif if y.dtype.kind == "i" else f_regression
    return false_discovery_control(test(X, y)[1]) <= FDR


def with_ipss(X: pd.DataFrame, y: Any, roles: dict[str, Any], seed: int) -> Any:
    from ipss import ipss

    np.random.seed(seed)  # noqa: NPY002 (ipss takes no seed)
    q_values = ipss(X.to_numpy(), y, n_jobs=1)["q_values"]
    return np.array([q_values.get(column, 1) <= FDR for column in range(X.shape[1])])


def with_boruta(X: pd.DataFrame, y: Any, roles: dict[str, Any], seed: int) -> Any:
    from boruta import BorutaPy

    kind = RandomForestClassifier if y.dtype.kind == "i" else RandomForestRegressor
    forest = kind(max_depth=5, max_features="sqrt")
    boruta = BorutaPy(forest, n_estimators=100, max_iter=50, random_state=seed)
    return boruta.fit(X.to_numpy(), y).support_


def measure(methods: dict[str, Method], problems: dict[str, Maker]) -> None:
    rows = []
    ours(*linear(np.random.default_rng(0), 50)[:2], {}, 0)
    for problem, make in problems.items():
        for name, method in methods.items():
            trials = []
            for seed in range(N_SEEDS):
                X, y, truth, roles = make(np.random.default_rng(seed))
                start = time.process_time()
                with threadpool_limits(1):
                    named = X.columns[method(X, y, roles, seed)]
                false = ~named.isin(truth)
                share = false.sum() / max(len(named), 1)
                trials.append(((~false).sum(), share, time.process_time() - start))
            means = dict(zip(("true", "false share", "seconds"), np.mean(trials, 0), strict=True))
            rows.append({"problem": problem, "method": name} | means)
    show(f"Means over {N_SEEDS} seeds, at a promised rate of {FDR}", rows)


def with_shuffled_copies(table: Table, rng: np.random.Generator) -> Problem:
    """The copies are shuffled together, so they stay as correlated as the real columns."""
    copies = table.X.take(rng.permutation(len(table))).reset_index(drop=True)
    X = pd.concat([table.X, copies.add_prefix("shuffled ")], axis=1)
    return X, table.y, table.X.columns.tolist(), {"task": table.task}


def planted() -> None:
    measure({"featsift": ours, "F test": f_test}, STANDARD)


def peers() -> None:
    measure({"ipss": with_ipss, "Boruta": with_boruta}, STANDARD)


def awkward() -> None:
    measure({"featsift": ours}, AWKWARD)


def shuffled() -> None:
    measure({"featsift": ours}, {name: partial(with_shuffled_copies, load(name)) for name in REAL})


def epistasis() -> None:
    rows = []
    for path in sorted((DATA / "epistasis").iterdir()):
        found = relevant(read_table(path, target=-1), fdr=FDR).query("relevant")
        rows.append({"table": path.name[:44], "named": ", ".join(found.index)})
    show("The true columns are P1 and P2, or M0P0 and M0P1", rows)


def wide() -> None:
    X, y, truth, _ = linear(np.random.default_rng(0), 20_000)
    named = relevant(X, y, FDR).query("relevant").index
    row = {"true": named.isin(truth).sum(), "named": len(named)}
    show("200 x 20,000", [row | {"seconds": seconds(lambda: relevant(X, y, FDR), 1, warm=False)}])


if __name__ == "__main__":
    chosen_parts(planted, peers, awkward, shuffled, epistasis, wide)
