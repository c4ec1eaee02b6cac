"""Scoring candidates on fixed folds: what a worker holds for a whole search."""

import re
import warnings
from collections.abc import Sequence
from copy import copy
from functools import cached_property
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from featsift._core.arrays import Bools, Floats, Folds, Ints, Params
from featsift._core.threads import single_threaded
from featsift.classifiers.base import BatchPredictor, Model
from featsift.errors import MachineError, MissingExtraError
from featsift.evaluation.archive import Outcome
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.metrics import formulas
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.estimators import leaves_balancing, narrowed
from featsift.evaluation.models.subset_model import (
    SubsetModel,
    balanced,
    fit_weighted,
    model_outputs,
)

N_BLOCKS = 48
# How compiled libraries, which have no MemoryError, say that they ran out.
_EXHAUSTED = re.compile(r"(?i)bad_alloc|out of memory|resource.exhausted|can't start new thread")


class FoldScorer:
    """With `units`, a model that can do so predicts each unit from all others, instead of folds."""

    def __init__(
        self,
        data: Dataset,
        estimator: Any,
        scoring: Scoring,
        folds: Folds,
        detail: bool,
        units: Ints | None,
    ) -> None:
        self.data, self.estimator, self.scoring = data, estimator, scoring
        self.given_folds, self.detail, self.units = folds, detail, units

    def __reduce__(self) -> Any:
        # What is prepared is rebuilt by each worker, not sent.
        bare = self.data.take(np.arange(len(self.data)))
        return FoldScorer, (
            bare,
            self.estimator,
            self.scoring,
            self.given_folds,
            self.detail,
            self.units,
        )

    @property
    def has_fast_path(self) -> bool:
        return hasattr(self.estimator, "batch_predictor") and self.scoring.from_predictions

    @cached_property
    def route(self) -> tuple[BatchPredictor | None, Folds]:
        if not self.has_fast_path:
            return None, self.given_folds
        with single_threaded():
            takes_gaps = getattr(self.estimator, "takes_gaps", False)
            rows = self.data.rows_with_gaps if takes_gaps else self.data.rows
            left_out = getattr(self.estimator, "left_out_predictor", None)
            if self.units is not None and left_out and (predictor := left_out(rows, self.units)):
                return predictor, [(np.arange(len(self.data)),) * 2]
            predictor = self.estimator.batch_predictor(rows, self.given_folds)
        if hasattr(predictor, "calibrated"):
            predictor.calibrated = self.scoring.needs_probabilities
        return predictor, self.given_folds

    def balances(self, params: Params) -> bool:
        if not self.scoring.balances:
            return False
        return (
            leaves_balancing(copy(self.estimator).set_params(**params))
            if params
            else self._balances
        )

    @cached_property
    def _balances(self) -> bool:
        return leaves_balancing(self.estimator)

    @cached_property
    def truth(self) -> formulas.Truth:
        tests = [test for _, test in self.route[1]]
        rows, starts = np.concatenate(tests), np.cumsum([0, *map(len, tests)])
        return formulas.Truth(
            self.data.y[rows], self.data.weights[rows], starts, self.data.positive
        )

    def __call__(self, masks: Bools, params: Sequence[Params]) -> list[Outcome]:
        predictor = self.route[0]
        if predictor is None and len(masks) > 1:
            return self._one_by_one(masks, params)
        try:
            if predictor is not None:
                outputs = predictor(masks, params)
                if chosen := [i for i, each in enumerate(params) if self.balances(each)]:
                    outputs[chosen] = balanced(outputs[chosen], self.data.class_shares)
                return self._score(outputs)
            with warnings.catch_warnings():
                # It would be repeated for every candidate; the final fit still gives it.
                warnings.simplefilter("ignore", ConvergenceWarning)
                return self._fit_and_score(masks[0], params[0])
        except MissingExtraError:
            raise
        except Exception as error:
            if is_interrupt(error):
                raise KeyboardInterrupt from None
            raise_if_machine_fault(error)
            if len(masks) > 1:
                return self._one_by_one(masks, params)
            return [Outcome(np.nan, f"{type(error).__name__}: {error}"[:1000])]

    def _one_by_one(self, masks: Bools, params: Sequence[Params]) -> list[Outcome]:
        return [self(masks[i : i + 1], params[i : i + 1])[0] for i in range(len(masks))]

    def _fit_and_score(self, mask: Bools, params: Params) -> list[Outcome]:
        data, scoring = self.data, self.scoring
        template, X = narrowed(self.estimator, params, data.columns, mask), self.columns_of(mask)
        balances = scoring.balances and leaves_balancing(template)
        if isinstance(template, Model):
            template = SubsetModel(template, [data.columns[i] for i in np.flatnonzero(mask)])
        scores, outputs, labels = [], [], []
        for test, model, X_test in self.fitted(template, X):
            if scoring.metric is None:
                weights = None if data.sample_weight is None else data.sample_weight[test]
                scores.append(scoring.call(model, X_test, data.labels[test], weights))
                continue
            if balances:
                shares = model_outputs(model, X_test, data.classes, "probabilities")
                labels.append(balanced(shares, data.class_shares))
                continue
            labels.append(model_outputs(model, X_test, data.classes, scoring.needs))
            if self.detail and len(data.classes) and scoring.needs != "probabilities":
                outputs.append(model_outputs(model, X_test, data.classes, "probabilities"))
        if scores:
            return self._outcomes(np.array([scores]), None)
        return self._score(np.vstack(labels)[None], np.vstack(outputs)[None] if outputs else None)

    def columns_of(self, mask: Bools) -> Any:
        chosen = self.data.frame.iloc[:, mask]
        return chosen if self.data.named else chosen.to_numpy()

    def fitted(self, template: Any, X: Any) -> Any:
        """Yield each fold's test rows, its fitted clone of `template`, and its test part of `X`."""
        labels, weights = self.data.labels, self.data.sample_weight
        for fold, (train, test) in enumerate(self.given_folds):
            given = (
                X.take(train, axis=0),
                labels[train],
                None if weights is None else weights[train],
            )
            # The first fold has checked these parameters.
            with config_context(skip_parameter_validation=fold > 0):
                model = fit_weighted(clone(template), *given)
            yield test, model, X.take(test, axis=0)

    def _score(self, outputs: Floats, probabilities: Floats | None = None) -> list[Outcome]:
        predictions = formulas.Predictions(self.truth, np.asarray(outputs, dtype=float))
        scores = self.scoring.fold_scores(predictions, self.data)
        if self.scoring.needs == "ranking":
            # A fold with one class has no ranking, for any candidate.
            scores = scores[:, self._folds_with_two_classes]
        scores[~np.isfinite(outputs.sum(axis=(1, 2)))] = np.nan
        if not (self.detail and self.scoring.follows_squared_error):
            return self._outcomes(scores, None)
        if probabilities is not None:
            predictions = formulas.Predictions(self.truth, probabilities)
        order, starts, shares = self._blocks
        losses = formulas.squared_errors(predictions)[:, order] * shares
        return self._outcomes(scores, np.add.reduceat(np.ascontiguousarray(losses), starts, axis=1))

    def _outcomes(self, fold_scores: Floats, block_losses: Floats | None) -> list[Outcome]:
        means = np.ascontiguousarray(fold_scores).mean(axis=1).tolist()
        details = (-fold_scores if block_losses is None else block_losses).astype(np.float32)
        return [
            Outcome(mean, None, details[i].tobytes() if self.detail else b"")
            if mean - mean == 0
            else Outcome(np.nan, f"the score was {mean}")
            for i, mean in enumerate(means)
        ]

    @cached_property
    def _folds_with_two_classes(self) -> Any:
        mixed = np.array(
            [np.ptp(part) > 0 for part in np.split(self.truth.y, self.truth.starts[1:-1])]
        )
        return mixed if mixed.any() else slice(None)

    @cached_property
    def _blocks(self) -> tuple[Ints, Ints, Floats]:
        """Rows by block, block starts, and weights that make the mean block a relative loss."""
        truth, rows = self.truth, np.concatenate([test for _, test in self.route[1]])
        # Rows of one unit err together, so they share a block.
        related = rows if self.units is None else self.units[rows]
        blocks = np.unique(related, return_inverse=True)[1] % N_BLOCKS
        shares = truth.weights.copy()
        if len(self.data.classes):
            if self.scoring.class_wise:
                shares /= np.maximum(np.bincount(truth.y, shares), 1e-300)[truth.y]
            blind = 1 - ((np.bincount(truth.y, shares) / shares.sum()) ** 2).sum()
        else:
            blind = truth.y.var()
        order = np.argsort(blocks, kind="stable")
        starts = np.flatnonzero(np.diff(blocks[order], prepend=-1))
        return order, starts, shares[order] * len(starts) / (shares.sum() * (blind or 1))


def raise_if_machine_fault(error: Exception) -> None:
    """What the machine did says nothing about a candidate, and must not be stored against it."""
    if isinstance(error, MemoryError | MachineError):
        raise error
    is_compiler = type(error).__module__.startswith("numba")
    if is_compiler or isinstance(error, OSError | ImportError) or _EXHAUSTED.search(str(error)):
        raise MachineError(
            f"The machine failed while a subset was scored ({type(error).__name__}: "
            f"{str(error)[:300]}). Nothing wrong was stored. Put that right and run again."
        ) from error


def is_interrupt(error: BaseException | None) -> bool:
    """Ctrl-C during a compiled kernel can surface as the cause of a SystemError."""
    return error is not None and (
        isinstance(error, KeyboardInterrupt) or is_interrupt(error.__cause__)
    )
