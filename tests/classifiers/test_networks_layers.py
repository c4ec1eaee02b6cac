"""The fast layers against plain Keras ones."""

from importlib.util import find_spec

import numpy as np
import pytest

if find_spec("keras") is None:  # Importing it here would choose its backend.
    pytest.skip("needs Python 3.14", allow_module_level=True)

from featsift.classifiers.networks.architectures import GatedCNN, MultiHeadCNN, OneHotCNN, Stack
from featsift.classifiers.networks.backend import jax, keras
from featsift.classifiers.networks.layers import GatedConv1D, OneStepLSTM, dropout


def built(network, n_columns, dtype="float32"):
    inputs = keras.KerasTensor((4, n_columns), dtype)
    network(inputs, keras.KerasTensor((n_columns,), "bool"), rates=None, seed=None)
    return network


def numeric(n_columns):
    return {"categorical": [False] * n_columns, "n_categories": 1}


def random_weights(layer):
    rng = np.random.default_rng(0)
    return [rng.normal(0, 0.3, each.shape).astype(np.float32) for each in layer.trainable_variables]


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


def test_parameter_counts():
    assert built(OneHotCNN(2, 3, 16, 32, "max"), 20, "uint8").count_params() == 129_692
    assert built(OneHotCNN(2, 9, 64, 64, "max"), 24, "uint8").count_params() == 636_700
    ffnn = Stack(2, numeric(41), [48, 128, 88, 188], "relu", recurrent=False)
    assert built(ffnn, 41).count_params() == 36_561
    gated = built(GatedCNN(2, numeric(5), "relu"), 5).gated
    assert sum(layer.count_params() for layer in gated) == 6_464


@pytest.mark.parametrize(
    ("n_columns", "size", "pooling"), [(5, 3, "max"), (7, 4, "average"), (2, 5, "global")]
)
def test_the_cnn_equals_plain_layers_on_a_one_hot_image(n_columns, size, pooling):
    layers = keras.layers
    pool = layers.AveragePooling2D if pooling == "average" else layers.MaxPooling2D
    ending = [pool(2, padding="same"), layers.Flatten()]
    zeros = {"kernel_initializer": "zeros", "activation": "relu"}
    plain = keras.Sequential(
        [
            keras.Input((n_columns, 101, 1)),
            layers.Conv2D(4, size, padding="same", **zeros),
            pool(2, padding="same"),
            layers.Conv2D(4, size, padding="same", **zeros),
            *([layers.GlobalAveragePooling2D()] if pooling == "global" else ending),
            layers.Dense(30, **zeros),
            layers.Dense(3, kernel_initializer="zeros"),
        ]
    )
    fast = built(OneHotCNN(3, size, 4, 4, pooling), n_columns, "uint8")
    choices = np.array([0, 1, 2, 3, 49, 50, 98, 99, 100, 255], dtype=np.uint8)
    bins = np.random.default_rng(0).choice(choices, (16, n_columns))
    image = (bins[..., None, None] == np.arange(101)[:, None]).astype(np.float32)

    def outputs_and_gradients(network, *inputs):
        def loss(weights):
            logits = network.stateless_call(weights, [], *inputs)[0]
            return (logits**2).sum(), logits

        return jax.tree.leaves(jax.jit(jax.grad(loss, has_aux=True))(random_weights(plain)))

    actual = outputs_and_gradients(fast, bins, np.ones(n_columns, dtype=bool), None, None)
    for ours, theirs in zip(actual, outputs_and_gradients(plain, image), strict=True):
        assert_close(ours, theirs)


@pytest.mark.parametrize("size", [2, 3])
def test_an_open_gate_gives_a_plain_convolution(size):
    x = np.random.default_rng(0).normal(size=(3, 7, 2)).astype(np.float32)
    gated = GatedConv1D(4, size, "relu")
    plain = keras.layers.Conv1D(4, size, padding="same", kernel_initializer="zeros")
    gated(keras.KerasTensor(x.shape))
    plain.build(x.shape)
    kernel, bias = random_weights(plain)
    actual = gated.stateless_call([kernel, bias, 0 * kernel, np.ones(4)], [], x)[0]
    assert_close(actual, plain.stateless_call([kernel, bias], [], x)[0])


def test_one_step_equals_a_keras_lstm():
    x = np.random.default_rng(0).normal(size=(3, 5)).astype(np.float32)
    zeros = {"kernel_initializer": "zeros", "recurrent_initializer": "zeros"}
    fast, plain = OneStepLSTM(4, "tanh"), keras.layers.LSTM(4, **zeros)
    fast(keras.KerasTensor(x.shape))
    plain.build((3, 1, 5))
    kernel, recurrent, bias = random_weights(plain)
    plain.set_weights([kernel, recurrent, bias])
    used = np.r_[0:4, 8:16]
    assert_close(fast.stateless_call([kernel[:, used], bias[used]], [], x)[0], plain(x[:, None]))


def test_a_head_reads_only_its_own_columns():
    network = built(MultiHeadCNN(2, numeric(4), [[0, 2], [1, 3]], "flatten"), 4)
    network.set_weights(random_weights(network))
    x = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
    altered = x + np.array([0, 0, 1, 0], dtype=np.float32)
    first, second = (jax.jit(head.call) for head in network.heads)
    assert not np.allclose(first(x), first(altered))
    np.testing.assert_array_equal(second(x), second(altered))


def test_dropout_has_its_rate_and_fresh_noise_for_each_layer_and_seed():
    ones, drop = np.ones((300, 300), dtype=np.float32), jax.jit(dropout, static_argnums=3)
    draws = np.array(
        [drop(ones, 0.3, np.uint32(seed), layer) for seed, layer in ((7, 0), (7, 1), (8, 0))]
    ).reshape(3, -1)
    np.testing.assert_allclose((draws == 0).mean(axis=1), 0.3, atol=0.01)
    np.testing.assert_allclose(draws.mean(axis=1), 1, atol=0.01)
    np.testing.assert_allclose(np.corrcoef([*draws, np.roll(draws[0], 1)]), np.eye(4), atol=0.02)
