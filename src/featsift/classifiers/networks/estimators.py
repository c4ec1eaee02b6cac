"""The five networks as scikit-learn estimators. `Network` documents their shared parameters."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from featsift._core.arrays import Array, Bools, Floats
from featsift._core.checks import one_of, whole_number
from featsift.classifiers.base import Rows
from featsift.classifiers.networks.base import Network
from featsift.classifiers.networks.inputs import N_BINS, Preparation, prepare, to_bins
from featsift.errors import OptionError

MAX_KERNEL_SIZE = 15


def _per_layer(value: Any, n_layers: int) -> list[Any]:
    """One value for all layers, or a sequence cut to length or continued with its last value."""
    values = list(value) if np.ndim(value) and len(value) else [value]
    return (values + values[-1:] * n_layers)[:n_layers]


def _rates(dropout: Any, n_layers: int) -> list[float]:
    rates = _per_layer(dropout, n_layers)
    if not all(isinstance(rate, Real) and 0 <= float(rate) < 1 for rate in rates):
        raise OptionError(f"dropout must be at least 0 and below 1, not {dropout!r}.")
    return [float(rate) for rate in rates]


@dataclass(eq=False, repr=False, kw_only=True)
class _Stack(Network):
    units: int | Sequence[int]
    dropout: float | Sequence[float]
    n_layers: int | None = None
    activation: str = "relu"

    _architecture = "stack"
    _recurrent: ClassVar[bool]
    _widths: ClassVar[dict[str, int]] = {"cpu": 4, "gpu": 32}

    def _depth(self) -> int:
        if self.n_layers is not None:
            return whole_number("n_layers", self.n_layers)
        return max(np.size(self.units), 1) if np.ndim(self.units) else 2

    def _options(self, n_columns: int, columns: dict[str, Any]) -> dict[str, Any]:
        return {
            "columns": columns,
            "units": [whole_number("units", n) for n in _per_layer(self.units, self._depth())],
            "activation": one_of("activation", self.activation, ("relu", "tanh", "sigmoid")),
            "recurrent": self._recurrent,
        }

    def _dropout_rates(self) -> list[float]:
        return _rates(self.dropout, self._depth())


@dataclass(eq=False, repr=False, kw_only=True)
class FFNNClassifier(_Stack):
    """Dense layers with dropout.

    `units` and `dropout` are one number for every layer, or one per layer. `n_layers` defaults
    to the length of `units`, or to 2 if that is a number.
    """

    cost = 100.0
    _recurrent = False

    units: int | Sequence[int] = (48, 128, 88, 188)
    dropout: float | Sequence[float] = (0.25, 0.45, 0.25, 0.3)


@dataclass(eq=False, repr=False, kw_only=True)
class LSTMClassifier(_Stack):
    """LSTM layers that read each row as a sequence of length 1, so row order does not matter.

    `units`, `n_layers` and `dropout` are as in `FFNNClassifier`.
    """

    cost = 200.0
    _recurrent = True

    units: int | Sequence[int] = (100, 64, 32)
    dropout: float | Sequence[float] = 0.0


@dataclass(eq=False, repr=False, kw_only=True)
class CNNClassifier(Network):
    """Two convolutions over an image with one row per column, one-hot in 101 bins.

    `pooling` is "max", "average" or "global", which averages the whole second image. "quantile"
    scaling gives bins of equal counts, and "minmax" bins of equal width.
    """

    cost = 2000.0
    _architecture = "cnn"
    _input_dtype = "uint8"
    _widths: ClassVar[dict[str, int]] = {"cpu": 1, "gpu": 4}

    kernel_size: int = 3
    filters: int = 16
    second_filters: int = 32
    pooling: str = "max"
    batch_size: int | None = 32

    def _options(self, n_columns: int, columns: dict[str, Any]) -> dict[str, Any]:
        kernel_size = whole_number("kernel_size", self.kernel_size)
        if kernel_size > MAX_KERNEL_SIZE:
            raise OptionError(f"kernel_size must be at most {MAX_KERNEL_SIZE}, not {kernel_size}.")
        return {
            "kernel_size": kernel_size,
            "filters": whole_number("filters", self.filters),
            "second_filters": whole_number("second_filters", self.second_filters),
            "pooling": one_of("pooling", self.pooling, ("max", "average", "global")),
        }

    def _prepare(self, rows: Rows) -> Preparation:
        scaling = one_of("scaling for the CNN", self.scaling, ("quantile", "minmax"))
        return prepare(rows.X, rows.categorical, scaling, N_BINS)

    def _encode(self, X: Floats, preparation: Preparation) -> Array:
        return to_bins(X, preparation)


@dataclass(eq=False, repr=False, kw_only=True)
class GatedCNNClassifier(Network):
    """Three gated 1-D convolutions along the columns. The gate's equation is reconstructed.

    `gate` is "relu" or "sigmoid". `dropout` is one rate, or one per convolution. The published
    rates are (0.6, 0.5, 0.4), but dropout ahead of a gate costs accuracy, so only the last is kept.
    """

    cost = 1000.0
    _architecture = "gated-cnn"

    gate: str = "relu"
    dropout: float | Sequence[float] = (0.0, 0.0, 0.4)

    def _options(self, n_columns: int, columns: dict[str, Any]) -> dict[str, Any]:
        return {"columns": columns, "gate": one_of("gate", self.gate, ("relu", "sigmoid"))}

    def _dropout_rates(self) -> list[float]:
        return _rates(self.dropout, 3)


@dataclass(eq=False, repr=False, kw_only=True)
class MHCNNClassifier(Network):
    """A reconstructed multi-head CNN: one 1-D convolutional head per group of columns.

    `heads` is a number of near-equal blocks of adjacent columns, or lists of column positions
    that cover every column. `pooling` is "flatten", or "global" to average along each head.
    """

    cost = 500.0
    _architecture = "mhcnn"

    heads: int | Sequence[Sequence[int]] = 3
    pooling: str = "flatten"

    def _options(self, n_columns: int, columns: dict[str, Any]) -> dict[str, Any]:
        pooling = one_of("pooling", self.pooling, ("flatten", "global"))
        return {"columns": columns, "heads": self._groups(n_columns), "pooling": pooling}

    def on_columns(self, mask: Bools) -> MHCNNClassifier:
        if not isinstance(self.heads, Sequence):
            return self
        places = mask.cumsum() - 1
        groups = [
            [int(places[at]) for at in group if mask[at]] for group in self._groups(len(mask))
        ]
        narrowed = copy.copy(self)
        narrowed.heads = [group for group in groups if group]
        return narrowed

    def _groups(self, n_columns: int) -> list[list[int]]:
        if not isinstance(self.heads, Sequence):
            n_heads = min(whole_number("heads", self.heads), n_columns)
            return [block.tolist() for block in np.array_split(np.arange(n_columns), n_heads)]
        groups = [
            [whole_number("A column in heads", column, least=0) for column in np.ravel(group)]
            for group in self.heads
        ]
        if stray := set().union(*groups) ^ set(range(n_columns)):
            raise OptionError(
                f"heads must cover the column positions 0 to {n_columns - 1} and no others, "
                f"but {sorted(stray)} are missing or out of range. Or give a number of heads."
            )
        return [group for group in groups if group]
