"""One test's p-value, made safe where the chi-squared tail is not.

That tail is far too thin when a rare value meets a rare class, when rows come in groups, or when
the column goes with the weights or with its partner. Each correction here can only raise it.
"""

import numpy as np
from scipy.special import chdtrc

from featsift._core.arrays import Floats
from featsift.runs.discovery.p_values.shapes import Shapes
from featsift.runs.discovery.p_values.signals import Sample, Signal

# Of a long table, the rows that weigh most are summed in full, and an even sample of the others.
HEAVIEST, SAMPLED = 512, 1024
STEP, MOST_STEPS = 0.8, 80


def safe_p_value(
    shapes: Shapes, sample: Sample, column: int, size: int, signal: Signal, largest: float
) -> float:
    """The work stops once the p-value is known to be above `largest`."""
    n_rows, n_outputs = signal.values.shape
    freedom = int(shapes.freedom(column, size)) * n_outputs
    fit, counts = shapes.fit(column, size, signal.values), shapes.counts[column]
    explained = float(counts @ (fit * fit).sum(axis=1))
    if explained < 1e-20:
        return 1.0
    inflation = 1.0
    if sample.is_weighted or sample.groups is not None or signal.partner is not None:
        by_row = sample.centred(fit[shapes.codes[column]])
        inflation = max(_variance_given_columns(sample, signal, by_row) * n_rows / explained, 1)
        inflation *= _design_effect(sample, signal, by_row)
    statistic = n_rows * explained
    if chdtrc(freedom, statistic / inflation) <= largest:
        deviance = _deviance(fit[counts > 0], counts[counts > 0] / n_rows, signal.values, explained)
        statistic = min(statistic, deviance)
    return float(chdtrc(freedom, statistic / inflation))


def _variance_given_columns(sample: Sample, signal: Signal, by_row: Floats) -> float:
    """Of the statistic, if the residuals were shuffled and the column stayed in place."""
    if signal.partner is None and not sample.is_weighted:
        return 0.0
    factors = by_row @ signal.mixing.T
    if signal.partner is not None:
        by_shape = factors.reshape(*signal.partner.shape, -1)
        factors = np.einsum("rs,rso->ro", signal.partner, by_shape)
    factors *= sample.weights[:, None]
    spread = signal.residuals - signal.residuals.mean(axis=0)
    return float(((factors.T @ factors) * (spread.T @ spread)).sum() / len(spread))


def _design_effect(sample: Sample, signal: Signal, by_row: Floats) -> float:
    """How many times the rows of a group repeat each other's evidence."""
    if sample.groups is None:
        return 1.0
    terms = np.einsum("ro,ro->r", by_row, signal.values)
    by_group = np.bincount(sample.groups, terms)
    return max(float(by_group @ by_group / (terms @ terms + 1e-300)), 1.0)


def _deviance(fit: Floats, shares: Floats, signal: Floats, observed: float) -> float:
    """Twice the exponent of Chernoff's bound on `observed`, if each row drew its bin at random.

    It equals the chi-squared statistic where the terms are normal, and is less where a few
    coincidences make up the sum.
    """
    tilt, repeats = float(len(signal)), np.ones(len(signal))
    if len(signal) > HEAVIEST + SAMPLED:
        variances = ((signal @ (fit.T * shares @ fit)) * signal).sum(axis=1)
        order = np.argsort(-variances, kind="stable")
        rest = order[HEAVIEST:]
        sampled = rest[:: -(-len(rest) // SAMPLED)]
        repeats = np.ones(HEAVIEST + len(sampled))
        repeats[HEAVIEST:] = variances[rest].sum() / (variances[sampled].sum() + 1e-300)
        signal = signal[np.concatenate([order[:HEAVIEST], sampled])]
    terms = fit @ signal.T
    highest = terms.max(axis=0)
    terms -= highest
    margin, best = observed - repeats @ highest, -np.inf
    # The exponent is concave in the tilt, and any tilt gives a bound.
    for _ in range(MOST_STEPS):
        exponent = tilt * margin - repeats @ np.log(shares @ np.exp(tilt * terms))
        if exponent <= best:
            break
        best, tilt = exponent, tilt * STEP
    return 2 * max(float(best), 0.0)
