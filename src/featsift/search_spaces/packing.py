"""Choosing among groups of columns, under limits on their total size and cost."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from featsift._core.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class Packing:
    """Groups to choose from, and what is left of the limits after the required columns."""

    sizes: Ints
    costs: Floats
    need: int
    """The fewest columns to add."""
    room: int
    """The most columns to add."""
    money: float

    def least_cost(self) -> float:
        """The price of the cheapest choice of a valid size, or inf if there is none."""
        return float(self._cheapest(slice(None), self._reach())[self.need :, 0].min(initial=np.inf))

    def fit(self, chosen: Bools, priority: Floats) -> Bools:
        """Make each row valid, by dropping its lowest groups or adding the highest it lacks."""
        order = np.lexsort((-priority, ~chosen))
        sizes = self.sizes[order].cumsum(axis=1)
        affordable = self.costs[order].cumsum(axis=1) <= self.money
        most = ((sizes <= self.room) & affordable).sum(axis=1)
        fewest = (sizes < self.need).sum(axis=1) + (self.need > 0)
        n_chosen = chosen.sum(axis=1)
        n_taken = np.maximum(np.minimum(n_chosen, most), fewest)
        taken = np.arange(len(self.sizes)) < n_taken[:, None]
        for row in np.flatnonzero(fewest > most):
            taken[row] = self._fit_by_skipping(order[row], n_chosen[row])
        fitted: Bools = np.empty_like(taken)
        np.put_along_axis(fitted, order, taken, axis=1)
        return fitted

    def choices(self) -> Iterator[list[int]]:
        """Every valid choice of groups, smallest first."""
        for size in range(self.need, self.room + 1):
            cheapest = self._cheapest(slice(None), size)
            stack: list[tuple[list[int], int, int, float]] = [([], 0, size, self.money)]
            while stack:
                taken, group, lacking, money = stack.pop()
                if lacking == 0 and money >= 0:
                    yield taken
                elif cheapest[lacking, group] <= money:
                    stack.append((taken, group + 1, lacking, money))
                    if self.sizes[group] <= lacking:
                        rest = lacking - self.sizes[group], money - self.costs[group]
                        stack.append(([*taken, group], group + 1, *rest))

    def _fit_by_skipping(self, order: Ints, n_chosen: int) -> Bools:
        """Take groups in order, passing over any that would leave the minimum out of reach."""
        sizes, costs = self.sizes[order], self.costs[order]
        afterwards = self._cheapest(order, self._reach())[:, 1:] + costs
        totals = np.arange(len(afterwards))[:, None] + sizes
        taken = np.zeros(len(order), dtype=bool)
        start, size, money = 0, 0, self.money
        while True:
            span = slice(start, None if size < self.need else n_chosen)
            sized = (totals[:, span] >= self.need - size) & (totals[:, span] <= self.room - size)
            possible = np.flatnonzero((sized & (afterwards[:, span] <= money)).any(axis=0))
            if not len(possible):
                return taken
            group = start + possible[0]
            taken[group] = True
            start, size, money = group + 1, size + sizes[group], money - costs[group]

    def _reach(self) -> int:
        """A choice any larger has a group to spare."""
        return min(self.room, self.need + int(self.sizes.max(initial=1)) - 1)

    def _cheapest(self, order: Ints | slice, up_to: int) -> Floats:
        """At [s, i], the least cost of exactly s columns from the groups `order[i:]`."""
        sizes, costs = self.sizes[order], self.costs[order]
        table = np.full((up_to + 1, len(sizes) + 1), np.inf)
        table[0] = 0
        following = np.arange(1, len(sizes) + 1)
        for size in range(1, up_to + 1):
            rest = table[np.maximum(size - sizes, 0), following]
            starting_here = np.where(sizes <= size, costs + rest, np.inf)
            table[size, :-1] = np.minimum.accumulate(starting_here[::-1])[::-1]
        return table
