"""Verdicts and sizes on tables whose truth is planted."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from featsift import FeatureSelector, SearchSpace, Study, Table, load_model, open_run
from featsift.cli.main import main
from featsift.errors import OptionError, RunFolderError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.held_out import HeldOut, truth_of
from featsift.evaluation.metrics.scoring import Scoring
from featsift.runs.evidence import paired
from featsift.runs.evidence.ladder import Ladder

NOISE = [f"noise {i}" for i in range(6)]


def planted(n_rows=1200, seed=0):
    """`strong`, `years` and `slight` decide. `echo` repeats the first, and `school` the second."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 8)), columns=["strong", "slight", *NOISE])
    X["years"] = rng.integers(6, size=n_rows)
    X["echo"] = X.strong + rng.normal(0, 0.4, n_rows)
    X["school"] = np.array(list("dbface"))[np.where(rng.random(n_rows) < 0.03, 0, X.years)]
    X["colour"], X["same"] = rng.choice(list("rgb"), n_rows), 1
    margin = 2 * X.strong + (X.years - 2.5) + X.slight + rng.normal(0, 0.7, n_rows)
    return X, (margin > 0).rename("y")


def run(X, y, method="forward", test=None, **options):
    return Study(method, **{"estimator": "linear", "n_jobs": 1} | options).run(Table(X, y), test)


def explain(*arguments):
    return CliRunner().invoke(main, ["explain", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limited")
    run(*planted(), max_features=2, keep=["years"], directory=folder)
    return open_run(folder)


def test_every_column_gets_its_planted_verdict(limited):
    table = limited.columns
    assert table.status.to_dict() == dict.fromkeys([*NOISE, "colour"], "weak") | {
        "strong": "kept", "years": "kept", "slight": "limit", "same": "excluded",
        "echo": "redundant", "school": "redundant",
    }  # fmt: skip
    assert table.stand_in.dropna().to_dict() == {"echo": "strong", "school": "years"}
    kept = table[table.status == "kept"]
    assert ((kept.low > 0) & (kept.low < kept.importance) & (kept.importance < kept.high)).all()
    assert "max_features=2" in table.reason["slight"]
    assert table.frequency.isna().all()


@pytest.mark.parametrize("price", [1, 5], ids=["affordable alone", "never affordable"])
def test_a_category_stands_in_for_a_number_and_a_cost_shuts_out(price):
    X, y = planted()
    space = SearchSpace(
        keep=["school"], costs={"slight": price, "years": 5, "strong": 2}, max_cost=2
    )
    table = run(X.drop(columns="echo"), y, space=space).columns
    assert table.stand_in["years"] == "school"
    assert table.status["slight"] == "limit"
    assert "max_cost=2" in table.reason["slight"]


def test_a_column_that_helps_only_with_a_kept_one_is_shut_out():
    X = planted()[0][["strong", "slight", *NOISE[:3]]]
    result = run(X, X.strong * (1 + X.slight), estimator="knn", max_features=1)
    assert result.columns.status.to_dict() == dict.fromkeys(NOISE[:3], "weak") | {
        "strong": "kept", "slight": "limit"
    }  # fmt: skip


def test_a_worse_subset_names_the_size_that_closes_the_gap(limited):
    gap, sizes = limited.difference, limited.sizes
    assert gap["value"] == pytest.approx(sizes.holdout[2] - sizes.holdout[12])
    assert sizes.holdout[2] == limited.holdout["accuracy"]
    assert sizes.holdout[12] == limited.all_features["accuracy"]
    assert gap["verdict"] == "worse"
    assert "slight" in sizes.features[gap["closing_size"]]
    assert f"{gap['closing_size']} columns would close" in explain(limited.directory).stdout
    assert sizes.within_limits.tolist() == [True] * 2 + [False] * 10
    assert all(len(names) == size and "years" in names for size, names in sizes.features.items())
    assert sizes.search_score.notna().all()


@pytest.mark.parametrize("estimator", ["knn", "tree", "own"])
def test_an_exported_size_scores_what_the_table_says(estimator, tmp_path):
    (X, y), (X_test, y_test) = planted(300), planted(200, seed=1)
    if estimator == "own":
        X = X.select_dtypes("number")
        scaled = make_column_transformer((StandardScaler(), X.columns.tolist()))
        estimator = make_pipeline(scaled, LogisticRegression())
    test = Table(X_test[X.columns], y_test)
    run(X, y, "anova", test, estimator=estimator, max_features=3, cv=2, directory=tmp_path / "run")
    result = open_run(tmp_path / "run")
    for size, row in result.sizes.dropna().iloc[[0, -2]].iterrows():
        model = load_model(result.export(tmp_path / "model.skops", size=size))
        assert model.columns == row.features
        assert model.score(X_test, y_test) == pytest.approx(row.holdout)


def test_held_out_rows_choose_nothing():
    X, y = planted(400)
    first, second = (
        run(X, y, "hgso", Table(X_test, y_test ^ bool(seed)), budget=60, max_features=3)
        for seed in (0, 1)
        for X_test, y_test in [planted(200, 5 + seed)]
    )
    assert first.features == second.features
    assert first.sizes.drop(columns="holdout").equals(second.sizes.drop(columns="holdout"))
    assert first.columns.status.to_dict() == second.columns.status.to_dict()


def test_nested_evidence_on_noise_finds_nothing():
    X = np.random.default_rng(0).normal(size=(120, 400))
    result = run(X, np.arange(120) % 2, "anova", budget=10, max_features=20)
    assert result.sizes.search_score[10] > 0.7
    assert result.sizes.holdout.mean() < 0.58
    assert (result.columns.low > 0).sum() <= 1
    assert set(range(1, 21)) < set(result.sizes.index)
    assert result.columns.frequency.notna().all()


def test_any_size_of_a_wide_table_can_be_exported(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2500))).add_prefix("g")
    X["g7"], X["text"] = X.g7.astype("float32"), list("abc") * 20
    run(
        X, X.g0 + X.g1 > 0, "anova", budget=5, max_features=5, holdout=0.3, directory=tmp_path / "r"
    )
    result = open_run(tmp_path / "r")
    assert len(result.columns) == 2501
    assert len(result.export(tmp_path / "a.txt", size=777).read_text().split()) == 777
    table = pd.read_parquet(result.export(tmp_path / "all.parquet", size=2501))
    pd.testing.assert_frame_equal(table[X.columns[:20]], X.iloc[:, :20], check_dtype=False)
    for size in (0, 2502):
        with pytest.raises(OptionError, match="size"):
            result.export(tmp_path / "a.txt", size=size)


