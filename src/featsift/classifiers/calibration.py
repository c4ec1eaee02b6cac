"""From a model's scores to probabilities that follow the classes' true rates."""

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax

from featsift._core.arrays import Floats, Ints

MOST_ROWS = 50_000


def calibration(
    scores: Floats, y: Ints, weights: Floats, with_slopes: bool = True
) -> tuple[Floats, Floats]:
    """The slopes and offsets, one a class, under which softmax(scores) is likeliest."""
    rows = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS]
    scores, y, shares = scores[rows], y[rows], weights[rows] / weights[rows].sum()
    n_classes, centres = scores.shape[1], shares @ scores
    spreads = np.sqrt(shares @ (scores - centres) ** 2) + 1e-9 if with_slopes else 1.0
    standard, rates = (scores - centres) / spreads, np.bincount(y, shares, n_classes)
    # As in Platt scaling, a little doubt keeps classes that never overlap from total confidence.
    doubt = 2 / (len(y) + 2)
    targets = ((1 - doubt) * np.eye(n_classes)[y] + doubt * rates) * shares[:, None]

    def loss(terms: Floats) -> tuple[float, Floats]:
        logs = log_softmax(standard * terms[:n_classes] + terms[n_classes:], axis=1)
        errors = np.exp(logs) * shares[:, None] - targets
        return -(targets * logs).sum(), np.append(
            (errors * standard).sum(axis=0), errors.sum(axis=0)
        )

    start = np.append(np.ones(n_classes), np.log(rates + 1e-12))
    # A positive slope keeps the order of the rows.
    bounds = [(1e-3, None) if with_slopes else (1, 1)] * n_classes + [(None, None)] * n_classes
    best = minimize(loss, start, jac=True, bounds=bounds, options={"gtol": 1e-7, "ftol": 1e-12})
    if with_slopes:
        # One slope for all keeps the likeliest class the one with the highest score.
        shared = minimize_scalar(
            lambda slope: -(targets * log_softmax(slope * scores, axis=1)).sum(), bounds=(1e-3, 200)
        )
        if len(y) * (shared.fun - best.fun) < n_classes * np.log(len(y)) / 2:
            return np.full(n_classes, shared.x), np.zeros(n_classes)
    slopes = best.x[:n_classes] / spreads
    return slopes, best.x[n_classes:] - slopes * centres
