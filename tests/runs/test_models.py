"""What is exported is what was scored, and opening it runs nobody's code."""

import csv
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from fixtures.samples import OwnModel, mixed, numeric, planted, run, split_of
from sklearn import calibration, ensemble, linear_model, neighbors, preprocessing, svm
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from featsift import SearchSpace, Table, classifiers, load_model, open_run, read_table
from featsift.errors import DataError, OptionError, RunFolderError, UntrustedModelError
from featsift.runs.storage.model_files import save_model


def exported(X, y, folder, trust=False, **options):
    """Run a study, and check its reloaded export against the reported score."""
    result = run(X, y, directory=folder / "run", **{"budget": 4} | options)
    model = load_model(open_run(folder / "run", trust).export(folder / "model.skops"), trust)
    held = split_of(Table(X, y), 0.25).held_rows
    rows, truth = X.iloc[held][result.features[::-1]], np.asarray(y)[held]
    if result.task == "regression":
        assert r2_score(truth, model.predict(rows)) == pytest.approx(
            result.holdout["r2"], abs=1e-14
        )
    else:
        assert accuracy_score(truth, model.predict(rows)) == result.holdout["accuracy"]
        np.testing.assert_array_equal(model.predict_proba(X), result.model.predict_proba(X))
    assert result.failures == 0
    return result, model


@pytest.mark.parametrize("name", ["knn", "linear", "tree", "forest", "boosting", "anfis"])
def test_built_in_models_on_mixed_columns(name, tmp_path):
    X, y = mixed()
    result, model = exported(X, y, tmp_path, estimator=name, keep=["colour", "size", "town", "day"])
    assert result.holdout["accuracy"] >= 0.75
    strangers = X.assign(colour="mauve", town=None, size=np.where(y == "sick", 4, -2))
    assert set(model.predict(strangers)) <= {"sick", "well"}
    assert np.isfinite(model.predict_proba(strangers)).all()


@pytest.mark.parametrize("name", ["knn", "linear", "tree", "forest", "boosting"])
def test_built_in_regressors(name, tmp_path):
    result, _ = exported(*numeric(), tmp_path, estimator=name, keep=["c1", "c4"])
    assert result.holdout["r2"] > 0.6


def test_a_network_and_its_int8_weights(tmp_path):
    pytest.importorskip("jax")
    X, y = mixed()
    space = SearchSpace(params={"epochs": 15})
    _, model = exported(X, y, tmp_path, method="all", estimator="ffnn", space=space, cv=2)
    model.estimator_ = model.estimator_.quantized()
    save_model(model, tmp_path / "run" / "model.skops")
    reloaded = open_run(tmp_path / "run").model
    assert np.dtype("int8") in {weights.dtype for weights in reloaded.estimator_.weights_}
    np.testing.assert_array_equal(reloaded.predict_proba(X), model.predict_proba(X))


def test_the_export_has_the_winning_hyperparameters(tmp_path):
    space = SearchSpace(params={"n_neighbors": [1, 21], "scaling": "quantile"})
    result, model = exported(*planted(), tmp_path, space=space, budget=20)
    assert result.params == {"n_neighbors": 21, "scaling": "quantile"}
    assert (model.estimator_.n_neighbors, model.estimator_.scaling) == (21, "quantile")
    listing = json.loads(result.export(tmp_path / "subset.json").read_text())
    assert (listing["features"], listing["params"]) == (result.features, result.params)
    refitted = load_model(open_run(tmp_path / "run").export(tmp_path / "all.skops", refit=True))
    assert (len(model.estimator_.points_), len(refitted.estimator_.points_)) == (90, 120)
    assert refitted.estimator_.n_neighbors == 21


@pytest.mark.parametrize(
    ("words", "numbers"),
    [
        (["colour", "town"], ["id", "size", "count"]),
        ([1, 3], [0, 2, -1]),
        (make_column_selector("colour|town"), make_column_selector(dtype_include="number")),
    ],
    ids=["names", "positions", "selectors"],
)
def test_a_column_transformer_follows_removals_by_the_audit_and_the_search(
    words, numbers, tmp_path
):
    X, y = mixed()
    X = X.assign(id=np.arange(160))[["id", "colour", "size", "town", "count"]].astype(
        {"count": float}
    )
    encoder = preprocessing.OneHotEncoder(handle_unknown="ignore")
    columns = make_column_transformer((encoder, words), (SimpleImputer(), numbers))
    estimator = make_pipeline(columns, linear_model.LogisticRegression())
    result, model = exported(X, y, tmp_path, method="forward", estimator=estimator, budget=10)
    assert list(result.excluded) == ["id"]
    assert {"colour", "size"} <= set(result.features)
    assert {"onehotencoder__colour_red", "simpleimputer__size"} <= set(
        model.estimator_[0].get_feature_names_out()
    )
    assert result.all_features["accuracy"] > 0.8


FOREST = ensemble.RandomForestClassifier(3)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        make_pipeline(preprocessing.QuantileTransformer(n_quantiles=9), PCA(), svm.SVC()),
        make_pipeline(
            preprocessing.FunctionTransformer(np.arcsinh), neighbors.KNeighborsClassifier()
        ),
        ensemble.VotingClassifier([("a", FOREST), ("b", GaussianNB())]),
        ensemble.GradientBoostingClassifier(n_estimators=3),
        ensemble.GradientBoostingRegressor(n_estimators=3),
        ensemble.HistGradientBoostingClassifier(max_iter=3),
        ensemble.HistGradientBoostingRegressor(max_iter=3),
        linear_model.SGDClassifier(),
        linear_model.RidgeClassifier(),
        linear_model.LassoCV(),
        MLPClassifier(3, max_iter=3),
        MLPClassifier(3, max_iter=3, solver="sgd"),
        calibration.CalibratedClassifierCV(svm.LinearSVC(), cv=2),
        GridSearchCV(GaussianNB(), {"var_smoothing": [0.1]}, cv=StratifiedKFold(2), scoring="f1"),
        classifiers.WeightedVoting([FOREST, "knn"]),
    ],
    ids=lambda each: type(each).__name__,
)
def test_common_models_load_without_trust(estimator, tmp_path):
    X, y = numeric() if get_tags(estimator).estimator_type == "regressor" else planted()
    save_model(estimator.fit(X, y), tmp_path / "model.skops")
    np.testing.assert_array_equal(
        load_model(tmp_path / "model.skops").predict(X), estimator.predict(X)
    )


