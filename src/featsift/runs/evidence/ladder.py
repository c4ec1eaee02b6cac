"""A subset for every size, stored as one order and the exceptions to it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift._core.arrays import Bools, Ints
from featsift.runs.evidence.packing import packed, unpacked


@dataclass(frozen=True)
class Ladder:
    order: Ints
    """Every column, best first. Required ones lead, and a group's columns are neighbours."""
    heads: Ints
    n_required: int
    found: dict[int, Ints]
    """Subsets that the search found, and that beat the first columns of `order`."""

    def mask(self, size: int) -> Bools:
        mask = np.zeros(len(self.order), dtype=bool)
        mask[self.found[size] if size in self.found else self._leading(size)] = True
        return mask

    def is_whole(self, mask: Bools) -> bool:
        """Whether it has every required column, and splits no group."""
        return bool(mask[self.order[: self.n_required]].all() and (mask == mask[self.heads]).all())

    def _leading(self, size: int) -> Ints:
        """The first columns, passing over groups that are too large if that gives this size."""
        heads = self.heads[self.order]
        if size <= self.n_required or size == len(heads) or heads[size - 1] != heads[size]:
            return self.order[:size]
        groups = np.split(self.order, np.flatnonzero(np.diff(heads)) + 1)
        # Bit n of reachable[i] is set if some of the groups from i on have n columns in all.
        reachable = [1]
        whole = int(np.searchsorted(np.cumsum([len(each) for each in groups]), self.n_required + 1))
        for group in reversed(groups[whole:]):
            reachable.append((reachable[-1] | reachable[-1] << len(group)) & ((2 << size) - 1))
        taken, room = groups[:whole], size - self.n_required
        if not reachable.pop() >> room & 1:
            return self.order[:size]
        for group, later in zip(groups[whole:], reversed(reachable), strict=True):
            if len(group) <= room and later >> (room - len(group)) & 1:
                taken.append(group)
                room -= len(group)
        return np.concatenate(taken)

    def to_json(self) -> dict[str, Any]:
        return {
            "order": packed(self.order, "i4"),
            "heads": packed(np.arange(len(self.heads)) - self.heads, "i4"),
            "n_required": self.n_required,
            "found": {size: packed(each, "i4") for size, each in self.found.items()},
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Ladder:
        order = unpacked(stored["order"])
        found = {int(size): unpacked(each) for size, each in stored["found"].items()}
        heads = np.arange(len(order)) - unpacked(stored["heads"])
        return cls(order, heads, stored["n_required"], found)
