"""The commands, run in this process."""

import json
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from fixtures.samples import mixed

from featsift.cli.main import main

EXAMPLES = Path(__file__).parents[2] / "examples"
QUICK = ["--method=anova", "--estimator=knn", "--budget=6", "--jobs=1"]
SELECT = ["select", "table.csv", "--target=STATE", *QUICK]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    X, y = mixed(520)
    table = X.drop(columns="day").assign(id=range(520), state=y)
    table.to_csv("table.csv", index=False)
    return table


def featsift(*arguments, status=0):
    outcome = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def as_json(*arguments):
    return json.loads(featsift(*arguments, "--json").stdout)


def test_json_is_the_stored_result_and_the_same_command_replays():
    first, again = as_json(*SELECT), as_json(*SELECT)
    (stored,) = Path("runs").glob("table-anova-*/result.json")
    assert again == json.loads(stored.read_text()) == first | {"replayed": first["evaluations"]}
    assert {"colour", "size"} <= set(first["features"])
    assert (first["n_rows"], first["n_features"], list(first["excluded"])) == (520, 5, ["id"])
    assert (first["method"], first["estimator"], first["scoring"]) == ("anova", "knn", "accuracy")
    assert first["replayed"] == 0


def test_results_go_to_standard_output_and_notes_once_to_standard_error():
    outcome, summary = featsift(*SELECT, "--nested=2"), as_json(*SELECT, "--nested=2")
    for text in (
        "colour",
        f"{summary['holdout']['accuracy']:.4f}",
        "(optimistic)",
        "2 outer folds",
    ):
        assert text in outcome.stdout
    notes = outcome.stderr.splitlines()
    assert "Left out: id (identifier: row counter)." in notes
    assert len(notes) == len(set(notes))


