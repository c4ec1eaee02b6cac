import copy
import gc
import logging
import pickle
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
import skops.io
from sklearn.base import clone
from sklearn.model_selection import KFold

from featsift.classifiers.base import Rows
from featsift.classifiers.networks import (
    CNNClassifier,
    FFNNClassifier,
    GatedCNNClassifier,
    LSTMClassifier,
    MHCNNClassifier,
    quantization_report,
)
from featsift.classifiers.networks.inputs import bin_of
from featsift.classifiers.networks.quantization import quantize
from featsift.errors import DataError, OptionError
from featsift.search_spaces.published import CNN_GRID, FFNN_HYPERBAND

pytest.importorskip("jax")

NETWORKS = [FFNNClassifier, LSTMClassifier, GatedCNNClassifier, MHCNNClassifier, CNNClassifier]
CATEGORICAL = np.array([False, False, True])
MASKS = np.array([[1, 0, 1], [1, 1, 0], [0, 1, 1], [1, 1, 1]], dtype=bool)


def table(n_rows=600, seed=0):
    """Three classes, from a number and from categories whose order means nothing."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.random((n_rows, 2)), rng.integers(6, size=n_rows)])
    return X, np.where(X[:, 0] > 0.7, 2, X[:, 2] % 2).astype(int)


def predictor(model, X, y):
    rows = Rows(X, CATEGORICAL, y, 3, np.ones(len(y)))
    return model.batch_predictor(rows, list(KFold(2).split(X)))


def ffnn(**options):
    """Tests share this shape, so that it compiles once."""
    return FFNNClassifier(categorical_features=CATEGORICAL, **options)


def small(**options):
    return FFNNClassifier(**{"units": 8, "n_layers": 1, "dropout": 0, "optimizer": "sgd"} | options)


@pytest.fixture(scope="module", params=NETWORKS)
def fitted(request):
    return request.param(epochs=20, learning_rate=0.003, categorical_features=[2]).fit(*table())


def test_learns_numbers_and_categories(fitted):
    X, y = table(seed=1)
    assert fitted.score(X, y) > 0.93
    X[:5, 2], X[5, 0] = -1, 1e300
    np.testing.assert_allclose(fitted.predict_proba(X).sum(axis=1), 1)


def test_predictions_do_not_depend_on_row_order(fitted):
    X, _ = table(seed=1)
    backwards = fitted.predict_proba(X[::-1])[::-1]
    np.testing.assert_allclose(backwards, fitted.predict_proba(X), atol=1e-6)


def test_saving_keeps_predictions(fitted):
    X, _ = table(50)
    stored = skops.io.dumps(fitted)
    types = skops.io.get_untrusted_types(data=stored)
    assert {name.rpartition(".")[2] for name in types} == {type(fitted).__name__, "Scaler"}
    for loaded in (pickle.loads(pickle.dumps(fitted)), skops.io.loads(stored, trusted=types)):
        np.testing.assert_array_equal(loaded.predict_proba(X), fitted.predict_proba(X))


def test_int8_weights_are_a_quarter_of_the_size_and_as_accurate(fitted):
    quantized = fitted.quantized()
    trainable = quantized.weights_[: fitted.n_trainable_]
    assert {each.dtype for each in trainable} == {np.dtype(np.int8)}
    for exact, rounded, scale in zip(
        fitted.get_weights(), quantized.get_weights(), quantized.weight_scales_, strict=True
    ):
        assert np.abs(exact - rounded).max() <= scale * 0.5001
    report = quantization_report(fitted, *table(seed=1))
    assert report["size_ratio"] == pytest.approx(4, rel=0.02)
    assert abs(report["accuracy_change"]) < 0.02


def test_a_masked_column_has_no_influence(fitted):
    model, (X, y) = clone(fitted).set_params(epochs=2), table(300)
    plain = predictor(model, X, y)(MASKS[:2], [{}, {}])
    for candidate, column in enumerate([1, 2]):
        altered = X.copy()
        altered[:, column] = y * 2 + np.arange(300) % 2
        changed = predictor(model, altered, y)(MASKS[:2], [{}, {}])
        np.testing.assert_array_equal(changed[candidate], plain[candidate])
        assert not np.allclose(changed[1 - candidate], plain[1 - candidate])


@pytest.mark.parametrize("kind", [FFNNClassifier, MHCNNClassifier])
def test_a_candidate_does_not_depend_on_its_batch(kind):
    predict = predictor(kind(epochs=4), *table(300))
    params = [{"epochs": 1}, {}, {"learning_rate": 0.1, "patience": 1}, {"patience": None}] * 2
    masks = np.vstack([MASKS, MASKS[::-1]])
    together = predict(masks, params)
    for mask, options, expected in zip(masks, params, together, strict=True):
        np.testing.assert_array_equal(predict(mask[None], [options])[0], expected)


def test_the_population_trains_as_single_fits_do():
    X, y = table(200)
    # Both folds hold the same rows, so a fit on one prepares its columns as the search does.
    predict = predictor(ffnn(scaling="minmax"), np.vstack([X, X]), np.concatenate([y, y]))
    params = [{"epochs": 1}, {"epochs": 3, "dropout": 0.1}, {"epochs": 2, "units": 16}]
    for options, fast in zip(params, predict(np.ones((3, 3), dtype=bool), params), strict=True):
        plain = ffnn(scaling="minmax", **options).fit(X, y).predict_proba(X)
        np.testing.assert_allclose(fast[:200], plain, atol=1e-3)


def test_nothing_piles_up_or_compiles_again():
    from featsift.classifiers.networks.backend import jax
    from featsift.classifiers.networks.compiled import compiled

    predict = predictor(ffnn(epochs=1), *table(60))
    network = compiled(ffnn(epochs=1).fit(*table(60)).blueprint_)

    def held():
        gc.collect()
        return len(jax.live_arrays()), network.run_steps._cache_size()

    predict(MASKS, [{}] * 4)
    before = held()
    predict(np.tile(MASKS, (25, 1)), [{"dropout": rate} for rate in np.linspace(0, 0.5, 100)])
    ffnn(epochs=2).fit(*table(1500))
    assert held() == before


def test_early_stopping_restores_the_best_epoch_and_reports_progress(caplog):
    X, noise = table()[0], np.random.default_rng(1).integers(3, size=600)
    options = {"schedule": "constant", "learning_rate": 0.01, "patience": 2}
    with caplog.at_level(logging.INFO, "featsift"):
        stopped = ffnn(epochs=100, **options).fit(X, noise)
    best = int(np.argmin(stopped.validation_losses_)) + 1
    assert stopped.n_epochs_ == best + 2 == caplog.text.count("validation loss")
    shorter = ffnn(epochs=best, **options).fit(X, noise)
    np.testing.assert_array_equal(stopped.predict_proba(X), shorter.predict_proba(X))


def test_class_weights_move_the_prior():
    X, y = np.ones((400, 1)), np.arange(400) < 40
    for class_weight, share in ((None, 0.1), ("balanced", 0.5)):
        model = small(learning_rate=0.05, patience=None, class_weight=class_weight).fit(X, y)
        assert model.predict_proba([[1]])[0, 1] == pytest.approx(share, abs=0.03)


def test_averaging_one_full_batch_step_per_node_equals_one_central_step():
    X = np.random.default_rng(0).random((32, 1))
    y = np.arange(32) % 2
    start = small(epochs=0, learning_rate=0.5).fit(X, y)
    central, first, second = (
        copy.deepcopy(start).partial_fit(X[rows], y[rows]).get_weights()
        for rows in (slice(32), slice(8), slice(8, 32))
    )
    assert not np.allclose(central[0], start.get_weights()[0])
    averaged = start.set_weights([(a + 3 * b) / 4 for a, b in zip(first, second, strict=True)])
    for mean, expected in zip(averaged.get_weights(), central, strict=True):
        np.testing.assert_allclose(mean, expected, atol=1e-6)


def test_partial_fit_keeps_the_optimizer_state():
    X, y = np.random.default_rng(0).random((32, 1)), np.arange(32) % 2
    at_once = small(learning_rate=0.5).partial_fit(X, y, epochs=2)
    in_turn = small(learning_rate=0.5).partial_fit(X, y).partial_fit(X, y)
    np.testing.assert_allclose(in_turn.predict_proba(X), at_once.predict_proba(X), atol=1e-6)
    with pytest.raises(DataError, match=r"labels \[2\]"):
        in_turn.partial_fit(X, y + 1)
    with pytest.raises(OptionError, match="shapes"):
        in_turn.set_weights(in_turn.get_weights()[1:])


@pytest.mark.parametrize("kind", [GatedCNNClassifier, MHCNNClassifier, CNNClassifier])
def test_convolutions_take_a_single_column(kind):
    X = np.arange(200.0)[:, None] % 2
    assert kind(epochs=5, learning_rate=0.01).fit(X, X[:, 0]).score(X, X[:, 0]) == 1


def test_bins_and_int8_by_hand():
    assert bin_of(np.array([0.025, 0.29, 0.9999, 1, -3, 7])).tolist() == [2, 29, 99, 100, 0, 100]
    assert quantize(np.array([-1, 0.25, 1]))[0].tolist() == [-127, 32, 127]
    assert quantize(np.zeros(2))[1] == 1


@pytest.mark.parametrize(
    ("kind", "space"), [(CNNClassifier, CNN_GRID), (FFNNClassifier, FFNN_HYPERBAND)]
)
def test_published_spaces_name_real_parameters(kind, space):
    assert space.keys() <= kind().get_params().keys()


@pytest.mark.parametrize(
    ("kind", "option"),
    [
        (FFNNClassifier, {"dropout": 1}),
        (FFNNClassifier, {"units": ()}),
        (FFNNClassifier, {"epochs": 2.5}),
        (FFNNClassifier, {"device": "tpu"}),
        (LSTMClassifier, {"class_weight": "even"}),
        (CNNClassifier, {"scaling": "standard"}),
        (GatedCNNClassifier, {"gate": "tanh"}),
        (MHCNNClassifier, {"heads": [[0], [1, 3]]}),
    ],
)
def test_bad_options_are_named(kind, option):
    with pytest.raises(OptionError, match=next(iter(option))):
        kind(**option).fit(*table(20))


@pytest.mark.skipif(find_spec("keras") is None, reason="needs Python 3.14")
def test_keras_loads_late_and_leaves_no_trace():
    script = """
import os, random, sys
import numpy as np
from featsift.classifiers import FFNNClassifier
model = FFNNClassifier(units=2, n_layers=1, epochs=1)
assert "keras" not in sys.modules and "jax" not in sys.modules
state = lambda: (dict(os.environ), random.getstate(), np.random.get_state()[1].tolist())
before = state()
model.fit([[0], [1]], [0, 1])
assert state() == before
"""
    subprocess.run([sys.executable, "-c", script], check=True)
