"""`featsift relevant`, and the commands that read its run."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from featsift import relevant
from featsift.cli.main import main

FORMULA, MARKUP = "=1+1", "<b>[red]gene"
COMMAND = ["relevant", "table.csv", "--target=y", "--fdr=0.01", "--out=run"]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)).round(3), columns=["a", FORMULA, "b", MARKUP])
    X[MARKUP] += 2 * X[FORMULA]
    table = X.assign(id=range(300), y=X[FORMULA] + rng.normal(size=300))
    table.to_csv("table.csv", index=False)
    return table


def featsift(*arguments, status=0):
    outcome = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def test_json_is_the_stored_result_and_agrees_with_python(table):
    summary = json.loads(featsift(*COMMAND, "--json").stdout)
    assert summary == json.loads(Path("run/result.json").read_text())
    assert summary["features"] == [FORMULA, MARKUP]
    assert list(summary["excluded"]) == ["id"]
    expected = relevant(table.drop(columns="y"), table.y, 0.01).q_value.to_dict()
    assert {r["column"]: r["q_value"] for r in summary["columns"]} == pytest.approx(expected)
    again = featsift(*COMMAND, "--json", "--jobs=1")
    assert "already finished" in again.stderr
    assert json.loads(again.stdout) == summary
    assert "fdr was 0.01" in featsift(*COMMAND, "--fdr=0.2", status=2).stderr


def test_names_stay_text_in_the_terminal_the_page_and_the_export():
    assert MARKUP in featsift(*COMMAND).stdout
    Path("run/report.html").unlink()
    featsift("report", "run")
    page = Path("run/report.html").read_text()
    assert "Columns that go together" in page
    assert MARKUP not in page
    for extension in ("csv", "txt", "json", "parquet"):
        featsift("export", "run", f"--to=found.{extension}")
    assert pd.read_csv("found.csv")["column"][:2].tolist() == [f"'{FORMULA}", MARKUP]
    assert Path("found.txt").read_text().splitlines() == [FORMULA, MARKUP]
    assert list(json.loads(Path("found.json").read_text())["q_values"]) == [FORMULA, MARKUP]
    assert pd.read_parquet("found.parquet")["relevant"].tolist() == [True] * 2 + [False] * 3


def test_none_is_an_answer():
    outcome = featsift(*COMMAND, "--drop", FORMULA, "--drop", MARKUP)
    assert "None of 2 columns is related to y" in outcome.stdout
    featsift("export", "run", "--to=found.txt")
    assert Path("found.txt").read_text() == ""


def test_what_does_not_apply_is_refused():
    assert "fdr is a share" in featsift(*COMMAND, "--fdr=10", status=2).stderr
    featsift(*COMMAND)
    assert "do not apply" in featsift("export", "run", "--to=a.csv", "--size=2", status=2).stderr
    assert ".parquet" in featsift("export", "run", "--to=a.skops", status=2).stderr
    assert "is data" in featsift("export", "run", "--to=table.csv", status=2).stderr
    assert "no model" in featsift("predict", "run", "table.csv", "--to=a.csv", status=2).stderr
    Path("run/result.json").write_text("{}")
    assert "Cannot read" in featsift("report", "run", status=2).stderr
