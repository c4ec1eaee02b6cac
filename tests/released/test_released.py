"""What a release stored still opens, reports, exports and predicts as it did."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from featsift import open_run
from featsift.cli.main import main

RELEASE = Path(__file__).parent / "format-1"
COMMANDS = json.loads((RELEASE / "commands.json").read_text())
MODELS = [name for name in COMMANDS if name != "comparison"]


@pytest.fixture
def run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for table in ("train.csv", "new.csv"):
        shutil.copy(RELEASE / table, table)
    return shutil.copytree(RELEASE / "runs" / name, "run")


def featsift(line, status=0):
    outcome = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def assert_predicts_as_released(model, name):
    proba = "" if name.endswith("regression") else "--proba"
    outcome = featsift(f"predict {model} new.csv --to predicted.csv {proba}")
    released = pd.read_csv(RELEASE / "exports" / f"{name}.predictions.csv")
    pd.testing.assert_frame_equal(pd.read_csv("predicted.csv"), released, atol=1e-5)
    return outcome


@pytest.mark.parametrize("name", COMMANDS)
def test_a_run_repeats_reports_and_exports(name, run):
    stored = json.loads(Path(run, "result.json").read_text())
    repeated = json.loads(featsift(f"{COMMANDS[name]} --out run --json").stdout)
    assert repeated | {"replayed": 0} == stored | {"replayed": 0}
    Path(run, "report.html").unlink()
    featsift("report run")
    assert "train" in Path(run, "report.html").read_text(encoding="utf-8")
    featsift("export run --to listing.json")
    released = json.loads((RELEASE / "exports" / f"{name}.json").read_text())
    assert json.loads(Path("listing.json").read_text()) | {"format": 1} == released | {"format": 1}


@pytest.mark.parametrize("name", MODELS)
def test_a_run_and_its_new_export_predict_as_released(name, run):
    assert_predicts_as_released(run, name)
    featsift("export run --to model.skops")
    assert_predicts_as_released("model.skops", name)
    result = open_run(run)
    featsift("export run --to table.csv")
    assert list(pd.read_csv("table.csv")) == [*result.features, result.target]
    assert len(result.history) == result.evaluations


@pytest.mark.parametrize("name", [name for name in MODELS if name != "own-forest"])
def test_a_released_export_predicts_as_released(name, run):
    assert_predicts_as_released(RELEASE / "exports" / f"{name}.skops", name)


@pytest.mark.parametrize("name", ["boosting", "own-forest", "tuned"])
def test_other_sizes_and_refits_can_be_exported(name, run):
    size = open_run(run).pareto[0]["n_features"]
    featsift(f"export run --to small.skops --size {size} --refit")
    featsift("predict small.skops new.csv --to predicted.csv")
    assert set(pd.read_csv("predicted.csv").state) <= {"sick", "well"}


@pytest.mark.parametrize("name", ["own-forest"])
def test_a_forest_of_an_older_scikit_learn_is_refitted_or_explained(name, run):
    assert "fitted again" in assert_predicts_as_released(run, name).stderr
    refusal = featsift(f"predict {RELEASE}/exports/{name}.skops new.csv --to x.csv", 2).stderr
    assert "scikit-learn 1.9.1" in refusal and "1.10" in refusal and "run folder" in refusal
