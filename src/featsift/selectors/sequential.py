"""Methods that add or remove one column at a time, and the baseline that keeps them all."""

from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import TYPE_CHECKING

import numpy as np

from featsift._core.arrays import Bools, Ints
from featsift._core.checks import whole_number
from featsift.errors import OptionError
from featsift.search.method import Method
from featsift.selectors.befs import comparable_scores
from featsift.selectors.rankers.mrmr import PooledMRMR

if TYPE_CHECKING:
    from featsift.search.search import Search


@dataclass(frozen=True)
class _Sequential(Method):
    floating: bool = False
    """After each step, take steps back for as long as they beat the best subset of their size."""
    patience: int | None = None
    """Stop after this many steps in a row without a new best score. None walks the whole path."""

    def check(self) -> None:
        if self.patience is not None:
            whole_number("patience", self.patience)


@dataclass(frozen=True)
class Forward(_Sequential):
    """Start from the kept columns and add the one that helps most, step by step."""

    def run(self, search: Search) -> None:
        self.check()
        walk, space = _Walk(search), search.space
        start = space.required
        # One added column must reach a valid size, since only valid subsets can be scored.
        if start.sum() + 1 < space.min_features:
            start = space.prefixes(walk.order, [space.min_features])[0]
        walk.run(start, True, self.floating, self.patience)


@dataclass(frozen=True)
class Backward(_Sequential):
    """Start from all columns and drop the one that is missed least, step by step.

    If the limits or the budget rule out all columns, start from the best-ranked ones.
    """

    def run(self, search: Search) -> None:
        self.check()
        walk, space = _Walk(search), search.space
        start = space.allowed
        # A full pass from this size costs twice the budget, so half of each step can be tried.
        affordable = space.min_features + 2 * isqrt(search.remaining)
        if start.sum() > affordable or not space.allows(start[None])[0]:
            start = space.prefixes(walk.order, [affordable])[0]
        walk.run(start, False, self.floating, self.patience)


@dataclass(frozen=True)
class AllColumns(Method):
    """The baseline: every column that is not excluded."""

    def run(self, search: Search) -> None:
        space = search.space
        if not space.allows(space.allowed[None])[0]:
            size = int(space.allowed.sum())
            obstacle = f"max_features={space.max_features}"
            if size <= space.max_features and space.costs is not None:
                obstacle = f"max_cost={space.max_cost} (they cost {space.costs @ space.allowed:g})"
            raise OptionError(
                f"The method 'all' keeps all {size} columns, which {obstacle} forbids. "
                "Remove that limit or choose another method."
            )
        search.evaluate(space.allowed[None])


class _Walk:
    """One sequential search. A step that the budget cannot pay for in full tries a shortlist."""

    def __init__(self, search: Search) -> None:
        self.search, self.space = search, search.space
        self.records: dict[int, float] = {}
        self.n_steps = 0
        # For drops and additions: each column's last trial, and its gap to that step's best.
        self.tried_at = np.zeros((2, len(self.space.columns)), dtype=int)
        self.shortfall = np.full((2, len(self.space.columns)), np.inf)

    @cached_property
    def order(self) -> Ints:
        self.search.note("Not every step can be tried, so mRMR's order guides the search.")
        return PooledMRMR().search_order(self.search)

    def run(self, mask: Bools, adding: bool, floating: bool, patience: int | None) -> None:
        if self.space.allows(mask[None])[0]:
            self.search.evaluate(mask[None])
            self._is_record(mask)
        misses = 0
        while self.search.remaining and (patience is None or misses < patience):
            best = max(self.records.values(), default=-np.inf)
            width = self._width(mask, adding, floating)
            stepped = self._step(mask, adding, width, self.space.free)
            if stepped is None:
                return
            others = self.space.free[mask[self.space.free] == stepped[self.space.free]]
            mask = stepped
            self._is_record(mask)
            while floating and self._can_spare(mask, adding, width):
                back = self._step(mask, not adding, width, others)
                if back is None:
                    break
                if int(back.sum()) not in self.records or not self._is_record(back):
                    break
                mask = back
            misses = 0 if max(self.records.values(), default=-np.inf) > best else misses + 1

    def _is_record(self, mask: Bools) -> bool:
        """Remember the score of `mask` if it is the best of its size."""
        size, score = int(mask.sum()), float(comparable_scores(self.search, mask[None])[0])
        if score <= self.records.get(size, -np.inf):
            return False
        self.records[size] = score
        return True

    def _can_spare(self, mask: Bools, adding: bool, width: int) -> bool:
        """Whether a step back leaves a backward walk enough budget to reach the small subsets."""
        n_moves = int((mask[self.space.free] == adding).sum())
        return adding or self.search.remaining - min(width, n_moves) > 3 * int(mask.sum())

    def _width(self, mask: Bools, adding: bool, floating: bool) -> int:
        """How many candidates the next step may try, leaving enough for the steps after it."""
        space, size = self.space, int(mask.sum())
        remaining = self.search.remaining // (2 if floating else 1)
        n_moves = int((mask[space.free] != adding).sum())
        steps = min(n_moves, space.max_features - size if adding else size - space.min_features)
        if steps * n_moves - steps * (steps - 1) // 2 <= remaining:
            return len(space.free)
        if adding:
            # The first additions matter most, so look wide and accept a shorter path.
            return max(1, remaining // max(1, min(steps, isqrt(remaining) // 2)))
        return max(1, 2 * remaining // (steps + 1))

    def _step(self, mask: Bools, adding: bool, width: int, columns: Ints) -> Bools | None:
        """The best subset that one of `columns` leads to, or None if there is no valid one."""
        columns = columns[mask[columns] != adding]
        if len(columns) > width:
            columns = self._most_promising_first(columns, adding, width)
        candidates = np.empty((0, len(mask)), dtype=bool)
        # In parts, as groups and costs may rule out many, and all at once is columns × columns.
        for start in range(0, len(columns), width):
            valid = self.space.toggled(mask, columns[start : start + width])
            candidates = np.concatenate([candidates, valid])[:width]
            if len(candidates) == width:
                break
        if not len(candidates):
            return None
        self.search.evaluate(candidates)
        scores = comparable_scores(self.search, candidates)
        self.n_steps += 1
        moved = (int(adding), (candidates != mask).argmax(axis=1))
        self.tried_at[moved] = self.n_steps
        self.shortfall[moved] = scores.max() - scores if scores.max() > -np.inf else np.inf
        return np.asarray(candidates[scores.argmax()])

    def _most_promising_first(self, columns: Ints, adding: bool, width: int) -> Ints:
        """Runners-up of earlier steps fill half a shortlist; the longest untried follow by rank."""
        order = self.order if adding else self.order[::-1]
        columns = order[np.isin(order, columns, kind="table")]
        shortfall, tried_at = self.shortfall[int(adding)], self.tried_at[int(adding)]
        runner_up = np.zeros(len(columns), dtype=bool)
        runner_up[np.argsort(shortfall[columns], kind="stable")[: width // 2]] = True
        return columns[np.lexsort((tried_at[columns], ~runner_up))]
