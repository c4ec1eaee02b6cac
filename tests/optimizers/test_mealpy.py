import subprocess
import sys

import numpy as np
import pytest

from featsift import FeatureSelector
from featsift.errors import OptionError, SearchError
from featsift.optimizers import Mealpy, mealpy_status, minimize
from featsift.optimizers.mealpy_adapter import mealpy_classes
from featsift.testing import check_optimizer
from featsift.testing.common import no_threads_left, planted_table

mealpy = pytest.importorskip("mealpy")


def sphere(points):
    return ((points - 0.3) ** 2).sum(axis=-1)


@pytest.mark.parametrize("name", ["OriginalWOA", "OriginalPSO", "BaseGA", "OriginalABC"])
def test_a_sample_conforms(name):
    assert mealpy_status()[name] is None
    check_optimizer(Mealpy(name), improves=name != "OriginalABC")


@pytest.mark.parametrize("name", ["OriginalWOA", "OriginalPSO", "OriginalDE"])
def test_the_adapter_matches_plain_swarm_mode(name):
    rng = np.random.default_rng(0)
    start, seed = rng.random((30, 5)), int(rng.integers(2**32))
    problem = {"bounds": mealpy.FloatVar([0] * 5, [1] * 5), "obj_func": sphere, "log_to": None}
    plain = mealpy_classes()[name](epoch=8, pop_size=30)
    expected = plain.solve(problem, mode="swarm", starting_solutions=start, seed=seed)
    best, value = minimize(Mealpy(name, epoch=8), sphere, 5, 999, np.random.default_rng(0))
    assert value == expected.target.fitness
    assert np.array_equal(best, expected.solution)


def test_points_arrive_in_batches():
    sizes = []

    def objective(points):
        sizes.append(len(points))
        return sphere(points)

    minimize(Mealpy("OriginalWOA", pop_size=12), objective, 5, 20, np.random.default_rng(0))
    assert sizes == [12] * 21


def test_the_thread_ends_when_the_caller_is_interrupted():
    calls = []

    def objective(points):
        calls.append(points)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return sphere(points)

    with no_threads_left(), pytest.raises(KeyboardInterrupt):
        minimize(Mealpy("OriginalWOA"), objective, 5, 20, np.random.default_rng(0))


def test_a_crash_inside_mealpy_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(mealpy_classes()["OriginalWOA"], "evolve", lambda self, epoch: 1 / 0)
    with no_threads_left(), pytest.raises(SearchError, match="failed with ZeroDivisionError"):
        minimize(Mealpy("OriginalWOA"), sphere, 5, 20, np.random.default_rng(0))


def test_a_run_that_ends_early_is_restarted_until_the_budget_is_spent():
    selector = FeatureSelector(Mealpy("OriginalWOA", epoch=1), estimator="knn", budget=200)
    assert selector.fit(*planted_table(60, 20, [1], seed=0)).n_evaluations_ == 200


@pytest.mark.parametrize(
    ("optimizer", "message"),
    [
        (Mealpy("OriginalWAO"), "Did you mean"),
        (Mealpy("JADE"), "JADE cannot be used: .*(seed|global)"),
        (Mealpy("OriginalPSO", c_1=2), "Did you mean 'c1'"),
        (Mealpy("OriginalPSO", c1=-2), "rejects"),
    ],
)
def test_refusals_give_the_reason(optimizer, message):
    with pytest.raises(OptionError, match=message):
        minimize(optimizer, sphere, 5, 1, np.random.default_rng(0))


def test_the_status_needs_no_mealpy():
    code = "import sys, featsift.optimizers as o; print(len(o.mealpy_status()), *sys.modules)"
    count, *modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert int(count) > 200
    assert "mealpy" not in modules
