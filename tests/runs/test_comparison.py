import json
import time
from dataclasses import dataclass

import numba
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from featsift import Int, SearchSpace, Table, compare
from featsift.cli.main import main
from featsift.errors import OptionError, RunFolderError, SearchError
from featsift.runs.comparison import open_comparison
from featsift.runs.comparison.comparing import split_methods
from featsift.search.methods import as_method

QUICK = {"budget": 8, "repeats": 1, "folds": 3, "n_jobs": 1}
SEEN = []


def planted(n_rows=90, **roles):
    rng, y = np.random.default_rng(0), np.arange(n_rows) % 2
    X = pd.DataFrame(rng.normal(size=(n_rows, 8)), columns=list("abcdefgh"))
    X["a"] += 1.5 * y
    return Table(X, y, **roles)


@pytest.fixture(autouse=True)
def forget():
    SEEN.clear()


@dataclass(frozen=True)
class Watched:
    """Runs a method, and keeps each search but the warm-up, which has a budget of 2."""

    method: str = "random"

    def run(self, search):
        if search.budget > 2:
            SEEN.append(search)
        as_method(self.method).run(search)


@dataclass(frozen=True)
class Broken:
    def run(self, search):
        raise ZeroDivisionError("no luck")


def timeless(result):
    return result.splits.drop(columns="seconds").to_dict(), result.summary["pairs"], result.verdict


def test_methods_share_rows_folds_estimator_and_budget():
    compare(planted(), [Watched("hgso"), Watched("mrmr")], **QUICK | {"estimator": "auto"})
    assert len(SEEN) == 6
    for first, second in zip(SEEN[::2], SEEN[1::2], strict=True):
        assert len(first.data) == 60
        assert first.data.frame.equals(second.data.frame)
        assert repr(first.estimator) == repr(second.estimator)
        assert first.budget == second.budget == 8
        for one, other in zip(first.evaluator.folds, second.evaluator.folds, strict=True):
            assert np.array_equal(one[1], other[1])
    assert not SEEN[0].data.frame.equals(SEEN[2].data.frame)


def test_scores_are_scikit_learns_on_the_rows_that_the_search_never_saw():
    table = planted()
    result = compare(table, {"watched": Watched("anova")}, **QUICK)
    rows = result.splits.query("method == 'watched'")
    for search, row in zip(SEEN, rows.itertuples(), strict=True):
        train, X = table.X["a"].isin(search.data.frame["a"]), table.X[list(row.features)]
        model = make_pipeline(MinMaxScaler(), KNeighborsClassifier()).fit(X[train], table.y[train])
        assert row.score == pytest.approx(model.score(X[~train], table.y[~train]))
    means = result.methods["watched"]
    assert means["score"] == pytest.approx(rows.score.mean())
    assert means["gap"] == pytest.approx((rows.search_score - rows.score).mean())
    assert means["size"] == pytest.approx(rows.features.map(len).mean())
    assert means["interval"][0] < means["score"] < means["interval"][1]


def test_a_repeated_method_spends_its_whole_budget_again():
    result = compare(planted(), ["hgso", "hgso", "random"], **QUICK)
    assert set(result.methods) == {"hgso", "hgso #2", "random", "all"}
    assert result.methods["hgso #2"]["evaluations"] == 8
    assert result.summary["replayed"] == 0
    twins = result.pairs.query("a == 'hgso' and b == 'hgso #2'")
    assert twins[["difference", "p_value"]].to_numpy().tolist() == [[0, 1]]


def test_only_all_ignores_the_size_cap():
    space = SearchSpace(costs=[1] * 8, max_cost=3)
    splits = compare(planted(), ["hgso"], max_features=2, keep=["h"], space=space, **QUICK).splits
    assert splits.groupby("method")["size"].max().to_dict() == {"all": 8, "hgso": 2, "random": 2}
    assert all("h" in features for features in splits.features)


def test_hyperparameters_come_out_of_the_same_budget():
    space = SearchSpace(params={"n_neighbors": Int(1, 15)})
    splits = compare(planted(), ["mrmr"], space=space, **QUICK | {"budget": 9}).splits
    assert splits.evaluations.max() <= 9
    assert all("n_neighbors" in params for params in splits.params)


def test_regression():
    X = planted().X
    table = Table(X, 3 * X["b"] + 2 * X["c"] + X["d"].to_numpy()[::-1])
    result = compare(table, ["forward"], **QUICK | {"budget": 40})
    assert result.summary["scoring"] == "r2"
    assert result.methods["forward"]["score"] > result.methods["all"]["score"] + 0.1


def test_splits_in_time_order_are_not_counted_twice():
    result = compare(planted(times=np.arange(90)), ["anova"], **QUICK | {"repeats": 4})
    assert result.summary["tables"]["table"]["n_splits"] == 3