def test_a_size_keeps_groups_whole_where_it_can():
    ladder = Ladder(np.arange(8), np.array([0, 1, 1, 1, 4, 4, 6, 6]), 1, {})
    whole = [size for size in range(1, 9) if ladder.is_whole(ladder.mask(size))]
    assert whole == [1, 3, 4, 5, 6, 8]
    assert [ladder.mask(size).sum() for size in range(1, 9)] == list(range(1, 9))


def test_stability_fills_the_frequency():
    result = run(*planted(500), "anova", stability=3, max_features=4)
    assert result.columns.frequency["strong"] == 1
    assert result.columns.frequency[NOISE].mean() < 0.3
    assert len(result.stability["resamples"]) == 3
    with pytest.raises(OptionError, match="stability"):
        Study(stability=-1)


def test_a_users_scorer_gets_an_interval():
    gap = run(*planted(), max_features=1, scoring=make_scorer(f1_score)).difference
    assert gap["low"] < gap["value"] < gap["high"] < 0


def test_a_selector_ranks_and_weighs_its_columns():
    X, y = planted(600)
    selector = FeatureSelector("forward", estimator="linear", max_features=2, n_jobs=1).fit(X, y)
    assert ((selector.ranking_ == 1) == selector.support_).all()
    assert ((selector.feature_importances_ > 0) == selector.support_).all()
    assert X.columns[selector.feature_importances_.argmax()] == "strong"
    assert selector.ranking_[X.columns.get_loc("slight")] <= 3


def test_importances_honour_weights_and_a_model_that_needs_arrays():
    X = np.random.default_rng(0).normal(size=(400, 2))
    counts = np.arange(400) % 2
    y = np.where(counts, X[:, 0], X[:, 1]) > 0
    model = make_pipeline(FunctionTransformer(lambda X: X[:, ::-1]), LogisticRegression())
    selector = FeatureSelector("all", estimator=model, n_jobs=1).fit(X, y, sample_weight=counts)
    assert selector.feature_importances_ == pytest.approx([0.5, 0], abs=0.08)


def test_explain_prints_the_verdicts(limited):
    records = json.loads(explain(limited.directory, "--json").stdout)
    assert [each["column"] for each in records] == limited.columns.index.tolist()
    assert list(records[0]) == ["column", *limited.columns.columns]
    assert explain(limited.directory, "echo").stdout.startswith("echo: redundant")
    assert "Did you mean 'echo'" in explain(limited.directory, "ecko").stderr


def test_a_released_run_says_what_it_lacks(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/run-format-1", tmp_path / "run")
    for name in ("columns", "sizes", "difference"):
        with pytest.raises(RunFolderError, match="earlier featsift"):
            getattr(open_run(folder), name)
    assert explain(folder).exit_code == 2
    CliRunner().invoke(main, ["report", str(folder)], catch_exceptions=False)
    assert "earlier featsift" in (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "n_units", "copies"),
    [("accuracy", 60, 1), ("balanced_accuracy", 100, 4), ("roc_auc", 150, 1), ("r2", 150, 1)],
)
def test_the_interval_covers_the_true_difference(name, n_units, copies):
    """Two fixed models, on many samples of a known population with weights and repeated rows."""
    rng, size = np.random.default_rng(0), 100_000
    signals = rng.normal(size=(2, size))
    margins = [signals[0], signals[0] + 0.5 * signals[1]]
    y = margins[1] + rng.normal(0, 0.7, size)
    data = Dataset.build(
        signals.T, y if name == "r2" else y > 0, sample_weight=1 + 2 * (signals[1] > 0)
    )
    scoring, truth = Scoring.resolve(name, data), truth_of(data)
    first, second = (
        HeldOut(truth, each[:, None], None)
        if name == "r2"
        else HeldOut(truth, np.column_stack([-each, each]), (each > 0).astype(np.int64))
        for each in margins
    )
    true, covered = first.score(scoring) - second.score(scoring), []
    for _ in range(200):
        rows = rng.integers(size, size=n_units).repeat(copies)
        _, low, high = paired.losses(first.take(rows), [second.take(rows)], rows, scoring)[0]
        covered.append(low <= true <= high)
    assert 0.91 <= np.mean(covered) <= 0.995
