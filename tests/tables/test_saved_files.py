"""A table saved in any usual way reads like the clean file, or the message names the cause."""

import bz2
import csv
import gzip
import io
import lzma
import zipfile
from compression import zstd

import numpy as np
import pandas as pd
import pytest

from featsift.errors import DataError, OptionError
from featsift.tables import limits, read_table

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "size": RNG.integers(100, 9000, 30),
        "price": (RNG.random(30) * 5000 - 1000).round(2),
        "city": RNG.choice(["Besançon", "São Paulo", "Köln, Süd"], 30),
        "label": RNG.choice(["no", "yes"], 30),
    }
)
CLEAN = FRAME.to_csv(index=False, lineterminator="\n")


def saved(frame=FRAME, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def grouped(thousands, point):
    marks = str.maketrans({",": thousands, ".": point})
    return FRAME.assign(
        **{n: [f"{v:,}".translate(marks) for v in FRAME[n]] for n in ("size", "price")}
    )


def zipped(content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("table.csv", content)
    return buffer.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, target="label", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, target, **options)

    return read


SAME = {
    "clean": CLEAN,
    "semicolons": saved(sep=";"),
    "tabs": saved(sep="\t"),
    "bars": saved(sep="|"),
    "spaces": saved(sep=" "),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "single quotes": saved(quoting=csv.QUOTE_ALL, quotechar="'"),
    "decimal commas": saved(sep=";", decimal=","),
    "thousands commas": saved(grouped(",", ".")),
    "thousands points": saved(grouped(".", ","), sep=";"),
    "thousands spaces": saved(grouped("\u202f", ","), sep=";"),
    "currency": saved(FRAME.assign(price=[f"${value}" for value in FRAME.price])),
    "units": saved(FRAME.assign(size=[f"{value} kg" for value in FRAME["size"]])),
    "brackets": saved(FRAME.assign(price=[f"({-v})" if v < 0 else v for v in FRAME.price])),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": saved(sep="\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ö", "o\u0308", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": "Sales, all regions\n\n" + CLEAN,
    "padded title": "Sales,,,\n,,,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n", 3) + ",,,\n",
    "line of spaces": CLEAN.replace("\n", "\n  \n", 2),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows only": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "trailing separator in header only": CLEAN.replace("\n", ",\n", 1),
    "padding": saved(sep=";").replace(";", " ; "),
    "space before quotes": saved(sep=";", quoting=csv.QUOTE_ALL).replace(";", ", "),
    "totals": CLEAN + "Total,1,,\n",
    "label spellings": CLEAN.replace("yes\n", " YES\n", 2),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "zstd": zstd.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "zip": zipped(CLEAN),
}


@pytest.mark.parametrize("name", SAME)
def test_reads_like_the_clean_file(read, name):
    table = read(SAME[name], "LABEL")
    pd.testing.assert_frame_equal(table.X, FRAME.iloc[:, :3].astype({"city": "category"}))
    assert table.y.tolist() == FRAME.label.tolist()


def long_file(cell, row):
    lines = [f"{i / 8},{i % 7},{'ab'[i % 2]}" for i in range(1000)]
    lines[row] = f"{cell},1,a"
    return "x,n,label\n\n" + "\n".join(lines)


@pytest.mark.parametrize("row", [0, 900])
@pytest.mark.parametrize(
    "cell", ["?", " ?", "NA", "n/a", "#DIV/0!", "#REF!", "-", "inf", "Infinity"]
)
def test_markers_leave_a_column_numeric(read, cell, row):
    expected = np.arange(1000) / 8
    expected[row] = np.inf if "inf" in cell.lower() else np.nan
    np.testing.assert_array_equal(read(long_file(cell, row)).X["x"], expected)


@pytest.mark.parametrize("row", [0, 900])
def test_a_stray_cell_is_named_and_every_way_out_works(read, row):
    content = long_file("about 3", row)
    with pytest.raises(DataError, match=f"line {row + 3}: 'x' is 'about 3'"):
        read(content)
    assert read(content, missing="about 3").X["x"].isna().sum() == 1
    assert read(content, categorical="x").X["x"].dtype == "category"
    assert read(content, drop="x").excluded == {"x": "dropped on request"}


def test_an_ambiguous_comma_needs_an_option(read):
    content = "x;label\n1,234;a\n2,500;b\n"
    with pytest.raises(DataError, match=r"line 2.*--decimal"):
        read(content)
    assert read(content, decimal=",").X["x"].tolist() == [1.234, 2.5]
    assert read(content, decimal=".").X["x"].tolist() == [1234, 2500]


