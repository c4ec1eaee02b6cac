"""The conformance check for classifiers."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold

from featsift._core.arrays import Floats, Ints
from featsift.classifiers.base import Rows
from featsift.testing.common import no_global_randomness, planted_table, require


def check_classifier(classifier: Any, *, min_accuracy: float = 0.85) -> None:
    """Check that an unfitted classifier repeats itself and learns a planted signal.

    If it offers a `batch_predictor`, that must learn too, and treat each candidate on its own.
    """
    X, codes = planted_table(600, 6, [0, 1, 3, 4], seed=0)
    y = np.array(["no", "yes"])[codes]
    train, test = slice(400), slice(400, None)
    model = clone(classifier)
    if "random_state" in model.get_params():
        model.set_params(random_state=0)
    settings, original = repr(model.get_params()), X.copy()

    with no_global_randomness():
        fitted, twin = clone(model), clone(model).fit(X[train], y[train])
        require(fitted.fit(X[train], y[train]) is fitted, "fit does not return the classifier")
        predicted = fitted.predict(X[test])
    require(repr(fitted.get_params()) == settings, "fit changes the classifier's parameters")
    require(np.array_equal(X, original), "it changes the caller's data")
    require(np.array_equal(predicted, twin.predict(X[test])), "one seed gives different models")
    accuracy = np.mean(predicted == y[test])
    require(accuracy >= min_accuracy, f"its accuracy on a planted signal is only {accuracy:.2f}")

    if hasattr(fitted, "predict_proba"):
        _check_probabilities(fitted, twin, X[test])
    if getattr(model, "batch_predictor", None) is not None:
        _check_batches(model, X[train], codes[train], min_accuracy)


def _check_probabilities(fitted: Any, twin: Any, X: Floats) -> None:
    chances = fitted.predict_proba(X)
    require(chances.shape == (len(X), 2), f"predict_proba has shape {chances.shape}")
    require(
        (chances >= 0).all() and np.allclose(chances.sum(axis=1), 1, atol=1e-5),
        "predict_proba does not return probabilities",
    )
    require(np.array_equal(chances, twin.predict_proba(X)), "one seed gives different models")
    require(
        np.allclose(fitted.predict_proba(X[9::-1]), chances[9::-1], atol=1e-5),
        "a row's prediction depends on the other rows",
    )


def _check_batches(model: Any, X: Floats, y: Ints, min_accuracy: float) -> None:
    rows = Rows(X, np.zeros(X.shape[1], dtype=bool), y, 2, np.ones(len(y)))
    predictor = model.batch_predictor(rows, list(KFold(3).split(X)))
    if predictor is None:
        return
    signal = np.array([1, 1, 0, 1, 1, 0], dtype=bool)
    masks = np.array([~signal, signal])
    outputs = predictor(masks, [{}, {}])
    require(outputs.shape == (2, len(y), 2), f"batch predictions have shape {outputs.shape}")
    require(
        np.array_equal(outputs[1:], predictor(masks[1:], [{}])),
        "a candidate's predictions depend on the rest of its batch",
    )
    on_noise, on_signal = (outputs.argmax(axis=2) == y).mean(axis=1)
    require(on_signal >= min_accuracy, f"batch accuracy on a planted signal is {on_signal:.2f}")
    require(on_noise < 0.6, f"batch accuracy on noise is {on_noise:.2f}, so something leaks")
