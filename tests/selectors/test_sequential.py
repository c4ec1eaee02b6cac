import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

from featsift import FeatureSelector, SearchSpace
from featsift.errors import OptionError
from featsift.selectors.sequential import Backward, Forward


def table(n_columns, n_rows=300):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(n_rows, n_columns))).add_prefix("x")
    return X, (X.iloc[:, -1] + X.iloc[:, -3] > 0).astype(int)


def fit_scripted(method, n_columns, score_of_names):
    return FeatureSelector(
        method,
        estimator=DummyClassifier(),
        scoring=lambda model, X, y: score_of_names(set(X.columns)),
        cv=2,
        budget=500,
        n_jobs=1,
    ).fit(*table(n_columns, 20))


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_the_path_is_scikit_learns(direction):
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(60, 6)) @ rng.normal(size=(6, 6))).add_prefix("x")
    y = X @ rng.normal(size=6) + rng.normal(size=60)
    shared = {"estimator": LinearRegression(), "scoring": "r2", "cv": KFold(3)}
    history = FeatureSelector(direction, budget=21, n_jobs=1, **shared).fit(X, y).history_
    assert len(history) == 21
    for size in range(1, 6):
        theirs = SequentialFeatureSelector(n_features_to_select=size, direction=direction, **shared)
        best = history.loc[history[history.n_features == size].score.idxmax()]
        assert list(best.features) == list(theirs.fit(X, y).get_feature_names_out())


@pytest.mark.parametrize("floating", [False, True])
def test_floating_forward_drops_an_early_favourite(floating):
    def score(names):
        pair = {"x1", "x2"}
        if pair <= names:
            return 0.9 - 0.05 * len(names)
        return 0.3 * ("x0" in names) + 0.1 * len(names & pair)

    selector = fit_scripted(Forward(floating), 5, score)
    assert set(selector.get_feature_names_out()) == {"x1", "x2"} | (set() if floating else {"x0"})


@pytest.mark.parametrize("floating", [False, True])
def test_floating_backward_takes_back_an_early_loss(floating):
    known = {"1234": 0.6, "234": 0.65, "34": 0.7, "034": 0.9}

    def score(names):
        return known.get("".join(sorted(name[1] for name in names)), 0.1)

    selector = fit_scripted(Backward(floating), 5, score)
    assert selector.best_score_ == pytest.approx(0.9 if floating else 0.7)


def test_patience_ends_the_path():
    selector = fit_scripted(Forward(patience=2), 8, lambda names: min(len(names), 2) / 10)
    assert selector.history_.n_features.max() == 4


@pytest.mark.parametrize("floating", [False, True])
@pytest.mark.parametrize("method", [Forward, Backward])
@pytest.mark.parametrize(("n_columns", "budget"), [(30, 60), (1000, 150), (3000, 150)])
def test_a_short_budget_still_finds_planted_columns(method, floating, n_columns, budget):
    X, y = table(n_columns)
    selector = FeatureSelector(method(floating), estimator="knn", budget=budget).fit(X, y)
    chosen = set(selector.get_feature_names_out())
    assert set(X.columns[[-3, -1]]) <= chosen
    assert len(chosen) <= 5
    assert selector.history_.n_features.min() <= 2


@pytest.mark.parametrize("method", [Forward(), Backward(), Forward(True), Backward(True)])
@pytest.mark.parametrize(
    "limits",
    [
        {"max_features": 3},
        {"min_features": 4, "max_features": 4},
        {"keep": ["x0"], "exclude": ["x1"], "groups": [["x9", "x2"]], "max_features": 5},
        {"costs": {f"x{at}": 2 for at in range(10)}, "max_cost": 7},
    ],
)
def test_constraints_leave_room_for_the_planted_columns(method, limits):
    selector = FeatureSelector(method, estimator="knn", space=SearchSpace(**limits)).fit(*table(10))
    assert {"x7", "x9"} <= set(selector.get_feature_names_out())


def test_forward_starts_when_only_groups_reach_the_smallest_size():
    space = SearchSpace(groups=[["x0", "x1"], ["x2", "x3", "x4"]], min_features=2)
    selector = FeatureSelector("forward", estimator="knn", space=space).fit(*table(5))
    assert list(selector.get_feature_names_out()) == ["x2", "x3", "x4"]


def test_all_scores_every_allowed_column_once():
    selector = FeatureSelector("all", estimator="knn", space=SearchSpace(exclude=["x1"]))
    assert list(selector.fit(*table(4)).get_feature_names_out()) == ["x0", "x2", "x3"]
    assert selector.n_evaluations_ == 1


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"max_features": 2}, "max_features=2"),
        ({"costs": {f"x{at}": 1 for at in range(4)}, "max_cost": 3}, "they cost 4"),
    ],
)
def test_all_refuses_a_cap(limits, message):
    with pytest.raises(OptionError, match=message):
        FeatureSelector("all", estimator="knn", space=SearchSpace(**limits)).fit(*table(4))
