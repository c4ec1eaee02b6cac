"""`auto`, the default method: order the columns, choose a size, then improve the subset.

Subsets are compared by squared error (the Brier loss, for classes) on blocks of rows. It moves
more smoothly than accuracy, and the blocks give each difference a standard error.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from featsift._core.checks import number
from featsift.classifiers.trees.boosting import Boosting
from featsift.search.method import Method
from featsift.search.search import Search, SearchOver
from featsift.selectors.auto.boosted import by_elimination
from featsift.selectors.auto.judge import Judge
from featsift.selectors.auto.prefixes import by_rankings
from featsift.selectors.auto.refining import refine
from featsift.selectors.auto.stand_in import nearest_built_in, stand_in


@dataclass(frozen=True)
class Auto(Method):
    parsimony: float = 0.015
    """The loss that is worth paying to keep a quarter of the columns instead of all. Guessing has
    a loss of 1. With 0, the lowest loss wins."""

    wants_block_losses: ClassVar[bool] = True

    def check(self) -> None:
        number("parsimony", self.parsimony, 0)

    def run(self, search: Search) -> None:
        judge = Judge(search, self.parsimony)
        if (name := nearest_built_in(search)) is None:
            _find(judge)
            return
        search.note(f"Searched with {name}, and confirmed a few sizes with your estimator.")
        with stand_in(search, name) as quick:
            guide = Judge(quick, self.parsimony)
            _find(guide)
        judge.order = guide.order
        judge.take(guide.mask)
        # Smaller subsets were made to suit these rows, so only larger ones get a second chance.
        sizes = np.array([1.5, 3]) * judge.mask.sum()
        larger = search.space.prefixes(judge.order, sizes.round().astype(int))
        judge.take_if_better(np.vstack([search.space.allowed, larger]))
        if search.options.budget is not None:
            refine(judge)


def _find(judge: Judge) -> None:
    search = judge.search
    is_boosted = isinstance(search.estimator, Boosting) and search.evaluator.scorer.has_fast_path
    with suppress(SearchOver):
        (by_elimination if is_boosted else by_rankings)(judge)
        judge.take_if_better(search.space.allowed[None])