def test_an_own_class_loads_only_with_trust(tmp_path):
    X, y = planted()
    result, _ = exported(X, y, tmp_path, trust=True, estimator=OwnModel())
    stranger = open_run(tmp_path / "run")
    assert stranger.export(tmp_path / "columns.txt").read_text().split() == result.features
    with pytest.raises(UntrustedModelError, match=r"OwnModel.*--trust"):
        stranger.predict(X)
    again = run(X, y, estimator=OwnModel(), budget=4, directory=tmp_path / "run")
    assert again.predict(X).equals(result.predict(X))


@pytest.mark.parametrize("module", ["noisy", "sklearn.metrics._scorer"])
def test_a_foreign_class_is_refused_without_importing_its_module(module, tmp_path, monkeypatch):
    (tmp_path / "noisy.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    save_model(OwnModel(), tmp_path / "own.skops")
    with (
        zipfile.ZipFile(tmp_path / "own.skops") as own,
        zipfile.ZipFile(tmp_path / "other.skops", "w") as other,
    ):
        other.writestr(
            "schema.json",
            own.read("schema.json")
            .replace(b"fixtures.samples", module.encode())
            .replace(b"OwnModel", b"partial"),
        )
    with pytest.raises(UntrustedModelError, match=f"{module}.partial"):
        load_model(tmp_path / "other.skops")


def test_a_model_that_cannot_be_stored_costs_only_the_model(tmp_path):
    estimator = make_pipeline(preprocessing.FunctionTransformer(lambda X: X), GaussianNB())
    result = run(*planted(), estimator=estimator, budget=2, directory=tmp_path)
    assert "holds a lambda" in open_run(tmp_path).notes[-1]
    with pytest.raises(OptionError, match="holds a lambda"):
        result.export(tmp_path / "mine.skops")


def test_tables_are_exported_whole_and_formulas_stay_text(tmp_path):
    X, y = planted()
    cells = np.array(["=1+1", "@x", "-2+3", "-2.5", "plain", "\t=1"])[np.arange(120) % 6]
    X = X[["c1"]].assign(**{"=name": cells, "target": X["c4"]})
    result = run(X, np.array(["+yes", "no"])[y], "all")
    header, *rows = csv.reader(result.export(tmp_path / "table.csv").read_text().splitlines())
    assert header == ["c1", "'=name", "target", "target (target)"]
    assert [row[1] for row in rows[:6]] == ["'=1+1", "'@x", "'-2+3", "-2.5", "plain", "'\t=1"]
    assert {row[3] for row in rows} == {"+yes", "no"}
    assert [float(row[0]) for row in rows] == X["c1"].tolist()
    pd.testing.assert_frame_equal(
        pd.read_parquet(result.export(tmp_path / "table.parquet")).iloc[:, :3], X
    )


def test_mistakes_in_export_and_predict_are_explained(tmp_path):
    X, y = numeric()
    result = run(X, y, directory=tmp_path, keep=["c1"])
    with pytest.raises(OptionError, match="End it in one of"):
        result.export(tmp_path / "model.pkl")
    with pytest.raises(OptionError, match="part of the run"):
        result.export(tmp_path / "result.json")
    with pytest.raises(OptionError, match="no class probabilities"):
        result.predict(X, proba=True)
    with pytest.raises(DataError, match=r"lacks.*c1"):
        result.predict(X.drop(columns="c1"))
    with pytest.raises(RunFolderError, match="Cannot load"):
        load_model(tmp_path / "study.json")


def test_a_long_table_is_exported_to_the_last_digit(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"fine": rng.normal(size=1200) * 10.0 ** rng.integers(-300, 300, 1200)})
    X["whole"] = rng.integers(9, size=1200).astype(float)
    X.loc[:2, "fine"] = [np.nan, -np.inf, 3.0]
    result = run(X, rng.integers(2, size=1200), "all", estimator="tree")
    stored = pd.read_csv(result.export(tmp_path / "t.csv"), engine="pyarrow")
    pd.testing.assert_frame_equal(stored[list(X)], X, check_exact=True)


def test_a_stored_model_of_a_wide_file_predicts_for_any_form_of_it(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 1100))).add_prefix("gene ")
    X.assign(sick=X["gene 1050"] + X["gene 7"] > 0).to_csv(tmp_path / "train.csv", index=False)
    table = read_table(tmp_path / "train.csv", "sick")
    expected = run(table, None, "anova", directory=tmp_path / "run").predict(X)
    X.to_csv(tmp_path / "bare.csv", index=False, header=False)
    X.iloc[:, ::-1].to_parquet(tmp_path / "reversed.parquet")
    X.rename(columns=str.upper).to_parquet(tmp_path / "capitals.parquet")
    stored = open_run(tmp_path / "run")
    for name in ("bare.csv", "reversed.parquet", "capitals.parquet"):
        pd.testing.assert_frame_equal(stored.predict(tmp_path / name), expected)
