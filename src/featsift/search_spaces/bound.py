"""A search space resolved against the columns of one table."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from featsift._core.arrays import Bools, Floats, Ints, Params
from featsift.search_spaces.packing import Packing
from featsift.search_spaces.ranges import Range

# Costs of 0.1 and 0.2 fit a limit of 0.3. Repair uses half of this slack, so that `allows`
# accepts its result in whatever order the costs are summed.
_COST_SLACK = 1e-9


@dataclass(frozen=True, eq=False)
class BoundSpace:
    """The valid candidates for one table. `SearchSpace.bind` makes it.

    Masks are boolean arrays of (candidates, columns).
    """

    columns: list[str]
    min_features: int
    max_features: int
    required: Bools
    allowed: Bools
    heads: Ints
    """For each column, the first column of its group. An ungrouped column is its own."""
    costs: Floats | None
    max_cost: float | None
    ranges: dict[str, Range]
    fixed: dict[str, Any]

    @cached_property
    def free(self) -> Ints:
        """The first column of each group that a search may switch on or off."""
        is_head = self.heads == np.arange(len(self.heads))
        return np.flatnonzero(is_head & self.allowed & ~self.required)

    @cached_property
    def packing(self) -> Packing:
        """The limits, as they bear on the `free` groups."""
        n_required = int(self.required.sum())
        costs, money = np.zeros(len(self.free)), 0.0
        if self.costs is not None and self.max_cost is not None:
            costs = np.bincount(self.heads, self.costs)[self.free].astype(np.float64)
            money = self.max_cost * (1 + _COST_SLACK / 2) - float(self.costs[self.required].sum())
        need, room = max(self.min_features - n_required, 0), self.max_features - n_required
        return Packing(np.bincount(self.heads)[self.free], costs, need, room, money)

    def allows(self, masks: Bools) -> Bools:
        """Whether each mask meets every constraint."""
        sizes = masks.sum(axis=-1)
        valid: Bools = (sizes >= self.min_features) & (sizes <= self.max_features)
        if not self._all_free:
            valid &= (masks == self.expand(masks[..., self.free])).all(axis=-1)
        if self.costs is not None and self.max_cost is not None:
            valid &= masks @ self.costs <= self.max_cost * (1 + _COST_SLACK)
        return valid

    def expand(self, switches: Bools) -> Bools:
        """Masks from one switch per `free` group. Their size and cost are not checked."""
        if self._all_free:
            return switches
        masks = np.zeros((*switches.shape[:-1], len(self.columns)), dtype=bool)
        masks[..., self.free] = switches
        return masks.take(self.heads, axis=-1) | self.required

    def repair(self, masks: Bools, priority: ArrayLike) -> Bools:
        """Return valid masks, by dropping the lowest-priority groups or adding the highest.

        A valid mask is unchanged. A group counts as chosen if any of its columns is, and has its
        highest column's priority. Ties favour the earlier column.
        """
        repaired = np.array(masks, dtype=bool, order="C")
        broken = ~self.allows(repaired)
        if broken.any():
            ranks = np.broadcast_to(np.asarray(priority, dtype=np.float64), repaired.shape)[broken]
            chosen, ranks = self._by_group(repaired[broken]), self._by_group(ranks)
            ranks = np.nan_to_num(ranks, copy=False, nan=-np.finfo(np.float64).max)
            fit = self._fit_sizes if self._only_sizes else self.packing.fit
            repaired[broken] = self.expand(fit(chosen, ranks))
        return repaired

    def prefixes(self, order: Sequence[int] | Ints, sizes: Iterable[int]) -> Bools:
        """For each size, the valid subset of about that many columns that follows `order`.

        `order` lists columns best first. Those it omits come last. Repeats are removed.
        """
        n_columns = len(self.columns)
        place = np.full(n_columns, n_columns)
        place[np.asarray(order, dtype=np.intp)] = np.arange(len(order))
        ranked = np.argsort(-self._by_group(-place[None])[0], kind="stable")
        before = np.empty(len(ranked), dtype=np.intp)
        before[ranked] = self.packing.sizes[ranked].cumsum() - self.packing.sizes[ranked]
        wanted = np.minimum(np.fromiter(sizes, np.intp), self.max_features) - self.required.sum()
        return _distinct(self.repair(self.expand(before < wanted[:, None]), -place))

    def toggled(self, mask: Bools, columns: Sequence[int] | Ints) -> Bools:
        """`mask` with each given column's group flipped: the valid, distinct results in order."""
        heads = self.heads[np.asarray(columns, dtype=np.intp)]
        heads = heads[np.sort(np.unique(heads, return_index=True)[1])]
        masks: Bools = mask ^ (self.heads == heads[:, None])
        return masks[self.allows(masks)]

    def subsets(self) -> Iterator[Bools]:
        """Every valid mask once, smallest first."""
        for groups in self.packing.choices():
            switches = np.zeros(len(self.free), dtype=bool)
            switches[groups] = True
            yield self.expand(switches)

    def count(self, limit: int) -> int:
        """The number of valid masks, or `limit` if there are more."""
        if not self._only_sizes:
            return sum(1 for _ in islice(self.packing.choices(), limit))
        total = 0
        for size in range(self.packing.need, self.packing.room + 1):
            total += math.comb(len(self.free), size)
            if total >= limit:
                return limit
        return total

    @cached_property
    def continuous(self) -> list[str]:
        """The names of the ranges whose values cannot be listed."""
        return [name for name, values in self.ranges.items() if values.grid() is None]

    def candidates(self, masks: Iterable[Bools]) -> Iterator[tuple[Bools, dict[str, Any]]]:
        """Each mask with each combination of values. There are none if a range is continuous."""
        grids = [values.grid() or () for values in self.ranges.values()]
        if all(grids):
            for mask in masks:
                for values in product(*grids):
                    yield mask, dict(zip(self.ranges, values, strict=True))

    def decode(self, units: Sequence[float]) -> dict[str, Any]:
        """Hyperparameter values from one number between 0 and 1 per range."""
        pairs = zip(self.ranges.items(), units, strict=True)
        return {name: values.decode(unit) for (name, values), unit in pairs}

    def starting_params(self, defaults: Params) -> dict[str, Any]:
        """For each range, the default if it lies inside, else the middle."""
        return {
            name: defaults[name]
            if name in defaults and defaults[name] in values
            else values.decode(0.5)
            for name, values in self.ranges.items()
        }

    @cached_property
    def _all_free(self) -> bool:
        return len(self.free) == len(self.columns)

    @cached_property
    def _only_sizes(self) -> bool:
        return self.max_cost is None and bool((self.packing.sizes == 1).all())

    @cached_property
    def _members(self) -> tuple[Ints, Ints]:
        """The columns of the free groups, group by group, and where each group starts."""
        members = np.flatnonzero(self.allowed & ~self.required)
        members = members[np.argsort(self.heads[members], kind="stable")]
        return members, self.packing.sizes.cumsum() - self.packing.sizes

    def _by_group(self, values: Any) -> Any:
        """The greatest value in each free group."""
        if self._all_free:
            return values
        members, starts = self._members
        if len(members) == len(starts):
            return values[:, members]
        return np.maximum.reduceat(values[:, members], starts, axis=1)

    def _fit_sizes(self, chosen: Bools, priority: Floats) -> Bools:
        """What `Packing.fit` gives for single columns without costs, in linear time."""
        need, room = self.packing.need, self.packing.room
        sizes = chosen.sum(axis=1)
        over, under = sizes > room, sizes < need
        if over.any():
            chosen[over] = _highest(np.where(chosen[over], priority[over], -np.inf), room)
        if under.any():
            chosen[under] = _highest(np.where(chosen[under], np.inf, priority[under]), need)
        return chosen


def _highest(keys: Floats, count: int) -> Bools:
    """Mark the `count` highest keys of each row, with ties going to the earliest."""
    cut = np.partition(keys, -count, axis=1)[:, -count, None]
    marked: Bools = keys >= cut
    surplus = marked.sum(axis=1, keepdims=True) - count
    if surplus.any():
        tied = keys == cut
        marked &= ~tied | (tied.cumsum(axis=1) <= tied.sum(axis=1, keepdims=True) - surplus)
    return marked


def _distinct(masks: Bools) -> Bools:
    first: dict[bytes, int] = {}
    for row, packed in enumerate(np.packbits(masks, axis=1)):
        first.setdefault(packed.tobytes(), row)
    return masks[list(first.values())]
