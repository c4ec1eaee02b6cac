import datetime
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import skops.io
from scipy import sparse

from featsift.errors import DataError, OptionError
from featsift.tables import Encoder, Table, as_frame, column_kinds, infer_task, row_ids


@pytest.fixture
def mixed():
    return pd.DataFrame(
        {
            "number": [1.0, np.nan, 5.0, np.inf],
            "text": ["b", "a", None, "b"],
            "level": pd.Categorical(["hi", "lo", "lo", "hi"], ["lo", "hi"], ordered=True),
            "flag": pd.array([True, None, True, False]),
            "count": pd.array([1, 2, None, 9]),
            "day": [datetime.date(1970, 1, 2), None, *[datetime.date(1970, 1, 3)] * 2],
            "wait": pd.to_timedelta([1, 2, 3, None], "min"),
            "boxed": pd.Series([1, 2.5, None, 4], dtype=object),
            "any": [1, "a", [2], 1.0],
        }
    )


@pytest.mark.parametrize("convert", [np.asarray, np.ndarray.tolist, sparse.csr_array, pd.DataFrame])
def test_unnamed_input_gets_positional_names(convert):
    values = np.array([[0.0, 2.0], [3.0, np.nan]])
    pd.testing.assert_frame_equal(as_frame(convert(values)), pd.DataFrame(values).add_prefix("x"))


def test_names_become_unique_text_and_the_original_is_untouched():
    original = pd.DataFrame([[1, 2, 3, 4]], index=[7], columns=["a", "a", "a.1", 5])
    frame = as_frame(original)
    assert frame.columns.tolist() == ["a", "a.2", "a.1", "5"]
    assert (frame.index.tolist(), original.index.tolist(), original.columns[1]) == ([0], [7], "a")


def test_polars_input():
    table = Table(pl.DataFrame({"a": [1, None], "b": ["x", "y"]}), pl.Series("y", ["p", "q"]))
    assert column_kinds(table.X) == {"a": "number", "b": "category"}
    assert (table.y.name, table.y.tolist()) == ("y", ["p", "q"])


@pytest.mark.parametrize("X", [[1, 2, 3], "file.csv", np.zeros((2, 2, 2)), np.eye(2) * 1j])
def test_what_is_not_a_table_is_refused(X):
    with pytest.raises(DataError):
        as_frame(X)


def test_a_huge_sparse_matrix_is_refused_before_it_is_made_dense():
    with pytest.raises(DataError, match="limits"):
        as_frame(sparse.csr_array((100_000, 900_000)))


def test_encoder_values(mixed):
    encoder = Encoder().fit(mixed)
    expected = [
        [1, 1, 1, 1, 1, 86400, 60, 1, 0],
        [3, 0, 0, 1, 2, 172800, 120, 2.5, 3],
        [5, 2, 0, 1, 2, 172800, 180, 2.5, 2],
        [3, 1, 1, 0, 9, 172800, 120, 4, 1],
    ]
    matrix = encoder.transform(mixed)
    np.testing.assert_array_equal(matrix[:, :-1], np.array(expected)[:, :-1])
    assert matrix.flags.c_contiguous
    assert mixed.columns[encoder.categorical_].tolist() == ["text", "level", "any"]


def test_encoder_takes_harmless_changes_of_type():
    encoder = Encoder().fit(
        pd.DataFrame({"n": [1, 3], "c": pd.Categorical([1, 2]), "t": ["a", "b"]})
    )
    later = pd.DataFrame({"t": [np.nan, np.nan], "c": [2.0, 7.0], "n": ["4.5", None], "extra": 0})
    assert encoder.transform(later).tolist() == [[4.5, 1, -1], [2, -1, -1]]
    with pytest.raises(DataError, match=r"'n'.*'many'"):
        encoder.transform(later.assign(n=["1", "many"]))
    with pytest.raises(DataError, match="lacks"):
        encoder.transform(later[["t"]])


def test_an_encoder_encodes_alike_after_storage(mixed):
    encoder = Encoder().fit(mixed)
    loaded = skops.io.loads(skops.io.dumps(encoder), trusted=["featsift.tables.encoding.Encoder"])
    np.testing.assert_array_equal(loaded.transform(mixed), encoder.transform(mixed))


def test_row_ids_agree_with_a_groupby():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice([0.0, -0.0, 1.0, np.nan], 3000) for name in "abc"})
    frame["text"] = rng.choice(np.array(["x", "y", None]), 3000)
    frame["large"] = 2**60 + rng.integers(0, 2, 3000)
    expected = frame.groupby(list(frame), dropna=False, sort=False).ngroup()
    np.testing.assert_array_equal(row_ids(frame), expected)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (["a", "b"], "classification"),
        ([True, False], "classification"),
        (pd.Categorical([0.5, 1.5]), "classification"),
        (np.arange(100.0) % 10, "classification"),
        (np.arange(400) % 40 + 1, "classification"),
        (np.repeat(np.arange(14), [90, 5, 40, 7, 200, 30] * 2 + [6, 80]), "classification"),
        ([0.5, 1.5, 0.5], "regression"),
        (np.arange(100), "regression"),
        (np.random.default_rng(0).poisson(9, 2000), "regression"),
        (np.random.default_rng(0).integers(18, 80, 5000), "regression"),
    ],
)
def test_task(y, task):
    assert infer_task(y) == task


def test_table_cleans_labels_and_keeps_roles_aligned():
    X = pd.DataFrame({"a": range(6), "Site": list("ppqqrr")}, index=range(10, 16))
    table = Table(X, ["yes", "Yes ", None, "no", " ", "yes"], positive="YES", groups="site")
    assert table.y.tolist() == ["yes", "yes", "no", "yes"]
    assert (table.positive, list(table.X), list(table.excluded)) == ("yes", ["a"], ["Site"])
    assert "Dropped 2 rows with no target." in table.notes
    part = table.take(np.array([3, 2]))
    assert (part.X["a"].tolist(), part.groups.tolist(), len(table)) == ([5, 3], ["r", "q"], 4)


def test_without_leaves_the_original_whole():
    table = Table(np.eye(3), [0, 1, 1], positive="1")
    assert table.without({"x1": "why"}).X.columns.tolist() == ["x0", "x2"]
    assert (table.X.shape, table.excluded, table.positive) == ((3, 3), {}, 1)


@pytest.mark.parametrize(
    ("y", "options", "error", "message"),
    [
        (["a", "a ", "a"], {}, DataError, "one class"),
        ([0, 1], {}, DataError, "3 rows but y has 2"),
        ([None] * 3, {}, DataError, "no rows"),
        ([0, 1, 1], {"positive": 2}, OptionError, "0, 1"),
        ([0, 1, 1], {"task": "regresion"}, OptionError, "'regression'"),
        (["1", "b", "2"], {"task": "regression"}, DataError, "'b'"),
        ([0, 1, 1], {"times": ["May", "June", "July"]}, DataError, "'May'"),
    ],
)
def test_table_refuses(y, options, error, message):
    with pytest.raises(error, match=message):
        Table(np.eye(3), y, **options)


def test_importing_loads_no_optional_reader():
    code = "import sys, featsift.tables; print({'scipy.io', 'python_calamine'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
