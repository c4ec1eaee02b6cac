"""Noise never scores well by memorising, and every class is scored."""

import numpy as np
import pandas as pd
import pytest
from fixtures.samples import planted, run

from featsift import Table, audit, compare
from featsift.errors import DataError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter

RNG = np.random.default_rng(0)
SOURCE = RNG.permutation(np.arange(160).repeat(5))
PEOPLE = pd.DataFrame(RNG.normal(size=(160, 6)).round(3)).add_prefix("f").take(SOURCE)
CLASSES, AMOUNTS = RNG.integers(2, size=160)[SOURCE], RNG.normal(size=160)[SOURCE]
NOISE = pd.DataFrame(RNG.normal(size=(800, 2)), columns=["a", "b"])
CODES = RNG.choice(90_000, 160, replace=False)[SOURCE]


@pytest.mark.parametrize("y", [CLASSES, AMOUNTS], ids=["classes", "numbers"])
@pytest.mark.parametrize(
    "X",
    [
        PEOPLE.assign(visit=pd.Series(SOURCE).groupby(SOURCE).cumcount().to_numpy()),
        PEOPLE.assign(a=NOISE.a.to_numpy(), b=NOISE.b.to_numpy()),
        PEOPLE + RNG.normal(0, 0.01, PEOPLE.shape),
        NOISE.assign(patient_id=SOURCE),
        NOISE.assign(unnamed=CODES),
        NOISE.assign(who=[f"P{code}" for code in CODES]),
    ],
    ids=["visit", "two-readings", "jitter", "id", "number", "text"],
)
def test_the_audit_finds_whose_row_it_is(X, y):
    related = audit(Table(X, y)).related
    assert pd.Series(related).groupby(SOURCE).nunique().max() == 1
    assert related.max() > 140
    held = run(X, y, "all", estimator="forest").holdout
    assert held.get("r2", 0) < 0.15 and held.get("balanced_accuracy", 0) < 0.7


def test_allow_undoes_the_split_by_an_identifier():
    X = NOISE.assign(patient_id=CODES)
    assert any("--allow patient_id" in note for note in run(X, CLASSES, "all").notes)
    found = audit(Table(X, CLASSES, allowed=["patient_id"]))
    assert (found.related, found.excluded) == (None, {})


def test_honest_tables_are_left_as_they_are():
    X, y = planted(800)
    X["age"] = (40 + 10 * X["c1"]).round()
    X["town"] = RNG.choice([f"town {i}" for i in range(50)], 800)
    found = audit(Table(X, y))
    assert (found.related, found.excluded) == (None, {})


def test_a_few_rows_copied_many_times_stay_together():
    source = np.tile(np.arange(45), 5)
    X = np.random.default_rng(1).normal(size=(45, 4)).round(1)[source]
    assert (Splitter(Dataset.build(X, source % 2), 0).units == source).all()


@pytest.mark.parametrize("cause", ["time", "group", "repeat"])
def test_a_class_that_cannot_be_held_out_stops_the_run(cause):
    X, y = planted(600)
    y = np.where(np.arange(600) < 30, "rare", np.where(y, "a", "b"))
    roles = {"time": {"times": np.arange(600)}, "group": {"groups": np.arange(600) // 30}}
    if cause == "repeat":
        X.iloc[:30] = 0
    with pytest.raises(DataError, match="class 'rare'"):
        run(Table(X, y, **roles.get(cause, {})), None, "all")


def test_a_comparison_and_a_test_table_need_two_classes_to_score():
    X, y = planted(200)
    with pytest.raises(DataError, match="one class"):
        run(X, y, "all", test=Table(X, y).take(y == 1))
    with pytest.raises(DataError, match="one class"):
        compare(Table(X, np.arange(200) < 3), ["anova"])


def test_tiny_classes_are_held_out_too():
    X, y = planted(600)
    y[:2], y[2] = 2, 3
    assert min(run(X, y, "all").details["per_class"]["rows"]) == 1


def test_a_panel_is_split_by_time_and_by_group():
    customers, months = np.divmod(np.arange(1200), 12)
    data = Dataset.build(*planted(1200), groups=customers, times=months)
    for train, test in [*Splitter(data, 0).folds(3), Splitter(data, 0).holdout(0.25)]:
        assert months[train].max() < months[test].min() and min(len(train), len(test)) > 90
        assert not set(customers[train]) & set(customers[test])


def test_dates_without_a_time_split_are_no_forecast():
    X, y = planted()
    X["day"] = pd.Timestamp("2024") + pd.to_timedelta(np.arange(120) % 9, "D")
    assert any("forecast" in note for note in audit(Table(X, y)).notes)
    assert not any("forecast" in note for note in audit(Table(X, y, times="day")).notes)


@pytest.mark.parametrize("name", ["Src_IP", "ip_dst", "Timestamp", "Flow ID", "id.orig_p"])
def test_identifiers_coded_as_whole_numbers_are_known_by_name(name):
    assert name in audit(Table(NOISE.assign(**{name: CODES % 997}), np.arange(800) % 2)).excluded


def test_a_finer_label_with_rare_kinds_leaks():
    kinds = np.array(["ok"] * 700 + ["scan"] * 95 + [*"vwxyz"])
    assert list(audit(Table(NOISE.assign(kind=kinds), kinds != "ok")).leaks) == ["kind"]
