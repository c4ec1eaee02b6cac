"""Minimum redundancy, maximum relevance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from featsift._core.arrays import Bools, Floats, Ints
from featsift._core.checks import one_of, whole_number
from featsift.classifiers.base import Rows
from featsift.selectors.rankers.anova import Anova
from featsift.selectors.rankers.base import Ranker, Ranking, varying
from featsift.selectors.rankers.correlation import Correlation
from featsift.selectors.rankers.information import Information

CRITERIA = ("mid", "miq", "fcq")
LEAST_REDUNDANCY = 0.001
# Each pick reads the whole table, so picking every column would be quadratic.
DEFAULT_PICKS = 200
POOL_SIZE = 10 * DEFAULT_PICKS


@dataclass(frozen=True)
class MRMR(Ranker):
    """Pick, one at a time, the column that is most relevant and least like those already picked.

    A column's score is the lowest value of the criterion at any pick up to its own, so scores
    never rise along the order. Columns left after the last pick follow by their criterion then.
    """

    criterion: str = "mid"
    """Mutual information difference ("mid") or quotient ("miq"), or F over correlation ("fcq")."""
    n: int | None = None
    """Stop after this many columns. None ranks them all, the first 200 by picking."""

    def check(self) -> None:
        super().check()
        one_of("criterion", self.criterion, CRITERIA)
        if self.n is not None:
            whole_number("n", self.n)

    def n_ranked(self, n_columns: int) -> int:
        return min(self.n or n_columns, n_columns)

    def scores(self, rows: Rows, seed: int, n_jobs: int) -> Floats:
        return self.ranking(rows, seed, n_jobs).scores

    def _largest_subset(self) -> int:
        return self.n or DEFAULT_PICKS

    def _ranking(self, rows: Rows, varies: Bools, seed: int, n_jobs: int) -> Ranking:
        if self.criterion == "fcq":
            relevance = Anova().scores(rows, seed, n_jobs)
            redundancy = Correlation(rows).with_column
        else:
            information = Information(rows, n_jobs)
            relevance, redundancy = information.with_target(), information.with_column
        criterion = _difference if self.criterion == "mid" else _quotient
        return _pick(relevance, redundancy, criterion, varies, self._largest_subset())


@dataclass(frozen=True)
class PooledMRMR(Anova):
    """mRMR by F over correlation among the columns of highest F. The others follow by F."""

    def order(self, rows: Rows, seed: int, n_jobs: int) -> Ints:
        by_f = super().order(rows, seed, n_jobs)
        pool = np.sort(by_f[:POOL_SIZE])
        picked = MRMR("fcq").order(rows.take(columns=pool), seed, n_jobs)
        return np.concatenate([pool[picked], by_f[POOL_SIZE:]])


def mrmr_order(rows: Rows, relevance: Floats, n: int) -> Ints:
    """The first `n` columns picked by `relevance` over mean correlation with earlier picks.

    `relevance` is any non-negative score per column. Constant columns come last.
    """
    redundancy = Correlation(rows).with_column
    return _pick(relevance, redundancy, _quotient, varying(rows.X), n).order[:n]


def _difference(relevance: Floats, redundancy: Floats) -> Floats:
    return relevance - redundancy


def _quotient(relevance: Floats, redundancy: Floats) -> Floats:
    return relevance / np.maximum(redundancy, LEAST_REDUNDANCY)


def _pick(
    relevance: Floats,
    redundancy: Callable[[int], Floats],
    criterion: Callable[[Floats, Floats], Floats],
    varies: Bools,
    n_picks: int,
) -> Ranking:
    summed, scores = np.zeros(len(varies)), np.zeros(len(varies))
    waiting = varies.copy()
    picks: list[int] = []
    merit = criterion(relevance, summed)
    # The last pick falls out of the sort below, which saves a pass over the table.
    for count in range(1, min(n_picks, int(varies.sum()))):
        pick = int(np.where(waiting, merit, -np.inf).argmax())
        picks.append(pick)
        scores[pick], waiting[pick] = merit[pick], False
        summed += redundancy(pick)
        merit = criterion(relevance, summed / count)
    rest = np.flatnonzero(waiting)
    scores[rest] = merit[rest]
    order = np.concatenate([np.array(picks, int), rest[np.argsort(-merit[rest], kind="stable")]])
    scores[order] = np.minimum.accumulate(scores[order])
    return Ranking(np.concatenate([order, np.flatnonzero(~varies)]), scores)
