"""Public tables against their published shapes, class counts and quirks."""

import numpy as np
import pytest

from featsift.errors import DataError
from featsift.tables import audit, read_table, read_test

# Path, then rows, features, classes (0 for regression) and missing cells.
TABLES = """
classic/Arrhythmia 452 279 13 0; classic/BreastEW 568 30 2 0; classic/CongressEW 434 16 2 0;
classic/Digits 1797 64 10 0; classic/Exactly. 1000 13 2 0; classic/Exactly2 1000 13 2 0;
classic/HeartEW 270 13 2 0; classic/Hill 645 100 2 0; classic/Ionosphere 351 34 2 0;
classic/KrVsKp 3196 36 2 0; classic/Lymphography 148 18 4 0; classic/M-of-n 1000 13 2 0;
classic/Penglung 73 325 7 0; classic/Sonar 208 60 2 0; classic/Spect 267 22 2 0;
classic/Tic 958 9 2 0; classic/Vote 300 16 2 0; classic/Waveform 5000 40 3 0;
classic/Wine 178 13 3 0; classic/Zoo 101 16 7 0;
arff/anneal 898 38 5 0; arff/credit 1000 20 2 0; arff/labor 57 16 2 326;
arff/medical 978 1493 2 0; arff/mushroom 8124 22 2 2480; arff/soybean 683 35 19 2337;
arff/vote 435 16 2 392;
wide/arcene 200 10000 2 0; wide/BASEHOCK 1993 4862 2 0; wide/COIL20 1440 1024 20 0;
wide/colon 62 2000 2 0; wide/Isolet 1560 617 26 0; wide/leukemia 72 7070 2 0;
wide/lung 73 325 7 0; wide/lymphoma 96 4026 9 0; wide/madelon 2600 500 2 0;
wide/nci9 60 9712 9 0; wide/ORL 400 1024 40 0; wide/orlraws 100 10304 10 0;
wide/PCMAC 1943 3289 2 0; wide/pixraw 100 10000 10 0; wide/Prostate 102 5966 2 0;
wide/RELATHE 1427 4322 2 0; wide/warpAR 130 2400 10 0; wide/warpPIE 210 2420 10 0;
wide/Yale 165 1024 15 0;
epistasis/*Way_20atts 1600 20 2 0; epistasis/*continuous_end 1600 20 0 0;
epistasis/*missing 1600 20 2 3107; epistasis/*mixed 1600 20 2 0; epistasis/3Class 1600 20 3 0;
messy/adult-train 32561 14 2 4262; messy/adult-test 16281 14 2 2203; messy/breast 286 9 2 9;
messy/german 1000 20 2 0; messy/hepatitis 155 19 2 167; messy/horse 300 27 2 1605;
messy/hypothyroid 3772 29 4 6064; messy/titanic 891 11 2 866;
regression/abalone 4177 8 0 0; regression/auto 201 25 0 51; regression/housing 506 13 0 0;
regression/*red 1599 11 6 0; regression/*white 4898 11 7 0
"""
TARGETS = {"messy/horse": "23", "messy/titanic": "survived"}
KDD = "ids/nsl-kdd/KDD"
UNSW = "ids/unsw-nb15/UNSW_NB15_training-set.csv.gz"


def identifiers(found):
    return [name for name, reason in found.excluded.items() if reason.startswith("identifier")]


@pytest.mark.parametrize("entry", TABLES.split(";"), ids=lambda entry: entry.split()[0])
def test_table_loads_and_passes_the_audit(data, entry):
    pattern, *expected = entry.split()
    (path,) = data.glob(f"{pattern}*")
    names_its_target = ".arff" in path.name or path.suffix == ".mat"
    table = read_table(path, None if names_its_target else TARGETS.get(pattern, -1))
    n_classes = table.y.nunique() if table.task == "classification" else 0
    assert [*table.X.shape, n_classes, table.X.isna().to_numpy().sum()] == list(map(int, expected))
    found = audit(table)
    assert found.leaks == {}
    assert identifiers(found) == (["PassengerId", "Name", "Ticket"] if "titanic" in pattern else [])


