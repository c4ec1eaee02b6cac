import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from featsift import FeatureSelector, SearchSpace, read_table


def chosen(X, y, **options):
    return set(FeatureSelector(**options).fit(X, y).get_support(indices=True).tolist())


def three_among(n_columns, n_rows=400, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    return X, X[:, [3, 11, 17]].sum(axis=1)


@pytest.mark.parametrize("estimator", ["knn", "linear", "forest", "auto"])
@pytest.mark.parametrize("classifies", [True, False])
def test_finds_planted_columns(estimator, classifies):
    X, signal = three_among(200)
    found = chosen(
        X,
        signal > 0 if classifies else signal,
        estimator=estimator,
        budget=None if estimator == "knn" else 50,
    )
    assert {3, 11, 17} <= found
    assert len(found) <= (3 if estimator == "knn" else 12)


def test_finds_columns_that_act_only_together():
    X = np.random.default_rng(0).integers(2, size=(600, 20))
    assert chosen(X, X[:, [2, 9, 15]].sum(axis=1) % 2, estimator="knn") == {2, 9, 15}


def test_keeps_many_columns_when_many_matter():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=3400)
    X = rng.normal(size=(3400, 300)) + 0.22 * y[:, None]
    mask = FeatureSelector(estimator="knn").fit(X[:400], y[:400]).support_
    subset, everything = (
        KNeighborsClassifier().fit(X[:400, columns], y[:400]).score(X[400:, columns], y[400:])
        for columns in (mask, slice(None))
    )
    assert subset > everything - 0.03


def test_under_a_cap_it_prefers_a_complement_to_a_near_copy():
    rng = np.random.default_rng(0)
    strong, weak = rng.normal(size=(2, 500))
    X = np.column_stack([strong[:, None] + rng.normal(0, 0.05, (500, 8)), weak])
    assert 8 in chosen(
        X, 2 * strong + weak > 0, estimator="knn", space=SearchSpace(min_features=2, max_features=2)
    )


@pytest.mark.parametrize("budget", [1, 2, 3, 5, 8, 20])
def test_any_budget_gives_a_subset(budget):
    X, signal = three_among(30)
    selector = FeatureSelector(estimator="knn", budget=budget).fit(X, signal > 0)
    assert selector.n_evaluations_ <= budget
    assert selector.support_[[3, 11, 17]].all()


def test_works_around_a_leading_column_that_the_estimator_refuses():
    X, signal = three_among(20)
    frame = pd.DataFrame(X).add_prefix("c").assign(text=np.where(signal > 0.3, "high", "low"))
    found = chosen(frame, signal > 0, estimator=LogisticRegression(), budget=80, n_jobs=1)
    assert {3, 11, 17} <= found
    assert 20 not in found


def test_follows_a_scorer_that_squared_error_does_not_track():
    X, signal = three_among(20)
    assert chosen(X, signal, estimator="linear", scoring="neg_mean_absolute_error") == {3, 11, 17}


def test_auto_estimator_suits_the_table():
    X, signal = three_among(20)
    assert FeatureSelector(budget=10).fit(X, signal).estimator_name_ == "linear"
    assert FeatureSelector(budget=10).fit(X, np.abs(X[:, 3]) > 0.7).estimator_name_ != "linear"


@pytest.mark.parametrize("name", ["Exactly", "M-of-n"])
def test_finds_exactly_the_true_columns(data, name):
    table = read_table(data / "classic" / f"{name}.csv", target=-1)
    assert chosen(table.X, table.y, estimator="knn") == {0, 2, 4, 6, 8, 10}
