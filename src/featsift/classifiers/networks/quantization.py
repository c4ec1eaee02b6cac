"""Weights as 8-bit integers."""

from typing import Any

import numpy as np

from featsift._core.arrays import Array, Floats


def quantize(weights: Floats) -> tuple[Array, float]:
    """Return int8 values and the scale that turns them back into weights."""
    scale = float(np.float32(np.abs(weights).max() / 127)) or 1.0
    return np.round(weights / scale).astype(np.int8), scale


def quantization_report(model: Any, X: Any, y: Any) -> dict[str, float]:
    """The size and accuracy of a fitted network, before and after `quantized()`."""
    small = model.quantized()
    accuracy, int8_accuracy = float(model.score(X, y)), float(small.score(X, y))
    return {
        "bytes": model.weight_bytes,
        "int8_bytes": small.weight_bytes,
        "size_ratio": model.weight_bytes / small.weight_bytes,
        "accuracy": accuracy,
        "int8_accuracy": int8_accuracy,
        "accuracy_change": int8_accuracy - accuracy,
    }
