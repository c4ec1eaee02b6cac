from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from featsift.errors import LeakError
from featsift.tables import Table, audit

N = 600
RNG = np.random.default_rng(0)
NOISE = pd.DataFrame(RNG.normal(size=(N, 3)), columns=["a", "b", "c"])
KINDS = RNG.integers(0, 6, N)
BINARY = (KINDS > 1).astype(int)
AMOUNT = RNG.gamma(2, size=N)


def check(column, y=BINARY, name="extra", **options):
    return audit(Table(NOISE.assign(**{name: column}), y, **options))


@pytest.mark.parametrize(
    ("name", "column", "reason"),
    [
        ("extra", 7, "constant"),
        ("extra", "same", "constant"),
        ("extra", np.nan, "empty"),
        ("extra", NOISE["b"], "exact copy of 'b'"),
        ("extra", np.arange(N) + 1000, "row counter"),
        ("extra", RNG.permutation(N), "row counter"),
        ("customer_id", RNG.choice(10**6, N, replace=False), "named as an id"),
        ("extra", [f"user {i}" for i in range(N)], "600 different values"),
        ("extra", [f"10.0.0.{i % 9}" for i in range(N)], "address"),
        ("extra", pd.date_range("2024", periods=N, freq="37s"), "timestamp"),
        ("start_time", 1.7e9 + RNG.random(N) * 1e5, "timestamp"),
    ],
)
def test_useless_columns_are_excluded_unless_allowed(name, column, reason):
    found = check(column, name=name)
    assert list(found.excluded) == [name]
    assert reason in found.excluded[name]
    assert check(column, name=name, allowed=[name]).excluded == {}


@pytest.mark.parametrize(
    "column",
    [
        np.sort(RNG.random(N)),
        RNG.choice(10**6, N, replace=False),
        np.sort(RNG.choice(10**6, N, replace=False)),
        np.arange(N) % 24,
        pd.to_datetime(RNG.integers(0, 9000, N), unit="D"),
        np.where(RNG.random(N) < 0.05, 1 - BINARY, BINARY),
        np.where(KINDS == 0, np.nan, 1),
    ],
)
def test_measurements_are_kept(column):
    found = check(column)
    assert (found.excluded, found.leaks) == ({}, {})


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (1 - BINARY, BINARY),
        (np.array(list("uvwxyz"))[KINDS], BINARY),
        (np.array([3, 1, 2, 0, 5, 4])[KINDS], BINARY),
        (BINARY + RNG.random(N) / 2, BINARY),
        (np.where(BINARY, np.nan, NOISE["a"]), BINARY),
        (np.where(np.arange(N) == 0, 1 - BINARY, BINARY), BINARY),
        (BINARY, KINDS),
        (AMOUNT, AMOUNT),
        (-np.log(AMOUNT), AMOUNT),
        (AMOUNT.round(1), AMOUNT),
        (pd.qcut(AMOUNT, 4, labels=list("wxyz")), AMOUNT),
    ],
)
def test_leaks_stop_the_run_unless_allowed(column, y):
    with pytest.raises(LeakError, match=r"--drop 'the leak' .*--allow 'the leak'"):
        check(column, y, "the leak").raise_on_leak()
    assert check(column, y, allowed=["extra"]).leaks == {}


def test_a_copy_of_the_labels_leaks_in_a_small_table():
    assert list(audit(Table(NOISE.assign(copy=BINARY)[:40], BINARY[:40])).leaks) == ["copy"]


def test_one_gene_may_separate_sixty_rows():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(60, 10_000)), np.arange(60) % 2
    X[:, 5] += 10 * y
    found = audit(Table(X, y))
    assert found.leaks == {}
    assert "'x5'" in found.notes[0]


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "diabetes", "digits"])
def test_bundled_tables_are_honest(name):
    found = audit(Table(*getattr(datasets, f"load_{name}")(return_X_y=True)))
    assert found.leaks == {}
    assert set(found.excluded.values()) <= {"constant"}


def test_text_with_one_pattern_is_no_copy_and_repeats_ignore_identifiers():
    X = pd.DataFrame({"p": list("ab") * 20, "q": list("uv") * 20, "id": range(40)})
    found = audit(Table(X.assign(r=X["p"]), np.arange(40) // 20))
    assert (list(found.excluded), found.n_repeated_rows) == (["id", "r"], 38)


@pytest.mark.parametrize("y", [BINARY, AMOUNT])
@pytest.mark.parametrize("wrap", [Decimal, lambda number: [number]])
def test_cells_that_are_python_objects(wrap, y):
    found = check([wrap(i % 5) for i in range(N)], y)
    assert (found.excluded, found.leaks) == ({}, {})
