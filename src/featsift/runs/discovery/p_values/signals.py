"""What columns are tested against: the target's residuals, alone or times a partner column."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from featsift._core.arrays import Floats, Ints
from featsift.evaluation.dataset import Dataset
from featsift.runs.discovery.p_values.shapes import Shapes
from featsift.tables import row_ids

# A row that independent columns would form this many times repeats by chance, and is no copy.
BY_CHANCE = 10
# Beyond so many, the rarest classes count as one.
MOST_CLASSES = 64


class Sample(NamedTuple):
    target: Floats
    """As (rows, outputs): a number's normal scores, or indicators of all classes but one."""
    is_number: bool
    weights: Floats
    """They sum to 1."""
    is_weighted: bool
    groups: Ints | None
    """Numbered from 0, with none missing."""

    @classmethod
    def of(cls, data: Dataset, shapes: Shapes) -> Sample:
        weights, groups = data.weights / data.weights.max(), data.groups
        if groups is not None:
            # A group counts once, so that a large one cannot drown the others.
            weights = weights / np.bincount(groups)[groups]
        else:
            # These keep their weights: thinning out common rows would make columns go together.
            groups = _copies(data, shapes)
        if is_number := data.task == "regression":
            target = normal_scores(data.y)
        else:
            classes, counts = np.unique(data.y, return_counts=True)
            commonest = classes[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
            target = (data.y[:, None] == commonest[:-1]).astype(float)
        groups = None if groups is None else np.unique(groups, return_inverse=True)[1]
        return cls(target, is_number, weights / weights.sum(), bool(np.ptp(weights)), groups)

    def centred(self, values: Floats) -> Floats:
        return values - self.weights @ values

    def by_group(self, values: Floats) -> Floats:
        """Sums, as (groups, outputs)."""
        assert self.groups is not None
        return np.column_stack([np.bincount(self.groups, output) for output in values.T])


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


def _copies(data: Dataset, shapes: Shapes) -> Ints | None:
    """Equal numbers for rows that are copies of each other, if any are."""
    ids, n_rows = row_ids(data.frame), len(data)
    if ids.max() + 1 == n_rows:
        return None
    expected = np.full(n_rows, float(n_rows))
    for codes, counts in zip(shapes.codes, shapes.counts, strict=True):
        expected *= (counts / n_rows)[codes]
    return np.where(expected < BY_CHANCE, ids, n_rows + np.arange(n_rows))


def products(first: Floats, second: Floats) -> Floats:
    """Row by row, each column of `first` times each of `second`."""
    return (first[:, :, None] * second[:, None]).reshape(len(first), -1)


def normal_scores(values: Floats) -> Floats:
    return np.asarray(ndtri((rankdata(values) - 0.5) / len(values)))[:, None]
