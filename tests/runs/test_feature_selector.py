"""FeatureSelector as scikit-learn users meet it."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fixtures.samples import SIGNAL, mixed, numeric, planted
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from featsift import FeatureSelector, SearchSpace
from featsift.errors import OptionError

# Weights do not stand for copies of rows: copies change the folds, and a row's neighbours.
EXEMPT = {
    f"check_sample_weight_equivalence_on_{kind}_data": "folds and neighbours depend on the rows"
    for kind in ("dense", "sparse")
}


def selector(method="forward", **options):
    return FeatureSelector(method, **{"estimator": "knn", "max_features": 2, "n_jobs": 1} | options)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator", [FeatureSelector(), selector("grey-wolf", budget=8)], ids=["defaults", "grey-wolf"]
)
def test_scikit_learn_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=EXEMPT, on_fail=None)
    assert len(results) > 40
    assert {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    } == {}


def test_in_a_pipeline_under_grid_search():
    pipeline = make_pipeline(selector(), LogisticRegression()).set_output(transform="pandas")
    search = GridSearchCV(pipeline, {"featureselector__max_features": [1, 2]}, cv=3)
    best = search.fit(*planted(240)).best_estimator_
    assert best[-1].feature_names_in_.tolist() == SIGNAL
    assert search.best_score_ > 0.85


def test_every_container_gives_the_same_columns_back_in_its_own_kind():
    polars = pytest.importorskip("polars")
    X, y = planted()
    X.index += 1000
    pd.testing.assert_frame_equal(selector().fit_transform(X, y), X[SIGNAL])
    assert (
        selector()
        .fit_transform(polars.from_pandas(X), polars.Series(y))
        .equals(polars.from_pandas(X[SIGNAL]))
    )
    np.testing.assert_array_equal(selector().fit_transform(X.to_numpy().tolist(), y), X[SIGNAL])
    np.testing.assert_array_equal(
        selector().fit_transform(sparse.csr_array(X), y).toarray(), X[SIGNAL]
    )
    named = selector().set_output(transform="pandas").fit_transform(X.to_numpy(), y)
    assert named.columns.tolist() == ["x1", "x4"]


def test_transform_keeps_types_and_gaps_and_survives_pickling():
    X, y = mixed()
    fitted = pickle.loads(pickle.dumps(selector("all", max_features=None).fit(X, y)))
    pd.testing.assert_frame_equal(fitted.transform(X), X)


def test_a_numeric_target():
    fitted = selector().fit(*numeric())
    assert (fitted.get_feature_names_out().tolist(), fitted.scoring_) == (SIGNAL, "r2")


def test_fit_leaves_the_users_estimator_alone_and_seeds_its_copy():
    model = ExtraTreeClassifier()
    first, second = (selector(estimator=model).fit(*planted()) for _ in range(2))
    assert first.history_.equals(second.history_)
    assert model.random_state is None
    assert not hasattr(model, "tree_")


def test_splitters_and_pipeline_steps_are_seeded_too():
    space = SearchSpace(params={"step": [ExtraTreeClassifier(), ExtraTreeClassifier(max_depth=3)]})
    options = {"estimator": Pipeline([("step", GaussianNB())]), "cv": KFold(2, shuffle=True)}
    first, second = (
        selector("random", budget=8, space=space, **options).fit(*planted()) for _ in range(2)
    )
    assert first.history_["score"].equals(second.history_["score"])
    assert first.estimator_.estimator[0].random_state == 0


def test_automatic_choices_follow_the_data_and_are_stored():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (300, 3))
    ring = np.hypot(X[:, 0], X[:, 1]) < 0.45
    fitted = selector(estimator="auto").fit(X, ring)
    assert fitted.estimator_name_ in ("knn", "boosting")
    assert fitted.scoring_ == "balanced_accuracy"
    assert fitted.estimator_.balanced
    assert any(fitted.estimator_name_ in note for note in fitted.notes_)


@pytest.mark.parametrize(
    "scoring", ["neg_mean_squared_error", lambda m, X, y: -((m.predict(X) - y) ** 2).mean()]
)
def test_the_fitness_has_no_unit(scoring):
    X, y = numeric()
    small, large = (selector(scoring=scoring).fit(X, y * unit).history_ for unit in (1e-4, 1e6))
    np.testing.assert_allclose(small["fitness"], large["fitness"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "hgs"}, "Did you mean 'hgso'"),
        ({"keep": ["c0", "c1", "c2"]}, "Raise max_features to at least 3"),
        ({"keep": ["c11"]}, "Did you mean 'c1'"),
        ({"space": SearchSpace(max_features=3)}, "Give it once"),
        ({"space": SearchSpace(params={"var_smoothin": 1})}, "Did you mean 'var_smoothing'"),
        ({"tune": "tpe"}, "nothing to tune"),
        ({"tune": "mrmr"}, "Unknown tuner"),
        ({"size_weight": 1}, "size_weight"),
        ({"task": "regresion"}, "Did you mean 'regression'"),
        (
            {
                "tune": "grid",
                "space": SearchSpace(params={"var_smoothing": {"low": 0.1, "high": 1.0}}),
            },
            "a step",
        ),
    ],
)
def test_bad_options_fail_before_any_fit(options, message, monkeypatch):
    monkeypatch.setattr(GaussianNB, "fit", lambda *_: pytest.fail("a model was fitted"))
    with pytest.raises(OptionError, match=message):
        selector(estimator=GaussianNB(), **options).fit(*planted())
