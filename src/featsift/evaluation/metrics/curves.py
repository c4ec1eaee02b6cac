"""Areas under the ROC and precision-recall curves."""

from itertools import pairwise

import numpy as np

from featsift._core.arrays import Array, Bools, Floats, Ints
from featsift._core.compiling import kernel

ONE = np.uint64(1)


def curve_areas(scores: Floats, is_positive: Bools, weights: Floats, starts: Ints) -> Floats:
    """Return (2, candidates, folds): ROC AUC, then average precision.

    Each row gets a key that rises with its score, and holds its class in the lowest bit.
    """
    folds = [slice(*bounds) for bounds in pairwise(starts)]
    bits = np.asarray(scores, np.float64).view(np.uint64)
    if (weights == weights[0]).all() and bits.max() <= np.float64(1).view(np.uint64):
        # Probabilities order as their bits do, and doubled bits still spell floats. Sorting those
        # takes under half the time of finding an order.
        keys = np.left_shift(bits, ONE, order="C")
        keys |= is_positive.astype(np.uint64)
        for fold in folds:
            keys.view(np.float64)[:, fold].sort()
        return _walk(keys, weights.reshape(1, -1).copy(), starts)
    order = np.hstack([fold.start + scores[:, fold].argsort() for fold in folds])
    ordered = np.take_along_axis(scores, order, axis=1)
    keys = np.zeros(scores.shape, np.uint64)
    np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1, out=keys[:, 1:])
    return _walk(
        np.ascontiguousarray(keys << ONE | is_positive[order]), weights.take(order), starts
    )


@kernel()
def _walk(keys: Array, weights: Floats, starts: Ints) -> Floats:
    """Go down from the highest key. `weights` follows the keys, or is one row for all."""
    areas = np.empty((2, len(keys), len(starts) - 1))
    for candidate in range(len(keys)):
        for fold in range(len(starts) - 1):
            own = keys[candidate, starts[fold] : starts[fold + 1]]
            shares = weights[candidate % len(weights), starts[fold] : starts[fold + 1]]
            roc = precision = hits = alarms = new_hits = new_alarms = 0.0
            for place in range(len(own) - 1, -1, -1):
                hit = shares[place] * np.int64(own[place] & ONE)
                new_hits, new_alarms = new_hits + hit, new_alarms + (shares[place] - hit)
                if place == 0 or own[place - 1] >> ONE != own[place] >> ONE:
                    roc += new_alarms * (hits + new_hits / 2)
                    hits, alarms = hits + new_hits, alarms + new_alarms
                    precision += new_hits * hits / max(hits + alarms, 1e-300)
                    new_hits = new_alarms = 0.0
            areas[0, candidate, fold] = roc / (hits * alarms)
            areas[1, candidate, fold] = precision / hits
    return areas
