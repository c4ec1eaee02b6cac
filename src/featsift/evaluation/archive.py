"""Where a search records its work, so that a second attempt can replay it."""

from collections.abc import Callable, Sequence
from typing import Any

from featsift.arrays import Array
from featsift.evaluation.job import Outcome

# A candidate: its mask as packed bits, and its hyperparameters as text.
Key = tuple[bytes, str]


class Archive:
    """Remembers nothing. A run folder supplies one that does."""

    def within(self, name: str) -> "Archive":
        """The archive of a part of the work that has its own rows, folds or estimator."""
        return self

    def load(self) -> dict[Key, Outcome]:
        return {}

    def add(self, keys: Sequence[Key], outcomes: Sequence[Outcome]) -> None:
        pass

    def stage(self, name: str, compute: Callable[[], Array]) -> Array:
        """The stored output of a slow step, computed if there is none."""
        return compute()

    def keep_trials(self, study: Any, name: str) -> None:
        """Store an Optuna study that has ended."""
