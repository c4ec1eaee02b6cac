import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import accuracy_score

from featsift import Table, open_run, read_table
from featsift._core.registry import load_object
from featsift.cli.main import main
from featsift.errors import DataError, LeakError, OptionError, RunFolderError
from featsift.recipes import RECIPES, run_recipe
from featsift.recipes.loading import load
from featsift.recipes.systems.id_soda import _heads
from featsift.recipes.systems.mfsfl import MFSFL
from featsift.reports import write_report
from featsift.tables.reading.presets import load_preset

pytest.importorskip("jax")

KEYS = {
    "features", "params", "n_rows", "n_features", "excluded", "method", "estimator", "scoring",
    "evaluations", "replayed", "seconds", "search_score", "holdout", "all_features", "published",
}  # fmt: skip
SMALL = {
    "fuzzy-cnn": {"epochs": 8, "detectors": 2, "no_selection": False, "duration": 3},
    "mfsfl": {"budget": 30, "rules": 3, "max_features": 3},
    "nids-cnn": {"epochs": 4},
    "id-soda": {"epochs": 8, "nodes": 12, "clusters": 2, "sizes": [10, 20]},
    "fog": {"epochs": 12, "batch_size": 32, "nodes": [1, 3]},
}


def traffic(n_rows=600, seed=0):
    """Attacks have a high rate or an odd size. The other columns are noise."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.random((n_rows, 4)), columns=["rate", "size", "noise", "<b>hum"])
    kind = rng.choice(3, n_rows, p=[0.6, 0.2, 0.2])
    frame["rate"] += 0.95 * (kind == 1)
    frame["size"] += 0.95 * (kind == 2)
    return frame.round(4).assign(label=np.where(kind, "attack", "normal"))


def as_table(frame):
    return Table(frame.drop(columns="label"), frame["label"], positive="attack")


def run(name, data, settings=(), **options):
    return run_recipe(name, data, settings=SMALL[name] | dict(settings), n_jobs=1, **options)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("traffic") / "traffic.csv"
    traffic().to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def results(file):
    folder = file.parent
    return {name: run(name, file, target="label", directory=folder / name) for name in RECIPES}


@pytest.mark.parametrize("name", RECIPES)
def test_a_recipe_learns_and_stores_the_model_that_it_scored(results, name):
    result = results[name]
    assert set(result.summary) >= KEYS
    assert json.loads((result.directory / "result.json").read_text()) == result.summary
    assert result.holdout["accuracy"] > 0.85 > result.baseline["accuracy"]
    held = traffic()[pd.read_parquet(result.directory / "labels.parquet")["held_out"]]
    predicted = open_run(result.directory).model.predict(held)
    assert accuracy_score(held["label"], predicted) == pytest.approx(result.holdout["accuracy"])


@pytest.mark.parametrize("name", RECIPES)
def test_the_report_is_rebuilt_from_the_folder(results, name):
    path = results[name].directory / "report.html"
    page = path.read_text(encoding="utf-8")
    path.unlink()
    assert write_report(open_run(path.parent)).read_text(encoding="utf-8") == page
    assert f"{100 * results[name].holdout['accuracy']:.2f}%" in page
    assert "<b>hum" not in page
    plot = {"fuzzy-cnn": "Topology", "id-soda": "Living nodes", "fog": "Accuracy by round"}
    assert plot.get(name, "Confusion matrix") in page


def test_the_selecting_recipes_find_the_planted_columns(results):
    for name in ("fuzzy-cnn", "mfsfl"):
        assert {"rate", "size"} <= set(results[name].features)
        assert len(results[name].features) < 4


def test_int8_is_smaller_and_about_as_good(results):
    result = results["fuzzy-cnn"]
    assert result.int8["bytes"] / result.int8["int8_bytes"] == pytest.approx(4, abs=0.1)
    for mode in ("int8", "along the path", "individual"):
        assert result.models[mode]["accuracy"] == pytest.approx(
            result.holdout["accuracy"], abs=0.06
        )


def test_blocking_stops_attack_packets(results):
    delivered = {
        each["scenario"]: each["attack_packets_delivered"]
        for each in results["id-soda"].simulations
    }
    assert delivered["salp heads"] < delivered["no blocking"]


def test_fog_balances_only_the_training_rows(results):
    result = results["fog"]
    assert result.training_rows == pytest.approx(2 * 0.4 * 0.9 * 0.8 * 600, rel=0.1)
    assert result.models["central ffnn"]["majority_accuracy"] > 0.55
    assert result.models["3 nodes, equal"]["accuracy"] > result.baseline["accuracy"] + 0.15


@pytest.mark.parametrize("name", RECIPES)
def test_test_rows_change_nothing_that_is_fitted(name):
    table, probe = as_table(traffic(300)), traffic(50, seed=3)
    other = traffic(80, seed=2).assign(rate=lambda frame: 100 * frame["rate"])
    quick = {"epochs": 1} if "epochs" in SMALL[name] else {"budget": 8}
    quick |= {"nodes": 3, "sizes": []} if name == "id-soda" else {}
    first, second = (
        run(name, table, quick, test=as_table(test)) for test in (traffic(60, seed=1), other)
    )
    assert (first.protocol["held_out_rows"], second.protocol["held_out_rows"]) == (60, 80)
    assert first.features == second.features
    assert (first.model.predict_proba(probe) == second.model.predict_proba(probe)).all()


@pytest.mark.parametrize("name", RECIPES)
def test_an_unfinished_run_resumes_without_training(results, file, monkeypatch, name):
    before = results[name]
    (before.directory / "result.json").unlink()
    monkeypatch.setattr("featsift.recipes.fold.fit_model", None)
    monkeypatch.setattr("featsift.recipes.systems.fog.federate", None)
    after = run(name, file, target="label", directory=before.directory)
    assert after.replayed == after.evaluations == before.evaluations
    assert after.models == before.models
    before.summary = after.summary


def test_a_folder_refuses_other_settings(results, file):
    with pytest.raises(RunFolderError, match="rules"):
        run("mfsfl", file, {"rules": 2}, target="label", directory=results["mfsfl"].directory)


def test_the_command_pools_folds_and_prints_result_json(file, tmp_path):
    settings = [f"--set={name}={value}" for name, value in SMALL["mfsfl"].items()]
    command = ["recipe", "mfsfl", str(file), "--target=label", "--folds=2", f"--out={tmp_path}"]
    printed = json.loads(CliRunner().invoke(main, [*command, *settings, "--json"]).stdout)
    assert printed == json.loads((tmp_path / "result.json").read_text())
    assert printed["protocol"]["held_out_rows"] == printed["n_rows"] == 600
    assert "pooled over 2 folds" in CliRunner().invoke(main, [*command, *settings]).stdout


def test_the_optional_searches_set_the_parameters():
    table = as_table(traffic(300))
    grid = {"grid_search": {"learning_rate": [1e-7, 0.01]}, "detectors": 1, "no_selection": True}
    searched = run("fuzzy-cnn", table, grid)
    assert searched.params["learning_rate"] == 0.01
    assert searched.all_features["accuracy"] == searched.models["no selection"]["accuracy"]
    tuned = run("fog", table, {"hyperband": True, "hyperband_budget": 1, "epochs": 1, "nodes": []})
    assert tuned.evaluations == 2
    assert tuned.model.estimator_.weights_[0].shape == (4, tuned.params["units"])


def test_nids_cnn_cleans_and_runs_three_tasks(tmp_path):
    frame = traffic(400).drop(columns="label").rename(columns={"rate": "Flow Duration"})
    kinds = ["BENIGN", "DrDoS_LDAP", "LDAP", "Portmap", "TFTP"]
    frame[" Label"] = np.resize(kinds, 400)
    frame.loc[:4, "size"] = np.inf
    pd.concat([frame, frame[5:25]]).assign(Timestamp=1).to_csv(tmp_path / "flows.csv", index=False)
    result = run("nids-cnn", tmp_path / "flows.csv", {"epochs": 1})
    assert (result.preset, result.n_rows, result.positive) == ("cic", 395, "attack")
    assert "Timestamp" in result.excluded
    exported = pd.read_csv(result.export(tmp_path / "subset.csv"))
    assert set(exported[result.target]) == set(result.model.classes_) == {"normal", "attack"}
    rows = [result.models[task]["rows"] for task in ("2-class", "8-class", "13-class")]
    assert rows == [80, 64, 64]
    assert [each["published"] for each in result.published["figures"]] == [0.9968, 0.999, 0.9995]


def test_n_baiot_files_give_eleven_classes_or_two(tmp_path):
    preset, rng = load_preset("n-baiot"), np.random.default_rng(0)
    for number, name in enumerate(preset.labels["attack"]["classes"]):
        rows = pd.DataFrame(rng.normal(size=(30, 115)), columns=preset.names) + 3 * number
        rows.to_csv(tmp_path / f"1.{name.replace('_', '.')}.csv", index=False)
    result = run("mfsfl", tmp_path, {"budget": 10, "rules": 11, "rows_per_class": 15})
    assert (len(result.details["classes"]), result.n_rows) == (11, 330)
    assert result.details["per_class"]["rows"] == [9] * 11
    assert result.holdout["accuracy"] > 0.7
    assert len(result.published["figures"]) == 7
    rows.to_csv(tmp_path / "abnormal.csv", index=False)
    assert set(load(MFSFL(), tmp_path, {}).y) == {"normal", "attack"}


def test_nsl_kdd_heads_follow_the_columns_that_remain():
    assert _heads(["duration", "hot", "logged_in", "is_guest_login", "count"]) == [
        [0, 1],
        [2, 3],
        [4],
    ]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("fogg", {}, "Did you mean 'fog'"),
        ("fog", {"settings": {"epoch": 1}}, "Did you mean 'epochs'"),
        ("fog", {"settings": {"epochs": 0}}, "epochs cannot be 0"),
        ("fog", {"folds": 1}, "at least 2"),
        ("fog", {"folds": 2, "test": "other.csv"}, "neither --test"),
        ("fog", {}, "does not look like nsl-kdd or bot-iot"),
        ("fog", {"target": "rate"}, "is a quantity"),
    ],
)
def test_bad_options_are_refused(file, name, options, message):
    with pytest.raises(OptionError, match=message):
        run_recipe(name, file, **options)


def test_bad_tables_are_refused():
    with pytest.raises(LeakError, match="verdict"):
        run("fog", as_table(traffic().assign(verdict=lambda frame: frame["label"] == "attack")))
    with pytest.raises(DataError, match="both normal rows and attacks"):
        run("id-soda", Table(traffic().drop(columns="label"), np.resize(["a", "b", "c"], 600)))


def test_listing_recipes_loads_no_numerical_library():
    code = "import sys, featsift.cli.recipe; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    ("name", "path", "preset"),
    [
        ("fuzzy-cnn", "nsl-kdd/KDDTest-21.txt.gz", "nsl-kdd"),
        ("fuzzy-cnn", "unsw-nb15/UNSW_NB15_training-set.csv.gz", "unsw-nb15"),
        ("mfsfl", "n-baiot", "n-baiot"),
        ("mfsfl", "cicids2017/cic_0.01km.csv.gz", "cic"),
        ("id-soda", "wsn-ds/test.parquet", "wsn-ds"),
        ("fog", "nsl-kdd/KDDTest+.arff.gz", "nsl-kdd"),
        ("fog", "bot-iot/Data_exfiltration.csv", "bot-iot"),
    ],
)
def test_real_files_are_recognised(data, name, path, preset):
    table = load(load_object(RECIPES[name])(), data / "ids" / path, {})
    assert table.X.equals(read_table(data / "ids" / path, preset=preset).X)


def test_mhcnn_heads_follow_a_subset():
    from featsift.classifiers import MHCNNClassifier

    model = MHCNNClassifier(heads=[[0, 3], [1], [2, 4]])
    assert model.on_columns(np.array([1, 0, 0, 1, 1], bool)).heads == [[0, 1], [2]]
    assert model.heads == [[0, 3], [1], [2, 4]]


def test_detectors_train_alike_on_any_number_of_threads():
    table, quick = as_table(traffic(300)), SMALL["fuzzy-cnn"] | {"epochs": 1}
    one, two = (run_recipe("fuzzy-cnn", table, settings=quick, n_jobs=n).model for n in (1, 2))
    assert two.estimator_.n_jobs == 2
    assert (one.predict_proba(table.X) == two.predict_proba(table.X)).all()
