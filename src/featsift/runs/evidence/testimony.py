"""All that one held-out part says about one selection, in a form that a run folder can store."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from featsift._core.arrays import Ints
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.held_out import HeldOut, truth_of
from featsift.evaluation.metrics.formulas import Truth
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.evaluation.workers.failures import raise_if_machine_fault
from featsift.runs.evidence.ladder import Ladder
from featsift.runs.evidence.packing import packed, unpacked
from featsift.runs.evidence.paired import blocks_of
from featsift.search.selection import Selection
from featsift.search.shuffling import shuffled_predictions
from featsift.search.trials import predictions

logger = logging.getLogger(__name__)

OWN_SCORER_BLOCKS = 10


@dataclass(frozen=True)
class Questions:
    """What every part is asked."""

    scoring: Scoring
    columns: list[str]
    """Those to shuffle."""
    sizes: list[int]
    share: float


@dataclass(frozen=True)
class Testimony:
    subset: HeldOut
    everything: HeldOut | None
    by_size: list[HeldOut | None]
    shuffled_rows: Ints
    shuffled: list[HeldOut]
    """As they are, then with each column shuffled."""
    left_out: list[float]
    """With a user's scorer: the subset's lead over all columns, without each block of rows."""

    @classmethod
    def of(
        cls,
        selection: Selection,
        model: SubsetModel,
        ladder: Ladder,
        part: tuple[Dataset, Dataset, Ints],
        asked: Questions,
    ) -> Testimony:
        """`part` is the training rows, the held-out rows and the latter's units."""
        (train, test, units), scoring = part, asked.scoring
        subset = HeldOut.of(model, test, scoring)
        complete, everything = _all_columns(selection, model, train, test, scoring)
        known = {len(train.columns): everything, len(model.columns): subset}
        if others := [size for size in asked.sizes if size not in known]:
            masks = np.array([ladder.mask(size) for size in others])
            known |= zip(others, predictions(selection, train, test, masks), strict=True)
        left_out = []
        if scoring.metric is None and complete is not None:
            blocks = blocks_of(units, OWN_SCORER_BLOCKS)
            left_out = [
                _lead(model, complete, test.take(np.flatnonzero(blocks != block)), scoring)
                for block in range(OWN_SCORER_BLOCKS)
            ]
        rows, shuffled = shuffled_predictions(model, test, asked.columns, asked.share)
        by_size = [known[size] for size in asked.sizes]
        return cls(subset, everything, by_size, rows, shuffled, left_out)

    def to_json(self) -> dict[str, Any]:
        return {
            "whole": list(map(_to_json, [self.subset, self.everything, *self.by_size])),
            "rows": self.shuffled_rows.tolist(),
            "shuffled": list(map(_to_json, self.shuffled)),
            "left_out": self.left_out,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any], test: Dataset) -> Testimony:
        rows, truth = np.array(stored["rows"]), truth_of(test)
        subset, everything, *by_size = (
            each and _from_json(each, truth) for each in stored["whole"]
        )
        truth = subset.take(rows).truth
        shuffled = [_from_json(each, truth) for each in stored["shuffled"]]
        return cls(subset, everything, by_size, rows, shuffled, stored["left_out"])


def pooled(parts: Sequence[HeldOut | None]) -> HeldOut | None:
    return HeldOut.pooled(list(filter(None, parts))) if all(parts) else None


def _all_columns(
    selection: Selection, model: SubsetModel, train: Dataset, test: Dataset, scoring: Scoring
) -> tuple[SubsetModel | None, HeldOut | None]:
    """The winner's model on every column, or None if the user's estimator cannot take them all."""
    try:
        if not selection.mask.all():
            model = selection.fitted(train, np.ones(len(train.columns), dtype=bool))
        return model, HeldOut.of(model, test, scoring)
    except Exception as error:  # Such candidates failed in the search too, and were passed over.
        raise_if_machine_fault(error)
        logger.info("The estimator fails on all columns, so there is no score for them: %s", error)
        return None, None


def _lead(first: SubsetModel, second: SubsetModel, test: Dataset, scoring: Scoring) -> float:
    try:
        own, other = (HeldOut.of(each, test, scoring).score(scoring) for each in (first, second))
    except ValueError:  # The block held a whole class, which the scorer cannot do without.
        return np.nan
    return own - other


def _to_json(held: HeldOut | None) -> Any:
    if held is None:
        return None
    chosen = None if held.chosen is None else packed(held.chosen, "i8")
    return [packed(held.outputs, "f8"), chosen, held.custom_score]


def _from_json(stored: Any, truth: Truth) -> HeldOut:
    outputs, chosen, custom = stored
    by_row = unpacked(outputs).reshape(len(truth.y), -1)
    return HeldOut(truth, by_row.copy(), chosen and unpacked(chosen).copy(), None, custom)
