import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsClassifier

from featsift import Evaluator, FeatureSelector, SearchSpace, Study, Table, rank, read_table
from featsift.classifiers.trees.elimination import eliminate_by_fold


def chosen(X, y, **options):
    return set(FeatureSelector(**options).fit(X, y).get_support(indices=True).tolist())


def three_among(n_columns, n_rows=400, seed=0):
    X = np.random.default_rng(seed).normal(size=(n_rows, n_columns))
    return X, X[:, [3, 11, 17]].sum(axis=1)


@pytest.mark.parametrize("estimator", ["knn", "linear", "forest", "boosting", "auto"])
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


@pytest.mark.parametrize("estimator", ["knn", "boosting"])
def test_finds_columns_that_act_only_together(estimator):
    X = np.random.default_rng(0).integers(2, size=(600, 20))
    assert chosen(X, X[:, [2, 9, 15]].sum(axis=1) % 2, estimator=estimator) == {2, 9, 15}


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


@pytest.mark.parametrize("estimator", ["knn", "boosting"])
def test_under_a_cap_it_prefers_a_complement_to_a_near_copy(estimator):
    rng = np.random.default_rng(0)
    strong, weak = rng.normal(size=(2, 500))
    X = np.column_stack([strong[:, None] + rng.normal(0, 0.05, (500, 8)), weak])
    assert 8 in chosen(
        X,
        2 * strong + weak > 0,
        estimator=estimator,
        space=SearchSpace(min_features=2, max_features=2),
    )


@pytest.mark.parametrize("budget", [1, 2, 3, 5, 8, 20])
@pytest.mark.parametrize("estimator", ["knn", "boosting"])
def test_any_budget_gives_a_subset(budget, estimator):
    X, signal = three_among(30)
    selector = FeatureSelector(estimator=estimator, budget=budget).fit(X, signal > 0)
    assert selector.n_evaluations_ <= budget
    assert selector.support_[[3, 11, 17]].all()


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


@pytest.mark.parametrize("estimator", ["linear", "boosting"])
def test_gives_up_no_score_when_every_column_helps(estimator):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 8))
    y = X @ np.linspace(1, 0.5, 8) + rng.normal(size=1500)
    assert chosen(X, y, estimator=estimator) == set(range(8))


def test_all_columns_are_always_a_candidate():
    X, signal = three_among(200)
    for estimator in ("knn", "boosting", HistGradientBoostingClassifier(max_iter=5)):
        history = FeatureSelector(estimator=estimator, n_jobs=1).fit(X, signal > 0).history_
        assert history.n_features.max() == 200


def test_the_loss_by_size_is_not_flattered_by_the_choice_of_columns():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(120, 1000)), rng.normal(size=120)
    evaluator = Evaluator(X, y, estimator="boosting", scoring="r2")
    sizes, none = np.array([1000, 200, 40, 10]), np.zeros(1000, bool)
    order, outputs = eliminate_by_fold(evaluator.scorer.route[0], np.arange(1000), sizes, none)
    tested = np.concatenate([test for _, test in evaluator.folds])
    assert np.mean((outputs[-1, :, 0] - y[tested]) ** 2) > 0.97 * y.var()
    # The same number of columns, chosen with every row, seem to explain the noise.
    assert evaluator.score(np.isin(np.arange(1000), order[:10]))[0] > 0.05


def test_the_path_adds_columns_by_their_worth():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 30))
    y = X[:, [20, 5, 9]] @ [3, 2, 1] + rng.normal(size=1500)
    table = Table(pd.DataFrame(X).add_prefix("c"), pd.Series(y))
    sizes = Study(estimator="boosting").run(table).sizes
    assert [set(each) for each in sizes["features"][:3]] == [
        {"c20"},
        {"c20", "c5"},
        {"c20", "c5", "c9"},
    ]


def test_a_slow_model_only_confirms_a_few_sizes():
    X, signal = three_among(60)
    model = HistGradientBoostingClassifier(max_iter=10)
    selector = FeatureSelector(estimator=model, n_jobs=1).fit(X, signal > 0)
    assert selector.support_[[3, 11, 17]].all()
    assert selector.support_.sum() < 20
    assert selector.n_evaluations_ <= 4


@pytest.mark.parametrize(
    "estimator", ["boosting", "tree", "knn", "linear", LogisticRegression(max_iter=300)], ids=str
)
def test_eliminate_finds_planted_columns_with_any_estimator(estimator):
    X, signal = three_among(40, 600)
    # A coefficient says little unless the column's spread is counted.
    X[:, 3] *= 100
    found = chosen(X, signal > 0, method="eliminate", estimator=estimator, max_features=3, n_jobs=1)
    assert found == {3, 11, 17}


def test_lasso_ranks_a_complement_above_a_noisy_copy():
    rng = np.random.default_rng(0)
    strong, weak, *noise = rng.normal(size=(6, 800))
    X = np.column_stack([strong + noise[0] / 2, strong, weak * 1000, *noise[1:]])
    for y in (2 * strong + weak, np.digitize(2 * strong + weak, [-1, 1])):
        assert rank(X, y, "lasso").index[:2].tolist() == ["x1", "x2"]


def test_folds_may_come_from_a_generator():
    X, signal = three_among(20)
    assert chosen(X, signal, cv=KFold(3).split(X)) == chosen(X, signal, cv=KFold(3))
