"""How `auto` weighs a subset's loss against its size, and the best subset so far."""

import numpy as np

from featsift._core.arrays import Array, Bools, Floats, Folds, Ints
from featsift.search.search import Search

# A change must gain this many standard errors, and a clear difference has this many.
CAUTION, CLEARLY = 0.75, 2.0
OPTIMISM, CREDITED_PER_CLASS = 0.4, 20
REAL_DIP = 0.1
ENOUGH_TESTED_ROWS = 7500
# The path has every size up to the first number, and at most the second number of larger ones.
EVERY_SIZE_UP_TO, LARGER_SIZES = 20, 16


class Judge:
    mask: Bools
    order: Ints
    """The allowed columns, the most promising first."""

    def __init__(self, search: Search, parsimony: float) -> None:
        self.search, self.parsimony = search, parsimony
        self.n_allowed = int(search.space.allowed.sum())

    def take(self, mask: Bools) -> None:
        """Name `mask` the winner, and lead the path through it."""
        search = self.search
        self.mask, self.order = mask, led_by(self.order[mask[self.order]], self.order)
        sizes = [
            *range(1, EVERY_SIZE_UP_TO),
            *growing(min(EVERY_SIZE_UP_TO, self.n_allowed), self.n_allowed, LARGER_SIZES),
        ]
        path = [*search.space.prefixes(self.order, sizes), mask]
        search.path = {int(each.sum()): each for each in path}
        search.evaluate(mask[None])
        search.choose(mask)

    def take_if_better(self, others: Bools, caution: float = CAUTION) -> bool:
        others = others[self.search.space.allows(others)][: self.search.remaining]
        margins = self.margins(self.mask, others, caution)
        if is_better := bool((margins > 0).any()):
            self.take(others[margins.argmax()])
        return is_better

    def take_unless_clearly_worse(self, proposed: Bools) -> None:
        if self.margins(proposed, self.mask[None], CLEARLY)[0] <= 0:
            self.take(proposed)

    def margins(self, current: Bools, others: Bools, caution: float = CAUTION) -> Floats:
        """Each one's gain, less `caution` standard errors and the price of its change in size."""
        losses = self.search.block_losses(np.vstack([current, others]))
        works = np.isfinite(losses[1:]).all(axis=1)
        if np.isinf(losses[0]).any():
            return np.where(works, 1e9 - losses[1:].mean(axis=1), -np.inf)
        gains, margins = losses[0] - losses[1:][works], np.full(len(others), -np.inf)
        growth = self.net_price(others[works].sum(axis=1)) - self.net_price(
            current[None].sum(axis=1)
        )
        margins[works] = gains.mean(axis=1) - caution * standard_error(gains) - growth
        return margins

    def price(self, sizes: Array) -> Floats:
        """Of these numbers of columns, in units of loss."""
        return np.asarray(2 * self.parsimony * np.sqrt(sizes / self.n_allowed))

    def net_price(self, sizes: Array) -> Floats:
        """The price for subsets that are scored on the rows that picked them.

        With more columns than rows, the few best-ranked columns look better on those rows than
        they are, the more so with many classes. That optimism fades as a subset grows, so there
        size earns a credit.
        """
        data = self.search.data
        n_classes, width = max(len(data.classes), 2), self.n_allowed / len(data)
        optimism = OPTIMISM * np.log2(n_classes) * max(np.log(width), 0) / len(data)
        credited = np.minimum(sizes, CREDITED_PER_CLASS * n_classes)
        return np.asarray(self.price(sizes) - optimism * np.log(credited))


def enough(folds: Folds) -> Folds:
    """The last folds, as many as it takes to tell subsets apart."""
    tested = np.cumsum([len(test) for _, test in reversed(folds)])
    return folds[-1 - int((tested[:-1] < ENOUGH_TESTED_ROWS).sum()) :]


def standard_error(by_block: Floats) -> Floats:
    return np.asarray(by_block.std(axis=-1) / np.sqrt(max(by_block.shape[-1] - 1, 1)))


def smoothed(losses: Floats, most_raised: float = REAL_DIP) -> Floats:
    """Averaged over neighbouring sizes, the last axis, so that no lucky subset wins."""
    padded = np.concatenate([losses[..., :1], losses, losses[..., -1:]], axis=-1)
    before, after = (
        np.where(np.isinf(side), losses, side) for side in (padded[..., :-2], padded[..., 2:])
    )
    # A dip far deeper than noise is real, as when a few columns act only together.
    return np.asarray(np.minimum((before + 2 * losses + after) / 4, losses + most_raised))


def growing(low: int, high: int, count: int) -> list[int]:
    if high - low < count:
        return list(range(low, high + 1))
    return sorted(set(np.geomspace(low, high, count).round().astype(int).tolist()))


def led_by(head: Ints, order: Ints) -> Ints:
    return np.concatenate([head, order[~np.isin(order, head)]])
