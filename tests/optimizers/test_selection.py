"""Every registered optimizer, end to end."""

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from featsift import FeatureSelector
from featsift.errors import OptionError, SearchError
from featsift.optimizers import OPTIMIZERS, GreyWolf
from featsift.search_spaces import Choice, Int, SearchSpace
from featsift.testing.common import no_global_randomness, planted_table

every_optimizer = pytest.mark.parametrize("name", list(OPTIMIZERS))
METAHEURISTICS = ["hgso", "binary-bat", "salp-swarm", "grey-wolf", "scmwoa"]


def select(method, X, y, **options):
    options = {"estimator": "knn", "cv": 3, "n_jobs": 1} | options
    return FeatureSelector(method, **options).fit(X, y)


@every_optimizer
def test_a_wide_table_under_a_cap_gives_only_real_candidates(name):
    X, y = planted_table(200, 2000, [5, 700, 1999], seed=0)
    history = select(name, X, y, max_features=5, budget=300).history_
    assert len(history) == 300
    assert history["n_features"].between(1, 5).all()
    assert history["score"].between(0.2, 1).all()


@every_optimizer
def test_a_small_space_is_used_up_and_the_run_ends(name):
    selector = select(name, *planted_table(60, 4, [1], seed=0), budget=200)
    assert selector.n_evaluations_ == selector.history_["features"].nunique() == 15


@every_optimizer
def test_the_budget_is_spent_exactly_and_never_on_an_empty_subset(name):
    optimizer = OPTIMIZERS.get(name)(population_size=10)
    history = select(optimizer, *planted_table(60, 7, [1], seed=0), budget=37).history_
    assert len(history) == history["features"].nunique() == 37
    assert history["n_features"].min() >= 1


@every_optimizer
def test_history_depends_on_the_seed_and_not_on_the_workers(name):
    X, y = planted_table(90, 20, [3, 11], seed=0)
    with no_global_randomness():
        one, two, four, other = (
            select(name, X, y, budget=150, n_jobs=n_jobs, random_state=seed).history_
            for n_jobs, seed in [(1, 0), (2, 0), (4, 0), (1, 1)]
        )
    columns = ["features", "fitness"]
    assert one[columns].equals(two[columns])
    assert one[columns].equals(four[columns])
    assert not one["features"].equals(other["features"])


@every_optimizer
@pytest.mark.parametrize("raises", [True, False])
def test_failures_are_counted_and_cannot_win(name, raises):
    X, y = planted_table(40, 6, [0, 1], seed=0)
    X[:, 0] += 1000

    def scorer(model, X, y):
        if np.asarray(X).max() < 500:
            return model.score(X, y)
        if raises:
            raise RuntimeError("poisoned column")
        return np.nan

    optimizer = OPTIMIZERS.get(name)(population_size=6)
    selector = select(optimizer, X, y, scoring=scorer, cv=2, budget=24)
    history = selector.history_
    poisoned = history["features"].map(lambda names: "x0" in names)
    assert selector.n_failures_ == poisoned.sum() > 0
    assert not selector.get_support()[0]
    assert selector.best_score_ == history["score"][history["fitness"][~poisoned].idxmin()]


@every_optimizer
def test_when_all_fail_the_error_shows_the_cause(name):
    def scorer(model, X, y):
        raise RuntimeError("the scorer is broken")

    with pytest.raises(SearchError, match="the scorer is broken"):
        select(name, *planted_table(40, 9, [0], seed=0), scoring=scorer, cv=2, budget=35)


@every_optimizer
def test_pure_noise_scores_at_chance_on_held_out_rows(name):
    inside, held_out = [], []
    for seed in range(20):
        X, y = planted_table(80, 500, [], seed)
        selector = select(name, X[:60], y[:60], budget=90, random_state=seed)
        model = KNeighborsClassifier().fit(selector.transform(X[:60]), y[:60])
        inside.append(selector.best_score_)
        held_out.append(model.score(selector.transform(X[60:]), y[60:]))
    # Three standard errors of 400 coin flips.
    assert np.mean(held_out) == pytest.approx(0.5, abs=0.075)
    assert np.mean(inside) > 0.6


@every_optimizer
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["x0", "x1", "x2"], "max_features": 2}, "3 columns but max_features=2.*Raise"),
        ({"keep": ["x11"]}, "Unknown column 'x11'. Did you mean 'x1'"),
    ],
)
def test_impossible_options_fail_before_any_fit(name, options, message):
    calls = []
    with pytest.raises(OptionError, match=message):
        select(name, *planted_table(40, 5, [0], 0), scoring=lambda *a: calls.append(a), **options)
    assert not calls


@every_optimizer
def test_columns_and_hyperparameters_are_used_up_together(name):
    space = SearchSpace(params={"n_neighbors": Int(1, 9, step=4), "scaling": Choice(["minmax"])})
    selector = select(name, *planted_table(60, 3, [1], seed=0), space=space, budget=500)
    assert selector.n_evaluations_ == 7 * 3


@every_optimizer
def test_a_space_of_one_candidate(name):
    selector = select(name, *planted_table(40, 2, [1], seed=0), keep=["x0", "x1"], budget=50)
    assert selector.n_evaluations_ == 1


@pytest.mark.parametrize(
    ("n_columns", "n_planted", "cap"), [(40, 6, None), (300, 10, None), (300, 4, 5)]
)
def test_each_metaheuristic_beats_random_search(n_columns, n_planted, cap):
    def signal_and_score(method):
        results = []
        for seed in range(6):
            rng = np.random.default_rng(seed)
            y = np.arange(200) % 2
            X = rng.normal(size=(200, n_columns))
            planted = rng.choice(n_columns, n_planted, replace=False)
            X[:, planted] += y[:, None]
            selector = select(method, X, y, max_features=cap, budget=900, random_state=seed)
            support = selector.get_support()
            # How far apart the classes are along the sum of the chosen columns.
            signal = support[planted].sum() / np.sqrt(support.sum())
            results.append((signal, selector.best_score_))
        return np.mean(results, axis=0)

    baseline = signal_and_score("random")
    for name in METAHEURISTICS:
        assert (signal_and_score(name) > baseline).all(), name


@pytest.mark.parametrize("transfer", ["threshold", "s", "v"])
def test_subsets_of_a_very_wide_table_stay_small(transfer):
    X, y = planted_table(40, 10_000, [1], seed=0)
    history = select(GreyWolf(10, transfer), X, y, budget=100).history_
    assert history["n_features"].max() < 500