def test_options_reach_the_study(table):
    table.assign(site=table.index // 8).to_csv("table.csv", index=False)
    summary = as_json(
        *SELECT, "--keep=2", "--drop=flag", "--allow=id", "--group=site", "--positive=WELL",
        "--min-features=3", "--max-features=3", "--param=n_neighbors=[9,11]", "--tune=grid",
        "--param=weights=distance", "--scoring=f1", "--holdout=0.5", "--max-rows=100",
    )  # fmt: skip
    assert summary["features"] == ["colour", "size", "town"]
    assert set(summary["excluded"]) == {"flag", "site"}
    assert (summary["positive"], summary["scoring"]) == ("well", "f1")
    assert summary["params"] in [{"n_neighbors": k, "weights": "distance"} for k in (9, 11)]
    assert summary["protocol"]["held_out_rows"] == pytest.approx(260, abs=16)
    assert summary["protocol"]["search_rows"] == pytest.approx(100, abs=2)


def test_predict_needs_only_the_chosen_columns_and_reproduces_the_test_score():
    X, y = mixed(100, seed=1)
    X.assign(id=range(100), state=y).to_csv("test.csv", index=False)
    summary = as_json(*SELECT, "--test=test.csv", "--out=run")
    X[summary["features"][::-1]].to_csv("new.csv", index=False, na_rep="NA")
    featsift("export", "run", "--to=model.skops")
    featsift("predict", "run", "new.csv", "--to=a.csv", "--proba")
    featsift("predict", "model.skops", "new.csv", "--to=b.parquet")
    predicted = pd.read_csv("a.csv")
    assert (predicted["state"] == y).mean() == summary["holdout"]["accuracy"]
    assert predicted["state"].tolist() == pd.read_parquet("b.parquet")["state"].tolist()
    assert (predicted["p(sick)"] > predicted["p(well)"]).equals(predicted["state"] == "sick")
    assert (
        "not a study's model"
        in featsift("predict", "run/front.skops", "new.csv", "--to=c.csv", status=2).stderr
    )


def test_the_users_own_estimator_is_found_in_the_working_folder_and_needs_trust():
    Path("own_model.py").write_text(
        "from sklearn.ensemble import HistGradientBoostingClassifier\n"
        "class Own(HistGradientBoostingClassifier): pass\n"
        "model = Own(max_iter=5)\n"
    )
    summary = as_json(*SELECT, "--estimator=own_model:model", "--budget=1", "--out=run")
    assert (summary["estimator"], summary["failures"]) == ("own_model:model", 0)
    assert "--trust" in featsift("predict", "run", "table.csv", "--to=out.csv", status=2).stderr
    featsift("predict", "run", "table.csv", "--to=out.csv", "--trust")
    assert len(pd.read_csv("out.csv")) == 520


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target=stat", "Did you mean 'state'"),
        ("--method=hgs", "Did you mean 'hgso'"),
        ("--method=hgso(population_size=0)", "population_size"),
        ("--method=hgso(10)", "Cannot read the settings"),
        ("--method=mrmr(n='x')", "'x'"),
        ("--method=mealpy:Nothing", "Nothing"),
        ("--estimator=nowhere:model", "Cannot load"),
        ("--estimator=math:pi", "estimator object"),
        ("--estimator=sklearn.ensemble:VotingClassifier", "Cannot make"),
        (
            "--estimator=sklearn.preprocessing:StandardScaler",
            "needs predict, which StandardScaler lacks",
        ),
        ("--estimator=sklearn.svm:SVR", "cannot do"),
        ("--estimator=auto --param=depth=3", "Name the estimator"),
        ("--param=n_neighbours=3", "Did you mean 'n_neighbors'"),
        ("--param=n_neighbors=0", "n_neighbors"),
        ("--param=n_neighbors", "NAME=VALUE"),
        ("--param=n_neighbors={low=9,high=1}", "low is above high"),
        ("--param=p=1 --tune=tpe", "nothing to tune"),
        ("--scoring=r2", "is for regression"),
        ("--budget=0", "budget"),
        ("--time-limit=nan", "time_limit"),
        ("--seed=-1", "seed"),
        ("--jobs=0", "n_jobs"),
        ("--cv=1", "at least 2 folds"),
        ("--holdout=1", "between 0 and 1"),
        ("--nested=1", "from 2"),
        ("--nested=3 --test=table.csv", "only one of"),
        ("--test=absent.csv", "absent.csv"),
        ("--keep=size --keep=town --max-features=1", "Raise max_features to at least 2"),
        ("--keep=state", "it is the target"),
        ("--min-features=6", "only 5 columns"),
        ("--positive=dead", "dead"),
        ("--task=regression", "needs numbers"),
        ("--out=table.csv", "not a run folder"),
        ("--out=table.csv/run", "Cannot write"),
    ],
)
def test_bad_options_exit_2_with_a_short_message_and_leave_no_folder(options, message):
    outcome = featsift(*SELECT, *options.split(), status=2)
    assert message in outcome.stderr
    assert not outcome.stdout
    assert [path.name for path in Path().iterdir()] == ["table.csv"]


def test_rank_audit_and_list(table):
    scores = as_json("rank", "table.csv", "--target=-1", "--method=info-gain", "--top=2")["scores"]
    assert set(scores) == {"colour", "size"}
    assert (
        "relieff" in featsift("rank", "table.csv", "--target=-1", "--method=hgso", status=2).stderr
    )
    assert as_json("audit", "table.csv", "--target=-1")["excluded"].keys() == {"id"}
    table.assign(pill=table["state"] == "sick").to_csv("table.csv", index=False)
    for command in (["audit", "table.csv", "--target=state"], SELECT):
        assert "--drop pill" in featsift(*command, status=2).stderr
    listing = featsift("list").stdout
    assert all(name in listing for name in ("grey-wolf", "info-gain", "gated-cnn", "nsl-kdd"))


def test_names_cannot_style_the_terminal(table):
    table.rename(columns={"size": "[red]size\x1b[2J"}).to_csv("table.csv", index=False)
    assert r"[red]size\x1b[2J" in featsift(*SELECT).stdout


def test_demo():
    summary = as_json("demo", "--jobs=1")
    assert len(summary["features"]) < 60
    assert summary["holdout"]["accuracy"] > 0.9
    assert summary["difference"]["verdict"] == "better"


