"""Cells and labels that can be read in two ways are read right, or refused with the option."""

import numpy as np
import pandas as pd
import pytest

from featsift.errors import DataError
from featsift.tables import Table, read_table


@pytest.fixture
def read(write):
    def read(cells, labels="ab", separator=",", **options):
        rows = [(cell, i % 7, labels[i % len(labels)]) for i, cell in enumerate(cells)]
        lines = (separator.join(map(str, row)) for row in [("v", "k", "y"), *rows])
        return read_table(write("t.csv", "\n".join(lines) + "\n"), "y", **options)

    return read


@pytest.mark.parametrize("words", [["'a'", "'90s", "girls'", "plain"], ["'a'", "b", "c", "d"]])
def test_apostrophes_are_kept(read, words):
    assert read(words * 9).X["v"].tolist() == words * 9


def test_apostrophes_that_are_quotes(read):
    assert read(["'a'", "'b'"] * 3).X["v"].tolist() == ["a", "b"] * 3
    assert read(["'a, b'", "c"] * 3).X["v"].tolist() == ["a, b", "c"] * 3
    assert read(["'a, b'", "'c, d'"] * 3).X["v"].tolist() == ["a, b", "c, d"] * 3


def test_quoted_line_breaks(read):
    assert read(['"1 High St\nLeeds, Yorks, UK"'] * 9).X.shape == (9, 2)
    with pytest.raises(DataError, match="line 3: a quote"):
        read(["a", '"b', "c", '"d"', "e"])


@pytest.mark.parametrize(
    "labels", [["AA", "Aa", "aa"], ["AAA"] * 19 + ["Aaa"], ["cat", "Cat", "dog"]]
)
def test_labels_that_differ_in_case(read, labels):
    labels = [*labels, "other"]
    with pytest.raises(DataError, match="--label-case"):
        read(range(63), labels)
    assert set(read(range(63), labels, label_case="keep").y) == set(labels)
    assert read(range(63), labels, label_case="merge").y.nunique() == len(
        set(map(str.lower, labels))
    )


@pytest.mark.parametrize("labels", [["yes", "YES", "no"], ["cat", "dog"] * 15 + ["Cat"]])
def test_slips_of_case_are_merged(read, labels):
    assert read(range(62), labels).y.nunique() == 2


@pytest.mark.parametrize("labels", [["NA", "Europe", "Asia"], ["EU", "AS"] * 29 + ["NA", "EU"]])
def test_a_class_called_na(read, labels):
    with pytest.raises(DataError, match=r"--missing NA.*--categorical y"):
        read(range(60), labels)
    assert read(range(60), labels, missing="NA").y.nunique() == 2
    assert read(range(60), labels, categorical="y").y.tolist() == (labels * 20)[:60]


@pytest.mark.parametrize("labels", [["cat", "dog"] * 29 + ["NA", "cat"], [0.5, 1.5, "NA"]])
def test_na_that_is_plainly_a_gap(read, labels):
    assert read(range(60), labels).y.nunique() == 2


@pytest.mark.parametrize(
    ("cells", "separator"),
    [(["982", "2.587"], ","), (["1.100", "2.587"], ";"), (["982"] * 500 + ["2.587"], "\t")],
)
def test_a_point_that_may_mark_thousands(read, cells, separator):
    with pytest.raises(DataError, match="--decimal"):
        read(cells, separator=separator)
    assert read(cells, separator=separator, decimal=",").X["v"].iloc[-1] == 2587
    assert read(cells, separator=separator, decimal=".").X["v"].iloc[-1] == 2.587


@pytest.mark.parametrize("before", [["1.100"], ["982", "0.5"], ["982"] * 500 + ["0.125"]])
def test_a_point_that_marks_decimals(read, before):
    assert read([*before, "2.587"]).X["v"].iloc[-1] == 2.587


def test_a_point_that_may_mark_thousands_in_a_turned_table(write):
    path = write("t.csv", "gene;s1;s2\nkind;ill;well\nTP53;982;2.587\n")
    with pytest.raises(DataError, match="--decimal"):
        read_table(path, "kind", transpose=True)
    assert read_table(path, "kind", transpose=True, decimal=",").X["TP53"].tolist() == [982, 2587]


def test_status_codes_need_a_task():
    y = np.tile([200, 201, 204, 301, 302, 400, 401, 403, 404, 500, 503], 9)
    X = np.arange(99)[:, None]
    with pytest.raises(DataError, match="--task"):
        Table(X, y)
    assert Table(X, y, task="classification").y.nunique() == 11


@pytest.mark.parametrize(
    "draw",
    [
        lambda r: r.poisson(9, 3000),
        lambda r: r.geometric(0.1, 3000),
        lambda r: 10 * r.integers(0, 11, 3000),
    ],
)
def test_counts_and_grids_are_quantities(draw):
    assert Table(np.zeros((3000, 1)), draw(np.random.default_rng(0))).task == "regression"


def test_short_years_lie_near_the_full_ones(read):
    assert read(["6/13/45", "05/01/1950", "7/4/62"]).X["v"].dt.year.tolist() == [1945, 1950, 1962]


def test_versions_are_not_dates(read):
    assert read(["1.2.10", "1.3.11"]).X["v"].dtype == "category"


def test_another_column_shows_the_date_order(write):
    table = read_table(write("t.csv", "a,b,y\n01/02/2024,31/01/2024,p\n03/04/2024,,q\n"), "y")
    assert table.X["a"].dt.month.tolist() == [2, 4]


@pytest.mark.parametrize("gap", [[], [""]])
@pytest.mark.parametrize("other", ["1", "0.5"])
@pytest.mark.parametrize("long", [2**53 + 1, 2**63 + 1])
def test_long_integers_late_in_a_file(write, gap, other, long):
    rows = (f"{cell},{other},{i % 2}\n" for i, cell in enumerate([5] * 300 + [*gap, long]))
    assert int(read_table(write("t.csv", "v,k,y\n" + "".join(rows)), "y").X["v"].iloc[-1]) == long


def test_long_integers_with_gaps_in_other_formats(write, tmp_path):
    long = 2**53 + 1
    frame = pd.DataFrame({"v": pd.array([None, long]), "y": ["a", "b"]})
    frame.to_parquet(parquet := tmp_path / "t.parquet")
    arff = write("t.arff", f"@attribute v integer\n@attribute y {{a,b}}\n@data\n?,a\n{long},b\n")
    parts = [write("1.csv", "v,y\n,a\n3,a\n"), write("2.csv", f"v,y\n{long},b\n")]
    for paths in (parquet, arff, parts):
        assert int(read_table(paths, "y").X["v"].iloc[-1]) == long


def test_no_note_quotes_a_feature_cell(read):
    codes = [*range(100, 130), *(f"secret{i}" for i in range(9)), "SECRET1", "Total"]
    notes = read(codes).notes
    assert len(notes) == 3
    assert "secret" not in " ".join(notes).lower()
