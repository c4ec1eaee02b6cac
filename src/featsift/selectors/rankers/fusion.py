"""Mamdani fusion of Relief, information gain and ANOVA. Shapes and rules are reconstructed."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from featsift._core.arrays import Bools, Floats
from featsift._core.checks import one_of
from featsift.classifiers.base import Rows
from featsift.errors import OptionError
from featsift.selectors.rankers.anova import Anova
from featsift.selectors.rankers.base import Ranker, Ranking
from featsift.selectors.rankers.information import InfoGain
from featsift.selectors.rankers.relief import ReliefF

VL, L, M, H, VH = range(5)
# The output set of each rule, indexed by the low, medium or high set of each input.
RULES = np.array(
    [
        [[VL, L, L], [L, L, M], [L, M, H]],
        [[L, L, M], [L, M, H], [M, H, H]],
        [[L, M, H], [M, H, H], [H, H, VH]],
    ]
)
CENTROID_POINTS = 1001
COLUMNS_PER_PASS = 64


@dataclass(frozen=True)
class Fusion(Ranker):
    """Rescale three rankers' scores to 0..1 and combine them by 27 fuzzy rules."""

    relief: Ranker = field(default_factory=ReliefF)
    rescaling: str = "minmax"
    """Either "minmax", or "rank", under which one huge F cannot flatten the rest."""
    weighting = "weights"

    def check(self) -> None:
        super().check()
        one_of("rescaling", self.rescaling, ("minmax", "rank"))
        if not isinstance(self.relief, Ranker):
            raise OptionError(f"relief must be a ranker, such as ReliefF(), not {self.relief!r}.")
        self.relief.check()

    def scores(self, rows: Rows, seed: int, n_jobs: int) -> Floats:
        return self.ranking(rows, seed, n_jobs).scores

    def _ranking(self, rows: Rows, varies: Bools, seed: int, n_jobs: int) -> Ranking:
        rankers = (self.relief, InfoGain(), Anova())
        inputs = np.column_stack(
            [self._rescaled(ranker.ranking(rows, seed, n_jobs).scores) for ranker in rankers]
        )
        # Rounded, so that the mean input settles centroids that differ only by rounding.
        scores = np.where(varies, mamdani(inputs).round(12), 0.0)
        return Ranking(np.lexsort((-inputs.mean(axis=1), -scores, ~varies)), scores)

    def _rescaled(self, scores: Floats) -> Floats:
        if self.rescaling == "rank":
            scores = pd.Series(scores).rank().to_numpy()
        infinite = np.isinf(scores)
        finite = scores[~infinite]
        if not finite.size or finite.min() == finite.max():
            # Capping here would hide a perfect column among equally useless ones.
            return (
                infinite.astype(float)
                if 0 < finite.size < scores.size
                else np.full(scores.size, 0.5)
            )
        return np.asarray((np.minimum(scores, finite.max()) - finite.min()) / np.ptp(finite))


def mamdani(inputs: Floats) -> Floats:
    """Fuse (columns, 3) inputs on 0..1: min to fire a rule, max to combine, then the centroid."""
    first, second, third = _triangles(np.asarray(inputs, dtype=float).T, 3).swapaxes(0, 1)
    fired = np.minimum(np.minimum(first[:, None, None], second[:, None]), third)
    clips = np.array([fired[output == RULES].max(axis=0) for output in range(5)])
    points = np.linspace(0, 1, CENTROID_POINTS)
    outputs = _triangles(points, 5)
    centroids = np.empty(clips.shape[1])
    for start in range(0, len(centroids), COLUMNS_PER_PASS):
        part = slice(start, start + COLUMNS_PER_PASS)
        shape = np.minimum(clips[:, part, None], outputs[:, None]).max(axis=0)
        shape[:, [0, -1]] /= 2  # The trapezoid rule.
        centroids[part] = np.einsum("ij,j->i", shape, points) / shape.sum(axis=1)
    return centroids


def _triangles(values: Floats, n_sets: int) -> Floats:
    """Memberships (sets, ...) of evenly spaced triangles that peak from 0 to 1."""
    return np.asarray(
        np.maximum(1 - np.abs(np.subtract.outer(np.arange(n_sets), values * (n_sets - 1))), 0)
    )