def test_a_failing_method_is_reported_and_the_others_finish():
    result = compare(planted(), [Broken(), "mrmr"], **QUICK)
    assert result.failed == {"Broken": "ZeroDivisionError: no luck"}
    assert set(result.methods) == {"mrmr", "all", "random"}
    assert len(result.pairs) == 3


def test_it_is_an_error_if_every_method_fails():
    with pytest.raises(SearchError, match="Every method failed"):
        compare(planted(), ["mrmr"], estimator=KNeighborsClassifier(500), **QUICK)


def test_compiling_is_on_no_methods_clock(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(numba.core.event, "timer", lambda: clock[0])

    @dataclass(frozen=True)
    class Compiling:
        def run(self, search):
            with numba.core.compiler_lock.global_compiler_lock:
                clock[0] += 100
            clock[0] += 1
            search.evaluate(search.space.allowed[None])

    assert compare(planted(), [Compiling()], **QUICK).methods["Compiling"]["seconds"] == 1


def test_a_resumed_run_on_more_workers_gives_the_same_result(tmp_path):
    def stop(stage, done, total):
        if "split 2" in stage and stage.endswith("mrmr"):
            raise KeyboardInterrupt

    methods, options = [Watched("hgso"), "mrmr"], QUICK | {"directory": tmp_path / "run"}
    with pytest.raises(KeyboardInterrupt):
        compare(planted(), methods, progress=stop, **options)
    resumed = compare(planted(), methods, **options | {"n_jobs": 2})
    assert len(SEEN) == 3
    assert resumed.summary["replayed"] > 0
    assert compare(planted(), methods, **options).summary == resumed.summary
    assert len(SEEN) == 3
    whole = compare(planted(), methods, **QUICK)
    assert timeless(resumed) == timeless(whole) == timeless(open_comparison(tmp_path / "run"))
    with pytest.raises(RunFolderError, match="other data or options"):
        compare(planted(), ["mrmr"], **options)


def test_a_dask_cluster_gives_the_same_result():
    distributed = pytest.importorskip("distributed")
    options = QUICK | {"folds": 2}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        remote = compare(planted(), ["hgso"], scheduler=cluster.scheduler_address, **options)
        assert cluster.scheduler.n_tasks > 0
    assert timeless(remote) == timeless(compare(planted(), ["hgso"], **options))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"methods": ["mrmr", "hsgo"]}, "Did you mean 'hgso'"),
        ({"methods": []}, "no method"),
        ({"methods": [3]}, "method must be"),
        ({"methods": ["hgso(size=3)"]}, "Unknown hgso option"),
        ({"tables": []}, "no table"),
        ({"tables": np.eye(3)}, "not a ndarray"),
        ({"tables": "data.csv"}, "not a str"),
        ({"repeats": 0}, "repeats"),
        ({"folds": 1}, "folds"),
        ({"keep": ["nothing"]}, "keep"),
    ],
)
def test_bad_input_is_refused_before_any_work(tmp_path, change, message):
    with pytest.raises(OptionError, match=message):
        compare(**{"tables": planted(), "methods": ["mrmr"]} | change, directory=tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_methods_split_only_at_the_top_level():
    assert split_methods("a, b(x=1,y=[2,3]),c(z='),'),") == ["a", "b(x=1,y=[2,3])", "c(z='),')"]


def test_the_command_line(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = planted()
    table.X.assign(label=table.y).to_csv("data.csv", index=False)
    command = ["compare", "data.csv", "--target=-1", "--budget=8", "--repeats=1", "--out=run"]
    command += ["--methods", "mrmr(criterion='miq',n=4),hgso"]

    def run(*arguments):
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    assert run(*command, "--to=data.csv").exit_code == run(*command, "--to=t.doc").exit_code == 2
    assert not (tmp_path / "run").exists()
    printed = json.loads(run(*command, "--json", "--to=table.csv").stdout)
    assert printed == json.loads((tmp_path / "run/result.json").read_text())
    assert set(printed["methods"]) == {"mrmr(criterion='miq',n=4)", "hgso", "all", "random"}
    for method in printed["methods"].values():
        assert {"score", "size", "evaluations", "seconds", "stability"} <= set(method)
    assert len(printed["pairs"]) == 6
    assert {"a", "b", "difference", "p_value"} <= set(printed["pairs"][0])
    scores = pd.read_csv("table.csv", index_col="method").score.to_dict()
    assert scores == pytest.approx({name: row["score"] for name, row in printed["methods"].items()})
    assert printed["verdict"] in run(*command).stdout

    report = tmp_path / "run/report.html"
    page = report.read_bytes()
    report.unlink()
    assert run("report", "run").exit_code == 0
    assert report.read_bytes() == page
    assert run("export", "run", "--to=table.tex").exit_code == 0
    assert "hgso &" in (tmp_path / "table.tex").read_text()
    assert run("export", "run", "--to=run/result.json").exit_code == 2
    assert run("report", ".").exit_code == 2
