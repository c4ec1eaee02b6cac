"""Hyperparameter spaces from published systems, for ``SearchSpace(params=...)``."""

from featsift.search_spaces.ranges import Choice, Float, Int, Range

CNN_GRID: dict[str, Range] = {
    "kernel_size": Int(3, 9),
    "filters": Int(8, 64, step=8),
    "second_filters": Int(8, 64, step=8),
    "pooling": Choice(["max", "average", "global"]),
    "optimizer": Choice(["adam", "sgd"]),
}
"""The grid of the N×101 `cnn`."""

FFNN_HYPERBAND: dict[str, Range] = {
    "units": Int(16, 256, step=16),
    "activation": Choice(["relu", "tanh", "sigmoid"]),
    "dropout": Float(0.0, 0.75),
}
"""What Hyperband tunes in `ffnn`, with `epochs` as its resource. The units' range is our choice."""
