"""Which rows are held out, and the score on them."""

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from featsift.arrays import Ints
from featsift.errors import DataError, OptionError
from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.evaluation.held_out import HeldOut, fit_model, truth_of
from featsift.evaluation.subset_model import SubsetModel
from featsift.selectors.engine import Selection
from featsift.selectors.options import Options
from featsift.tables import Table, row_ids

logger = logging.getLogger(__name__)

# With fewer rows, one held-out part is too noisy to publish.
NESTED_BELOW = 500
DEFAULT_FOLDS, DEFAULT_HOLDOUT = 5, 0.25


@dataclass(frozen=True)
class Protocol:
    """How a study holds rows out. Every part keeps groups and identical rows on one side."""

    kind: str
    """"holdout", "test" or "nested"."""
    final: Dataset
    """The rows that choose the columns and fit the model."""
    final_rows: Ints
    parts: list[tuple[Ints, Ints]]
    """Training and held-out rows of `data`."""
    data: Dataset
    units: Ints
    notes: list[str]

    def __post_init__(self) -> None:
        if any(np.ptp(self.data.y[train]) == 0 for train, _ in self.parts):
            raise DataError(
                "Holding rows out leaves only one class or value to train on. A study needs rows "
                "of the others on both sides: add some, or choose other groups or times."
            )

    @classmethod
    def plan(
        cls, table: Table, test: Table | None, holdout: Any, nested: Any, seed: int
    ) -> "Protocol":
        check_protocol(holdout, nested, test is not None)
        data = Dataset.of(table)
        rows = np.arange(len(data))
        if test is not None:
            extra = data.with_rows_of(test)
            frame = _stacked(data.frame, extra.frame)
            both = replace(extra, frame=frame, y=np.concatenate([data.y, extra.y]), groups=None)
            parts: list[tuple[Ints, Ints]] = [(rows, len(data) + np.arange(len(extra)))]
            return cls("test", data, rows, parts, both, row_ids(frame), _shared_groups(table, test))
        splitter = Splitter(data, seed)
        if nested is None and holdout is None and len(data) < NESTED_BELOW:
            nested = DEFAULT_FOLDS
        if nested:
            return cls(
                "nested",
                data,
                rows,
                list(splitter.folds(nested)),
                data,
                splitter.units,
                splitter.notes,
            )
        train, held = splitter.holdout(holdout or DEFAULT_HOLDOUT)
        return cls(
            "holdout",
            data.take(train),
            train,
            [(train, held)],
            data,
            splitter.units,
            splitter.notes,
        )

    @property
    def held_rows(self) -> Ints:
        return np.concatenate([held for _, held in self.parts])


def check_protocol(holdout: Any, nested: Any, has_test: bool = False) -> None:
    if holdout is not None and not (isinstance(holdout, Real) and 0 < float(holdout) < 1):
        raise OptionError(f"holdout is a share of the rows between 0 and 1, not {holdout!r}.")
    if nested and not (isinstance(nested, Integral) and int(nested) >= 2):
        raise OptionError(f"nested is a number of folds from 2, or 0 for none, not {nested!r}.")
    if (holdout is not None) + bool(nested) + has_test > 1:
        raise OptionError("Give only one of holdout, nested and a test table.")


def fitted(selection: Selection, train: Dataset, options: Options, mask: Any = None) -> SubsetModel:
    return fit_model(selection.model(mask), train, options.seed, options.n_jobs or 1)


def all_columns(
    selection: Selection, train: Dataset, test: Dataset, options: Options
) -> HeldOut | None:
    """The winner's model on every column, or None if the user's estimator cannot take them all."""
    try:
        model = fitted(selection, train, options, np.ones(len(train.columns), dtype=bool))
        return HeldOut.of(model, test, selection.scoring)
    except Exception as error:  # Such candidates failed in the search too, and were passed over.
        logger.info("The estimator fails on all columns, so there is no score for them: %s", error)
        return None


def stored_json(archive: Archive, name: str, compute: Callable[[], Any]) -> Any:
    """A stage whose output is made of JSON's types."""
    stored = archive.stage(name, lambda: np.frombuffer(json.dumps(compute()).encode(), np.uint8))
    return json.loads(stored.tobytes())


def packed(held: HeldOut | None) -> Any:
    if held is None:
        return None
    return [
        held.outputs.tolist(),
        None if held.chosen is None else held.chosen.tolist(),
        held.custom_score,
    ]


def unpacked(stored: Any, test: Dataset) -> HeldOut | None:
    if stored is None:
        return None
    outputs, chosen, custom = stored
    return HeldOut(
        truth_of(test),
        np.array(outputs),
        None if chosen is None else np.array(chosen),
        None,
        custom,
    )


def _stacked(train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    both = pd.concat([train, test], ignore_index=True)
    categories = [
        name for name, dtype in train.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)
    ]
    return both.astype(dict.fromkeys(categories, "category")) if categories else both


def _shared_groups(table: Table, test: Table) -> list[str]:
    if (
        table.groups is None
        or test.groups is None
        or not (shared := test.groups.isin(table.groups).sum())
    ):
        return []
    return [f"Test rows whose group is among the training rows too: {shared:,}."]
