"""Intervals for the difference of two scores on the same rows.

They come from the jackknife: leave out each block of rows in turn, and see how far the difference
moves. Related rows share a block. It needs far fewer passes than the bootstrap.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import stdtrit

from featsift._core.arrays import Floats, Ints
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.metrics.formulas import Predictions
from featsift.evaluation.metrics.scoring import Scoring

MOST_BLOCKS, FEWEST_BLOCKS, MOST_SCORED_ROWS = 100, 20, 4_000_000


def blocks_of(units: Ints, count: int) -> Ints:
    """A block for each row, from 0. There are fewer than `count` if the units are."""
    codes = np.unique(units, return_inverse=True)[1]
    return np.asarray(np.random.default_rng(0).permutation(codes.max() + 1)[codes] % count)


def losses(first: HeldOut, others: Sequence[HeldOut], units: Ints, scoring: Scoring) -> Floats:
    """For each of `others`: the score of `first` less its own, and a 95% interval."""
    parts = [first, *others]
    chosen = None if first.chosen is None else np.stack([np.asarray(p.chosen) for p in parts])
    whole = Predictions(first.truth, np.stack([part.outputs for part in parts]), chosen)
    count = np.clip(MOST_SCORED_ROWS // (len(parts) * len(units)), FEWEST_BLOCKS, MOST_BLOCKS)
    blocks, weights = blocks_of(units, int(count)), first.truth.weights
    scores = np.array([
        scoring.metric_scores(whole.reweighted(weights * (blocks != block)))[:, 0]
        for block in range(-1, blocks.max() + 1)
    ])  # fmt: skip
    gaps = scores[:, :1] - scores[:, 1:]
    # Two models that agree on every row seen may differ on the next, so count one more such row.
    floor = 1 / len(np.unique(units)) if scoring.needs == "labels" else 0
    return np.array([bounds(each[0], each[1:], floor) for each in gaps.T])


def bounds(value: float, left_out: Floats, floor: float = 0) -> list[float]:
    """`value` and its interval, from what it becomes as each block is left out."""
    left_out = left_out[np.isfinite(left_out)]
    if len(left_out) < 2:
        return [value, np.nan, np.nan]
    freedom = len(left_out) - 1
    reach = stdtrit(freedom, 0.975) * np.sqrt(freedom * left_out.var() + floor**2)
    return [value, value - reach, value + reach]


def judged(value: float, low: float, high: float) -> dict[str, Any]:
    verdict = "better" if low > 0 else "worse" if high < 0 else "unclear"
    return {"value": value, "low": low, "high": high, "verdict": verdict}
