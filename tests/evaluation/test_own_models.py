"""A user's own model scores as it does in its library, on any table, and deploys without us."""

import subprocess
import sys
from importlib.util import find_spec

import joblib
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier as Histogram
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import accuracy_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from xgboost import XGBClassifier

from featsift import Evaluator, FeatureSelector, SearchSpace, Study, Table, open_run, read_table
from featsift.errors import ColumnError, DataError, MissingExtraError, OptionError
from featsift.evaluation.models.libraries import LightGBM
from featsift.runs.storage.identity import describe
from featsift.tables import read_test

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(240, 3)), columns=list("abc"))
X.insert(2, "shop", RNG.integers(6, size=240))
SIGNAL = X.a + X.b + X.shop % 2 + 0.5 * RNG.normal(size=240)
Y = (SIGNAL > 0.5).astype(int)
NO_A, FOLDS = np.array([False, True, True, True]), KFold(2)
MESSY = pd.DataFrame(
    {
        "dose [mg]": X.a.where(X.c < 1).mask(X.c < -2, np.inf),
        "joined, day": pd.Timestamp("2020") + pd.to_timedelta((9 * X.b).round(), "D"),
        "<shop>": pd.Series(list("uvwxyz")).take(X.shop).reset_index(drop=True).where(X.c > -1),
        "wait": pd.to_timedelta(X.c.round(1), "h"),
        "member": (X.c > 0).astype("boolean").mask(X.a > 1),
    }
)


def light(**params):
    return LGBMClassifier(n_estimators=8, min_child_samples=5, verbose=-1, n_jobs=1, **params)


def extreme(**params):
    return XGBClassifier(n_estimators=8, n_jobs=1, **params)


def cat(**params):
    model = pytest.importorskip("catboost").CatBoostClassifier
    return model(iterations=8, verbose=0, thread_count=1, allow_writing_files=False, **params)


def histogram(**params):
    return Histogram(max_iter=8, **params)


def ours(model, X=X, y=Y, mask=None, scoring="neg_log_loss", n_jobs=1, **options):
    with Evaluator(X, y, estimator=model, scoring=scoring, cv=FOLDS, n_jobs=n_jobs, **options) as e:
        return e.score(np.ones(X.shape[1], bool) if mask is None else mask)[0]


def theirs(model, X=X, y=Y, scoring="neg_log_loss", **options):
    scores = cross_val_score(model, X, y, cv=FOLDS, scoring=scoring, error_score="raise", **options)
    return pytest.approx(scores.mean(), abs=1e-6)


def study(model, table, **options):
    return Study("all", estimator=model, cv=2, holdout=0.25, n_jobs=1, **options).run(table)


@pytest.mark.parametrize("make", [light, extreme, cat, histogram])
def test_text_and_any_labels_score_as_categories_and_codes(make):
    text = X.assign(shop="no. " + X.shop.astype(str))
    plain = make(cat_features=("shop",)) if make is cat else make()
    expected = theirs(plain, text.astype({"shop": "category"}))
    assert ours(make(), text.add_suffix(" [x]"), Y.map({0: 0.5, 1: 2.5})) == expected


@pytest.mark.parametrize(
    ("make", "name", "whole", "subset"),
    [
        (light, "monotone_constraints", [1, -1, 0, 0], [-1, 0, 0]),
        (light, "mc", "1,-1,0,0", [-1, 0, 0]),
        (light, "interaction_constraints", [[0, 1], [2, 3]], [[0], [1, 2]]),
        (extreme, "monotone_constraints", {"a": 1, "b": -1}, (-1, 0, 0)),
        (extreme, "monotone_constraints", "(1,-1)", (-1, 0, 0)),
        (extreme, "interaction_constraints", [["a", "b"], ["shop", "c"]], "[[0], [1, 2]]"),
        (cat, "monotone_constraints", "a:1,b:-1", "(-1,0,0)"),
        (cat, "cat_features", [2], (1,)),
        (histogram, "categorical_features", [False, False, True, False], [1]),
        (histogram, "monotonic_cst", {"a": 1, "b": -1}, [-1, 0, 0]),
        (histogram, "interaction_cst", [{0, 1}], [{0}]),
    ],
)
def test_parameters_follow_their_columns(make, name, whole, subset):
    assert ours(make(**{name: whole}), mask=NO_A) == theirs(make(**{name: subset}), X.loc[:, NO_A])


def test_lightgbm_leaves_unused_what_is_in_no_group():
    unused = ours(light(interaction_constraints=[[0]]), mask=NO_A, scoring="roc_auc")
    assert unused == 0.5


def test_positions_follow_through_a_pipeline_or_are_refused():
    def pipeline(signs):
        front = make_column_transformer((OrdinalEncoder(), ["shop"]), remainder="passthrough")
        return make_pipeline(front, histogram(monotonic_cst=signs))

    assert ours(pipeline([0, 1, -1, 0]), mask=NO_A) == theirs(pipeline([0, -1, 0]), X.loc[:, NO_A])
    with pytest.raises(OptionError, match="cannot follow"):
        ours(make_pipeline(PCA(), histogram(monotonic_cst=[1, 0, 0, 0])), mask=NO_A)


