"""Where a search records its work, so that a second attempt can replay it."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from featsift._core.arrays import Array

# A candidate: its mask as packed bits, and its hyperparameters as text.
type Key = tuple[bytes, str]


class Outcome(NamedTuple):
    score: float
    """The mean over the folds; NaN for a failure."""
    error: str | None = None
    detail: bytes = b""
    """If asked for: float32 losses on fixed blocks of rows, for paired comparisons."""
    folds: bytes = b""
    """Each fold's score, as float64."""


class Archive:
    """Remembers nothing. A run folder supplies one that does."""

    folder: Path | None = None

    def within(self, name: str) -> Archive:
        """The archive of a part of the work that has its own rows, folds or estimator."""
        return self

    def load(self) -> dict[Key, Outcome]:
        return {}

    def add(self, keys: Sequence[Key], outcomes: Sequence[Outcome]) -> None:
        pass

    def stage(self, name: str, compute: Callable[[], Array]) -> Array:
        """The stored output of a slow step, computed if there is none."""
        return compute()

    def stage_as_json(self, name: str, compute: Callable[[], Any]) -> Any:
        """A stage whose output is made of JSON's types."""
        stored = self.stage(name, lambda: np.frombuffer(json.dumps(compute()).encode(), np.uint8))
        return json.loads(stored.tobytes())

    def keep_trials(self, study: Any, name: str) -> None:
        """Store an Optuna study that has ended."""
