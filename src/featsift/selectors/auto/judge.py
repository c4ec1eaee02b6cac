"""How `auto` weighs a subset's loss against its size."""

from dataclasses import dataclass

import numpy as np

from featsift._core.arrays import Bools, Floats
from featsift.search.search import Search

# Keeps a loss near zero from making size free. It is reached as rows make small losses certain.
LOSS_FLOOR, HALF_CERTAIN_ROWS = 0.3, 5000
OPTIMISM, CREDITED_PER_CLASS = 0.4, 20
REAL_DIP = 0.1


@dataclass(frozen=True)
class Judge:
    search: Search
    parsimony: float

    def price(self, loss: float, masks: Bools) -> Floats:
        """The penalty for size, in units of loss, among subsets whose loss is about `loss`.

        With more columns than rows, the few best-ranked columns look better on those rows than
        they are, the more so with many classes. That optimism fades as a subset grows, so there
        size earns a credit.
        """
        data, sizes = self.search.data, masks.sum(axis=-1)
        n_classes, width = max(len(data.classes), 2), self.search.space.allowed.sum() / len(data)
        optimism = OPTIMISM * np.log2(n_classes) * max(np.log(width), 0) / len(data)
        credited = np.minimum(sizes, CREDITED_PER_CLASS * n_classes)
        floor = LOSS_FLOOR * len(data) / (len(data) + HALF_CERTAIN_ROWS)
        penalty = self.parsimony * (abs(loss) + floor) * np.log(sizes)
        return np.asarray(penalty - optimism * np.log(credited))

    def best_on_curves(self, curves: Bools) -> Bools | None:
        """The best of `curves` (curves, growing sizes, columns), or None if all fail.

        Averaging over neighbouring sizes keeps one lucky subset from winning.
        """
        losses = self.search.block_losses(curves.reshape(-1, curves.shape[2])).mean(axis=1)
        losses = losses.reshape(curves.shape[:2])
        if not np.isfinite(losses).any():
            return None
        padded = np.pad(losses, ((0, 0), (1, 1)), mode="edge")
        smaller, larger = (
            np.where(np.isinf(side), losses, side) for side in (padded[:, :-2], padded[:, 2:])
        )
        smooth = (smaller + 2 * losses + larger) / 4
        # A dip far deeper than noise is real, as when a few columns act only together.
        smooth = np.minimum(smooth, losses + REAL_DIP)
        best = np.unravel_index((smooth + self.price(smooth.min(), curves)).argmin(), smooth.shape)
        return np.asarray(curves[best])

    def margins(self, current: Bools, others: Bools, caution: float) -> Floats:
        """Each move's gain, less `caution` standard errors and the price of its change in size."""
        losses = self.search.block_losses(np.vstack([current, others]))
        works = np.isfinite(losses[1:]).all(axis=1)
        gains, loss = losses[0] - losses[1:][works], losses[0].mean()
        errors = gains.std(axis=1) / np.sqrt(max(gains.shape[1] - 1, 1))
        margins = np.full(len(others), -np.inf)
        growth = self.price(loss, others[works]) - self.price(loss, current)
        margins[works] = gains.mean(axis=1) - caution * errors - growth
        return margins
