"""Other formats, several files, turned tables, and later files of a known layout."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from featsift.errors import DataError
from featsift.tables import column_kinds, preset_names, read_features, read_table, read_test
from featsift.tables.reading.presets import load_preset

FRAME = pd.DataFrame(
    {
        "n": [1, 2, 3, 4],
        "x": [0.5, np.nan, 1.5, 2.5],
        "code": pd.Categorical(["007", "b", "c", "b"]),
        "label": ["yes", "no", "no", "yes"],
    }
)


def assert_is_frame(table):
    pd.testing.assert_frame_equal(table.X.assign(label=table.y), FRAME)


def test_parquet_file_and_folder(tmp_path, write):
    FRAME.set_axis([9, 5, 7, 1]).to_parquet(tmp_path / "one.parquet")
    assert_is_frame(read_table(tmp_path / "one.parquet", "label"))
    folder = write("parts/_SUCCESS", "").parent
    FRAME[:2].to_parquet(folder / "0.parquet")
    FRAME[2:].to_parquet(folder / "1.parquet")
    assert_is_frame(read_table(folder, "label"))


def test_workbook_with_a_cover_and_an_offset_table(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        pd.DataFrame({"About": ["Sales"]}).to_excel(book, sheet_name="cover", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        FRAME.assign(n=[1, 2, "x", 4])[:3].to_excel(book, sheet_name="bad", index=False, startrow=2)
    assert_is_frame(read_table(path, "label"))
    assert_is_frame(read_table(path, "label", sheet="data"))
    with pytest.raises(DataError, match="sheet 'bad', row 6: 'n' is 'x'"):
        read_table(path, "label", sheet=2)


@pytest.mark.parametrize("convert", [np.uint8, sparse.csc_array])
def test_matlab(tmp_path, convert):
    X = np.array([[0, 255], [3, 0], [1, 1]])
    io.savemat(path := tmp_path / "m.mat", {"X": convert(X), "Y": [[1], [-1], [1]]})
    table = read_table(path)
    assert (table.X.to_numpy() - 1).tolist() == (X - 1).tolist()
    assert table.y.tolist() == [1, -1, 1]
    io.savemat(path, {"data": X})
    with pytest.raises(DataError, match="data"):
        read_table(path)


ARFF = """% comment
@RELATION r
@attribute 'a b' REAL
@attribute c\t{ 'p, q' , '?', "it's"}
@attribute class {no,yes}
@data
"""


def test_arff_dense_and_sparse(write):
    rows = "1.5, '?', yes % note\n?,?,no\n{1 \"it's\", 2 yes}\n{}\n"
    table = read_table(write("t.arff", ARFF + rows))
    np.testing.assert_array_equal(table.X["a b"], [1.5, np.nan, 0, 0])
    assert table.X["c"].astype(object).fillna("gap").tolist() == ["?", "gap", "it's", "p, q"]
    assert table.y.tolist() == ["yes", "no", "yes", "no"]


@pytest.mark.parametrize("row", ["x,?,no", "1,z,no", "1,?", "{7 1}", "{0 1", "1,'p, q,no"])
def test_arff_faults_name_the_line(write, row):
    with pytest.raises(DataError, match="line 8"):
        read_table(write("t.arff", f"{ARFF}1,?,yes\n{row}\n"))


def test_several_files_are_one_table(write):
    first = write("d/a.csv", "n,x,code,label\n1,0.5,007,yes\n2,?,b,no\n")
    write("d/b.csv", "Label;N;X;Code\nno;3;1.5;c\nyes;4;2.5;b\n")
    assert_is_frame(read_table(first.parent, "label"))
    with pytest.raises(DataError, match=r"c\.csv, line 3: 'n' is 'five'"):
        read_table([first, write("c.csv", "n,x,code,label\n4,1,b,no\nfive,1,b,no\n")], "label")
    with pytest.raises(DataError, match="same columns"):
        read_table([first, write("c.csv", "n,z,code,label\n4,1,b,no\n")], "label")


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["pc1_idle.csv", "pc2_idle.csv", "pc1_busy.csv"], ["idle", "idle", "busy"]),
        (["class1.csv", "class2.csv"], ["class1", "class2"]),
        (["cat/1.csv", "cat/2.csv", "dog/1.csv"], ["cat", "cat", "dog"]),
    ],
)
def test_labels_from_file_names(write, names, labels):
    paths = [write(name, "a,b\n1,2\n") for name in names]
    table = read_table(paths, label_from_filename=True)
    assert table.y.tolist() == labels
    assert read_test(paths[-1], table).y.tolist() == labels[-1:]


def test_genes_in_rows_with_labels_joined_by_name(write):
    genes = write("g.tsv", "gene\tnote\ts1\ts2\ts3\nTP53\tu\t1\t2\t3\nMYC\tv\t4.5\tNA\t6\n")
    labels = write("l.csv", "age,name,kind\n50,S3,ill\n60,s9,ill\n70,s1,well\n")
    table = read_table(genes, "kind", transpose=True, target_file=labels)
    assert table.X.to_dict("list") == {"TP53": [1, 3], "MYC": [4.5, 6]}
    assert table.y.tolist() == ["well", "ill"]
    assert "Dropped 1 row with no target." in table.notes
    assert read_features(genes, {"TP53": "number"}, table.source)["TP53"].tolist() == [1, 2, 3]
    with pytest.raises(DataError, match="do not match"):
        read_table(genes, "kind", target_file=labels)


def test_genes_in_rows_with_a_row_of_labels(write):
    genes = write("g.csv", ",s1,s2\nkind,ill,well\nTP53,1,2\nMYC,3,4\n")
    table = read_table(genes, "kind", transpose=True)
    assert (table.X.to_numpy().tolist(), table.y.tolist()) == ([[1, 3], [2, 4]], ["ill", "well"])


@pytest.fixture
def training(write):
    return read_table(write("train.csv", FRAME.to_csv(index=False)), "label")


def test_a_test_file_follows_the_training_file(write, training):
    test = read_test(write("test.csv", "LABEL;code;x;n\nYES;007;1,5;5\n"), training)
    assert test.X.to_dict("list") == {"n": [5], "x": [1.5], "code": ["007"]}
    assert test.y.tolist() == ["yes"]
    with pytest.raises(DataError, match=r"none of the training.*'yes\.'.*'yes', 'no'"):
        read_test(write("test.csv", "5,1,b,yes.\n6,1,b,no.\n"), training)


@pytest.mark.parametrize(
    "text", ["code,n\n007,5\n", "5,1.5,007,yes\n", "5,1.5,007\n", "n,junk,code,label\n5,?,007,\n"]
)
def test_features_for_prediction(write, training, text):
    kinds, source = json.loads(
        json.dumps([column_kinds(training.X[["n", "code"]]), training.source.to_json()])
    )
    frame = read_features(write("new.csv", text), kinds, source)
    assert frame.to_dict("list") == {"n": [5], "code": ["007"]}
    assert column_kinds(frame) == kinds


@pytest.mark.parametrize(
    ("text", "message"),
    [("n\nmany\n", "'n' is 'many'"), ("x,code\n1,b\n", "lacks"), ("1,2,3,4,5\n", "5 columns")],
)
def test_unfit_files_for_prediction(write, training, text, message):
    with pytest.raises(DataError, match=message):
        read_features(write("new.csv", text), {"n": "number"}, training.source)


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_offers_binary_and_attack(name):
    preset = load_preset(name)
    assert list(preset.grouping("binary")["classes"]) == ["normal", "attack"]
    assert "attack" in preset.labels


def test_n_baiot_labels_from_the_publishers_file_names(write):
    names = ["1.benign", "1.mirai.udp", "1.mirai.udpplain", "gafgyt_attacks/udp", "benign_traffic"]
    paths = [write(f"{name}.csv", ",".join(["1.5"] * 115)) for name in names]
    fine = read_table(paths, preset="n-baiot", labels="attack")
    assert fine.y.tolist() == ["benign", "mirai_udp", "mirai_udpplain", "gafgyt_udp", "benign"]
    assert (fine.normal, fine.X.columns[-1]) == ("benign", "HpHp_L0.01_pcc")
    binary = read_table(paths, preset="n-baiot")
    assert (binary.y.tolist(), binary.positive) == (["normal", *["attack"] * 3, "normal"], "attack")


def test_a_preset_merges_leaves_out_and_gives_back(write):
    rows = ["80,1,BENIGN", "0x35,2,DrDoS_UDP", "53,3,UDP", "53,4,TFTP", "53,5,UDPLag"]
    path = write("cic.csv", "\n".join([" Source Port, Flow Duration, Label", *rows]))
    table = read_table(path, preset="cic", labels="8-class")
    assert table.y.tolist() == ["Benign", "UDP", "UDP", "UDP-Lag"]
    assert table.X.to_dict("list") == {"Flow Duration": [1, 2, 3, 5]}
    again = read_table(path, preset="cic", allow="source port", categorical=0)
    assert (again.X.shape, again.excluded) == ((5, 2), {})


def test_a_preset_leaves_a_numeric_target_a_quantity(write):
    path = write("unsw.csv", "id,dur,sbytes,attack_cat,label\n1,0,5,Normal,0\n2,0.5,7,DoS,1\n")
    table = read_table(path, "dur", preset="unsw-nb15")
    assert (table.task, table.normal, list(table.X)) == ("regression", None, ["sbytes"])
    assert read_table(path, "label", preset="unsw-nb15").positive == 1


def test_a_row_of_text_is_data_when_training_had_no_header(write):
    table = read_table(write("train.csv", "u,v,a\nw,v,b\nu,w,a\n"), -1)
    frame = read_features(write("new.csv", "u,v\nw,w\n"), column_kinds(table.X), table.source)
    assert frame.to_numpy().tolist() == [["u", "v"], ["w", "w"]]


@pytest.mark.parametrize("code", [7, 2**60 + 1])
def test_bare_arff_rows_read_as_commented_ones_do(write, code):
    head = "@relation r\n@attribute a real\n@attribute b {x,y?}\n@attribute n integer\n"
    head += "@attribute note string\n@attribute class {0,1}\n@data\n"
    rows = [f"0.25, x,{code},one two,0", "?,y?, -3 ,?,1", "1e-3,?,4,#z,1"]
    bare = read_table(write("bare.arff", head + "\n".join(rows)))
    commented = read_table(write("other.arff", head + "\n".join(f"{row} % so" for row in rows)))
    pd.testing.assert_frame_equal(bare.X, commented.X)
    assert bare.X["n"].tolist() == [code, -3, 4]
    assert bare.X["b"].tolist()[:2] == ["x", "y?"]
    assert bare.y.tolist() == [0, 1, 1]


@pytest.mark.parametrize("end", ["", " % so"], ids=["bare", "commented"])
def test_arff_whole_numbers_and_stray_marks(write, end):
    head = "@relation r\n@attribute a real\n@attribute class {x,y}\n@data\n1.0,x\n"
    assert read_table(write("t.arff", f"{head}2.0,y{end}")).X["a"].dtype == np.int64
    with pytest.raises(DataError, match="line 6"):
        read_table(write("stray.arff", f"{head}-?,y{end}"))


def test_parquet_parts_that_differ(tmp_path):
    parts = [
        {"a": [1, 2], "c": [7, 8], "y": [0, 1]},
        {"a": [0.5, 1.5], "b": [3, 4], "c": pd.Categorical(["u", "v"]), "y": [0, 1]},
        {"a": [None, None], "c": ["u", "w"], "y": [0, 1]},
    ]
    for number, part in enumerate(parts):
        pd.DataFrame(part).to_parquet(tmp_path / f"{number}.parquet")
    X = read_table(tmp_path, "y", categorical="c").X
    assert X[["a", "b"]].fillna(0).to_numpy().T.tolist() == [
        [1, 2, 0.5, 1.5, 0, 0],
        [0, 0, 3, 4, 0, 0],
    ]
    assert X["c"].tolist() == list("78uvuw")


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx", engine="openpyxl") as book:
        FRAME.to_excel(book, sheet_name="shown", index=False)
        pd.concat([FRAME] * 2).to_excel(book, sheet_name="old", index=False)
        book.sheets["old"].sheet_state = "hidden"
    assert_is_frame(read_table(path, "label"))
    assert len(read_table(path, "label", sheet="old")) == 8


def test_keel(write):
    head = "@relation r\n@attribute kind {a, b}\n@attribute x real[0, 4]\n@attribute z integer\n"
    table = read_table(
        write("t.dat", head + "@inputs x\n@outputs kind\n@data\na, 1, 2\nb, <null>, 3\n")
    )
    assert (table.X.fillna(0).to_dict("list"), table.y.tolist()) == ({"x": [1, 0]}, ["a", "b"])


def test_arff_with_tabs_and_a_date_format(write):
    head = "@attribute d date \"dd/MM/yyyy 'at' HH:mm\"\n"
    head += "@attribute x real\n@attribute y {a,b}\n@data\n"
    table = read_table(write("t.arff", head + "'01/02/2024 at 13:05'\t1.5\ta\n?\t2\tb\n"))
    assert table.X["d"].tolist() == [pd.Timestamp("2024-02-01 13:05"), pd.NaT]
    assert table.X["x"].tolist() == [1.5, 2]


def test_libsvm_columns_follow_the_files_indices(write):
    first = write("train", "# note\n+1 1:0.5 3:2\n-1 2:1\n")
    table = read_table(first)
    assert table.X.to_dict("list") == {"x1": [0.5, 0], "x2": [0, 1], "x3": [2, 0]}
    assert table.y.tolist() == [1, -1]
    assert read_test(write("test", "1 2:7\n"), table).X.to_numpy().tolist() == [[0, 7, 0]]
    both = read_table([first, write("more", "1 0:3 4:1\n")])
    assert both.X[["x0", "x1", "x4"]].to_numpy().tolist() == [[0, 0.5, 0], [0, 0, 0], [3, 0, 1]]


@pytest.mark.parametrize("gap", ["\t", "   "])
def test_zeek(write, gap):
    lines = [
        "#separator \\x09",
        "#unset_field\t-",
        f"#fields\tts\tduration\tlocal{gap}service{gap}label",
        f"#types\ttime\tinterval\tbool{gap}string{gap}string",
        f"86400.0\t1.125\tT{gap}-{gap}Benign",
        f"86401.0\t-\tF{gap}dns{gap}Malicious",
        "#close\t2024-08-16",
    ]
    table = read_table(write("conn.log", "\n".join(lines)), "label")
    assert table.X.iloc[0].tolist() == [pd.Timestamp("1970-01-02"), 1.125, True, "-"]
    assert table.y.tolist() == ["Benign", "Malicious"]


def test_geo_series_matrix(write):
    text = (
        '!Series_title\t"A study"\n\n'
        '!Sample_characteristics_ch1\t"age: 50"\t"tissue: normal"\n'
        '!Sample_characteristics_ch1\t"tissue: tumour"\t""\n'
        '!series_matrix_table_begin\n"ID_REF"\t"GSM1"\t"GSM2"\n"007"\t1.125\t2\n"b_at"\tnull\t4\n'
    )
    path = write("series.txt", text + "!series_matrix_table_end\n")
    table = read_table(path, "tissue")
    assert table.X.fillna(0).to_dict("list") == {"007": [1.125, 2], "b_at": [0, 4]}
    assert table.y.tolist() == ["tumour", "normal"]
    assert read_table(path, "tissue", allow="age").X["age"].iloc[0] == 50
    with pytest.raises(DataError, match="truncated"):
        read_table(write("short.txt", text), "tissue")


@pytest.mark.parametrize("marks", ["0 1 1", "ALL AML AML", "1 2 2"])
def test_labels_from_a_cls_file(write, marks):
    genes = write(
        "g.gct", "#1.2\n2\t3\nName\tDescription\ts1\ts2\ts3\nA\tna\t1\t2\t3\nB\tna\t4\t5\t6\n"
    )
    labels = write("g.cls", f"3 2 1\n# ALL AML\n{marks}\n")
    table = read_table(genes, transpose=True, target_file=labels)
    assert table.X.to_dict("list") == {"A": [1, 2, 3], "B": [4, 5, 6]}
    assert table.y.tolist() == ["ALL", "AML", "AML"]
    with pytest.raises(DataError, match="--transpose"):
        read_table(genes, target_file=labels)
