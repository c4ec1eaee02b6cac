"""The statistics of a comparison: intervals, paired tests, ranks and stability."""

import math

import numpy as np
from scipy import stats

from featsift._core.arrays import Bools, Floats

ALPHA = 0.05
# Scores that differ by less are the same score, summed in another order.
DECIMALS = 12


def corrected_error(scores: Floats, overlap: float) -> float:
    """The standard error of a mean over splits that share training rows (Nadeau and Bengio).

    `overlap` is the ratio of held-out rows to training rows.
    """
    return math.sqrt((1 / len(scores) + overlap) * scores.var(ddof=1))


def margin(scores: list[Floats], overlaps: list[float]) -> float:
    """Half the width of the 95% interval for the mean of these tables' mean scores."""
    variances = np.square([corrected_error(*each) for each in zip(scores, overlaps, strict=True)])
    if not variances.any():
        return 0.0
    # Welch and Satterthwaite's degrees of freedom; on one table, the splits less one.
    freedom = variances.sum() ** 2 / (variances**2 / [len(each) - 1 for each in scores]).sum()
    return float(stats.t.ppf(1 - ALPHA / 2, freedom) * math.sqrt(variances.sum()) / len(scores))


def corrected_t_test(differences: Floats, overlap: float) -> float:
    """The two-sided p-value of the corrected resampled t-test."""
    differences = differences.round(DECIMALS)
    if (error := corrected_error(differences, overlap)) < 10**-DECIMALS:
        # Coarse scores can differ by the same step every time, which leaves only the signs.
        return 2.0 ** (1 - len(differences)) if differences.any() else 1.0
    return float(2 * stats.t.sf(abs(differences.mean()) / error, len(differences) - 1))


def wilcoxon_test(differences: Floats) -> float:
    """The two-sided p-value of the signed-rank test. Tables with no difference play no part."""
    differences = differences.round(DECIMALS)
    differences = differences[differences != 0]
    return float(stats.wilcoxon(differences).pvalue) if len(differences) else 1.0


def leans_positive(differences: Floats) -> bool:
    """The side that the signed-rank test favours."""
    differences = differences[differences.round(DECIMALS) != 0]
    return bool(np.sign(differences) @ stats.rankdata(np.abs(differences)) > 0)


def friedman_test(scores: Floats) -> float | None:
    """The p-value for "all methods rank alike" from (tables, methods); None under 3 methods."""
    if scores.shape[1] < 3:
        return None
    scores = scores.round(DECIMALS)
    return float(stats.friedmanchisquare(*scores.T).pvalue) if np.ptp(scores, axis=1).any() else 1.0


def mean_ranks(scores: Floats) -> Floats:
    """From (tables, methods). The highest score has rank 1, and ties share their ranks."""
    return np.asarray(stats.rankdata(-scores.round(DECIMALS), axis=1).mean(axis=0))


def holm(p_values: Floats) -> Floats:
    """Holm's adjustment: the chance of any false finding stays below the level used."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def fewest_tables(n_pairs: int) -> int:
    """With fewer tables, even a win on every one fails the corrected signed-rank test."""
    return math.floor(math.log2(2 * n_pairs / ALPHA)) + 1


def stability(masks: Bools) -> float:
    """Nogueira's index of (splits, columns): 1 for one subset every time, about 0 for chance."""
    share = masks.mean()
    if share == 1:
        return 1.0
    return float(1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share)))
