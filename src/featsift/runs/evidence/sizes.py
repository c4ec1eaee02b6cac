"""Which subset stands for each size. Only search rows decide."""

from collections.abc import Sequence

import numpy as np

from featsift._core.arrays import Bools, Ints
from featsift.classifiers.base import Model
from featsift.evaluation.history import keys_of
from featsift.runs.evidence.ladder import Ladder
from featsift.search.selection import Selection
from featsift.search.trials import USUAL_FOLDS, Trials, fit_work
from featsift.selectors.ordering import column_order

EVERY_SIZE_TO, SMALL_STEPS_TO = 20, 200
# Held-out fits may cost half of the search's fits, or this much work, whichever is more.
FREE_WORK, FEWEST_SCORED = 6_000_000, 6


def plain_ladder(trials: Trials) -> Ladder:
    """The order of the columns, with the winner and the method's own path as exceptions."""
    selection, space = trials.selection, trials.selection.plan.space
    known = {int(mask.sum()): mask for mask in (*selection.path.values(), selection.mask)}
    found: dict[int, Ints] = {size: np.flatnonzero(mask) for size, mask in known.items()}
    return Ladder(column_order(trials), space.heads, int(space.required.sum()), found)


def listed_sizes(selection: Selection, ladder: Ladder) -> list[int]:
    """Every size up to 20, growing steps beyond, and the chosen size, the limit and all columns."""
    n_columns, size = len(ladder.order), EVERY_SIZE_TO
    sizes = {*range(1, size + 1), len(selection.features), selection.plan.space.max_features}
    # Fits to tens of thousands of columns would cost more than the search.
    while (size := int(size * (1.4 if size < SMALL_STEPS_TO else 3))) <= max(
        n_columns / 4, SMALL_STEPS_TO
    ):
        sizes.add(size)
    possible = sorted(size for size in sizes | {n_columns} if size <= n_columns)
    return [size for size in possible if ladder.is_whole(ladder.mask(size))]


def scored_sizes(selection: Selection, sizes: list[int], n_rows: int) -> list[int]:
    """Those of `sizes` that are worth a fit to `n_rows`: all, unless the estimator is slow."""
    fits = USUAL_FOLDS / 2 * len(selection.history) * selection.n_rows / n_rows
    if isinstance(selection.estimator, Model):  # What a user's model costs is unknown.
        fits = max(fits, FREE_WORK / fit_work(selection, n_rows))
    if (count := max(int(fits), FEWEST_SCORED)) >= len(sizes) - 2:
        return sizes
    spread = np.geomspace(1, len(sizes), count).round().astype(int) - 1
    return sorted({len(selection.features), *(sizes[i] for i in spread)})


def adopt_from_history(trials: Trials, ladder: Ladder, sizes: Sequence[int]) -> dict[int, float]:
    """Where the search tried a better subset than the order gives, use it. Return known scores."""
    selection, history = trials.selection, trials.selection.history
    tried, eligible = history.sizes(), selection.eligible
    scores = np.where(eligible, history.scores(), -np.inf)
    rivals = {
        size: history.masks([int(np.where(tried == size, scores, -np.inf).argmax())])[0]
        for size in sizes
        if size not in ladder.found and eligible[tried == size].any()
    }
    both = search_scores(trials, [*map(ladder.mask, rivals), *rivals.values()])
    known = {}
    for (size, rival), own, other in zip(rivals.items(), both, both[len(rivals) :], strict=False):
        known[size] = own
        if not own > other:
            ladder.found[size], known[size] = np.flatnonzero(rival), other
    return known


def search_scores(trials: Trials, masks: Sequence[Bools]) -> list[float]:
    """With the winner's hyperparameters, and from the history where it has them."""
    if not masks:
        return []
    history, stacked = trials.selection.history, np.array(masks)
    keys = keys_of(stacked, [history.params[trials.selection.winner]] * len(masks))
    is_new = np.array([key not in history.positions for key in keys])
    scores = np.empty(len(masks))
    scores[~is_new] = history.scores([history.positions[k] for k in keys if k in history.positions])
    if is_new.any():
        scores[is_new] = trials.scores(stacked[is_new])
    return list(scores.tolist())
