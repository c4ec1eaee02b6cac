"""Keras layers in the forms that XLA runs fastest.

Weights start at zero here and are drawn by `CompiledNetwork.initial_weights`, because Keras's own
initializers take their seeds from Python's global generator.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featsift.classifiers.networks.backend import jax, jnp, keras

MAX_EMBEDDING_WIDTH = 4


def dense(units: int, activation: str | None = None) -> Any:
    return keras.layers.Dense(units, activation, kernel_initializer="zeros")


def dropout(x: Any, rate: Any, seed: Any, layer: int) -> Any:
    """Dropout whose rate is an input, so that tuning it compiles nothing.

    Its noise is a hash of position and seed: JAX's generator would cost more than the layers.
    """
    bits = jnp.arange(x.size, dtype=jnp.uint32).reshape(x.shape) * np.uint32(0x9E3779B9)
    bits += seed * np.uint32(2 * layer + 1)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        bits = (bits ^ (bits >> shift)) * np.uint32(factor)
    uniform = (bits >> 8).astype(jnp.int32).astype(x.dtype) / 2**24
    return x * jnp.where(uniform >= rate, 1 / (1 - rate), 0)


def halve(x: Any, axis: int, average: bool = False) -> Any:
    """Pool pairs along `axis` with "same" padding, as a reshape."""
    if x.shape[axis] % 2:
        # A repeated edge changes neither the maximum nor the mean of its pair.
        x = jnp.pad(x, [(0, int(each == axis)) for each in range(x.ndim)], mode="edge")
    pairs = x.reshape(int(np.prod(x.shape[:axis])) * x.shape[axis] // 2, 2, -1)
    pooled = (pairs[:, 0] + pairs[:, 1]) / 2 if average else _larger(pairs)
    return pooled.reshape(*x.shape[:axis], -1, *x.shape[axis + 1 :])


def _larger_and_side(pairs: Any) -> tuple[Any, Any]:
    return jnp.maximum(pairs[:, 0], pairs[:, 1]), pairs[:, 1] > pairs[:, 0]


def _to_larger_side(side: Any, gradient: Any) -> tuple[Any]:
    return (jnp.where(side[:, None] == np.array([[False], [True]]), gradient[:, None], 0),)


# The derived gradient would pad and add two arrays of full size.
_larger = jax.custom_vjp(lambda pairs: _larger_and_side(pairs)[0])
_larger.defvjp(_larger_and_side, _to_larger_side)


class Columns(keras.layers.Layer):
    """Masks the columns, and turns each category into a few learned numbers side by side."""

    def __init__(self, categorical: Sequence[bool], n_categories: int) -> None:
        super().__init__()
        is_category = np.array(categorical, dtype=bool)
        self.category_columns = np.flatnonzero(is_category)
        width = min(MAX_EMBEDDING_WIDTH, n_categories)
        self.sources = np.repeat(np.arange(len(is_category)), np.where(is_category, width, 1))
        """The table column behind each output."""
        embedded = is_category[self.sources]
        self.order = np.where(embedded, len(is_category) + embedded.cumsum() - 1, self.sources)
        if is_category.any():
            shape = (len(self.category_columns), n_categories, width)
            self.embeddings = self.add_weight(shape, "zeros", name="embeddings")

    def call(self, values: Any, kept: Any) -> Any:
        values = jnp.where(kept, values, 0)
        if not len(self.category_columns):
            return values
        codes = values[:, self.category_columns].astype(jnp.int32)
        vectors = self.embeddings.value[np.arange(codes.shape[1]), jnp.maximum(codes - 1, 0)]
        vectors = jnp.where(codes[..., None] > 0, vectors, 0).reshape(len(values), -1)
        return jnp.concatenate([values, vectors], axis=1)[:, self.order]


class ProductConv1D(keras.layers.Conv1D):
    """A "same" convolution as one matrix product."""

    def __init__(self, filters: int, size: int, activation: str | None = None) -> None:
        super().__init__(
            filters,
            size,
            padding="same",
            data_format="channels_last",
            activation=activation,
            kernel_initializer="zeros",
        )

    def call(self, inputs: Any) -> Any:
        (size,), (n_rows, length, _) = self.kernel_size, inputs.shape
        padded = jnp.pad(inputs, ((0, 0), ((size - 1) // 2, size // 2), (0, 0)))
        windows = jnp.concatenate([padded[:, at : at + length] for at in range(size)], axis=2)
        kernel = jnp.reshape(self.kernel.value, (-1, self.filters))
        outputs = windows.reshape(n_rows * length, -1) @ kernel + self.bias.value
        return self.activation(outputs).reshape(n_rows, length, self.filters)


class GatedConv1D(keras.layers.Layer):
    """One convolution times the activation of another."""

    def __init__(self, filters: int, size: int, gate: str) -> None:
        super().__init__()
        self.signal = ProductConv1D(filters, size)
        self.gate = ProductConv1D(filters, size, gate)

    def call(self, inputs: Any) -> Any:
        return self.signal(inputs) * self.gate(inputs)


class OneStepLSTM(keras.layers.Layer):
    """An LSTM over sequences of length 1.

    The state starts at zero, so the forget gate and the recurrent weights have no effect and
    are left out.
    """

    def __init__(self, units: int, activation: str) -> None:
        super().__init__()
        self.gates = dense(3 * units)
        self.activation = keras.activations.get(activation)

    def call(self, inputs: Any) -> Any:
        input_gate, candidate, output_gate = jnp.split(self.gates(inputs), 3, axis=1)
        cell = keras.ops.sigmoid(input_gate) * self.activation(candidate)
        return keras.ops.sigmoid(output_gate) * self.activation(cell)
