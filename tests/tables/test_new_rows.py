"""New rows are read as the training rows were, and none is lost."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsift.errors import DataError
from featsift.runs.storage.export import inert
from featsift.tables import category_codes, column_kinds, read_features, read_table, read_test
from featsift.tables.reading.guards import guarded, unguarded


@pytest.fixture
def trained(write):
    """Train on a column `v` of these cells, and return a reader of later files."""

    def train(cells, separator=",", header=True, columns=("v", "x"), **options):
        rows = [(cell, i, "ab"[i % 2]) for i, cell in enumerate(cells)]
        text = pd.DataFrame(rows, columns=["v", "x", "y"]).to_csv(
            index=False, sep=separator, header=header
        )
        table = read_table(write("train.csv", text), -1, **options)
        kinds = column_kinds(table.X[list(columns)] if header else table.X)
        source = json.loads(json.dumps(table.source.to_json()))
        return lambda new: read_features(
            write("new.csv", new) if isinstance(new, str) else new, kinds, source
        )

    return train


def values(column):
    return [None if pd.isna(value) else value for value in column]


@pytest.mark.parametrize(
    "text", ["v,x\n250.00,0.5\n1e3,2\n", "250.00,0.5\n1e3,2\n", "X;V\n1;250.00\n2;1e3\n"]
)
def test_codes_keep_their_spelling(trained, text):
    assert trained(["250.00", "V45", "E11", "I10"])(text)["v"].tolist() == ["250.00", "1e3"]


@pytest.mark.parametrize("column", ["V", 0, -3])
def test_a_column_named_categorical_keeps_its_spelling(write, column):
    table = read_table(write("t.csv", "v,x,y\n1.10,0.5,a\n1.1,2,b\n"), "y", categorical=column)
    assert table.X["v"].tolist() == ["1.10", "1.1"]


def test_a_number_finds_the_one_category_that_equals_it():
    known = ["250.00", "1.10", "1.100", "7", str(2**60), None]
    cells = pd.Series([250, 250.0, "250", 1.1, "1.10", "7.0", str(2**60 + 1), None, "z"])
    assert category_codes(cells, known).tolist() == [0, 0, 0, -1, 1, 3, -1, 5, -1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v,x\n1,2\nNA,NA\n,\n3,4\n", [1, None, None, 3]),
        ("v,x\n,\n1,2\n,\n", [None, 1, None]),
        ("name,v,x\na,1,2\nb,2,2\nTotal,3,4\n", [1, 2, 3]),
        ("name,v,x\nAnn,,\nBo,1,2\n", [None, 1]),
        ("Title\n\nv,x\n1,2\n\n3,4\n\n", [1, 3]),
        ("v,x\n1,2\n  \n,\n", [1, None]),
        (",\n1,2\n", [None, 1]),
        ("1,\n2,\n", [1, 2]),
    ],
)
def test_every_row_is_kept(trained, text, expected):
    assert values(trained([1, 2, 3])(text)["v"]) == expected


def test_a_first_row_that_looks_like_a_title_is_kept(trained):
    assert trained(["p", "q", "p"], header=False)("q,,\np,1,\np,2,\n")["x0"].tolist() == list("qpp")


def test_one_column_keeps_its_gaps_and_spaces(trained):
    read = trained(["New York", "Rome"], columns=["v"])
    assert values(read("v\n\nNew York\n\n\nNew York\n\n")["v"]) == [
        None,
        "New York",
        None,
        None,
        "New York",
    ]


def test_a_workbook_keeps_every_row(trained, tmp_path):
    rows = {"name": ["a", None, "b", "Total"], "v": [1, None, 2, 3], "x": [1, None, 2, 3]}
    pd.DataFrame(rows).to_excel(path := tmp_path / "new.xlsx", index=False)
    assert values(trained([1, 2, 3])(path)["v"]) == [1, None, 2, 3]


def test_units(trained):
    read = trained(["5 kg", "6.5 kg"])
    assert read("v,x\n7,1\n8 KG,1\n9,1\n")["v"].tolist() == [7, 8, 9]
    with pytest.raises(DataError, match=r"'lb'.*'kg'"):
        read("v,x\n110 lb,1\n")
    with pytest.raises(DataError, match=r"'%'.*no unit"):
        trained([5, 6])("v,x\n5%,1\n")


def test_dates_keep_the_trained_order(trained):
    read = trained(["31/01/2020", "01/02/2020"])
    assert read("v,x\n06/01/2020,1\n2020-06-01,1\n6/2/20,1\n")["v"].dt.month.tolist() == [1, 6, 2]
    for text in ("v,x\n01/31/2020,1\n", "v,x\n01/31/2020 1:00 pm,1\n"):
        with pytest.raises(DataError, match="dmy"):
            read(text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("v,x\n1.125,1\n", 1.125),
        ("v;x\n1.125;1\n", 1125),
        ("v;x\n1,125;1\n", 1.125),
        ("v;x\n1.125;0.5\n", 1.125),
        ("v\tx\n1,125\t0,5\n", 1.125),
        ("v\n1,125\n", 1.125),
    ],
)
def test_the_decimal_mark_is_the_files_own_or_else_the_trained_one(trained, text, expected):
    assert trained(["1,5", "2,25"], ";", columns=["v"])(text)["v"].tolist() == [expected]


def test_the_source_that_the_first_release_stored(write):
    source = {"decimal": None, "layout": ["v", "w", "y"], "has_header": True, "target": "y"}
    new = write("new.csv", "v;w\n2.587;5 kg\n982;6 kg\n")
    frame = read_features(new, {"v": "number", "w": "number"}, source)
    assert frame.to_numpy().tolist() == [[2.587, 5], [982, 6]]


def test_test_labels_follow_the_training_labels(write):
    labels = ["NA", "AA", "Aa", "01"] * 3
    path = write("t.csv", "x,y\n" + "".join(f"{i},{y}\n" for i, y in enumerate(labels)))
    table = read_table(path, "y", categorical="y", label_case="keep", positive="Aa")
    assert (read_test(path, table).y.tolist(), table.positive) == (labels, "Aa")
    assert read_test(write("u.csv", "x,y\n1,01\n"), table).y.tolist() == ["01"]


def test_an_exported_table_reads_back_as_itself(write):
    words = ["+ve", "-ve", "=1+1", "'=1+1", "'90s", "@x", "-A1"]
    text = inert(pd.DataFrame({"=s": words, "y": np.arange(7) % 2})).to_csv(index=False)
    assert text.startswith("'=s,y\n+ve,0\n-ve,1\n'=1+1,0\n''=1+1")
    assert read_table(write("t.csv", text), "y").X["=s"].tolist() == words


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.lists(st.text("'=+- \ta1", max_size=4), min_size=10))
def test_the_guard_can_always_be_removed(texts):
    assert unguarded(guarded(pd.Series(texts, dtype=str))).tolist() == texts


@pytest.mark.parametrize("text", ["r,,a\np,1,a\n", "x1,x0\n,r\n1,p\n"])
def test_no_row_passes_for_a_header_that_training_lacked(write, text):
    table = read_table(write("train.csv", "p,1,a\nq,2,b\n"), -1)
    frame = read_features(write("new.csv", text), {"x1": "number"}, table.source)
    assert values(frame["x1"]) == [None, 1]