def test_a_fixed_parameter_follows_past_the_audit():
    table = Table(X.assign(same=1)[["same", *X]], Y)
    space = SearchSpace(params={"monotone_constraints": "0,1,-1,0,0", "feature_fraction": 0.9})
    fitted = study(light(), table, space=space).model.estimator_.booster_.params
    assert (fitted["monotone_constraints"], fitted["feature_fraction"]) == ([1, -1, 0, 0], 0.9)
    assert describe(extreme(eta=0.1)) != describe(extreme(eta=0.2))
    assert describe(light(feature_fraction=0.1)) != describe(light(feature_fraction=0.2))


@pytest.mark.parametrize("make", [light, cat, histogram])
def test_class_weights_mean_the_labels(make):
    name, labels = "class_weights" if make is cat else "class_weight", Y.map({0: "z", 1: "a"})
    weights = (5, 1) if make is cat else {0: 5, 1: 1}
    assert ours(make(**{name: {"a": 5, "z": 1}}), y=labels) == theirs(
        make(**{name: weights}), y=1 - Y
    )


@pytest.mark.parametrize("role", ["groups", "times"])
@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: GridSearchCV(model, {}, cv=2)])
def test_early_stopping_keeps_to_groups_and_time(role, wrap, monkeypatch, tmp_path):
    cuts, fit = [], LightGBM.fit

    def recording(self, model, train, valid, categorical):
        if not (train.X[:, 0] % 0.5).any():  # Subsets without the first column are fitted too.
            cuts.append((set(train.X[:, 0]), set(valid.X[:, 0])))
        return fit(self, model, train, valid, categorical)

    monkeypatch.setattr(LightGBM, "fit", recording)
    unit = RNG.permutation(240) // 4
    table = Table(X.assign(a=unit * 0.5), Y, **{role: unit}, allowed=["a"])
    study(wrap(light(early_stopping_round=2)), table).export(tmp_path / "m.joblib", refit=True)
    assert cuts and not any(train & valid for train, valid in cuts)
    assert role == "groups" or all(max(train) < min(valid) for train, valid in cuts)


@pytest.mark.parametrize("make", [light, extreme, cat])
def test_early_stopping_logs_nothing_to_standard_output(make, capfd):
    loud = make(early_stopping_rounds=2).set_params(verbose=2)
    ours(loud)
    printed = capfd.readouterr()
    assert printed.err and not printed.out


@pytest.mark.parametrize("name", ["dose [mg]", "<shop>"])
def test_a_column_that_fails_is_named(name):
    with pytest.raises(ColumnError) as raised:
        FeatureSelector(estimator=GaussianNB(), n_jobs=1).fit(X.join(MESSY[name]), Y)
    assert f"column {name!r}" in str(raised.value) and "--drop" in str(raised.value)


def test_a_constraint_that_would_abort_lightgbm_names_its_column():
    with pytest.raises(ColumnError, match=r"'<shop>'.*monotone"):
        ours(light(monotone_constraints={"<shop>": 1}), MESSY)


def test_too_few_columns_or_a_bad_setting_spoil_only_their_candidate():
    evaluator = Evaluator(X, Y, estimator=make_pipeline(PCA(2), LogisticRegression()), n_jobs=1)
    settings = [{}, {}, {"logisticregression__C": -1}]
    scores = evaluator.score([NO_A, ~NO_A, NO_A], settings)
    assert np.isnan(scores).tolist() == [False, True, True]


@pytest.mark.parametrize("scoring", ["roc_auc", "average_precision", "roc_auc_ovr", "f1"])
def test_rankings_are_those_of_scikit_learn(scoring):
    model = SGDClassifier(loss="modified_huber", random_state=0)
    assert ours(model, scoring=scoring) == theirs(model, scoring=scoring)


def test_ensembles_searches_and_routing_take_weights(tmp_path):
    weights, members = RNG.uniform(size=240), [("a", GaussianNB()), ("b", extreme())]
    with config_context(enable_metadata_routing=True):
        steps = StandardScaler(), LogisticRegression()
        routed = make_pipeline(*(step.set_fit_request(sample_weight=True) for step in steps))
    for model in (
        StackingClassifier(members, cv=2),
        VotingClassifier(members, voting="soft"),
        GridSearchCV(extreme(), {"max_depth": [1, 2]}, cv=2),
        routed,
    ):
        expected = []
        for train, test in FOLDS.split(X):
            with config_context(enable_metadata_routing=model is routed):
                model.fit(X.iloc[train], Y[train], sample_weight=weights[train])
            expected.append(np.average(model.predict(X.iloc[test]) == Y[test], 0, weights[test]))
        score = ours(model, scoring="accuracy", sample_weight=weights)
        assert score == pytest.approx(np.mean(expected))
    vote = VotingClassifier([("a", routed), ("b", make_pipeline(PCA(), light()))], voting="soft")
    result = study(vote, Table(X, Y, weights=weights), directory=tmp_path)
    assert open_run(tmp_path).predict(X).equals(result.predict(X))
    assert (
        joblib.load(open_run(tmp_path).export(tmp_path / "m.joblib", refit=True)).score(X, Y) > 0.7
    )


