from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier

from featsift import FeatureSelector, SearchSpace
from featsift.selectors.rankers import MRMR, SVD, Anova, Ranker, SVDProjection


@dataclass(frozen=True)
class TableOrder(Ranker):
    def scores(self, rows, seed, n_jobs):
        return -np.arange(rows.X.shape[1])


def table(n_columns, n_rows=40):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("x")
    return X, (X.x0 + X.x1 > 0).astype(int)


def fit(method, n_columns, score_of_size, **options):
    """Search with a score that depends only on the number of columns."""
    return FeatureSelector(
        method,
        estimator=DummyClassifier(),
        scoring=lambda model, X, y: score_of_size(X.shape[1]),
        cv=2,
        n_jobs=1,
        **options,
    ).fit(*table(n_columns))


@pytest.mark.parametrize(
    ("options", "size", "tried"),
    [
        ({}, 2, 5),
        ({"patience": 1}, 4, 3),
        ({"patience": 2}, 2, 5),
        ({"patience": 1, "grow": True}, 2, 3),
    ],
)
def test_the_known_error_path(options, size, tried):
    errors = {5: 0.10, 4: 0.08, 3: 0.09, 2: 0.05, 1: 0.20}
    selector = fit(TableOrder(**options), 5, lambda n: 1 - errors[n])
    assert list(selector.get_support(indices=True)) == list(range(size))
    assert selector.n_evaluations_ == tried


def test_ties_go_to_fewer_columns():
    assert fit(TableOrder(), 8, lambda n: min(n, 3) / 10).get_support().sum() == 3


@pytest.mark.parametrize(("peak", "budget"), [(1, 100), (137, 100), (600, 100), (37, 30)])
def test_growing_steps_close_in_on_the_best_size(peak, budget):
    selector = fit(TableOrder(), 600, lambda n: 1 - abs(np.log(n / peak)) / 10, budget=budget)
    assert selector.get_support().sum() == peak
    assert selector.n_evaluations_ <= budget


@pytest.mark.parametrize("patience", [None, 50])
@pytest.mark.parametrize("budget", [1, 2, 3, 7])
def test_tiny_budgets_choose_the_best_size_tried(budget, patience):
    selector = fit(TableOrder(patience=patience), 30, lambda n: 0.9 + n / 1e6, budget=budget)
    assert 1 <= selector.n_evaluations_ <= budget
    assert selector.get_support().sum() == selector.history_.n_features.max()


@pytest.mark.parametrize(("cap", "size"), [(3, 3), (50, 8)])
def test_size_cap(cap, size):
    assert fit(TableOrder(), 8, lambda n: n / 10, max_features=cap).get_support().sum() == size


@pytest.mark.parametrize("patience", [None, 1])
def test_keep_exclude_groups_and_costs(patience):
    costs = {f"x{at}": 1 for at in range(8)}
    space = SearchSpace(keep=["x7"], exclude=["x1"], groups=[["x0", "x6"]], costs=costs, max_cost=4)
    selector = fit(TableOrder(patience=patience), 8, lambda n: n / 10, space=space)
    assert list(selector.get_feature_names_out()) == ["x0", "x2", "x6", "x7"]


def test_mrmr_as_a_method_stops_at_n():
    assert fit(MRMR(n=4), 8, lambda n: n / 10).get_support().sum() == 4
    assert fit(MRMR(), 300, lambda n: n / 1000).get_support().sum() == 200


def test_svd_can_keep_as_many_columns_as_components():
    selector = fit(SVD(0.6, by_components=True), 8, lambda n: n / 10)
    assert selector.get_support().sum() == SVDProjection(0.6).fit(table(8)[0]).n_components_ < 8


def test_a_ranker_finds_planted_columns():
    selector = FeatureSelector(Anova(), estimator="knn").fit(*table(200, n_rows=300))
    assert list(selector.get_feature_names_out()) == ["x0", "x1"]
