"""One engine enforces the search space, for every method."""

import itertools
import json

import pytest
from fixtures.samples import SIGNAL, mixed, numeric, planted, run
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from featsift import Float, Int, SearchSpace, load_model, open_run
from featsift.errors import OptionError
from featsift.evaluation.workers.scorer import FoldScorer
from featsift.optimizers import OPTIMIZERS
from featsift.selectors import SELECTORS

COSTS = {"colour": 3, "size": 2, "town": 1, "flag": 1, "count": 1, "day": 4}


@pytest.mark.parametrize("method", [*SELECTORS, *OPTIMIZERS])
def test_every_method_obeys_every_constraint_on_the_fast_path(method, monkeypatch):
    monkeypatch.setattr(FoldScorer, "fitted", lambda *_: pytest.fail("knn left its fast path"))
    space = SearchSpace(
        min_features=2, max_features=4, keep=["town"], exclude=["colour"], costs=COSTS, max_cost=7,
        groups=[["flag", "count"]], params={"n_neighbors": Int(3, 9, step=2), "p": 1},
    )  # fmt: skip
    X, y = mixed()
    if method == "all":
        with pytest.raises(OptionError, match="max_features=4 forbids"):
            run(X, y, method, space=space)
        return
    result = run(X.assign(constant=1), y, method, space=space, budget=15)
    assert 1 <= result.evaluations == len(result.history) <= 15
    assert result.failures == 0
    for subset in map(set, [result.features, *result.history["features"]]):
        assert 2 <= len(subset) <= 4
        assert subset & {"town", "colour"} == {"town"}
        assert ("flag" in subset) == ("count" in subset)
        assert sum(map(COSTS.get, subset)) <= 7
    tried = {params["n_neighbors"] for params in result.history["params"]}
    assert len(tried) > 1
    assert tried <= {3, 5, 7, 9}
    assert result.params.items() <= result.model.estimator_.get_params().items()
    assert result.params["p"] == 1


@pytest.mark.parametrize("method", [name for name in [*SELECTORS, *OPTIMIZERS] if name != "svd"])
def test_every_method_takes_a_numeric_target(method):
    assert set(SIGNAL) <= set(run(*numeric(160, 5), method, budget=31).features)


def test_a_grid_visits_each_point_once_even_past_the_default_budget(monkeypatch):
    monkeypatch.setattr("featsift.search.engine.default_budget", lambda *_: 10)
    X, y = planted(n_columns=5)
    space = SearchSpace(max_features=2, params={"n_neighbors": [1, 7], "p": [1, 2]})
    history = run(X, y, "grid", space=space, budget=None).history
    subsets = [*itertools.combinations(X, 1), *itertools.combinations(X, 2)]
    visited = [
        (row.features, row.params["n_neighbors"], row.params["p"]) for row in history.itertuples()
    ]
    assert sorted(visited) == sorted(itertools.product(subsets, [1, 7], [1, 2]))


def test_grid_tuning_visits_each_point_once_on_the_chosen_columns():
    result = run(
        *planted(), "anova", tune="grid", space=SearchSpace(params={"n_neighbors": Int(1, 50)})
    )
    tuned = result.history[result.history["features"] == tuple(result.features)]
    assert sorted(params["n_neighbors"] for params in tuned["params"]) == list(range(1, 51))
    assert result.search_score == tuned["score"].max()


def test_tuning_rescues_a_nested_parameter_and_its_trials_open_in_the_dashboard(tmp_path):
    optuna, dashboard = pytest.importorskip("optuna"), pytest.importorskip("optuna_dashboard")
    space = SearchSpace(params={"svc__gamma": Float(1e-2, 1e6, log=True)})
    model = make_pipeline(StandardScaler(), SVC(gamma=1e6))
    result = run(
        *planted(),
        "tpe",
        estimator=model,
        space=space,
        tune="tpe",
        tune_budget=12,
        directory=tmp_path,
    )
    assert result.model.estimator_[-1].gamma == result.params["svc__gamma"] < 1e3
    assert result.search_score > 0.7  # At the estimator's own gamma, it can only guess.
    assert result.evaluations == 24
    address = f"sqlite:///{tmp_path / 'optuna.sqlite'}"
    tuning = optuna.load_study(study_name="tuning", storage=address)
    assert tuning.best_trial.user_attrs["features"] == result.features
    request = {"REQUEST_METHOD": "GET", "PATH_INFO": "/api/studies"}
    page = json.loads(b"".join(dashboard.wsgi(address)(request, lambda *_: None)))
    assert [study["study_name"] for study in page["study_summaries"]] == ["selection", "tuning"]


def test_the_pareto_front_is_the_best_of_each_size_and_any_point_exports(tmp_path):
    X, y = planted(n_columns=5)
    run(X, y, "grid", budget=31, directory=tmp_path / "run")
    result = open_run(tmp_path / "run")
    best = result.history.groupby("n_features")["score"].max().cummax().drop_duplicates()
    assert {point["n_features"]: point["search_score"] for point in result.pareto} == best.to_dict()
    assert len(result.features) > 1
    (smallest,) = result.pareto[0]["features"]
    assert result.export(tmp_path / "one.txt", size=1).read_text() == f"{smallest}\n"
    assert load_model(result.export(tmp_path / "one.skops", size=1)).score(X[[smallest]], y) > 0.75
    with pytest.raises(OptionError, match="size is from 1 to"):
        result.export(tmp_path / "none.txt", size=99)


def test_with_costs_the_front_is_of_cost():
    result = run(*mixed(), "grid", budget=63, space=SearchSpace(costs=COSTS))
    costs = result.history["features"].map(lambda names: sum(map(COSTS.get, names)))
    best = result.history.groupby(costs)["score"].max().cummax().drop_duplicates()
    assert {point["cost"]: point["search_score"] for point in result.pareto} == best.to_dict()
