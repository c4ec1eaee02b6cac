import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits, load_wine, make_friedman1
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import KFold, ShuffleSplit, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import minmax_scale
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from featsift import classifiers as models
from featsift.classifiers.base import Rows


def as_rows(X, y, n_classes, categorical=()):
    is_category = np.isin(np.arange(X.shape[1]), categorical)
    return Rows(np.ascontiguousarray(X, float), is_category, y, n_classes, np.ones(len(y)))


@pytest.mark.parametrize(
    "cv", [KFold(4, shuffle=True, random_state=0), ShuffleSplit(2, random_state=0)]
)
@pytest.mark.parametrize(
    ("ours", "plain", "params"),
    [
        (models.KNNClassifier(), KNeighborsClassifier(), {}),
        (
            models.KNNClassifier(),
            KNeighborsClassifier(),
            {"n_neighbors": 8, "p": 1, "weights": "distance"},
        ),
        (models.KNNRegressor(), KNeighborsRegressor(), {"n_neighbors": 3}),
        (models.LinearClassifier(), RidgeClassifier(), {}),
        (models.LinearClassifier(), RidgeClassifier(), {"class_weight": "balanced", "alpha": 0.1}),
        (models.LinearRegressor(), Ridge(), {}),
    ],
)
@pytest.mark.parametrize("n_columns", [8, 400])
def test_batch_path_equals_scikit_learn(ours, plain, params, cv, n_columns):
    rng = np.random.default_rng(0)
    X = minmax_scale(rng.normal(size=(120, n_columns)))
    classifies = hasattr(ours, "predict_proba")
    y = X[:, 0] + X[:, 1] + rng.normal(0, 0.1, 120)
    y = np.digitize(y, [0.7, 1.0, 1.1]) if classifies else y
    masks, folds = rng.random((3, n_columns)) < 0.6, list(cv.split(X))
    outputs = ours.batch_predictor(as_rows(X, y, 4 * classifies), folds)(masks, [params] * 3)
    for mask, output in zip(masks, outputs, strict=True):
        model = clone(plain).set_params(**params)
        expected = [
            model.fit(X[train][:, mask], y[train]).predict(X[test][:, mask])
            for train, test in folds
        ]
        assert np.allclose(
            output.argmax(axis=1) if classifies else output[:, 0], np.concatenate(expected)
        )


def test_linear_one_hot_encodes_categories():
    rng = np.random.default_rng(0)
    codes, number = rng.integers(4, size=90), minmax_scale(rng.random(90))
    y = np.array([3.0, -1.0, 5.0, 0.0])[codes] + number
    X, plain_X = np.column_stack([codes, number]), np.column_stack([np.eye(4)[codes], number])
    expected = Ridge().fit(plain_X, y).predict(plain_X)
    model, everyone = models.LinearRegressor(categorical_features=[0]), np.arange(90)
    assert np.allclose(model.fit(X, y).predict(X), expected)
    predictor = model.batch_predictor(as_rows(X, y, 0, [0]), [(everyone, everyone)])
    assert np.allclose(predictor(np.ones((1, 2), bool), [{}])[0, :, 0], expected)


def test_distance_ties_do_not_follow_file_order():
    y = np.repeat([0, 1], 200)
    shares = [
        models.KNNClassifier(random_state=seed)
        .fit(np.zeros((400, 1)), y)
        .predict_proba([[0]])[0, 1]
        for seed in range(40)
    ]
    assert 0.35 < np.mean(shares) < 0.65


@pytest.mark.parametrize("classifies", [True, False])
def test_tree_equals_scikit_learn_when_bins_lose_nothing(classifies):
    X, y = make_friedman1(250, noise=1, random_state=0)
    weights = np.random.default_rng(0).random(250) + 0.1
    ours, plain = models.TreeRegressor, DecisionTreeRegressor
    if classifies:
        y, ours, plain = np.digitize(y, [11, 17]), models.TreeClassifier, DecisionTreeClassifier
    fitted = [kind(max_depth=4, min_samples_leaf=9).fit(X, y, weights) for kind in (ours, plain)]
    assert np.allclose(fitted[0].predict(X), fitted[1].predict(X))
    assert np.allclose(fitted[0].feature_importances_, fitted[1].feature_importances_)


