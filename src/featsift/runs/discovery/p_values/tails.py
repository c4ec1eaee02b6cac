"""One test's p-value, made safe where the chi-squared tail is not.

That tail is far too thin when a rare value meets a rare class, when rows come in groups, or when
the column goes with the weights or with its partner. Each correction here can only raise it.
"""

import numpy as np
from scipy.special import betaincc, chdtrc

from featsift._core.arrays import Bools, Floats, Ints
from featsift.runs.discovery.p_values.shapes import Shapes
from featsift.runs.discovery.p_values.signals import Sample, Signal

# Of many rows, those that weigh most are summed in full, and an even sample of the others.
HEAVIEST_ROWS, HEAVIEST_GROUPS = 512, 48
STEP, MOST_STEPS = 0.8, 80
# Below this, the rows of a group do not share their residuals to any effect.
CLUSTERED = 1.05
# A number with no gaps, and no more than this share of its rows in one bin, has a normal trend.
FULLEST_BIN, FEWEST_ROWS = 0.1, 30


def is_normal(shapes: Shapes, sample: Sample, columns: Ints | int, signal: Signal) -> Bools:
    """Whether the columns' trends may take the tail of the F test, which is right for few rows."""
    counts, (n_rows, n_outputs) = shapes.counts[columns], signal.values.shape
    is_plain = sample.groups is None and not sample.is_weighted and signal.partner is None
    is_even = (counts.max(axis=-1) <= FULLEST_BIN * n_rows) & (counts[..., 0] == 0)
    is_long = n_rows - n_outputs >= FEWEST_ROWS
    return np.asarray(is_even & ~shapes.categorical[columns] & (is_plain and is_long))


def normal_p_value(explained: Floats | float, signal: Signal) -> Floats:
    n_rows, n_outputs = signal.values.shape
    spare = n_rows - 1 - n_outputs
    return np.asarray(betaincc(n_outputs / 2, spare / 2, np.minimum(explained, 1)))


def safe_p_value(
    shapes: Shapes, sample: Sample, column: int, size: int, signal: Signal, largest: float
) -> float:
    """The work stops once the p-value is known to be above `largest`."""
    n_rows, n_outputs = signal.values.shape
    freedom = int(shapes.freedom(column, size)) * n_outputs
    fit, counts = shapes.fit(column, size, signal.values), shapes.counts[column]
    # The statistic is the sum over rows of fit times signal. Shuffled, its variance is this / rows.
    observed = float(counts @ (fit * fit).sum(axis=1))
    if observed < 1e-20:
        return 1.0
    if size == 1 and is_normal(shapes, sample, column, signal):
        return float(normal_p_value(observed, signal))
    inflation, variance = 1.0, observed / n_rows
    if sample.is_weighted or sample.groups is not None or signal.partner is not None:
        by_row = sample.centred(fit[shapes.codes[column]])
        inflation = max(_variance_given_columns(sample, signal, by_row) / variance, 1)
        inflation *= _design_effect(sample, signal, by_row, inflation * variance)
    statistic = n_rows * observed / inflation
    if chdtrc(freedom, statistic) <= largest:
        shares = counts[counts > 0] / n_rows
        deviance = _deviance(fit[counts > 0], shares, signal.values, observed, n_rows)
        statistic = min(statistic, deviance / inflation)
    if sample.groups is not None and chdtrc(freedom, statistic) <= largest:
        statistic = min(statistic, _deviance_of_groups(sample, signal, by_row, observed))
    return float(chdtrc(freedom, statistic))


def _variance_given_columns(sample: Sample, signal: Signal, by_row: Floats) -> float:
    """Of the statistic, if the residuals were shuffled and the column stayed in place."""
    if signal.partner is None and not sample.is_weighted:
        return 0.0
    factors = by_row @ signal.mixing.T
    if signal.partner is not None:
        by_shape = factors.reshape(*signal.partner.shape, -1)
        factors = np.einsum("rs,rso->ro", signal.partner, by_shape)
    # Weighting both sides keeps it right for weights that follow the column, the target or both.
    weights = sample.weights[:, None]
    factors, spread = factors * weights, signal.residuals * weights
    return float(((factors.T @ factors) * (spread.T @ spread)).sum() / (weights * weights).sum())


def _design_effect(sample: Sample, signal: Signal, by_row: Floats, variance: float) -> float:
    """How many times the rows of a group repeat each other's evidence."""
    if sample.groups is None:
        return 1.0
    terms = np.einsum("ro,ro->r", by_row, signal.values)
    together, apart = float((np.bincount(sample.groups, terms) ** 2).sum()), float(terms @ terms)
    return max(together / (apart + 1e-300), 1 + (together - apart) / variance, 1.0)


def _deviance_of_groups(sample: Sample, signal: Signal, by_row: Floats, observed: float) -> float:
    """As `_deviance`, if each group drew another's mean. It matters where few groups weigh much."""
    totals = sample.by_group(signal.values)
    if (totals * totals).sum() < CLUSTERED * totals.shape[1]:
        return np.inf
    weights = sample.weights[:, None]
    means = sample.by_group(by_row * weights) / sample.by_group(weights)
    within = sample.by_group((by_row - means[sample.groups]) * signal.values).sum(axis=1)
    means -= means.mean(axis=0)
    noise = float(within @ within)
    variance = float(((means.T @ means) * (totals.T @ totals)).sum()) / len(means) + noise
    if variance < 1e-12 * observed**2:
        return np.inf
    kept, repeats = _thinned((means * means).sum(axis=1), HEAVIEST_GROUPS)
    shares = repeats / repeats.sum()
    means = means[kept] - shares @ means[kept]
    return _deviance(means, shares, totals, observed, observed / variance, noise)


def _deviance(
    fit: Floats, shares: Floats, signal: Floats, observed: float, tilt: float, noise: float = 0.0
) -> float:
    """Twice the exponent of Chernoff's bound on `observed`, if each row drew its bin at random.

    It equals the chi-squared statistic where the terms are normal, and is less where a few
    coincidences make up the sum. `tilt` is the best for normal terms, and `noise` is the variance
    of one more, normal, term.
    """
    variances = ((signal @ (fit.T * shares @ fit)) * signal).sum(axis=1)
    kept, repeats = _thinned(variances, HEAVIEST_ROWS)
    terms = fit @ signal[kept].T
    highest = terms.max(axis=0)
    terms -= highest
    margin, best = observed - float(repeats @ highest), -np.inf
    # The exponent is concave in the tilt, and any tilt gives a bound.
    for _ in range(MOST_STEPS):
        exponent = tilt * (margin - tilt * noise / 2)
        exponent -= float(repeats @ np.log(shares @ np.exp(tilt * terms)))
        if exponent <= best:
            break
        best, tilt = exponent, tilt * STEP
    return 2 * max(best, 0.0)


def _thinned(variances: Floats, n_heaviest: int) -> tuple[Ints, Floats]:
    """Some rows, and how many each stands for, so that the variances have the same sum."""
    if len(variances) <= 3 * n_heaviest:
        return np.arange(len(variances)), np.ones(len(variances))
    heaviest, rest = np.split(np.argsort(-variances, kind="stable"), [n_heaviest])
    sampled = rest[:: -(-len(rest) // (2 * n_heaviest))]
    repeats = np.ones(n_heaviest + len(sampled))
    repeats[n_heaviest:] = (variances[rest].mean() + 1e-300) / (variances[sampled].mean() + 1e-300)
    repeats[n_heaviest:] *= len(rest) / len(sampled)
    return np.concatenate([heaviest, sampled]), repeats
