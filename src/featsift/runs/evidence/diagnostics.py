"""The figures behind a study's report. None of them feeds back into the selection."""

from typing import Any

import numpy as np
import pandas as pd

from featsift._core.arrays import Floats, Ints
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.metrics import formulas
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.estimators import estimator_cost
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.search.selection import Selection

MOST_POINTS = 1500
MOST_SHUFFLED_COLUMNS = 100
MOST_SHUFFLED_ROWS = 24_000
MOST_CURVES = 40


def pareto_front(selection: Selection) -> list[int]:
    """Positions in the history that nothing smaller, or cheaper, outscores. Smallest first."""
    history, eligible = selection.history, np.flatnonzero(selection.eligible)
    burdens = history.sizes()[eligible].astype(float)
    if selection.costs is not None:
        burdens = np.array(
            [selection.costs[mask].sum() for mask in history.masks(eligible.tolist())]
        )
    scores = history.scores()[eligible]
    order = np.lexsort((eligible != selection.winner, -scores, burdens))
    return list(eligible[order[_records(scores[order])]].tolist())


def convergence(selection: Selection) -> list[list[float]]:
    """(evaluations, best score so far) at each improvement, and at the end."""
    scores = np.where(selection.eligible, selection.history.scores(), -np.inf)
    steps = [[position + 1, scores[position]] for position in _records(scores).tolist()]
    return [*steps, [len(scores), scores.max()]]


def candidates(selection: Selection) -> list[list[float]]:
    """(size, score) of an even sample of the candidates."""
    eligible = np.flatnonzero(selection.eligible)
    shown = eligible[_spread(len(eligible), MOST_POINTS)]
    sizes, scores = selection.history.sizes()[shown], selection.history.scores()[shown]
    return [list(pair) for pair in zip(sizes.tolist(), scores.round(6).tolist(), strict=True)]


def shuffling_losses(
    model: SubsetModel, test: Dataset, scoring: Scoring, share: float = 1
) -> Floats:
    """How far the score falls when each column in turn is shuffled; empty for very many columns."""
    columns = model.columns
    if len(columns) > MOST_SHUFFLED_COLUMNS:
        return np.empty(0)
    affordable = share * MOST_SHUFFLED_ROWS / max(estimator_cost(model.estimator) / 30, 1)
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(test))[: max(int(affordable) // (len(columns) + 1), 50)]
    rows = np.tile(rows, min(max(int(affordable) // (len(rows) * (len(columns) + 1)), 1), 3))
    copies = np.tile(rows, (len(columns) + 1, 1))
    shuffled = {}
    for position, name in enumerate(columns):
        sources = copies.copy()
        sources[position + 1] = rng.permutation(rows)
        shuffled[name] = test.frame[name].array.take(sources.ravel())
    stacked = Dataset(pd.DataFrame(shuffled), test.y[copies.ravel()], test.classes, test.positive)
    held = HeldOut.of(model, stacked)
    measure = scoring if scoring.metric else Scoring.resolve(None, test)
    scores = [
        held.take(part).score(measure) for part in np.arange(copies.size).reshape(copies.shape)
    ]
    return np.asarray(scores[0] - np.array(scores[1:]))


def prediction_details(held: HeldOut, classes: list[Any]) -> dict[str, Any]:
    """Confusion matrix, ROC curves and per-class metrics, or a sample of the residuals."""
    y = held.truth.y
    if held.chosen is None:
        shown = _spread(len(y), MOST_POINTS)
        return {"true": y[shown], "predicted": held.outputs[shown, 0]}
    n_classes, table = len(classes), formulas.cells(held.predictions)[:, 0, 0]
    confusion = np.bincount(y * n_classes + held.chosen, minlength=n_classes**2).reshape(
        n_classes, -1
    )
    support = confusion.sum(axis=1)
    curves = (
        [held.truth.positive]
        if held.truth.positive is not None
        else np.argsort(-support, kind="stable")[:MOST_CURVES]
    )
    return {
        "classes": [str(label) for label in classes],
        "confusion": confusion,
        "per_class": {"rows": support}
        | {
            name: formulas.ONE_VS_REST[name](*table)
            for name in ("precision", "recall", "specificity", "f1")
        },
        "roc": [
            _roc(held, int(label), str(classes[label]))
            for label in curves
            if held.ranks and 0 < support[label] < len(y)
        ],
    }


def _roc(held: HeldOut, label: int, name: str) -> dict[str, Any]:
    from sklearn.metrics import roc_curve

    alarms, hits, _ = roc_curve(held.truth.y == label, held.outputs[:, label])
    shown = _spread(len(hits), 200)
    area = held.predictions.ranking(label)[0, 0, 0]
    return {"class": name, "auc": area, "fpr": alarms[shown].round(5), "tpr": hits[shown].round(5)}


def _records(values: Floats) -> Ints:
    """Positions that beat all before them."""
    before = np.concatenate([[-np.inf], np.maximum.accumulate(values)[:-1]])
    return np.flatnonzero(values > before)


def _spread(count: int, most: int) -> Ints:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def point(selection: Selection, position: int) -> dict[str, Any]:
    history = selection.history
    point = {
        "n_features": len(history.features(position)),
        "search_score": history.outcomes[position].score,
        "features": history.features(position),
        "params": selection.params_of(position),
    }
    if selection.costs is not None:
        point["cost"] = selection.costs[history.masks([position])[0]].sum()
    return point