@pytest.mark.parametrize("name", ["constrained", "tuned"])
def test_example_studies_find_the_planted_columns(name):
    summary = as_json("run", EXAMPLES / f"{name}.toml", "--jobs=1")
    assert {"plan", "months", "complaints"} <= set(summary["features"])
    assert summary["holdout"]["accuracy"] > 0.8
    assert "n_neighbors" in summary["params"]


DATA = '[data]\npath = "../table.csv"\ntarget = "state"\n'


def study_file(text):
    Path("studies").mkdir()
    Path("studies/study.toml").write_text(text)
    return "studies/study.toml"


def test_a_study_file_equals_its_command_and_its_paths_are_relative_to_it():
    text = '[estimator]\nname = "knn"\n[search]\nmethod = "anova"\nbudget = 6\nout = "run"'
    declared = as_json("run", study_file(DATA + text))
    assert as_json(*SELECT, "--out=studies/run") == declared | {"replayed": declared["evaluations"]}


def test_dotted_parameters_reach_a_pipelines_steps():
    Path("own_pipeline.py").write_text(
        "from sklearn.ensemble import HistGradientBoostingClassifier\n"
        "from sklearn.pipeline import Pipeline\n"
        "model = Pipeline([('gb', HistGradientBoostingClassifier())])\n"
    )
    text = (
        '[search]\nmethod = "all"\ncv = 2\njobs = 1\n[tune]\nmethod = "grid"\n'
        '[estimator]\nname = "own_pipeline:model"\n'
        "params.gb.max_iter = 2\nparams.gb.max_depth = [2]"
    )
    assert as_json("run", study_file(DATA + text))["params"] == {
        "gb__max_iter": 2,
        "gb__max_depth": 2,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[search]", "data is missing"),
        (DATA + "[serch]", "Did you mean 'search'"),
        (DATA + "[search]\nbugdet = 3", "Did you mean 'budget'"),
        (DATA + "[search]\nmax_features = 3", "belongs in [features]"),
        (DATA + '[search]\nbudget = "many"', "search.budget is 'many'"),
        (
            DATA + '[search]\nmethod = "hgso"\noptions.population = 3',
            "Did you mean 'population_size'",
        ),
        (
            DATA + '[features]\nkeep = ["sizes"]',
            "keep: Unknown column 'sizes'. Did you mean 'size'",
        ),
        (DATA + '[features]\ngroups = [["size", "twon"]]', "Did you mean 'town'"),
        (DATA + "[features]\nmax_cost = 3", "needs costs"),
        (DATA + '[estimator]\nname = "knn"\nparams.n_neighbors = { low = 1, hi = 3 }', "'high'"),
        (DATA + "[search", "Cannot read the study file"),
    ],
    ids=lambda value: value[-24:],
)
def test_study_file_mistakes_name_the_key(text, message):
    assert message in featsift("run", study_file(text), status=2).stderr
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("arguments", "score", "least"),
    [
        ("messy/titanic.csv --target=survived", "accuracy", 0.7),
        ("arff/labor.arff", "accuracy", 0.7),
        ("wide/lung_small.mat", "accuracy", 0.5),
        ("regression/auto_imports.csv --target=-1", "r2", 0.5),
        ("ids/cicddos2019 --preset=cic", "roc_auc", 0.9),
        ("ids/nsl-kdd/KDDTest-21.txt.gz --preset=nsl-kdd --labels=category", "accuracy", 0.7),
    ],
)
def test_real_tables(data, arguments, score, least):
    path, *options = arguments.split()
    summary = as_json("select", data / path, *options, *QUICK)
    assert summary["holdout"][score] > max(least, summary["baseline"][score])
    assert summary["failures"] == 0


def test_a_long_ranking_is_printed_whole_and_as_text(table):
    copies = {f"\x1b[31m{number}": table["id"] % 7 for number in range(300)}
    pd.concat([table[["size", "state"]], pd.DataFrame(copies)], axis=1).to_parquet("wide.parquet")
    printed = featsift("rank", "wide.parquet", "--target=state", "--method=anova").stdout
    lines = printed.splitlines()
    assert lines[2].split()[:2] == ["1", "size"]
    assert lines[-1].split()[:2] == ["301", r"\x1b[31m299"]
    assert len(set(map(len, lines))) == 1
