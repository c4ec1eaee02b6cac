"""What every ranker shares: scores become an order, and an order becomes a subset."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from featsift._core.arrays import Array, Bools, Floats, Ints
from featsift._core.checks import whole_number
from featsift.classifiers.base import Rows
from featsift.errors import OptionError
from featsift.search.method import Method
from featsift.selectors.befs import befs

if TYPE_CHECKING:
    from featsift.search.search import Search


MOST_REPEATS, MOST_REPEATED_CELLS = 16, 10_000_000


class Ranking(NamedTuple):
    order: Ints
    """Every column's position in the table, best first."""
    scores: Floats
    """One per column, in table order."""


@dataclass(frozen=True)
class Ranker(Method, ABC):
    """Scores columns. As a method it ranks them, then chooses how many to keep by BEFS.

    A new ranker is a frozen dataclass that writes `scores`.
    """

    patience: int | None = field(default=None, kw_only=True)
    """BEFS stops after this many sizes in a row without a gain. None walks the whole path."""
    grow: bool = field(default=False, kw_only=True)
    """With `patience`, walk up from the smallest subset instead of down from the largest."""

    weighting: ClassVar[str] = "repeats"
    """How `scores` learns of row weights: rows come in "repeats", or as a "sample" without any,
    unless it reads the "weights" itself."""

    @property
    def reads_gaps(self) -> bool:
        """Whether `scores` looks at `rows.gaps`. If not, they come as columns of their own."""
        return False

    @abstractmethod
    def scores(self, rows: Rows, seed: int, n_jobs: int) -> Floats:
        """One score per column, higher for better. It must not depend on `n_jobs`."""

    def check(self) -> None:
        """Raise `OptionError` for an option that is out of range."""
        if self.patience is not None:
            whole_number("patience", self.patience)

    def n_ranked(self, n_columns: int) -> int:
        """How many of the best columns are wanted."""
        return n_columns

    def ranking(self, rows: Rows, seed: int, n_jobs: int) -> Ranking:
        """The order and the scores from one computation. Constant columns score 0 and go last."""
        self.check()
        rows = _by_weight(rows, self.weighting, seed)
        if rows.gaps is not None and not self.reads_gaps:
            return self._with_gaps(rows, seed, n_jobs)
        varies = varying(rows.X) if rows.gaps is None else varying(rows.X) | varying(rows.gaps)
        if not varies.any():
            return Ranking(np.arange(len(varies)), np.zeros(len(varies)))
        return self._ranking(rows, varies, seed, n_jobs)

    def _with_gaps(self, rows: Rows, seed: int, n_jobs: int) -> Ranking:
        """A column ranks as the better of its values and of where they are missing."""
        assert rows.gaps is not None
        width, gappy = rows.X.shape[1], np.flatnonzero(rows.gaps.any(axis=0))
        marked = replace(
            rows,
            X=np.hstack([rows.X, rows.gaps[:, gappy]]),
            categorical=np.append(rows.categorical, np.zeros(len(gappy), bool)),
            gaps=None,
        )
        order, scores = self.ranking(marked, seed, n_jobs)
        sources = np.append(np.arange(width), gappy)[order]
        firsts = np.unique(sources, return_index=True)[1]
        return Ranking(sources[np.sort(firsts)], scores[order[firsts]])

    def order(self, rows: Rows, seed: int, n_jobs: int) -> Ints:
        return self.ranking(rows, seed, n_jobs).order

    def search_order(self, search: Search) -> Ints:
        """Order a search's columns, once per run. Excluded ones influence nothing and go last."""
        self.check()
        allowed = search.space.allowed

        def compute() -> Ints:
            rows = search.data.rows
            order = self.order(
                rows if allowed.all() else rows.take(columns=allowed), search.seed, search.n_jobs
            )
            return np.concatenate([np.flatnonzero(allowed)[order], np.flatnonzero(~allowed)])

        return search.stage(f"order by {type(self).__name__}", compute)

    def run(self, search: Search) -> None:
        order = self.search_order(search)
        largest = self._largest_subset()
        befs(search, order, largest=largest, patience=self.patience, grow=self.grow)

    def _largest_subset(self) -> int | None:
        return None

    def _ranking(self, rows: Rows, varies: Bools, seed: int, n_jobs: int) -> Ranking:
        scores = np.asarray(self.scores(rows, seed, n_jobs), dtype=np.float64)
        if scores.shape != varies.shape:
            raise OptionError(
                f"{type(self).__name__}.scores must return one number for each of "
                f"{len(varies)} columns, but returned shape {scores.shape}."
            )
        scores = np.where(varies, scores, 0.0)
        return Ranking(np.lexsort((-scores, ~varies)), scores)


def _by_weight(rows: Rows, weighting: str, seed: int) -> Rows:
    weights = rows.weights
    if (weights == weights[0]).all():
        return rows
    if weighting == "weights":
        return rows.take(weights > 0)
    if weighting == "sample":
        # As many rows as the weights are worth, by Kish's measure.
        counts = np.minimum(weights * weights.sum() / (weights @ weights), 1)
    else:
        most = len(weights) * np.clip(MOST_REPEATED_CELLS // rows.X.size, 1, MOST_REPEATS)
        are_counts = not (weights % 1).any() and weights.sum() <= most
        counts = weights if are_counts else weights * most / weights.sum()
    # Rounding along a shuffle of the rows keeps every count within one of its due.
    order = np.random.default_rng(seed).permutation(len(weights))
    taken = np.diff(np.floor(counts[order].cumsum() + 0.5), prepend=0).astype(int)
    return replace(rows.take(np.sort(order.repeat(taken))), weights=np.ones(taken.sum()))


def varying(X: Array) -> Bools:
    """Which columns hold more than one value."""
    # A few rows settle most columns.
    varies: Bools = (X[0] != X[:: len(X) // 8 + 1]).any(axis=0)
    if not varies.all():
        varies[~varies] = (X[0, ~varies] != X[:, ~varies]).any(axis=0)
    return varies
