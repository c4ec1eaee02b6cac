"""Label-free preparation: a table's numbers to what a network reads."""

from typing import TypedDict

import numpy as np

from featsift._core.arrays import Array, Bools, Floats
from featsift.classifiers.base import commonest
from featsift.classifiers.scaling import Scaler

N_BINS = 101
NO_BIN = 255
"""An empty row of the one-hot image: an unseen category or a masked column."""
MAX_CATEGORIES = 1023
LARGEST_INPUT = 1000.0


class Preparation(TypedDict):
    scaler: Scaler
    means: Floats
    categories: dict[int, Floats]
    """Column to its commonest codes, in increasing order."""


def prepare(X: Floats, categorical: Bools, scaling: str, max_categories: int) -> Preparation:
    scaler = Scaler.fit(X, categorical, scaling)
    categories = {
        column: np.sort(commonest(X[:, column], max_categories))
        for column in np.flatnonzero(categorical).tolist()
    }
    return {"scaler": scaler, "means": scaler.transform(X).mean(axis=0), "categories": categories}


def to_values(X: Floats, preparation: Preparation) -> Array:
    """Centred float32 numbers. Categories count from 1, and 0 is an unknown one."""
    values = preparation["scaler"].transform(X)
    values -= preparation["means"]
    # Doubled, a column that fills [0, 1] has about the spread that Glorot weights expect.
    values *= 2
    np.clip(values, -LARGEST_INPUT, LARGEST_INPUT, out=values)
    for column, codes in preparation["categories"].items():
        values[:, column] = _places(X[:, column], codes) + 1
    return values.astype(np.float32)


def to_bins(X: Floats, preparation: Preparation) -> Array:
    """The hot position of each value, as uint8. Categories are spread evenly over the bins."""
    bins = bin_of(preparation["scaler"].transform(X))
    for column, codes in preparation["categories"].items():
        places = _places(X[:, column], codes)
        bins[:, column] = np.where(places < 0, NO_BIN, bin_of(places / max(len(codes) - 1, 1)))
    return bins


def bin_of(scaled: Floats) -> Array:
    # The nudge keeps 0.29 out of bin 28.
    return np.asarray(np.floor((N_BINS - 1) * np.clip(scaled, 0, 1) + 1e-9), dtype=np.uint8)


def _places(column: Floats, codes: Floats) -> Array:
    places = np.searchsorted(codes, column).clip(max=len(codes) - 1)
    return np.where(codes[places] == column, places, -1)