@pytest.mark.parametrize(
    ("ours", "plain", "load"),
    [
        (models.ForestClassifier(), RandomForestClassifier(random_state=0), load_digits),
        (
            models.ForestClassifier(random_cuts=True),
            RandomForestClassifier(random_state=0),
            load_wine,
        ),
        (
            models.ForestRegressor(),
            RandomForestRegressor(max_features="sqrt", random_state=0),
            load_diabetes,
        ),
        (models.BoostingClassifier(), HistGradientBoostingClassifier(max_iter=30), load_digits),
        (models.BoostingRegressor(), HistGradientBoostingRegressor(), load_diabetes),
    ],
)
def test_ensembles_score_as_well_as_scikit_learn(ours, plain, load):
    X, X_new, y, y_new = train_test_split(*load(return_X_y=True), random_state=0)
    assert ours.fit(X, y).score(X_new, y_new) > plain.fit(X, y).score(X_new, y_new) - 0.04


@pytest.mark.parametrize(
    "model", [models.TreeClassifier(), models.ForestClassifier(20), models.BoostingClassifier(10)]
)
def test_tree_batch_path_equals_a_plain_fit(model):
    rng = np.random.default_rng(0)
    X = rng.integers(6, size=(300, 6)).astype(float)
    y = (X[:, 1] + X[:, 4] + rng.normal(size=300) > 5).astype(np.int64)
    train, test, mask = np.arange(200), np.arange(200, 300), np.array([0, 1, 1, 0, 1, 0], bool)
    output = model.batch_predictor(as_rows(X, y, 2), [(train, test)])(mask[None], [{}])[0]
    assert np.allclose(
        output, model.fit(X[train][:, mask], y[train]).predict_proba(X[test][:, mask])
    )


@pytest.mark.parametrize("model", [models.KNNClassifier(1), models.ForestClassifier(30)])
def test_left_out_rows_never_see_their_own_unit(model):
    rng = np.random.default_rng(0)
    units = np.repeat(np.arange(150), 3)
    rows = as_rows(rng.random((150, 5))[units], rng.integers(2, size=150)[units], 2)

    def accuracy(units):
        output = model.left_out_predictor(rows, units)(np.ones((1, 5), bool), [{}])[0]
        return np.mean(output.argmax(axis=1) == rows.y)

    assert accuracy(units) < 0.62 < 0.9 < accuracy(np.arange(450))


def test_forest_is_the_same_on_any_number_of_threads():
    X, y = load_wine(return_X_y=True)
    one, four = (models.ForestClassifier(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 4))
    assert np.array_equal(one.values_, four.values_)
    assert np.array_equal(one.feature_importances_, four.feature_importances_)


def test_damaged_trees_are_refused():
    X, y = load_wine(return_X_y=True)
    model = models.TreeClassifier().fit(X, y)
    model.nodes_[0, 2] = 10**6
    with pytest.raises(ValueError, match="damaged"):
        model.predict(X)


@pytest.mark.parametrize(
    "model",
    [
        models.KNNClassifier(),
        models.KNNRegressor(),
        models.LinearClassifier(),
        models.LinearRegressor(),
        models.TreeClassifier(),
        models.ForestClassifier(10),
        models.BoostingClassifier(20),
        models.BoostingRegressor(20),
    ],
    ids=repr,
)
def test_scikit_learn_checks(model):
    exempt = {
        "check_sample_weight_equivalence_on_dense_data": "neighbours, draws and leaves count rows",
        "check_class_weight_classifiers": "class_weight is None or 'balanced'",
    }
    check_estimator(model, expected_failed_checks=exempt, on_skip=None)
