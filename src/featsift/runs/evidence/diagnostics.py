"""The figures behind a study's report. None of them feeds back into the selection."""

from typing import Any

import numpy as np

from featsift._core.arrays import Floats, Ints
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.metrics import formulas
from featsift.search.methods import as_method
from featsift.search.population import PopulationSearch
from featsift.search.selection import Selection
from featsift.selectors.rankers.base import Ranker

MOST_POINTS = 1500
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
    return _improvements(np.where(selection.eligible, selection.history.scores(), -np.inf), 1)


def search_details(selection: Selection) -> dict[str, Any]:
    """The candidates, their front and the convergence, all in what the method judged them by."""
    name, values = _objective(selection)
    sign, sizes = 1 if name == "score" else -1, selection.history.sizes()
    merits = np.where(selection.eligible, sign * values, -np.inf)
    eligible = np.flatnonzero(selection.eligible)
    by_size = eligible[np.lexsort((-merits[eligible], sizes[eligible]))]

    def points(positions: Ints) -> list[list[float]]:
        return [[int(sizes[i]), round(float(values[i]), 6)] for i in positions]

    front = points(by_size[_records(merits[by_size])])
    return {
        "objective": {"name": name, "chosen": values[selection.winner], "front": front},
        "candidates": points(eligible[_spread(len(eligible), MOST_POINTS)]),
        "convergence": _improvements(merits, sign),
    }


def _objective(selection: Selection) -> tuple[str, Floats]:
    method, history = as_method(selection.plan.options.method), selection.history
    scores = history.scores()
    if method.wants_block_losses and selection.scoring.follows_squared_error:
        losses = [
            np.frombuffer(each.detail, np.float32).mean() if each.detail else np.nan
            for each in history.outcomes
        ]
        return "squared_error", np.array(losses, dtype=float)
    # Any method that names no winner leaves the choice to the fitness.
    leaves_choice = selection.score < scores[selection.eligible].max() and not (
        method.wants_block_losses or isinstance(method, Ranker)
    )
    if isinstance(method, PopulationSearch) or method.tunes_params or leaves_choice:
        return "fitness", selection.fitness
    return "score", scores


def _improvements(merits: Floats, sign: int) -> list[list[float]]:
    steps = [[position + 1, sign * merits[position]] for position in _records(merits).tolist()]
    return [*steps, [len(merits), sign * merits.max()]]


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
