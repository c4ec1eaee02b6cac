import pickle
import re

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.datasets import make_classification, make_moons
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, train_test_split

from featsift.classifiers import ANFISClassifier
from featsift.classifiers.anfis.inputs import Inputs, to_inputs
from featsift.classifiers.anfis.learning import hybrid_learning, initial_premises
from featsift.classifiers.anfis.system import Examples, Solver, firing, outputs, premise_gradients
from featsift.classifiers.base import Rows
from featsift.errors import OptionError


def examples(n_rows, n_inputs=4, n_rare=0, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, n_inputs))
    targets = np.eye(2)[(values[:, 0] * values[:, 1] > 0).astype(int)]
    inputs = Inputs(values, rng.random((n_rows, n_rare)) < 0.2)
    return Examples(inputs, targets, rng.uniform(0.5, 2, n_rows))


def premises_for(rows, n_rules, bell=False):
    values = rows.inputs.values
    return initial_premises(values, values.std(axis=0), n_rules, bell, np.random.default_rng(0))


def squared_error(system, rows):
    residuals = outputs(system, rows.inputs) - rows.targets
    return np.average((residuals**2).sum(axis=1), weights=rows.weights)


def test_two_rules_by_hand():
    system = {
        "premises": {"centres": np.array([[0.0], [1]]), "widths": np.ones((2, 1)), "slopes": None},
        "consequents": np.array([[[1.0], [0]], [[2], [1]]]),
        "offsets": np.zeros((0, 1)),
    }
    assert outputs(system, Inputs(np.array([[0.5]]), np.zeros((1, 0)))) == pytest.approx(1.25)


@pytest.mark.parametrize("bell", [False, True])
def test_firing_is_the_geometric_mean_of_memberships_and_ignores_duplicated_columns(bell):
    rows = examples(50)
    premises, values = premises_for(rows, 3, bell), rows.inputs.values
    z = (values[:, None] - premises["centres"]) / premises["widths"]
    strengths = (1 / (1 + np.abs(z) ** 4) if bell else np.exp(-(z**2))).prod(axis=2) ** (1 / 4)
    expected = strengths / strengths.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(firing(premises, values), expected)
    doubled = {key: None if a is None else np.tile(a, 2) for key, a in premises.items()}
    np.testing.assert_allclose(firing(doubled, np.tile(values, 2)), expected)