def test_types_of_text_columns(read):
    X = read(
        "ok,day,local,level,level,label\nTRUE,2024-01-31,31/01/2024,None,-,a\n"
        "false,,01/02/2024,none,-,b\n"
    ).X
    assert X["ok"].tolist() == [True, False]
    assert X["day"].tolist() == [pd.Timestamp("2024-01-31"), pd.NaT]
    assert X["local"].tolist() == [pd.Timestamp("2024-01-31"), pd.Timestamp("2024-02-01")]
    assert X["level"].tolist() + X["level.1"].tolist() == ["None", "none", "-", "-"]


def test_dates_of_unknown_order_are_not_guessed(read):
    content = "day,x,label\n01/02/2024,1,a\n03/04/2024,2,b\n"
    with pytest.raises(DataError, match=r"01/02/2024.*--date-order"):
        read(content)
    assert read(content, date_order="dmy").X["day"].dt.month.tolist() == [2, 4]
    assert read(content, date_order="mdy").X["day"].dt.month.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("1,2,a\n3,4,b\n", ["x0", "x1"], 2),
        ("?,2,a\n3,4,b\n5,6,b\n", ["x0", "x1"], 3),
        ("1,5;2,5;0\n3,5;4,5;1\n", ["x0", "x1"], 2),
        ("  1.0   2 a\n 13.0   4 b\n", ["x0", "x1"], 2),
        ("u,v,a\nw,v,b\nu,w,a\n", ["x0", "x1"], 3),
        ("p,q,r\nu,v,a\nw,v,b\n", ["p", "q"], 2),
        ("0,1,2\n7,3,1\n4,4,0\n", ["0", "1"], 2),
        ("2019,2020,kind\n7,3,a\n4,4,b\n", ["2019", "2020"], 2),
        (",p,r\n0,5,a\n1,6,b\n", ["x0", "p"], 2),
        ('"p" "r"\n"1" 5 "a"\n"2" 6 "b"\n', ["x0", "p"], 2),
    ],
)
def test_header_or_none(read, content, names, n_rows):
    table = read(content, -1)
    assert (table.X.columns.tolist(), len(table)) == (names, n_rows)


def test_an_encoding_that_shows_only_late_in_the_file(read):
    content = "x,label\n" + "1.5,plain\n" * 40_000 + "2.5,Web Attack – XSS\n"
    assert read(content.encode("cp1252")).y.iloc[-1] == "Web Attack – XSS"


def test_long_integers_stay_exact(read):
    assert read(f"n,label\n{2**55 + 1},a\n{2**55},b\n").X["n"].tolist() == [2**55 + 1, 2**55]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n", "is empty"),
        ("a,b,label\n", "no rows"),
        (CLEAN + "12,3", "line 32: expected 4 cells but found 2"),
        (CLEAN + "1,2,c,yes,5\n" + CLEAN[22:], "line 32: expected 4 cells but found 5"),
        ('x,label\n1,a\n2,b\n3,"a\n4,b\n5,a\n', "line 4: a quote"),
        (gzip.compress(CLEAN.encode())[:-20], "truncated"),
        (zipped(CLEAN)[:-30], "truncated"),
        (np.random.default_rng(0).bytes(5000), "binary"),
        ('{"label": 1}', "JSON"),
        ("x,label\n1,a\n2,a\n", "one class"),
    ],
    ids=range(11),
)
def test_refusals(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": None}, "size, price, city, label"),
        ({"target": "lable"}, "Did you mean 'label'"),
        ({"target": "4"}, "0 to 3"),
        ({"drop": "label"}, "is the target"),
        ({"labels": "binary"}, "--preset"),
        ({"preset": "kdd"}, "nsl-kdd"),
        ({"encoding": "klingon"}, "klingon"),
        ({"separator": "::"}, "one character"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(OptionError, match=message):
        read(CLEAN, **options)


def test_limits_and_absent_files(read, monkeypatch, tmp_path):
    with pytest.raises(DataError, match="no file"):
        read_table(tmp_path / "absent.csv", -1)
    monkeypatch.setattr(limits, "MAX_ROWS", 20)
    with pytest.raises(DataError, match="30 rows"):
        read(CLEAN)


def test_points_that_group_digits_in_one_column_do_so_in_all(read):
    table = read("big;small;label\n1.234.567;1.234;a\n2.000.000;2.500;b\n")
    assert table.X.to_dict("list") == {"big": [1234567, 2000000], "small": [1234, 2500]}


def test_line_breaks_in_cells_that_start_late_in_a_long_file(read):
    rows = ["1,plain,a"] * 200 + ['2,"one\ntwo\nthree",b'] * 120_000
    table = read("\n".join(["x,text,label", *rows]))
    assert table.X["text"].value_counts().to_dict() == {"one\ntwo\nthree": 120_000, "plain": 200}
