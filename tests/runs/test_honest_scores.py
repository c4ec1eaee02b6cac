"""The headline score comes from rows that nothing else saw."""

import numpy as np
import pandas as pd
import pytest
from fixtures.samples import SIGNAL, mixed, numeric, planted, run, split_of
from sklearn import metrics
from sklearn.multiclass import OutputCodeClassifier
from sklearn.naive_bayes import GaussianNB

from featsift import Int, SearchSpace, Study, Table
from featsift.classifiers import KNNClassifier
from featsift.errors import DataError, LeakError


def held_rows(table):
    return split_of(table, 0.25).held_rows


def assert_same_choices(first, second, X):
    assert first.history.equals(second.history)
    assert (first.features, first.params, first.estimator) == (
        second.features,
        second.params,
        second.estimator,
    )
    assert first.predict(X, proba=True).equals(second.predict(X, proba=True))
    assert first.holdout != second.holdout


@pytest.mark.parametrize(
    ("method", "estimator"), [("auto", "auto"), ("relieff", "knn"), ("hgso", "linear")]
)
def test_held_out_rows_influence_nothing(method, estimator):
    X, y = mixed()
    altered, held = X.copy(), held_rows(Table(X, y))
    altered.loc[held, "size"] = altered.loc[held, "size"] * -50 + 7
    altered.loc[held, "town"] = altered.loc[held, "town"] + " new"
    assert held_rows(Table(altered, y)).tolist() == held.tolist()
    space = SearchSpace(
        keep=["size"], params={"n_neighbors": Int(1, 9)} if estimator == "knn" else {}
    )
    first, second = (
        run(each, y, method, estimator=estimator, space=space) for each in (X, altered)
    )
    assert_same_choices(first, second, X)


def test_the_labels_of_a_test_table_influence_nothing():
    (X, y), (X_test, y_test) = mixed(), mixed(seed=1)
    first, second = (
        run(X, y, "mrmr", test=Table(X_test, labels))
        for labels in (y_test, y_test[::-1].to_numpy())
    )
    assert_same_choices(first, second, X)


def test_pure_noise_scores_a_half_though_the_search_score_is_high():
    held, searched = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        result = run(
            rng.normal(size=(80, 500)), np.arange(80) % 2, "anova", budget=8, random_state=seed
        )
        held.append(result.holdout["accuracy"])
        searched.append(result.search_score)
    # 400 held-out rows in all give a standard error of 0.025.
    assert np.mean(held) == pytest.approx(0.5, abs=0.075)
    assert np.mean(searched) > 0.75


@pytest.mark.parametrize("protocol", [{"holdout": 0.25}, {"nested": 3}], ids=["holdout", "nested"])
@pytest.mark.parametrize("relation", ["copies", "groups"])
def test_related_rows_cannot_be_memorised(relation, protocol):
    rng = np.random.default_rng(0)
    source = np.repeat(np.arange(200), 5)
    X, y = rng.normal(size=(200, 4))[source], rng.integers(2, size=200)[source]
    if relation == "groups":
        X = X + rng.normal(0, 1e-3, X.shape)
    result = run(
        Table(X, y, groups=source if relation == "groups" else None), None, "all", **protocol
    )
    assert max(result.holdout["accuracy"], result.search_score) < 0.68


def test_with_times_the_future_is_held_out():
    X, y = planted(200)
    times = np.random.default_rng(0).permutation(200)
    result = run(Table(X, np.where(times >= 150, 1 - y, y), times=times), None, "all")
    assert result.search_score > 0.75 > 0.25 > result.holdout["accuracy"]


def test_the_summary_equals_plain_scikit_learn_on_the_same_split():
    X, y = planted(200)
    y[:50] = 0
    result, held = run(X, y, "anova", estimator=GaussianNB()), held_rows(Table(X, y))
    for columns, scores in ((result.features, result.holdout), (X.columns, result.all_features)):
        model = GaussianNB().fit(X[columns].drop(held), np.delete(y, held))
        predicted, shares = (
            model.predict(X.loc[held, columns]),
            model.predict_proba(X.loc[held, columns]),
        )
        assert scores["f1"] == pytest.approx(metrics.f1_score(y[held], predicted))
        assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(y[held], shares[:, 1]))
    assert result.baseline["accuracy"] == pytest.approx(np.mean(y[held] == 0))
    low, high = result.intervals["accuracy"]
    assert low < result.holdout["accuracy"] < high


