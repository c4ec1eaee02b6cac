import itertools
import logging
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import optuna
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin

from featsift import FeatureSelector
from featsift.errors import OptionError
from featsift.search_spaces import Choice, Float, Int, SearchSpace
from featsift.selectors.optuna_search import NSGA2, TPE, Grid
from featsift.testing.common import planted_table

every_method = pytest.mark.parametrize("method", [Grid(), TPE(), NSGA2(8)], ids=repr)
every_sampler = pytest.mark.parametrize("method", [TPE(), NSGA2(8)], ids=repr)


class Dial(ClassifierMixin, BaseEstimator):
    """A model whose score is a known function of its parameters, best at a rate of 0.01."""

    def __init__(self, rate=1.0, shape=None):
        self.rate, self.shape = rate, shape

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])

    def quality(self):
        return 1 / (1 + abs(np.log10(self.rate) + 2))


class TrainedDial(Dial):
    def __init__(self, rate=1.0, shape=None, epochs=27):
        super().__init__(rate, shape)
        self.epochs = epochs

    def quality(self):
        # Short fits look better here, so a test notices if one is allowed to win.
        return super().quality() * (0.5 + 0.5 / self.epochs)


def quality(model, X, y):
    return model.quality()


@dataclass
class Tuning:
    """Runs a method's tuning stage on the first two columns, and keeps its study."""

    method: Any
    studies: list = field(default_factory=list)
    tunes_params = True

    def __deepcopy__(self, memo):
        return self

    def run(self, search):
        mask = np.arange(len(search.space.columns)) < 2
        search.space = replace(search.space, required=mask, allowed=mask, max_features=2)
        search.optuna_studies = self.studies
        self.method.check_space(search.space)
        self.method.run(search)


def select(method, n_columns=3, params=None, max_features=None, **options):
    X, y = planted_table(90, n_columns, [0, n_columns - 1], seed=0)
    space = SearchSpace(params=params or {}, max_features=max_features)
    options = {"estimator": "knn", "cv": 2, "n_jobs": 1} | options
    return FeatureSelector(method, space=space, **options).fit(X, y)


def tune(method, estimator, budget, **params):
    stage = Tuning(method)
    selector = select(stage, params=params, estimator=estimator, scoring=quality, budget=budget)
    return selector, stage.studies[0]


@every_method
def test_a_small_space_is_visited_exactly_once(method):
    history = select(
        method, params={"n_neighbors": Int(1, 6, 2)}, max_features=2, budget=99
    ).history_
    subsets = [c for size in (1, 2) for c in itertools.combinations(["x0", "x1", "x2"], size)]
    visited = zip(history["features"], (p["n_neighbors"] for p in history["params"]), strict=True)
    assert sorted(visited) == sorted(itertools.product(subsets, [1, 3, 5]))


@every_method
def test_tuning_keeps_the_columns_and_passes_values_as_declared(method):
    shapes = [(4, 4), None, 1, 1.0]
    selector, study = tune(method, Dial(), 99, rate=Float(0.1, 0.35, 0.1), shape=Choice(shapes))
    assert set(selector.history_["features"]) == {("x0", "x1")}
    visited = [repr((p["rate"], p["shape"])) for p in selector.history_["params"]]
    assert sorted(visited) == sorted(map(repr, itertools.product([0.1, 0.2, 0.3], shapes)))
    assert study.best_params["rate"] == selector.best_params_["rate"] == 0.1


def test_a_grid_records_one_trial_per_point():
    _, study = tune(Grid(), Dial(), 500, rate=Int(1, 70))
    assert [trial.params["rate"] for trial in study.trials] == list(range(1, 71))


def test_a_grid_refuses_a_continuous_range():
    with pytest.raises(OptionError, match=r"params\.rate.*Give it a step"):
        tune(Grid(), Dial(), 10, rate=Float(0.1, 1))


def test_tpe_closes_in_on_the_best_value():
    selector, _ = tune(TPE(), Dial(), 60, rate=Float(1e-6, 1e6, log=True))
    misses = np.abs(np.log10([params["rate"] for params in selector.history_["params"]]) + 2)
    assert len(misses) == 60
    # The median miss of uniform draws is 3.
    assert np.median(misses[30:]) < 1.5


def test_hyperband_prunes_and_only_a_full_fit_wins():
    rate = Float(1e-4, 1e2, log=True)
    (selector, study), (_, again) = (tune(TPE(), TrainedDial(), 90, rate=rate) for _ in range(2))
    states = [trial.state for trial in study.trials]
    assert states.count(optuna.trial.TrialState.PRUNED) > 3
    assert {step for trial in study.trials for step in trial.intermediate_values} == {1, 3, 9}
    assert selector.n_evaluations_ == 90
    assert selector.best_score_ == pytest.approx(TrainedDial(**selector.best_params_).quality())
    assert "epochs" not in selector.best_params_
    assert [(t.state, t.params) for t in study.trials] == [
        (t.state, t.params) for t in again.trials
    ]


@pytest.mark.parametrize("budget", [1, 2, 5, 8, 9, 13])
def test_hyperband_leaves_room_for_a_full_fit(budget):
    selector, _ = tune(TPE(), TrainedDial(), budget, rate=Float(1e-4, 1, log=True))
    assert selector.n_evaluations_ == budget
    assert selector.best_score_ == pytest.approx(
        TrainedDial(selector.best_params_["rate"]).quality()
    )


def test_hyperband_ends_when_the_space_is_used_up():
    selector, _ = tune(TPE(), TrainedDial(), 500, rate=Choice([1.0, 0.1, 0.01, 5.0, 9.0]))
    assert selector.n_evaluations_ <= 5 * 4
    assert selector.best_params_["rate"] == 0.01


@pytest.mark.parametrize(
    ("method", "params"), [(TPE(hyperband=False), {}), (TPE(), {"epochs": Int(3, 30)})]
)
def test_no_pruning_when_switched_off_or_epochs_are_searched(method, params):
    _, study = tune(method, TrainedDial(), 20, rate=Float(0.1, 1), **params)
    assert [trial.intermediate_values for trial in study.trials] == [{}] * 20


@every_sampler
def test_a_wide_table_under_a_cap(method):
    selector = select(method, n_columns=2000, max_features=5, budget=80)
    assert selector.history_["n_features"].between(1, 5).all()
    assert {"x0", "x1999"} <= set(selector.get_feature_names_out())


@every_method
def test_it_is_quiet_and_leaves_optunas_logging_alone(method, caplog):
    logger = logging.getLogger("optuna")
    logger.addHandler(caplog.handler)
    try:
        select(method, budget=5)
        optuna.create_study(study_name="mine")
    finally:
        logger.removeHandler(caplog.handler)
    notes = [record.getMessage() for record in caplog.records if record.name.startswith("optuna")]
    assert notes == ["A new study created in memory with name: mine"]
