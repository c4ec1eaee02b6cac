"""Every input ends in a table or a featsift error, and what is written is read back."""

import csv
import gzip
import os

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsift.errors import FeatsiftError
from featsift.tables import Encoder, audit, read_table

EXAMPLES = int(os.environ.get("FEATSIFT_FUZZ_EXAMPLES", "90"))
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=EXAMPLES)
PIECES = st.sampled_from(
    [
        *",,,;\t \n\n\n\r\"'{}%?\\\0-.$é٣",
        *("1", "2.5", "1,234", "007", "1e999", "9" * 25, "a", "b", "NA", "true", "inf", "total"),
        *("2024-01-31", "31/13/2024", "1 kg", "@data", "@attribute z real", "x2", "\ufeff", "```"),
    ]
)
SAMPLES = [
    "n,x,day,ok,label\n1,0.5,2024-01-30,true,a\n2,1.5,2024-01-31,false,b\n3,2,2024-02-01,true,a\n",
    '1;0,5;"p q";1\n2;1,5;r;0\n3;2,5;r;1\n',
    "@relation r\n@attribute n real\n@attribute s string\n@attribute c {a,'b c'}\n@data\n"
    "1,u,a\n2,v,'b c'\n{0 3,2 'b c'}\n",
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "table"


def use(path, content, **options):
    """The table, or None for a featsift error. Any other error fails the test."""
    path.write_bytes(content)
    try:
        table = read_table(path, -1, **options)
    except FeatsiftError:
        return None
    audit(table)
    assert np.isfinite(Encoder().fit(table.X).transform(table.X)).all()
    return table


@pytest.mark.parametrize("sample", SAMPLES, ids=["csv", "headerless", "arff"])
def test_the_undamaged_samples_are_read(path, sample):
    assert len(use(path, sample.encode())) == 3


@seeded
@given(st.lists(PIECES, max_size=6), st.integers(0, 5))
def test_any_quoted_cell_leaves_the_other_columns_right(path, pieces, row):
    words = ["p", "q"] * 3
    words[row] = f"p{''.join(pieces)}q".replace("\0", "")
    frame = pd.DataFrame({"n": range(6), "s": words, "y": list("ababab")})
    table = use(path, frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode())
    assert (table.X["n"].tolist(), table.y.tolist()) == (list(range(6)), list("ababab"))


@seeded
@given(st.lists(PIECES, max_size=40), st.booleans())
def test_any_text(path, pieces, transpose):
    use(path, "".join(pieces).encode(), transpose=transpose)


@seeded
@given(st.sampled_from([b"", b"PAR1", b"PK\3\4", b"\x1f\x8b", b"MATLAB 5.0 MAT-"]), st.binary())
def test_any_bytes(path, magic, content):
    use(path, magic + content)


@pytest.mark.parametrize("sample", SAMPLES, ids=["csv", "headerless", "arff"])
@seeded
@given(
    st.lists(st.tuples(st.integers(0, 110), st.integers(0, 4), PIECES), max_size=4), st.booleans()
)
def test_damaged_text(path, sample, edits, transpose):
    for start, length, piece in edits:
        sample = sample[:start] + piece + sample[start + length :]
    use(path, sample.encode(), transpose=transpose)


@pytest.mark.parametrize("suffix", ["parquet", "xlsx", "mat", "gz"])
def test_damaged_binary_files(path, suffix):
    from scipy.io import savemat

    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "y": [0, 1, 0]})
    file = path.with_suffix(f".{suffix}")
    {
        "parquet": lambda: frame.to_parquet(file),
        "xlsx": lambda: frame.to_excel(file, index=False),
        "mat": lambda: savemat(file, {"X": frame.to_numpy(), "Y": [0, 1, 0]}, do_compression=True),
        "gz": lambda: file.write_bytes(gzip.compress(frame.to_csv().encode())),
    }[suffix]()
    whole = file.read_bytes()
    assert use(path, whole).y.tolist() == [0, 1, 0]
    for position in np.linspace(0, len(whole) - 1, EXAMPLES // 6).astype(int):
        use(path, whole[:position])
        use(path, whole[:position] + b"\xff" + whole[position + 1 :])


WORDS = st.text("pq ,;\t\"'é", max_size=5).map(lambda text: f"p{text}q")


@seeded
@given(
    st.lists(
        st.tuples(st.floats(allow_infinity=False), st.integers(-(10**6), 10**6), WORDS),
        min_size=3,
        max_size=8,
    ),
    st.sampled_from(",;\t|"),
    st.sampled_from(["", "  \n"]),
)
def test_both_readers_return_what_was_written(path, rows, separator, ending):
    """A last line of spaces sends the file from Arrow to the row-by-row reader."""
    with path.open("w", newline="", encoding="utf-8") as file:
        labelled = [(*row, "ab"[i % 2]) for i, row in enumerate(rows)]
        csv.writer(file, delimiter=separator).writerows([("x", "n", "s", "y"), *labelled])
        file.write(ending)
    X = read_table(path, "y", decimal=".").X
    x, n, words = zip(*rows, strict=True)
    np.testing.assert_array_equal(X["x"], x)
    assert (X["n"].tolist(), X["s"].tolist()) == (list(n), list(words))
