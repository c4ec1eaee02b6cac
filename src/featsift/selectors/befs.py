"""Backward elimination along a fixed ranking (BEFS): how many of the best columns to keep."""

from typing import TYPE_CHECKING

import numpy as np

from featsift._core.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from featsift.search.search import Search

# A path with more sizes than this is walked in growing steps.
LONGEST_FULL_PATH = 128
FIRST_PASS_SIZES = 40
REFINING_SIZES = 12


def befs(
    search: Search,
    order: Ints,
    *,
    largest: int | None = None,
    patience: int | None = None,
    grow: bool = False,
) -> None:
    """Score leading parts of `order` and choose the best score, ties going to fewer columns.

    With `patience`, sizes are tried one at a time, from the largest down (or up, with `grow`),
    until that many in a row bring no gain. `patience=1` is the published rule.
    """
    space = search.space
    low = max(space.min_features, int(space.required.sum()))
    high = max(low, min(space.max_features, int(space.allowed.sum()), largest or len(order)))
    path = _Path(search, order)
    try:
        if patience is not None:
            path.walk(range(low, high + 1) if grow else range(high, low - 1, -1), patience)
        elif high - low < min(LONGEST_FULL_PATH, search.remaining):
            path.score(list(range(low, high + 1)))
        else:
            path.narrow(low, high)
    finally:
        # Also when the budget or the time ends the search in the middle of a batch.
        size, score = path.best()
        if score > -np.inf:
            search.choose(path.masks[size])


class _Path:
    """The subsets tried so far, by the size that was asked for."""

    def __init__(self, search: Search, order: Ints) -> None:
        self.search, self.order = search, order
        self.masks: dict[int, Bools] = {}

    def score(self, sizes: list[int]) -> None:
        # One size a call, since groups and costs can give several sizes the same subset.
        masks = [self.search.space.prefixes(self.order, [size])[0] for size in sizes]
        self.masks.update(zip(sizes, masks, strict=True))
        self.search.evaluate(np.array(masks))

    def best(self) -> tuple[int, float]:
        """The winning size and its score, which is -inf if nothing was scored."""
        if not self.masks:
            return 0, -np.inf
        sizes, masks = np.array(list(self.masks)), np.array(list(self.masks.values()))
        scores = np.full(len(sizes), -np.inf)
        known = ~self.search.is_new(masks)
        if known.any():
            scores[known] = comparable_scores(self.search, masks[known])
        winner = np.lexsort((sizes, masks.sum(axis=1), -scores))[0]
        return int(sizes[winner]), float(scores[winner])

    def walk(self, sizes: range, patience: int) -> None:
        record, misses = -np.inf, 0
        for size in sizes:
            self.score([size])
            mask = self.masks[size]
            if np.array_equal(mask, self.masks.get(size - sizes.step, ())):
                continue
            score = comparable_scores(self.search, mask[None])[0]
            record, misses = (score, 0) if score > record else (record, misses + 1)
            if misses >= patience:
                return

    def narrow(self, low: int, high: int) -> None:
        """Take growing steps over the path, then close in on the best size."""
        count = min(FIRST_PASS_SIZES, self.search.remaining * 2 // 3)
        self.score(_growing(low, high, count) if count > 2 else [round((low * high) ** 0.5)])
        while self.search.remaining:
            best, _ = self.best()
            below = max((size for size in self.masks if size < best), default=low - 1)
            above = min((size for size in self.masks if size > best), default=high + 1)
            gap = np.setdiff1d(np.arange(below + 1, above), [best])
            if not len(gap):
                return
            count = min(REFINING_SIZES, len(gap), -(-self.search.remaining // 2))
            self.score([int(part[len(part) // 2]) for part in np.array_split(gap, count)])


def comparable_scores(search: Search, masks: Bools) -> Floats:
    """Scores of evaluated subsets, with -inf for a failure and rounding noise removed."""
    scores = np.asarray(search.scores(masks), dtype=float)
    fractions, exponents = np.frexp(scores)
    return np.where(np.isnan(scores), -np.inf, np.ldexp(fractions.round(12), exponents))


def _growing(low: int, high: int, count: int) -> list[int]:
    """`count` sizes from `low` to `high`, each step about a fixed factor and at least 1."""
    sizes = [low]
    for left in range(count - 1, 0, -1):
        sizes.append(max(sizes[-1] + 1, round(sizes[-1] * (high / sizes[-1]) ** (1 / left))))
    return sizes
