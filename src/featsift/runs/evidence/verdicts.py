"""Why each dropped column was dropped, judged on the search rows."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from featsift._core.arrays import Bools, Floats, Ints
from featsift._core.threads import single_threaded
from featsift.errors import FeatsiftError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.held_out import HeldOut
from featsift.runs.evidence.associations import Associations
from featsift.runs.evidence.columns import Finding
from featsift.runs.evidence.packing import packed
from featsift.runs.preparing import prepare
from featsift.search.options import Options
from featsift.search.trials import Trials, predictions
from featsift.search_spaces import BoundSpace
from featsift.tables import Table

# Shares of a column that kept ones explain: it is as good as a copy, or it mostly overlaps.
COPY, OVERLAP = 0.8, 0.4
# The chance that any column is wrongly said to help.
FALSE_ALARMS = 0.02
JUDGED_ROWS, JUDGED_CELLS, FEWEST_ROWS = 4000, 5_000_000, 300
MOST_PAIRS, MOST_ADDED = 5_000_000, 4


def unaffordable(table: Table, searched: Table, options: Options) -> pd.DataFrame:
    """The columns that no search saw only because `max_cost` could never pay for them."""
    if options.space.max_cost is not None and len(searched.X.columns) < len(table.X.columns):
        unlimited = replace(options, space=replace(options.space, max_cost=None))
        with suppress(FeatsiftError):  # One of them is a leak, which is no price to regret.
            X = prepare(table, unlimited)[0].X
            return X.loc[:, ~X.columns.isin(searched.X.columns)]
    return table.X.iloc[:, :0]


def findings(trials: Trials, order: Ints, unseen: pd.DataFrame) -> dict[str, Any]:
    """Per column: a `Finding`, its figure in thousandths, and the kept column that is closest.

    `unseen` has the `unaffordable` columns, which are listed after the searched ones.
    """
    selection, data, space = trials.selection, trials.data, trials.selection.plan.space
    n_unseen = len(unseen.columns)
    mask, required = (np.pad(each, (0, n_unseen)) for each in (selection.mask, space.required))
    found, n_columns = np.where(required, Finding.REQUIRED, Finding.KEPT), len(mask)
    figures, closest = np.zeros(n_columns), np.zeros(n_columns, dtype=int)
    if n_unseen:
        own = unseen.take(trials.rows).reset_index(drop=True)
        data = replace(data, frame=pd.concat([data.frame.reset_index(drop=True), own], axis=1))
    if not mask.all():
        too_many, too_dear = _shut_out(space, selection.mask)
        added = order[(too_many | too_dear)[order]][:MOST_ADDED]
        too_many = np.pad(too_many, (0, n_unseen))
        too_dear = np.pad(too_dear, (0, n_unseen), constant_values=True)
        kept = order[mask[order]][: max(MOST_PAIRS // n_columns, 20)]
        n_rows = int(np.clip(JUDGED_CELLS // n_columns, FEWEST_ROWS, JUDGED_ROWS))
        rows, errors, gains, p_values = _tried(trials, added, n_rows)
        with single_threaded():
            among = Associations(data.rows.take(rows))
            (closest, overlap), basis = among.closest(kept), among.basis(kept)
            joint = among.jointly(basis)
            # What the model has yet to learn from its own columns is no merit of their likes.
            gain, p_value = among.with_errors(errors - basis @ (basis.T @ errors))
        helps = p_value < FALSE_ALARMS / 2 / (~mask).sum()
        proven = p_values < FALSE_ALARMS / 2 / max(len(added), 1)
        helps[added[proven]], gain[added[proven]] = True, gains[proven]
        # Among millions of pairs on few rows, some are alike by chance.
        chance = -np.expm1(-2 * np.log(len(kept) * n_columns / FALSE_ALARMS) / len(rows))
        cases = [
            (mask, found, 0),
            (overlap >= max(COPY, chance), Finding.REPEATS, overlap),
            (helps & too_many, Finding.TOO_MANY, gain),
            (helps & too_dear, Finding.TOO_DEAR, gain),
            (overlap >= max(OVERLAP, chance), Finding.REPEATS, overlap),
            (joint >= max(COPY, chance), Finding.FOLLOWS, joint),
            (helps, Finding.PASSED_OVER, gain),
        ]
        conditions, kinds, values = zip(*cases, strict=True)
        found = np.select(conditions, kinds, Finding.NOISE)
        figures = np.select(conditions, values, gain)
    has_stand_in = np.isin(found, [Finding.REPEATS, Finding.FOLLOWS])
    return {
        "findings": packed(found, "u1"),
        "figures": packed(np.nan_to_num(figures * 1000).round(), "i2"),
        "stand_ins": packed(np.where(has_stand_in, closest, -1), "i4"),
        "max_features": space.max_features,
        "max_cost": space.max_cost,
        "unaffordable": unseen.columns.tolist(),
    }


def _shut_out(space: BoundSpace, mask: Bools) -> tuple[Bools, Bools]:
    """The columns whose group cannot join `mask` for its size, and for its cost."""
    too_many = mask.sum() + np.bincount(space.heads)[space.heads] > space.max_features
    too_dear = np.zeros_like(mask)
    if space.costs is not None and space.max_cost is not None:
        costs = space.costs[mask].sum() + np.bincount(space.heads, space.costs)[space.heads]
        too_dear = (costs > space.max_cost) & ~np.isclose(costs, space.max_cost)
    return too_many & ~mask, too_dear & ~mask


def _tried(trials: Trials, added: Ints, n_rows: int) -> tuple[Ints, Floats, Floats, Floats]:
    """Rows and the winner's errors on them; and the share of error that each added column removes.

    Fitting it finds a column that helps only together with a kept one. Last come the p-values.
    """
    selection, heads = trials.selection, trials.selection.plan.space.heads
    masks = np.vstack([selection.mask, selection.mask | (heads == heads[added, None])])
    folds, units, weights = [], [], []
    for train, test in trials.parts(masks.any(axis=0), n_rows):
        own, *others = predictions(selection, train, test, masks)
        own = own or HeldOut.constant(train, test)
        folds.append([_errors(each or own, test) for each in (own, *others)])
        units.append(np.asarray(test.groups))
        weights.append(test.weights)
    rows = np.concatenate([test for _, test in trials.folds[: len(folds)]])
    errors, weight = np.concatenate(folds, axis=1), np.concatenate(weights)
    losses = (errors**2).sum(axis=2) * weight
    unit = np.unique(np.concatenate(units), return_inverse=True)[1]
    by_unit = np.array([np.bincount(unit, losses[0] - each) for each in losses])[1:]
    spreads = np.maximum(by_unit.std(axis=1) * np.sqrt(by_unit.shape[1]), 1e-300)
    gains = by_unit.sum(axis=1)
    # A row that some splitters test twice, or that weighs nothing, is no further evidence.
    once = np.unique(rows, return_index=True)[1]
    once = np.random.default_rng(0).permutation(once[weight[once] > 0])[:n_rows]
    own_errors = errors[0, once] * weight[once, None]
    return rows[once], own_errors, gains / (losses[0].sum() or 1), ndtr(-gains / spreads)


def _errors(held: HeldOut, test: Dataset) -> Floats:
    if held.chosen is None:
        return np.asarray(test.y[:, None] - held.outputs)
    each_class = np.eye(len(test.classes))
    are_shares = held.ranks and held.outputs.min() >= 0 and held.outputs.max() <= 1
    return np.asarray(
        each_class[test.y] - (held.outputs if are_shares else each_class[held.chosen])
    )