def test_fold_scores_are_kept_however_folds_are_shared_out(tmp_path):
    expected = cross_val_score(GaussianNB(), X, Y, cv=KFold(3))
    options = {"estimator": GaussianNB(), "cv": KFold(3)}
    history = FeatureSelector("all", n_jobs=2, **options).fit(X, Y).history_
    assert history.fold_scores[0] == pytest.approx(expected)
    result = study("knn", Table(X, Y), directory=tmp_path)
    assert open_run(tmp_path).history.fold_scores.equals(result.history.fold_scores)


def test_weights_reach_the_held_out_score(tmp_path):
    rows = X.assign(w=RNG.uniform(size=240) ** 3, y=Y)
    rows[:160].to_csv(tmp_path / "train.csv", index=False)
    rows[160:].to_csv(tmp_path / "test.csv", index=False)
    table = read_table(tmp_path / "train.csv", "y", weight="w")
    test = read_test(tmp_path / "test.csv", table)
    result = Study("all", estimator=GaussianNB(), n_jobs=1).run(table, test)
    predicted = GaussianNB().fit(X[:160], Y[:160], rows.w[:160]).predict(X[160:])
    expected = accuracy_score(Y[160:], predicted, sample_weight=rows.w[160:])
    assert result.holdout["accuracy"] == pytest.approx(expected) and "w" in result.excluded
    with pytest.raises(DataError, match="'a' must be numbers from 0"):
        Table(X, Y, weights="a")


def test_a_pipeline_gets_the_trained_category_codes():
    front = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["<shop>"]))
    table = Table(MESSY.astype({"<shop>": "category"}), Y)
    model = study(make_pipeline(front, light()), table).model
    given = model.inputs(MESSY[:3].assign(**{"<shop>": ["a", "z", None]}))["<shop>"]
    assert given.cat.codes.tolist() == [6, 5, -1] and given[0] == "a"


def test_exports_predict_the_same_without_featsift(tmp_path):
    two, rare = Y.map({0: "no", 1: "yes"}), np.where(SIGNAL > 2, "yes", "no")
    three = pd.cut(SIGNAL, [-9, -1.5, 2, 9], labels=["low", "mid", "high"]).astype(str)
    codes = make_pipeline(FunctionTransformer(pd.get_dummies), light())
    cases = [
        (light(), MESSY, two),
        (extreme(), MESSY, three),
        (histogram(), MESSY, rare),
        (LGBMRegressor(n_estimators=5), MESSY, SIGNAL),
        (StackingClassifier([("a", extreme()), ("b", light())], cv=2), MESSY, two),
        (codes, MESSY[["<shop>", "dose [mg]"]].astype({"<shop>": "category"}), Y),
        *([(cat(), MESSY, three)] if find_spec("catboost") else []),
    ]
    expected = []
    for number, (model, table, y) in enumerate(cases):
        new = MESSY if model is codes else MESSY.replace("u", "new").astype({"joined, day": str})
        result = study(model, Table(table, y, allowed=table), directory=tmp_path / f"run{number}")
        stored = open_run(tmp_path / f"run{number}", trust=model is codes)
        shares = result.model.predict_proba(new) if y is not SIGNAL else None
        path = stored.export(tmp_path / f"{number}.joblib")
        expected.append((path, new.iloc[:, ::-1], result.model.predict(new), shares))
    joblib.dump(expected, tmp_path / "expected")
    script = f"""
import sys; sys.modules["featsift"] = None
import joblib, numpy as np, sklearn.pipeline
for path, rows, labels, shares in joblib.load({str(tmp_path / "expected")!r}):
    model = joblib.load(path)
    assert type(model) is sklearn.pipeline.Pipeline
    assert model.predict(rows).tolist() == labels.tolist(), path
    assert model.predict(rows[:1]).tolist() == labels[:1].tolist(), path
    assert shares is None or np.allclose(model.predict_proba(rows), shares), path
"""
    subprocess.run([sys.executable, "-W", "error::DeprecationWarning", "-c", script], check=True)
    with pytest.raises(OptionError, match="KNeighborsClassifier"):
        study("knn", Table(X, Y)).export(tmp_path / "knn.joblib")


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost"])
def test_names_suit_the_task_or_say_what_to_install(name, monkeypatch):
    pytest.importorskip(name)
    space = SearchSpace(params={"n_estimators": 20, "learning_rate": 0.3})
    selector = FeatureSelector("all", estimator=name, space=space, cv=2, n_jobs=1)
    assert selector.fit(MESSY, SIGNAL).best_score_ > 0.3
    monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(MissingExtraError, match=rf"\[{name}\]"):
        selector.fit(X, Y)
