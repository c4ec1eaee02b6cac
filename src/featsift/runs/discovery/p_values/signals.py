"""What columns are tested against: the target's residuals, alone or times a partner column."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from featsift._core.arrays import Floats, Ints
from featsift.evaluation.dataset import Dataset


class Sample(NamedTuple):
    target: Floats
    """As (rows, outputs): a number's normal scores, or an indicator for each class but the first."""
    is_number: bool
    weights: Floats
    """They sum to 1."""
    is_weighted: bool
    groups: Ints | None

    @classmethod
    def of(cls, data: Dataset) -> Sample:
        weights, groups = data.weights / data.weights.max(), data.groups
        if groups is not None:
            # A group counts once, so that a large one cannot drown the others.
            weights = weights / np.bincount(groups)[groups]
        if is_number := data.task == "regression":
            target = normal_scores(data.y)
        else:
            target = (data.y[:, None] == np.unique(data.y)[1:]).astype(float)
        return cls(target, is_number, weights / weights.sum(), bool(np.ptp(weights)), groups)

    def centred(self, values: Floats) -> Floats:
        return values - self.weights @ values


class Signal(NamedTuple):
    values: Floats
    """As (rows, outputs): weighted, of sum 0, and orthonormal."""
    residuals: Floats
    partner: Floats | None
    mixing: Floats
    """From the products of `partner` and `residuals` to the outputs."""

    @classmethod
    def of(cls, sample: Sample, residuals: Floats, partner: Floats | None = None) -> Signal:
        residuals = sample.centred(residuals)
        values = residuals if partner is None else sample.centred(products(partner, residuals))
        values = values * sample.weights[:, None]
        squares, directions = np.linalg.eigh(values.T @ values)
        # What a perfect fit leaves is only rounding.
        real = squares > max(1e-10 * squares.max(initial=0), 1e-14 / len(values))
        mixing = directions[:, real] / np.sqrt(squares[real])
        return cls(values @ mixing, residuals, partner, mixing)


def products(first: Floats, second: Floats) -> Floats:
    """Row by row, each column of `first` times each of `second`."""
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)


def normal_scores(values: Floats) -> Floats:
    return np.asarray(ndtri((rankdata(values) - 0.5) / len(values)))[:, None]
