"""Recursive elimination by boosting's gains, done afresh in each fold."""

import numpy as np

from featsift._core.arrays import Bools, Floats, Ints
from featsift.classifiers.trees.boosting import Boosting
from featsift.classifiers.trees.model import TreePredictor

# A column's gains at the larger sizes count this much beside those at the present one.
MEMORY = 0.3


def eliminate_by_fold(
    predictor: TreePredictor, columns: Ints, sizes: Ints, kept: Bools
) -> tuple[Ints, Floats]:
    """The columns in the order that the folds agree on, and predictions by (size, row, output).

    A fold drops columns by its training rows alone, so its predictions are free of the optimism
    that comes of scoring a subset on the rows that chose it. Ties keep the order of `columns`.
    """
    model, table, rows = predictor.model, predictor.table, predictor.rows
    assert isinstance(model, Boosting)
    gains = np.zeros((len(sizes), len(table.codes)), np.float32)

    def thinned(order: Ints, gains: Floats) -> Ints:
        worth = gains[-1, order] + MEMORY * gains[:, order].mean(axis=0)
        return order[np.lexsort((-worth, ~kept[order]))]

    def in_fold(weights: Floats, test: Ints) -> tuple[Floats, Floats]:
        order, own, outputs = columns, np.zeros_like(gains), []
        for step, size in enumerate(sizes):
            fit = model._boost(table, np.sort(order[:size]), rows, weights)
            own[step] = fit.rounds.gains / (fit.rounds.gains.sum() or 1)
            outputs.append(model._finish(fit.sums(test), 1, rows.n_classes))
            order = thinned(order[:size], own[: step + 1])
        return own, np.array(outputs)

    shares, outputs = zip(*predictor.by_fold(model, in_fold), strict=True)
    order, gains = columns.copy(), sum(shares, gains)
    for step, size in enumerate(sizes):
        order[:size] = thinned(order[:size], gains[: step + 1])
    return order, np.concatenate(outputs, axis=1)
