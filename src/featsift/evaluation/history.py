"""Every candidate that an evaluator has scored, in order."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from featsift._core.arrays import Bools, Floats, Ints, Params
from featsift.evaluation.archive import Key, Outcome
from featsift.search_spaces.ranges import plain


@dataclass
class History:
    columns: list[str]
    positions: dict[Key, int] = field(default_factory=dict)
    keys: list[Key] = field(default_factory=list)
    params: list[Params] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.keys)

    def extend(
        self, keys: Sequence[Key], params: Sequence[Params], outcomes: Sequence[Outcome]
    ) -> None:
        self.outcomes.extend(outcomes)
        self.params.extend(params)
        self.positions.update(zip(keys, range(len(self), len(self) + len(keys)), strict=True))
        self.keys.extend(keys)

    def masks(self, positions: Sequence[int]) -> Bools:
        packed = np.frombuffer(b"".join(self.keys[i][0] for i in positions), np.uint8)
        width = (len(self.columns) + 7) // 8
        return np.unpackbits(packed.reshape(-1, width), axis=1, count=len(self.columns)).view(bool)

    def features(self, position: int) -> list[str]:
        return [self.columns[i] for i in np.flatnonzero(self.masks([position])[0]).tolist()]

    def scores(self, positions: Sequence[int] | None = None) -> Floats:
        chosen = range(len(self)) if positions is None else positions
        return np.array([self.outcomes[i].score for i in chosen], dtype=float)

    def sizes(self) -> Ints:
        return np.array([int.from_bytes(mask).bit_count() for mask, _ in self.keys], dtype=int)

    def errors(self) -> list[str]:
        return [outcome.error for outcome in self.outcomes if outcome.error is not None]

    def frame(self, **extra: Any) -> pd.DataFrame:
        count = len(self)
        return pd.DataFrame(
            {
                "features": [tuple(self.features(position)) for position in range(count)],
                "n_features": self.sizes(),
                "params": [dict(each) for each in self.params[:count]],
                "score": self.scores(),
                "fold_scores": [
                    tuple(np.frombuffer(outcome.folds).tolist())
                    for outcome in self.outcomes[:count]
                ],
                **extra,
                "error": [outcome.error for outcome in self.outcomes[:count]],
            }
        )


def keys_of(masks: Bools, params: Sequence[Params]) -> list[Key]:
    packed = np.packbits(masks, axis=1)
    blob, width = packed.tobytes(), packed.shape[1]
    return [
        (
            blob[i * width : (i + 1) * width],
            json.dumps(each, sort_keys=True, default=plain) if each else "",
        )
        for i, each in enumerate(params)
    ]
