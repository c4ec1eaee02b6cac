"""`relevant` finds what was planted, and keeps its promise on what was not."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency, false_discovery_control, hypergeom, norm

from featsift import Table, relevant
from featsift.errors import DataError, LeakError, OptionError
from featsift.evaluation.dataset import Dataset
from featsift.runs.discovery import discover
from featsift.runs.discovery.p_values.shapes import EVERY_BIN, Shapes
from featsift.runs.discovery.p_values.signals import Sample, Signal
from featsift.runs.discovery.p_values.tails import safe_p_value


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normal(rng, n_rows, n_columns):
    return pd.DataFrame(rng.normal(size=(n_rows, n_columns))).add_prefix("x")


def named(found):
    return set(found.index[found["relevant"]])


def one_p_value(x, y, size):
    data = Dataset.build(pd.DataFrame({"x": x}), y)
    shapes = Shapes.of(data.rows_with_gaps, 1)
    sample = Sample.of(data, shapes)._replace(groups=None)
    return safe_p_value(shapes, sample, 0, size, Signal.of(sample, sample.target), 1)


@pytest.mark.parametrize("classes", [False, True])
def test_finds_each_kind_of_effect(rng, classes):
    X = normal(rng, 1500, 30)
    X["town"] = rng.choice(list("abcdefgh"), 1500)
    X["x4"] = X["x4"].mask(rng.random(1500) < 0.3)
    y = X.x0 + X.x1**2 + 2 * X.x2 * X.x3 + 2 * X.x4.isna() + 2 * X.town.isin(["b", "e"])
    found = relevant(X, pd.qcut(y, 3, labels=list("lmh")) if classes else y, 0.01)
    assert named(found) == {"x0", "x1", "x2", "x3", "x4", "town"}
    assert found.index.tolist() == X.columns.tolist()
    assert found.effect[["x1", "x2", "town"]].tolist() == ["curve", "interaction", "levels"]
    assert found.partner["x2"] == "x3"
    np.testing.assert_allclose(found.q_value, false_discovery_control(found.p_value))


def test_finds_a_column_that_changes_only_the_spread(rng):
    X = normal(rng, 600, 20)
    assert named(relevant(X, np.exp(X.x0 / 2) * rng.normal(size=600), 0.01)) == {"x0"}


def test_finds_a_weak_effect_beside_a_strong_one(rng):
    X = normal(rng, 150, 300)
    y = X.x0 + X.x1 + 0.2 * X.x2 + 0.3 * rng.normal(size=150)
    assert named(relevant(X, y, 0.01)) == {"x0", "x1", "x2"}


def test_keeps_redundant_columns_and_says_what_they_go_with(rng):
    X = normal(rng, 400, 10)
    X = X.assign(twin=X.x0, echo=X.x0 + 0.6 * rng.normal(size=400), flat=1, idle_twin=X.x5)
    found = relevant(X, X.x0 + X.x1 + rng.normal(size=400), 0.01)
    assert named(found) == {"x0", "x1", "twin", "echo"}
    assert found.goes_with.dropna().to_dict() == {"twin": "x0", "echo": "x0"}
    assert found.q_value["twin"] == found.q_value["x0"]
    assert found.q_value["flat"] == 1


def _heavy_tails(rng):
    return np.exp(4 * normal(rng, 150, 300)), rng.standard_cauchy(150), {}


def _rare(rng):
    return (normal(rng, 500, 300) > 2.4) * 1, rng.random(500) < 0.02, {}


def _many_levels(rng):
    return pd.DataFrame(rng.integers(0, 60, (400, 300))).astype(str), rng.random(400) < 0.2, {}


def _groups(rng):
    groups = np.repeat(np.arange(40), rng.integers(1, 20, 40))
    X = rng.normal(size=(40, 300))[groups] + 0.3 * rng.normal(size=(len(groups), 300))
    return X, rng.integers(0, 2, 40)[groups], {"groups": groups}


def _weights(rng):
    X = normal(rng, 400, 1).to_numpy() + normal(rng, 400, 300)
    return X, rng.normal(size=400), {"sample_weight": np.exp(X.mean(axis=1))}


def _oversampled(rng):
    rows = np.r_[np.arange(100), rng.integers(0, 20, 100)]
    return normal(rng, 100, 300).to_numpy()[rows], rows < 20, {}


@pytest.mark.parametrize(
    "make", [_heavy_tails, _rare, _many_levels, _groups, _weights, _oversampled]
)
def test_unrelated_columns_get_small_p_values_no_more_often_than_by_chance(rng, make):
    tables = [make(rng) for _ in range(3)]
    p_values = np.concatenate([relevant(X, y, **roles).p_value for X, y, roles in tables])
    for level in (0.1, 0.01, 1e-4):
        assert (p_values <= level).mean() <= level


def test_false_discovery_rate_beside_true_columns(rng):
    shares = []
    for _ in range(30):
        X = normal(rng, 120, 40)
        found = relevant(X, X.iloc[:, :5].sum(axis=1) + rng.normal(size=120), 0.2).relevant
        assert found[:5].sum() >= 4
        shares.append(found[5:].sum() / found.sum())
    assert np.mean(shares) <= 0.2


@pytest.mark.parametrize("role", ["groups", "sample_weight"])
def test_roles_leave_true_columns_findable(rng, role):
    subjects = np.repeat(np.arange(150), 4)
    X = normal(rng, 150, 10).take(subjects).reset_index(drop=True) + 0.5 * normal(rng, 600, 10)
    y = X.x0 + X.x1 + rng.normal(size=600) > 0
    X["role"] = subjects if role == "groups" else np.where(y, 0.1, 1)
    found = relevant(X, y, 0.01, **{role: "role"})
    assert {"x0", "x1"} <= named(found)
    assert found.q_value["role"] == 1


def test_rows_without_weight_do_not_count(rng):
    X, first = normal(rng, 600, 10), np.arange(600) < 300
    y = np.where(first, X.x0, X.x1) + rng.normal(size=600)
    found = relevant(X, y, sample_weight=first * 1.0)
    pd.testing.assert_frame_equal(found, relevant(X[first], y[first]))


def test_agrees_with_the_chi_squared_test_where_that_is_right(rng):
    x = rng.choice(list("abcd"), 3000)
    y = rng.random(3000) < 0.45 + 0.08 * (x == "a")
    expected = chi2_contingency(pd.crosstab(x, y)).pvalue
    assert one_p_value(x, y, EVERY_BIN) == pytest.approx(expected, rel=0.05)


def test_a_trend_in_few_rows_agrees_with_shuffling(rng):
    x, y = norm.ppf((np.arange(40) + 0.5) / 40), np.arange(40) % 3 == 0
    y[-12:] = True
    shuffled = rng.permuted(np.tile(x, (200_000, 1)), axis=1)
    expected = (np.abs(shuffled @ y) >= abs(x @ y)).mean()
    assert one_p_value(x, y, 1) == pytest.approx(expected, rel=0.4)


@pytest.mark.parametrize("both", [2, 3, 4])
def test_rare_coincidences_are_as_likely_as_the_exact_test_says(both):
    rows = np.arange(1000)
    x, y = (rows < 6) * 1, (rows >= 6 - both) & (rows < 16 - both)
    exact = hypergeom.sf(both - 1, 1000, 10, 6)
    assert chi2_contingency(pd.crosstab(x, y), correction=False).pvalue < exact / 1e9
    assert exact / 3 < one_p_value(x, y, 1) < exact * 10


def test_the_result_is_the_same_at_any_worker_count(rng):
    X = normal(rng, 100, 1100)
    y = X.x0 + X.x1 * X.x2 + 0.3 * rng.normal(size=100)
    one, three = (relevant(X, y, n_jobs=n_jobs) for n_jobs in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)


@pytest.mark.parametrize(("n_rows", "n_columns"), [(4, 3), (10, 1), (60, 1), (12, 200)])
def test_tiny_tables(rng, n_rows, n_columns):
    found = relevant(rng.normal(size=(n_rows, n_columns)), rng.normal(size=n_rows))
    assert len(found) == n_columns
    assert found.q_value.between(0, 1).all()


def test_a_leak_is_refused_unless_allowed(rng):
    X = normal(rng, 300, 5).assign(answer=np.arange(300) % 2)
    with pytest.raises(LeakError):
        relevant(X, X.answer)
    assert named(relevant(X, X.answer, 0.01, allow=["answer"])) == {"answer"}


def test_says_when_rows_have_times_or_few_groups(rng):
    rows = np.arange(100)
    result = discover(Table(normal(rng, 100, 3), rng.normal(size=100), groups=rows % 4, times=rows))
    assert ["only 4" in result.notes[0], "times" in result.notes[1]] == [True, True]
    assert "None of 3 columns" in result._repr_html_()


def test_bad_input(rng):
    X, y = normal(rng, 50, 3), np.arange(50) % 2
    for fdr in (0, 10, -0.1, float("nan"), "0.1", None):
        with pytest.raises(OptionError, match="fdr"):
            relevant(X, y, fdr)
    with pytest.raises(OptionError, match="needs a target"):
        relevant(X)
    with pytest.raises(OptionError, match="its own target"):
        relevant(Table(X, y), y)
    with pytest.raises(OptionError, match="n_jobs"):
        relevant(X, y, n_jobs=0)
    with pytest.raises(DataError, match="rows"):
        relevant(X, y[1:])
    with pytest.raises(DataError, match="same target"):
        relevant(X, y, sample_weight=y * 1.0)
    with pytest.raises(DataError):
        relevant(X * 0, y)
