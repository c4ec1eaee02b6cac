"""Every column in one order that agrees with a selection, from the search rows alone."""

from dataclasses import replace

import numpy as np

from featsift._core.arrays import Floats, Ints
from featsift.classifiers.base import Rows
from featsift.classifiers.trees.boosting import BoostingClassifier, BoostingRegressor
from featsift.search.trials import Trials
from featsift.selectors.rankers import Anova, Importance

ORDERED_ROWS, SHORTLIST, MOST_KEPT_PROBED, MOST_DECOYS = 3000, 100, 300, 40


def column_order(trials: Trials) -> Ints:
    """Required columns, other chosen ones, then the rest, each best first. Groups are whole."""
    selection, space = trials.selection, trials.selection.plan.space
    rows = trials.data.rows
    if len(rows.y) > ORDERED_ROWS:
        rows = rows.take(trials.splitter.sample(ORDERED_ROWS))
    alone = Anova().ranking(rows, trials.seed, 1)
    chosen = selection.mask[alone.order]
    shortlist = np.concatenate(
        [alone.order[chosen][:MOST_KEPT_PROBED], alone.order[~chosen][:SHORTLIST]]
    )
    together = np.zeros(len(space.columns))
    together[shortlist] = _gains(rows.take(columns=shortlist), trials.seed)
    # The method's own path knows best: a column ranks by how many of its subsets have it.
    on_path = np.sum([np.zeros_like(selection.mask), *selection.path.values()], axis=0, dtype=int)
    order = np.lexsort(
        (-alone.scores, -together, -on_path, ~space.allowed, ~selection.mask, ~space.required)
    )
    leaders = np.full(len(order), len(order))
    np.minimum.at(leaders, space.heads[order], np.arange(len(order)))
    return np.asarray(order[np.argsort(leaders[space.heads[order]], kind="stable")])


def _gains(rows: Rows, seed: int) -> Floats:
    """Boosting sees interactions, and gives little to a column that repeats a better one.

    Late trees split on noise, so a gain counts only if it beats those of shuffled columns.
    """
    n_columns, rng = rows.X.shape[1], np.random.default_rng(seed)
    decoys = rng.permutation(n_columns)[:MOST_DECOYS]
    X = np.hstack([rows.X, rng.permuted(rows.X[:, decoys], axis=0)])
    rows = replace(
        rows, X=X, categorical=np.append(rows.categorical, rows.categorical[decoys]), gaps=None
    )
    kind = BoostingClassifier if rows.n_classes else BoostingRegressor
    probe = kind(n_estimators=20, learning_rate=0.3, max_depth=4)
    gains, by_chance = np.split(Importance(probe).ranking(rows, seed, 1).scores, [n_columns])
    return np.where(gains > by_chance.max(), gains, 0)
