import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from featsift import Evaluator, FeatureSelector
from featsift.classifiers import (
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    TreeClassifier,
)
from featsift.classifiers.trees.moves import estimate_moves

MODELS = [TreeClassifier, ForestClassifier, BoostingClassifier]


def plain_boosting(X, targets, start, link, curvature, n_rounds, rate, n_leaves):
    """Newton boosting on scikit-learn's best-first trees, one for each column of `targets`."""
    margins = np.tile(start, (len(X), 1))
    for _ in range(n_rounds):
        guesses = link(margins)
        for output, weights in enumerate(curvature(guesses).T):
            steps = (targets - guesses)[:, output] / weights
            tree = DecisionTreeRegressor(max_leaf_nodes=n_leaves).fit(X, steps, weights)
            margins[:, output] += rate * tree.predict(X)
    return link(margins)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_equals_plain_newton_boosting(n_classes):
    rng = np.random.default_rng(0)
    X = rng.integers(12, size=(900, 11)).astype(float)
    y = X[:, 0] * (X[:, 9] > 4) + np.abs(X[:, 2] - 5) + rng.normal(0, 2, 900)
    settings = {"learning_rate": 0.3, "max_leaves": 5, "min_samples_leaf": 1, "subsample": 1}
    settings |= {"n_estimators": 5, "l2": 0, "max_features": None}
    if not n_classes:
        found = BoostingRegressor(**settings).fit(X, y).predict(X)[:, None]
        plain = y[:, None], [y.mean()], np.copy, np.ones_like
    else:
        y = pd.qcut(y, n_classes, labels=False)
        found = BoostingClassifier(**settings).fit(X, y).predict_proba(X)[:, n_classes == 2 :]
        targets = np.eye(n_classes)[y][:, n_classes == 2 :]

        def link(margins):
            return np.exp(margins) / (np.exp(margins).sum(axis=1, keepdims=True) + (n_classes == 2))

        plain = targets, np.zeros(targets.shape[1]), link, lambda p: p * (1 - p)
    np.testing.assert_allclose(found, plain_boosting(X, *plain, 5, 0.3, 5), atol=2e-3)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("side", [-1, 1])
def test_a_gap_goes_to_the_better_side(kind, side):
    rng = np.random.default_rng(0)
    X, gaps = rng.integers(-9, 10, (800, 1)).astype(float), rng.random(800) < 0.2
    y = gaps | (side * X[:, 0] > 4)
    X[gaps] = np.nan
    assert kind(max_depth=1).fit(X[:500], y[:500]).score(X[500:], y[500:]) == 1


@pytest.mark.parametrize("kind", MODELS)
def test_one_split_parts_any_set_of_categories(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(40, size=(3000, 1))
    y = rng.integers(2, size=40)[X[:, 0]]
    model = kind(max_depth=1, categorical_features=[0]).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) == 1


def test_rare_levels_and_short_tables_are_not_overfitted():
    rng, losses = np.random.default_rng(0), []
    for _ in range(5):
        X = np.column_stack([rng.integers(150, size=2300), rng.normal(size=(2300, 5))])
        y = 0.5 * X[:, 1] + rng.normal(size=2300)
        model = BoostingRegressor(categorical_features=[0]).fit(X[:300], y[:300])
        losses.append(np.mean((model.predict(X[300:]) - y[300:]) ** 2))
        assert model.feature_importances_.argmax() == 1
    assert np.mean(losses) < 1.17  # The noise is 1, and a constant scores 1.25.


@pytest.mark.parametrize("method", ["anova", "relieff", "info-gain", "mrmr", "importance"])
def test_rankers_see_gaps(method):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 12)), rng.integers(2, size=500)
    X[(y == 1) & (rng.random(500) < 0.6), 7] = np.nan
    selector = FeatureSelector(method, estimator="boosting", max_features=1).fit(X, y)
    assert selector.get_support(indices=True).tolist() == [7]


def test_scores_do_not_depend_on_threads():
    rng = np.random.default_rng(0)
    X, masks = rng.normal(size=(2000, 70)), rng.random((3, 70)) < 0.8
    y = (X[:, :9].sum(axis=1) // 2).clip(-1, 1)
    one, two = (
        Evaluator(X, y, estimator="boosting", scoring="neg_log_loss", n_jobs=n).score(masks)
        for n in (1, 2)
    )
    np.testing.assert_array_equal(one, two)


def test_estimates_of_moves_follow_real_refits():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 12))
    X[:, 4] = X[:, 3] + rng.normal(0, 0.05, 3000)
    y = X[:, :4] @ [1.5, 1, 0.5, 1] + 0.8 * X[:, 6] + X[:, 0] * X[:, 7] + rng.normal(0, 0.5, 3000)
    evaluator = Evaluator(X, y, estimator="boosting", scoring="neg_mean_squared_error")
    members = np.arange(12) < 6
    moves = estimate_moves(evaluator.scorer.route[0], np.arange(6), np.arange(6, 12))
    loss, *moved = -evaluator.score([members, *(members ^ np.eye(12, dtype=bool))]) / y.var()
    assert moves.loss == pytest.approx(loss, rel=1e-3)
    np.testing.assert_allclose(moves.dropping[:6], np.array(moved[:6]) - loss, rtol=0.3, atol=0.025)
    # Column 7 acts only together with a member.
    real, estimated = loss - np.array(moved[6:]), moves.adding[6:]
    assert (real[:2] > 0.08).all()
    assert (estimated[:2] > real[:2] / 2).all()
    assert (estimated[2:] < 0.01).all()
