"""`auto`, the default method: rank several ways, pick a prefix, then refine it.

Subsets are compared by squared error (the Brier loss, for classes) on blocks of rows. It moves
more smoothly than accuracy, and the blocks give each difference a standard error.
"""

from dataclasses import dataclass
from typing import ClassVar

from featsift._core.checks import number
from featsift.search.method import Method
from featsift.search.search import Search
from featsift.selectors.auto.judge import Judge
from featsift.selectors.auto.prefixes import best_prefix
from featsift.selectors.auto.rankings import consensus, rankings
from featsift.selectors.auto.refining import refine, reorder_by_effect, vote

# With a budget this large a subset is cheap, and hundreds can go on estimating columns' effects.
CHEAP_BUDGET = 500
# On a table with more columns than rows, fitting fewer errors than this only fits noise.
FEWEST_ERRORS = 12


@dataclass(frozen=True)
class Auto(Method):
    parsimony: float = 0.015
    """Doubling the columns must cut the loss by about this share times 0.7. 0 keeps more."""

    wants_block_losses: ClassVar[bool] = True

    def check(self) -> None:
        number("parsimony", self.parsimony, 0)

    def run(self, search: Search) -> None:
        orders = search.stage("rankings", lambda: rankings(search))
        judge = Judge(search, self.parsimony)
        mask, orders = best_prefix(judge, orders)
        if mask is None:
            return
        search.choose(mask)
        promising = consensus(orders)
        if search.remaining < CHEAP_BUDGET:
            refine(judge, mask, promising)
            return
        mask = vote(judge, mask, promising)
        data = search.data
        rows_in_error = search.block_losses(mask[None]).mean() * len(data)
        if len(data) < len(promising) and rows_in_error < FEWEST_ERRORS:
            return
        for _ in range(2):
            mask = reorder_by_effect(judge, mask, promising)
        vote(judge, refine(judge, mask, promising), promising)
