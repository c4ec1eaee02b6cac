"""One small run of each kind that a report must show well."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
import pytest

from featsift import Study, Table, compare
from featsift.runs.study import Interrupted

ODD_NAMES = ["</script><script>x()", "[bold]a[/bold]", "$x_1$ | 5%", "<a href=x>&amp;</a>", "%{x}"]


@dataclass(frozen=True)
class Stopped:
    def run(self, search):
        search.evaluate(search.space.allowed[None])
        raise KeyboardInterrupt


def classes(labels, columns, rows_each=30, seed=0, name="table"):
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(len(labels)), rows_each)
    X = rng.normal(size=(len(labels), len(columns)))[y] + rng.normal(size=(len(y), len(columns)))
    target = pd.Series(np.array(labels)[y], name="<b>label</b>")
    return Table(pd.DataFrame(X, columns=columns), target, name=name)


def study(table, method="all", **options):
    try:
        settings = {"estimator": "knn", "budget": 5, "n_jobs": 1, "holdout": 0.3} | options
        return Study(method, **settings).run(table, command="featsift select '<i>data</i>'")
    except Interrupted as interruption:
        return interruption.result


def comparison(n_tables):
    tables = [classes(["a", "b"], ODD_NAMES, seed=i, name=ODD_NAMES[i]) for i in range(n_tables)]
    methods = dict(zip(ODD_NAMES, ["anova", "mrmr", "hgso", "svd", "forward"], strict=True))
    return compare(tables, methods, budget=5, repeats=1, folds=2, n_jobs=1)


def regression():
    X = classes(["a", "b"], list("abcd")).X
    return study(Table(X, X["a"] + X["b"] * X["c"]), "forward")


RUNS = {
    "binary": lambda: study(classes(ODD_NAMES[:2], ODD_NAMES), holdout=None, nested=2),
    "many classes": lambda: study(
        classes([f"{'a long class name ' * 4}{i}" for i in range(40)], ["c" * 300, "d"], 6)
    ),
    "regression": regression,
    "wide": lambda: study(classes(["a", "b"], [f"gene {i}" for i in range(10_000)], 15)),
    "interrupted": lambda: study(classes(["a", "b"], ODD_NAMES), Stopped(), holdout=None),
    "one table": lambda: comparison(1),
    "three tables": lambda: comparison(3),
}


@pytest.fixture(scope="session")
def run():
    """The run of that kind, or else a study by the method of that name."""
    table = classes(["a", "b"], ODD_NAMES, 60)
    return cache(lambda kind: RUNS[kind]() if kind in RUNS else study(table, kind, budget=30))


@pytest.fixture(params=list(RUNS))
def any_run(request, run):
    return run(request.param)


@pytest.fixture(scope="session")
def odd_names():
    return ODD_NAMES
