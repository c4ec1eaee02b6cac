"""From points of the unit cube to valid candidates."""

from typing import Any

import numpy as np
from numpy.random import Generator

from featsift._core.arrays import Bools, Floats, Ints
from featsift.search_spaces.bound import BoundSpace

# Beyond this many columns, a random half is too blurred to tell good columns from bad.
_MOST_TO_START_WITH = 64
_BITS_PER_VALUE = 10


class Cube:
    """A space laid out for an optimizer: one dimension per free group, then the ranges.

    For a `binary` optimizer, each range takes several dimensions, which spell a binary fraction.
    """

    def __init__(self, space: BoundSpace, binary: bool = False) -> None:
        self.space = space
        self.binary = binary
        self.n_groups = len(space.free)
        self._width = _BITS_PER_VALUE if binary else 1
        self.n_dims = self.n_groups + self._width * len(space.ranges)

        packing = space.packing
        size = packing.sizes.sum() / self.n_groups if self.n_groups else 1
        capacity = packing.room / size
        if packing.costs.any():
            capacity = min(capacity, packing.money / float(packing.costs.mean()))
        self._fewest = int(packing.need / size)
        self.most = max(int(min(capacity, self._fewest + _MOST_TO_START_WITH)), self._fewest, 1)
        """The most groups in a starting subset."""
        self.sparse = self.n_groups > min(_MOST_TO_START_WITH, 2 * self.most)
        """Whether half of the groups would be too many for a subset."""

    def draw(self, n_points: int, rng: Generator) -> Floats:
        """Random points, with few groups switched on if the space is sparse."""
        points = rng.random((n_points, self.n_dims))
        if self.sparse:
            sizes = self._fewest + (self.most - self._fewest) * np.sqrt(rng.random(n_points))
            keys = rng.random((n_points, self.n_groups))
            self.align(points, _highest_each(keys, np.ceil(sizes).astype(np.intp)))
        return points

    def scatter(self, centre: Floats, n_points: int, radius: int, rng: Generator) -> Floats:
        """`centre`, then points that drop and add up to `radius` groups each."""
        points = rng.random((n_points, self.n_dims))
        kept = rng.random((n_points, self.n_dims - self.n_groups)) < 0.5
        np.copyto(points[:, self.n_groups :], centre[self.n_groups :], where=kept)
        if self.n_groups:
            on = centre[: self.n_groups] > 0.5
            keys = rng.random((n_points, self.n_groups))
            n_dropped, n_added = rng.integers(radius + 1, size=(2, n_points))
            n_added[n_dropped == 0] = np.maximum(n_added[n_dropped == 0], 1)
            switches = on & ~_highest_each(keys + on, n_dropped)
            self.align(points, switches | (~on & _highest_each(keys - on, n_added)))
        points[0] = centre
        return points

    def restrain(self, switches: Bools, best: Bools, rng: Generator) -> Bools:
        """Let each move add only a few groups to those of the `best` subset.

        An optimizer moves in every dimension at once. Left alone, it would switch on thousands of
        a wide table's columns, and these would crowd out the ones it has found. Half of the moves
        add groups that it proposed. The others add random ones, since many optimizers never leave
        the groups they started with.
        """
        sizing, source = rng.random((2, len(switches)))
        n_added = ((max(int(best.sum()), 4) + 2) ** sizing).astype(np.intp) - 1
        keys = rng.random(switches.shape)
        keys += switches & (source < 0.5)[:, None]
        keys[:, best] = -1
        return (switches & best) | (_highest_each(keys, n_added) & ~best)

    def masks(self, switches: Bools, priority: Floats) -> Bools:
        """Valid masks, from a switch and a priority per free group."""
        space = self.space
        if self.n_groups < len(space.columns):
            by_column = np.full((len(priority), len(space.columns)), -np.inf)
            by_column[:, space.free] = priority
            priority = by_column
        return space.repair(space.expand(switches), priority)

    def params(self, points: Floats) -> list[dict[str, Any]] | None:
        """Each point's hyperparameter values, or None if none are searched."""
        if not self.space.ranges:
            return None
        units = points[:, self.n_groups :]
        if self._width > 1:
            bits = units.reshape(len(points), -1, self._width) > 0.5
            units = bits @ 2 ** np.arange(self._width) / (2**self._width - 1)
        return [self.space.decode(row) for row in units.tolist()]

    def align(self, points: Floats, switches: Bools) -> None:
        """Mirror, in place, each coordinate that is on the other side of 0.5 from its switch."""
        groups = points[:, : self.n_groups]
        np.copyto(groups, np.nextafter(1, 2) - groups, where=(groups > 0.5) != switches)
        np.minimum(groups, 1, out=groups)


def _highest_each(keys: Floats, counts: Ints) -> Bools:
    """Mark each row's own count of its highest keys."""
    cuts = np.sort(keys, axis=1)[np.arange(len(keys)), -np.minimum(counts, keys.shape[1])]
    marked: Bools = keys >= np.where(counts > 0, cuts, np.inf)[:, None]
    return marked