@pytest.mark.parametrize(
    ("path", "preset", "labels", "n_features", "counts"),
    [
        (f"{KDD}Train+.txt.gz", "nsl-kdd", "category", 41, [67343, 45927, 11656, 995, 52]),
        (f"{KDD}Test+.txt.gz", "nsl-kdd", "category", 41, [9711, 7458, 2754, 2421, 200]),
        (f"{KDD}Test-21.txt.gz", "nsl-kdd", None, 41, [9698, 2152]),
        (f"{KDD}Train+_20Percent.arff.gz", "nsl-kdd", None, 41, [13449, 11743]),
        (UNSW, "unsw-nb15", None, 42, [45332, 37000]),
        ("ids/n-baiot", "n-baiot", None, 105, [9863, 5010]),
        ("ids/cicddos2019", "cic", "attack", 79, [500] * 16),
        ("ids/cicddos2019", "cic", "8-class", 79, [1000] * 4 + [500] * 4),
        ("ids/cicddos2019", "cic", "13-class", 79, [1000] * 4 + [500] * 7),
        ("ids/cicids2017/CICIDS2017_sample.csv.gz", "cic", None, 77, [6084, 227]),
        ("ids/cicids2017/cic_0.01km.csv.gz", "cic", None, 19, [22662, 5641]),
        ("ids/wsn-ds", "wsn-ds", "attack", 15, [340066, 14596, 10049, 6638, 3312]),
        ("ids/bot-iot", "bot-iot", None, 20, [118, 24]),
    ],
)
def test_presets(data, path, preset, labels, n_features, counts):
    table = read_table(data / path, preset=preset, labels=labels)
    assert (table.X.shape[1], table.y.value_counts().tolist()) == (n_features, counts)
    assert table.normal.lower() in ("normal", "benign")
    found = audit(table)
    assert (found.leaks, identifiers(found)) == ({}, [])


@pytest.mark.parametrize(("target", "leak"), [("label", "attack_cat"), ("attack_cat", "label")])
def test_unsw_leaks_without_its_preset(data, target, leak):
    found = audit(read_table(data / UNSW, target))
    assert (list(found.leaks), identifiers(found)) == ([leak], ["id"])
    assert found.n_repeated_rows == 28_386


def test_cicddos_quirks(data):
    table = read_table(data / "ids/cicddos2019", "label")
    assert np.isinf(table.X[["Flow Bytes/s", "Flow Packets/s"]]).sum().tolist() == [197, 256]
    found = audit(table)
    assert identifiers(found) == ["Source Port", "Destination Port", "Timestamp"]
    assert found.excluded["Fwd Header Length.1"] == "exact copy of 'Fwd Header Length'"
    assert list(found.excluded.values()).count("constant") == 12


def test_n_baiot_without_its_preset(data):
    table = read_table(data / "ids/n-baiot", label_from_filename=True)
    assert table.y.value_counts().to_dict() == {"abnormal": 9863, "normal": 5010}
    assert audit(table).leaks == {}


def test_nsl_kdd_reads_alike_as_text_and_as_arff(data):
    train = read_table(data / f"{KDD}Train+_20Percent.txt.gz", preset="nsl-kdd")
    text, arff = (read_test(data / f"{KDD}Test+.{kind}.gz", train) for kind in ("txt", "arff"))
    assert text.X.equals(arff.X)
    assert text.y.equals(arff.y)
    assert (train.positive, list(train.excluded)) == ("attack", ["difficulty"])


def test_adult_test_labels_match_none(data):
    train = read_table(data / "messy/adult-train.csv.gz", -1)
    with pytest.raises(DataError, match=r"none of the training.*>50K\."):
        read_test(data / "messy/adult-test.csv.gz", train)