@pytest.mark.parametrize(("n_rows", "n_rules"), [(200, 1), (200, 5), (30, 5), (20, 5)])
def test_consequents_equal_ridge_however_the_rows_arrive(n_rows, n_rules):
    rows = examples(n_rows, n_rare=3)
    premises, values = premises_for(rows, n_rules), rows.inputs.values
    extended = np.column_stack([values, np.ones(n_rows)])
    blocks = [strength[:, None] * extended for strength in firing(premises, values).T]
    design = np.hstack([*blocks, rows.inputs.rare])
    ridge = Ridge(0.01, fit_intercept=False).fit(design, rows.targets, rows.weights)
    solver = Solver(premises, 0.01)
    solver.add(rows.take(slice(n_rows // 2)))
    system = solver.add(rows.take(slice(n_rows // 2, None)))
    np.testing.assert_allclose(outputs(system, rows.inputs), ridge.predict(design), atol=1e-8)


@pytest.mark.parametrize("bell", [False, True])
def test_gradients_match_finite_differences(bell):
    rows = examples(80, n_rare=2)
    system = Solver(premises_for(rows, 3, bell), 0.1).add(rows)
    gradients = premise_gradients(system, rows)
    for kind, name in enumerate(["centres", "widths", "slopes"][: 2 + bell]):
        errors = []
        for step in (1e-6, -1e-6):
            moved = system["premises"][name].copy()
            moved[1, 2] += step * (moved[1, 2] if kind else 1)
            premises = system["premises"] | {name: moved}
            errors.append(squared_error(system | {"premises": premises}, rows))
        assert gradients[kind, 1, 2] == pytest.approx((errors[0] - errors[1]) / 2e-6, rel=1e-4)


def test_hybrid_learning_lowers_the_validation_loss():
    training, validation = examples(600), examples(300, seed=1)
    start = premises_for(training, 4)
    learned = hybrid_learning(start, 0.01, training, validation, 10)
    before, after = (
        squared_error(Solver(each, 0.01).add(training), validation) for each in (start, learned)
    )
    assert after < before


@pytest.mark.parametrize("membership", ["gaussian", "bell"])
def test_learns_a_curved_border_with_calibrated_probabilities(membership):
    X, X_new, y, y_new = train_test_split(
        *make_moons(1000, noise=0.2, random_state=0), random_state=0
    )
    model = ANFISClassifier(membership=membership).fit(X, y)
    assert model.score(X_new, y_new) > 0.94
    assert log_loss(y_new, model.predict_proba(X_new)) < 0.2


def test_uses_many_unordered_categories():
    rng = np.random.default_rng(0)
    codes, labels = rng.integers(60, size=2000), rng.integers(3, size=60)
    model = ANFISClassifier(categorical_features=[0]).fit(codes[:, None], labels[codes])
    assert (model.predict(np.arange(60)[:, None]) == labels).all()
    assert np.isfinite(model.predict_proba([[-1]])).all()


def test_balanced_weights_recall_more_of_a_rare_class():
    X, y = make_classification(2000, 5, weights=[0.95], class_sep=0.5, random_state=0)
    plain, balanced = (
        ANFISClassifier(class_weight=each).fit(X[:1000], y[:1000]).predict(X[1000:])[y[1000:] == 1]
        for each in (None, "balanced")
    )
    assert balanced.mean() > plain.mean() + 0.1


def test_bat_tuning_never_worsens_validation_error_and_repairs_a_bad_penalty():
    X, y = make_moons(600, noise=0.1, random_state=0)
    gains = []
    for ridge in (None, 100.0):
        plain, tuned = (
            ANFISClassifier(n_rules=6, ridge=ridge, tuning=each).fit(X, y).validation_error_
            for each in (None, "bat")
        )
        gains.append(plain - tuned)
    assert gains[0] >= 0
    assert gains[1] > 0.03


def test_batch_predictor_equals_fits_on_the_subset():
    X, y = make_classification(300, 6, random_state=0)
    X[:, 1] = np.arange(300) % 12
    # Every fold sees the same range and category counts, so it prepares its columns alike.
    X, y = np.vstack([X, X]), np.concatenate([y, y])
    categorical, folds = np.arange(6) == 1, list(KFold(2).split(X))
    masks = np.array([[1, 1, 0, 1, 0, 0], [0, 0, 1, 0, 1, 1]], dtype=bool)
    params = [{}, {"n_rules": 3, "scaling": "standard"}]
    predictor = ANFISClassifier(scaling="minmax").batch_predictor(
        Rows(X, categorical, y, 2, np.ones(600)), folds
    )
    for mask, options, fast in zip(masks, params, predictor(masks, params), strict=True):
        model = ANFISClassifier(
            n_rounds=0, scaling="minmax", categorical_features=categorical[mask]
        ).set_params(**options)
        plain = [model.fit(X[a][:, mask], y[a]).predict_proba(X[b][:, mask]) for a, b in folds]
        np.testing.assert_allclose(fast, np.concatenate(plain), atol=1e-6)


def test_a_printed_rule_computes_the_model_in_the_users_units():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"volts": rng.normal(230, 5, 90), "amps": rng.normal(10, 2, 90)})
    y = np.where(X.volts + X.amps > 240, "trip", "hold")
    model = ANFISClassifier(n_rules=1, scaling="standard").fit(X, y)
    text = model.rules()
    assert f"volts is near {X.volts.mean():.6g}" in text
    printed = X.eval(re.search(r"score\(trip\) = (.*)", text)[1])
    scores = outputs(model.system_, to_inputs(X.to_numpy(), model.layout_))
    np.testing.assert_allclose(printed, scores[:, 1], atol=1e-3)


def test_rules_name_categories_and_undo_quantile_scaling():
    X = np.column_stack([np.arange(90) % 2, np.linspace(1000, 3000, 90)])
    model = ANFISClassifier(n_rules=1, categorical_features=[0]).fit(X, X[:, 0])
    text = model.rules(["protocol", "bytes"], categories={"protocol": ["tcp", "udp"]})
    assert "[protocol is udp]" in text
    assert "bytes is near 2000 " in text
    with pytest.raises(OptionError, match="one name per column"):
        model.rules(["protocol"])


def test_saving_keeps_predictions():
    X, y = make_moons(200, noise=0.2, random_state=0)
    model = ANFISClassifier(membership="bell").fit(X, y)
    stored = skops.io.dumps(model)
    types = skops.io.get_untrusted_types(data=stored)
    assert {name.rpartition(".")[2] for name in types} == {"ANFISClassifier", "Scaler"}
    for loaded in (pickle.loads(pickle.dumps(model)), skops.io.loads(stored, trusted=types)):
        np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_constant_columns_and_two_rows_fit():
    assert ANFISClassifier().fit([[1, 0], [1, 5]], ["a", "b"]).predict([[1, 5]]) == ["b"]
    assert ANFISClassifier().fit(np.ones((200, 2)), np.arange(200) < 150).predict([[1, 1]])


@pytest.mark.parametrize(
    "option", [{"n_rules": 0}, {"membership": "square"}, {"tuning": "bats"}, {"ridge": 0}]
)
def test_bad_options_are_named(option):
    with pytest.raises(OptionError, match=next(iter(option))):
        ANFISClassifier(**option).fit([[0], [1]], [0, 1])


def test_accuracy_on_nsl_kdd(data):
    table = pd.read_csv(data / "ids/nsl-kdd/KDDTrain+_20Percent.txt.gz", header=None)
    X = table.iloc[:, :41].apply(lambda c: pd.factorize(c)[0] if c.name in (1, 2, 3) else c)
    y = table[41] != "normal"
    X, X_new, y, y_new = train_test_split(X, y, stratify=y, random_state=0)
    assert ANFISClassifier(categorical_features=[1, 2, 3]).fit(X, y).score(X_new, y_new) >= 0.992
