"""How much a fitted model needs each of its columns: predict again with one column shuffled."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from featsift._core.arrays import Floats, Ints
from featsift.classifiers.base import Model
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.held_out import HeldOut, fit_model
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.estimators import estimator_cost
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.evaluation.workers.failures import raise_if_machine_fault
from featsift.search.selection import Selection
from featsift.search.trials import Trials

logger = logging.getLogger(__name__)

MOST_PREDICTIONS, MOST_CELLS, FEWEST_ROWS, MOST_REPEATS = 40_000, 4_000_000, 100, 3
MOST_COLUMNS, FEWEST_COLUMNS, TRIED_ROWS = 200, 10, 400


def shuffled_columns(kept: Sequence[str]) -> list[str]:
    """The first of `kept`: all, unless there are hundreds."""
    affordable = MOST_CELLS // (FEWEST_ROWS * len(kept))
    return list(kept[: np.clip(affordable, FEWEST_COLUMNS, MOST_COLUMNS)])


def shuffled_predictions(
    model: SubsetModel, test: Dataset, names: Sequence[str], share: float = 1
) -> tuple[Ints, list[HeldOut]]:
    """Some rows of `test`, predicted as they are and then with each of `names` shuffled.

    A row may come several times, to average over shuffles. `share` scales the work.
    """
    used = [name for name in names if name in set(model.columns)]
    most = MOST_PREDICTIONS / max(estimator_cost(model.estimator) / 30, 1)
    each = int(share * min(most, MOST_CELLS / len(model.columns))) // (len(used) + 1)
    rng = np.random.default_rng(0)
    rows = rng.permutation(np.flatnonzero(test.weights))[: max(each, FEWEST_ROWS)]
    rows = np.tile(rows, np.clip(each // len(rows), 1, MOST_REPEATS))
    copies = np.tile(rows, (len(used) + 1, 1))
    frame = test.frame[model.columns]
    stacked = replace(test, frame=frame).take(copies.ravel())
    changed = {}
    for position, name in enumerate(used, 1):
        sources = copies.copy()
        sources[position] = _donors(rows, test.sample_weight, rng)
        changed[name] = frame[name].array.take(sources.ravel())
    parts = [stacked.frame.drop(columns=used), pd.DataFrame(changed, stacked.frame.index)]
    held = HeldOut.of(model, replace(stacked, frame=pd.concat(parts, axis=1)))
    intact, *others = map(held.take, np.arange(copies.size).reshape(copies.shape))
    by_name = dict(zip(used, others, strict=True))
    return rows, [intact, *(by_name.get(name, intact) for name in names)]


def _donors(rows: Ints, weights: Floats | None, rng: np.random.Generator) -> Ints:
    if weights is None:
        return rng.permutation(rows)
    return rng.choice(rows, len(rows), p=weights[rows] / weights[rows].sum())


def measure_of(scoring: Scoring, data: Dataset) -> Scoring:
    """The search's scoring, or accuracy or R² in place of a user's own scorer."""
    return scoring if scoring.metric else Scoring.resolve(None, data)


def search_importances(trials: Trials, order: Ints) -> Floats:
    """Per column, the score lost in the search's folds. 0 if dropped, NaN if not measured."""
    selection, columns = trials.selection, trials.data.columns
    kept = order[selection.mask[order]]
    names = shuffled_columns([columns[i] for i in kept])
    parts = list(trials.parts(selection.mask, TRIED_ROWS))
    importances = np.where(selection.mask, np.nan, 0)
    try:
        folds = [
            shuffled_predictions(_fitted(selection, train), test, names, 0.25 / len(parts))[1]
            for train, test in parts
        ]
    except Exception as error:  # With a scorer of its own, a model need not predict at all.
        raise_if_machine_fault(error)
        logger.info("The importances could not be measured: %s", error)
        return importances
    measure = measure_of(selection.scoring, trials.data)
    intact, *others = (HeldOut.pooled(each).score(measure) for each in zip(*folds, strict=True))
    importances[kept[: len(names)]] = intact - np.array(others)
    return importances


def _fitted(selection: Selection, train: Dataset) -> SubsetModel:
    model = selection.model()
    if not (train.named or isinstance(model.estimator, Model)):
        # The user gave an array, so their estimator gets arrays, as it did in the search.
        model.estimator = make_pipeline(FunctionTransformer(np.asarray), model.estimator)
    return fit_model(model, train, selection.plan.options.random_state)
