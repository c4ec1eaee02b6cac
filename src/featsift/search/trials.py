"""The winner's model on other subsets, once a search is over. Nothing here enters its history."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featsift._core.arrays import Bools, Floats, Folds, Ints
from featsift._core.threads import single_threaded
from featsift.classifiers.base import Classifier, Model
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.evaluation.held_out import HeldOut, truth_of
from featsift.evaluation.models.estimators import estimator_cost, narrowed
from featsift.evaluation.models.fitting import fit_weighted
from featsift.evaluation.models.subset_model import balanced, model_outputs
from featsift.evaluation.workers.failures import raise_if_machine_fault
from featsift.evaluation.workers.scorer import FoldScorer
from featsift.search.selection import Selection
from featsift.tables import Encoder

# Work is rows times the estimator's cost. It is counted, not timed, so that results repeat.
FREE_WORK, SHARE_OF_SEARCH, USUAL_FOLDS = 300_000, 0.12, 5


@dataclass(frozen=True)
class Trials:
    """Cross-validation on the rows that a selection was made from."""

    selection: Selection
    given: Dataset

    @cached_property
    def rows(self) -> Ints:
        """Of `given`: a sample, if the search took one."""
        if self.selection.n_rows >= len(self.given):
            return np.arange(len(self.given))
        return Splitter(self.given, self.seed).sample(self.selection.n_rows)

    @cached_property
    def data(self) -> Dataset:
        return self.given if len(self.rows) == len(self.given) else self.given.take(self.rows)

    @property
    def seed(self) -> int:
        return int(self.selection.plan.options.random_state)

    @cached_property
    def splitter(self) -> Splitter:
        return Splitter(self.data, self.seed)

    @cached_property
    def folds(self) -> Folds:
        return self.splitter.folds(self.selection.plan.options.cv)

    def parts(self, columns: Bools, n_rows: int) -> Iterator[tuple[Dataset, Dataset]]:
        """Training and test rows of these columns, fold by fold until `n_rows` are tested."""
        data = _only(self.data, columns)
        data = replace(data, groups=self.splitter.units)
        for train, test in self.folds[: 2 * USUAL_FOLDS]:
            yield data.take(train), data.take(test)
            if (n_rows := n_rows - len(test)) <= 0:
                return

    def scores(self, masks: Bools) -> Floats:
        """Search scores; NaN for a failure.

        Where all folds would cost too much, some folds give the distance from the winner's score.
        """
        selection, masks = self.selection, np.vstack([self.selection.mask, masks])
        fits = max(
            SHARE_OF_SEARCH * USUAL_FOLDS * len(selection.history),
            FREE_WORK / fit_work(selection, len(self.data)),
        )
        used, params = masks.any(axis=0), selection.history.params[selection.winner]
        estimator = narrowed(selection.estimator, params, self.data.columns, used)
        folds = self.folds[: max(int(fits / len(masks)), 1)]
        scorer = FoldScorer(
            _only(self.data, used), estimator, selection.scoring, folds, False, None
        )
        with single_threaded():
            outcomes = scorer(np.ascontiguousarray(masks[:, used]), [{}] * len(masks))
        own, *others = (outcome.score for outcome in outcomes)
        metric = selection.scoring.metric
        best = np.inf if metric is None else float(not metric.lower_is_better)
        return np.asarray(np.minimum(np.array(others) - own + selection.score, best))


def fit_work(selection: Selection, n_rows: int) -> float:
    """The rough price of one fit. On few rows it is mostly overhead."""
    return estimator_cost(selection.estimator) * max(n_rows, 1000)


def predictions(
    selection: Selection, train: Dataset, test: Dataset, masks: Bools
) -> list[HeldOut | None]:
    """What the exported model of each subset would predict for `test`, or None if it fails."""
    used, estimator, scoring = masks.any(axis=0), selection.estimator, selection.scoring
    is_plain = isinstance(estimator, Model) and scoring.metric is not None
    encoded = None
    if len(masks) and is_plain and len(train) <= getattr(estimator, "max_rows", np.inf):
        names = [selection.history.columns[i] for i in np.flatnonzero(used)]
        encoded = _Encoded(selection, train, test, names)

    def predict(mask: Bools) -> HeldOut | None:
        try:
            if encoded is not None:
                return encoded.predict(mask, mask[used])
            return HeldOut.of(selection.fitted(train, mask), test, scoring)
        except Exception as error:  # Such candidates are passed over in a search too.
            raise_if_machine_fault(error)
            return None

    with single_threaded():
        return [predict(mask) for mask in masks]


class _Encoded:
    """A built-in model's fits without the frames: each column is encoded once, as in an export."""

    def __init__(
        self, selection: Selection, train: Dataset, test: Dataset, names: list[str]
    ) -> None:
        self.selection, self.train, self.test = selection, train, test
        frames = train.frame[names], test.frame[names]
        encoder, gaps = Encoder().fit(frames[0]), selection.estimator.takes_gaps
        self.categorical = encoder.categorical_
        self.X_train, self.X_test = (encoder.transform(frame, gaps) for frame in frames)

    def predict(self, mask: Bools, own: Bools) -> HeldOut:
        train, test, unfitted = self.train, self.test, self.selection.model(mask)
        model = unfitted.estimator.set_params(categorical_features=self.categorical[own])
        fit_weighted(model, self.X_train[:, own], train.y, train.sample_weight)
        X, codes, chosen = self.X_test[:, own], np.arange(len(test.classes)), None
        outputs = model_outputs(model, X, codes, "ranking")
        if unfitted.balanced:
            chosen = balanced(outputs, np.bincount(train.y, train.weights, len(codes))).argmax(1)
        elif len(codes):
            follows = type(model).predict is Classifier.predict and not model.calibrates
            chosen = outputs.argmax(axis=1) if follows else model.predict(X)
        return HeldOut(truth_of(test), outputs, chosen)


def _only(data: Dataset, columns: Bools) -> Dataset:
    return data if columns.all() else replace(data, frame=data.frame.iloc[:, columns])
