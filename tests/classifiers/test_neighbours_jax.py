import numpy as np
import pytest
from sklearn.model_selection import KFold

from featsift._core.devices import jax_device
from featsift.classifiers import KNNClassifier
from featsift.classifiers.base import Rows
from featsift.errors import OptionError

jax = pytest.importorskip("jax")
neighbours_jax = pytest.importorskip("featsift.classifiers.knn.neighbours_jax")

HAS_GPU = any(device.platform == "gpu" for device in jax.devices())
DEVICES = ["cpu", pytest.param("gpu", marks=pytest.mark.skipif(not HAS_GPU, reason="no GPU"))]


def brute_force(X, categorical, mask, queries, references, k, power):
    references = np.sort(references)
    distances = np.zeros((len(queries), len(references)))
    for column in np.flatnonzero(mask):
        gaps = X[queries, column][:, None] - X[references, column]
        distances += gaps != 0 if categorical[column] else np.abs(gaps) ** power
    return references[np.argsort(distances, axis=1, kind="stable")[:, :k]]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("power", [1, 2])
def test_equals_brute_force_with_ties_duplicates_and_close_calls(device, power, monkeypatch):
    monkeypatch.setitem(neighbours_jax.DISTANCES_PER_CALL, device, 2**16)
    rng = np.random.default_rng(0)
    # Tenths are inexact, so distances that tie on paper are decided by the order of rounding.
    X = rng.integers(4, size=(400, 21)) / 10
    X[:, 5] += rng.random(400) * 1e-12
    categorical = np.isin(np.arange(21), [2, 18])
    X[:, categorical] = rng.integers(-1, 4, size=(400, 2))
    X[300:] = X[:100]
    masks = rng.random((11, 21)) < np.linspace(0.1, 1, 11)[:, None]
    queries, references = np.split(rng.permutation(400), [90])
    index = neighbours_jax.JaxNeighbourIndex(X, categorical, device)
    found = index.between_many(masks, queries, references, 5, power)
    assert found.dtype == np.int32
    for mask, rows in zip(masks, found, strict=True):
        expected = brute_force(X, categorical, mask, queries, references, 5, power)
        np.testing.assert_array_equal(rows, expected)
    assert not jax.config.jax_enable_x64


def test_missing_neighbours_are_minus_one():
    index = neighbours_jax.JaxNeighbourIndex(np.array([[0.0], [3], [1]]), np.array([False]))
    masks, queries = np.ones((1, 1), dtype=bool), np.array([0])
    assert index.between_many(masks, queries, np.array([1, 2]), 4).tolist() == [[[2, 1, -1, -1]]]
    assert index.between_many(masks, queries, np.arange(0), 2).tolist() == [[[-1, -1]]]


@pytest.mark.skipif(HAS_GPU, reason="there is a GPU")
def test_a_missing_gpu_is_a_clear_error():
    with pytest.raises(OptionError, match=r'no GPU\. Use device "cpu"'):
        jax_device("gpu")


def test_an_unknown_device_is_refused():
    with pytest.raises(OptionError, match="Choose from: cpu, gpu"):
        jax_device("cuda")


def test_knn_predicts_the_same_through_jax(monkeypatch):
    monkeypatch.setattr(
        "featsift.classifiers.knn.neighbours_jax.jax_device", lambda _: jax_device("cpu")
    )
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(120, 6)).astype(float), rng.integers(3, size=120)
    rows = Rows(X, np.arange(6) == 2, y, 3, np.ones(120))
    folds, masks = list(KFold(3).split(X)), rng.random((5, 6)) < 0.7
    compiled, through_jax = (
        KNNClassifier(device=device).batch_predictor(rows, folds)(masks, [{}] * 5)
        for device in ("cpu", "gpu")
    )
    assert np.array_equal(compiled, through_jax)