@pytest.mark.parametrize("make", [planted, numeric])
def test_small_tables_are_nested_and_each_fold_is_a_study_of_its_own(make):
    table, options = Table(*make()), {"estimator": "knn", "budget": 12, "cv": 3, "n_jobs": 1}
    result = Study("anova", **options).run(table)
    assert result.protocol == {
        "kind": "nested",
        "folds": 5,
        "search_rows": 120,
        "held_out_rows": 120,
    }
    parts = split_of(table, None).parts
    folds = [Study("anova", **options).run(table.take(a), table.take(b)) for a, b in parts]
    assert [fold["features"] for fold in result.nested["folds"]] == [
        fold.features for fold in folds
    ]
    metric = "accuracy" if make is planted else "mse"
    assert result.holdout[metric] == pytest.approx(
        np.mean([fold.holdout[metric] for fold in folds])
    )
    assert (
        result.nested["frequency"]["c1"] == np.mean(["c1" in fold.features for fold in folds]) == 1
    )


def test_a_test_table_with_repeats_and_an_unseen_class():
    (X, y), (fresh, labels) = planted(), planted(60, seed=1)
    labels[:6] = -1
    X_test, y_test = pd.concat([X[:30], fresh]), np.concatenate([y[:30], labels])
    result = run(X, y, "all", test=Table(X_test, y_test))
    hits = result.predict(X_test)["target"].to_numpy() == y_test
    assert result.holdout["accuracy"] == pytest.approx(hits.mean())
    assert result.holdout["recall"] == pytest.approx(hits[y_test == result.positive].mean())
    assert result.unseen["n_rows"] == 60
    assert result.unseen["accuracy"] == pytest.approx(hits[30:].mean())
    assert "Test rows that repeat a training row's features: 30." in result.notes


def test_a_model_that_gives_only_labels_has_no_auc():
    result = run(
        *planted(), estimator=OutputCodeClassifier(GaussianNB(), code_size=3), nested=2, budget=2
    )
    assert "roc_auc" not in result.holdout
    assert (result.details["roc"], result.holdout["accuracy"] > 0.6) == ([], True)


def test_a_rare_class_works_unless_nothing_else_would_be_left_to_train_on():
    X, y = planted()
    result = run(X, np.where(X.index < 2, 2, y), nested=3, budget=2)
    assert any("fewer rows than folds" in note for note in result.notes)
    assert result.details["per_class"]["rows"][2] == 2
    with pytest.raises(DataError, match="leaves only one class"):
        run(X, X.index == 0, nested=3)


def test_a_sample_is_searched_and_all_rows_are_fitted(monkeypatch):
    result = run(*planted(1200), "anova", max_rows=200)
    assert result.protocol["search_rows"] == 200
    assert len(result.model.estimator_.points_) == 900
    assert set(SIGNAL) <= set(result.features)
    assert any("sample of about 200 of the 900" in note for note in result.notes)
    monkeypatch.setattr(KNNClassifier, "max_rows", 400)
    capped = run(*planted(1200), "anova", max_rows=200)
    assert len(capped.model.estimator_.points_) == 400
    assert "The model was fitted on a sample of about 400 rows." in capped.notes


def test_the_audit_stops_a_leak_and_leaves_out_what_carries_nothing():
    X, y = planted()
    with pytest.raises(LeakError, match="--drop tell"):
        run(X.assign(tell=y * 3), y)
    result = run(X.assign(id=np.arange(120), one=1, twin=X["c1"], kept=2), y, keep=["kept"])
    assert (list(result.excluded), result.n_features) == (["id", "one", "twin"], 9)
    assert "kept" in result.features
