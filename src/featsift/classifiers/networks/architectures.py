"""The five networks. Each maps (inputs, kept columns, dropout rates, seed) to logits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from featsift.classifiers.networks.backend import jax, jnp, keras
from featsift.classifiers.networks.inputs import NO_BIN
from featsift.classifiers.networks.layers import (
    Columns,
    GatedConv1D,
    OneStepLSTM,
    ProductConv1D,
    dense,
    dropout,
    halve,
)
from featsift.classifiers.networks.one_hot import OneHotConvolutions


def flatten(x: Any) -> Any:
    return x.reshape(len(x), -1)


class Stack(keras.layers.Layer):
    """Dense or LSTM layers, each followed by dropout. Two classes share one sigmoid output."""

    def __init__(
        self,
        n_classes: int,
        columns: dict[str, Any],
        units: Sequence[int],
        activation: str,
        recurrent: bool,
    ) -> None:
        super().__init__()
        self.columns = Columns(**columns)
        self.hidden = [(OneStepLSTM if recurrent else dense)(size, activation) for size in units]
        self.logits = dense(1 if n_classes == 2 else n_classes)
        self.binary = n_classes == 2

    def call(self, inputs: Any, kept: Any, rates: Any, seed: Any, training: bool = False) -> Any:
        x = self.columns(inputs, kept)
        for depth, layer in enumerate(self.hidden):
            x = dropout(layer(x), rates[depth], seed, depth) if training else layer(x)
        # The softmax of (0, z) is the sigmoid of z.
        return jnp.pad(self.logits(x), ((0, 0), (int(self.binary), 0)))


class OneHotCNN(keras.layers.Layer):
    def __init__(
        self, n_classes: int, kernel_size: int, filters: int, second_filters: int, pooling: str
    ) -> None:
        super().__init__()
        self.pooling = pooling
        self.convolutions = OneHotConvolutions(
            kernel_size, filters, second_filters, pooling == "average"
        )
        self.hidden = dense(30, "relu")
        self.logits = dense(n_classes)

    def call(self, inputs: Any, kept: Any, rates: Any, seed: Any, training: bool = False) -> Any:
        image = self.convolutions(jnp.where(kept, inputs, NO_BIN))
        if self.pooling == "max":
            # ReLU commutes with the maximum, and the pooled image is a quarter of the size.
            pooled = jax.nn.relu(halve(halve(image, 1), 2))
        elif self.pooling == "average":
            pooled = halve(halve(jax.nn.relu(image), 1, average=True), 2, average=True)
        else:
            pooled = jax.nn.relu(image).mean(axis=(1, 2))
        return self.logits(self.hidden(flatten(pooled)))


class GatedCNN(keras.layers.Layer):
    def __init__(self, n_classes: int, columns: dict[str, Any], gate: str) -> None:
        super().__init__()
        self.columns = Columns(**columns)
        self.gated = [GatedConv1D(*shape, gate) for shape in ((16, 3), (32, 2), (64, 1))]
        # No moving average: the statistics are measured afresh after each epoch.
        self.norms = [keras.layers.BatchNormalization(momentum=0.0) for _ in self.gated]
        self.hidden = dense(250, "relu")
        self.logits = dense(n_classes)

    def call(self, inputs: Any, kept: Any, rates: Any, seed: Any, training: bool = False) -> Any:
        x = self.columns(inputs, kept)[..., None]
        for depth, (gated, norm) in enumerate(zip(self.gated, self.norms, strict=True)):
            x = norm(gated(x), training=training)
            # Pooling comes before the last dropout, as a maximum of noisy values is biased.
            if gated is self.gated[-1]:
                x = halve(x, 1)
            if training:
                x = dropout(x, rates[depth], seed, depth)
        return self.logits(self.hidden(flatten(x)))


class Head(keras.layers.Layer):
    def __init__(self, positions: Any, pooling: str) -> None:
        super().__init__()
        self.positions, self.pooling = positions, pooling
        self.first = ProductConv1D(32, 3, "relu")
        self.second = ProductConv1D(64, 3, "relu")
        self.summary = dense(64, "relu")

    def call(self, values: Any) -> Any:
        x = self.second(self.first(values[:, self.positions, None]))
        return self.summary(x.mean(axis=1) if self.pooling == "global" else flatten(x))


class MultiHeadCNN(keras.layers.Layer):
    def __init__(
        self, n_classes: int, columns: dict[str, Any], heads: list[list[int]], pooling: str
    ) -> None:
        super().__init__()
        self.columns = Columns(**columns)
        sources = self.columns.sources
        self.heads = [
            Head(np.concatenate([np.flatnonzero(sources == column) for column in group]), pooling)
            for group in heads
        ]
        self.hidden = dense(64, "relu")
        self.logits = dense(n_classes)

    def call(self, inputs: Any, kept: Any, rates: Any, seed: Any, training: bool = False) -> Any:
        values = self.columns(inputs, kept)
        joined = jnp.concatenate([head(values) for head in self.heads], axis=1)
        return self.logits(self.hidden(joined))


ARCHITECTURES = {"stack": Stack, "cnn": OneHotCNN, "gated-cnn": GatedCNN, "mhcnn": MultiHeadCNN}
