"""Scoring candidates on fixed folds: what a worker holds for a whole search."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning

from featsift._core.arrays import Bools, Floats, Folds, Ints, Params
from featsift._core.output import printing_to_stderr
from featsift._core.threads import single_threaded
from featsift.classifiers.base import BatchPredictor, Model
from featsift.errors import MissingExtraError, OptionError
from featsift.evaluation.archive import Outcome
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.metrics import formulas
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.adapted import Adapted, Coding, adapted
from featsift.evaluation.models.estimators import estimator_name, leaves_balancing, narrowed
from featsift.evaluation.models.fitting import fit_weighted
from featsift.evaluation.models.importances import importances_of
from featsift.evaluation.models.libraries import library_of
from featsift.evaluation.models.subset_model import SubsetModel, balanced, model_outputs
from featsift.evaluation.workers.failures import (
    is_interrupt,
    raise_if_column_fault,
    raise_if_machine_fault,
    varies,
)

N_BLOCKS = 48


class FoldResult(NamedTuple):
    outputs: Any
    """What the metric needs for the fold's test rows, or the score that a scorer gave."""
    probabilities: Floats | None = None
    error: str | None = None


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
        self._training: dict[int, Dataset] = {}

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
        if (predictor := self.route[0]) is None:
            folds = range(len(self.given_folds))
            return [
                self.joined(self.fitted(*each, folds)) for each in zip(masks, params, strict=True)
            ]
        try:
            return self.outcomes(predictor(masks, params), params)
        except Exception as error:
            cause = _cause(error)
            if len(masks) > 1:
                return [self(masks[i : i + 1], params[i : i + 1])[0] for i in range(len(masks))]
            return [Outcome(np.nan, cause)]

    def outcomes(self, outputs: Floats, params: Sequence[Params]) -> list[Outcome]:
        """From what the fast path predicted for each candidate."""
        if chosen := [i for i, each in enumerate(params) if self.balances(each)]:
            outputs[chosen] = balanced(outputs[chosen], self.data.class_shares)
        return self._score(outputs)

    def importances(self, mask: Bools, params: Params) -> Floats:
        """By column of the table, from a fit on one fold. NaN if the model gives none."""
        found = np.full(len(mask), np.nan)
        with warnings.catch_warnings(action="ignore"), printing_to_stderr(), single_threaded():
            try:
                X = self._inputs(mask, params)
                model = self._fit(self._template(mask, params), X, len(self.given_folds) - 1)
                found[mask] = importances_of(model, X, int(mask.sum()))
            except Exception as error:  # Scoring the same subset will report it.
                _cause(error)
        return found

    def fitted(self, mask: Bools, params: Params, folds: Sequence[int]) -> list[FoldResult]:
        """One candidate's results on these folds, up to the first that fails."""
        results: list[FoldResult] = []
        with warnings.catch_warnings(), printing_to_stderr():
            # It would be repeated for every candidate; the final fit still gives it.
            warnings.simplefilter("ignore", ConvergenceWarning)
            try:
                template, X = self._template(mask, params), self._inputs(mask, params)
                balances = self.scoring.balances and leaves_balancing(template)
                for fold in folds:
                    # The first fold has checked these parameters.
                    with config_context(skip_parameter_validation=bool(results)):
                        model = self._fit(template, X, fold)
                    results.append(self._result(model, X, fold, balances))
            except Exception as error:
                cause = _cause(error)
                self._blame_column(mask, params, folds[len(results)], error)
                results.append(FoldResult(None, error=cause))
        return results

    def joined(self, results: Sequence[FoldResult]) -> Outcome:
        """A candidate's outcome, from the results of its folds in order."""
        if errors := [each.error for each in results if each.error is not None]:
            return Outcome(np.nan, errors[0])
        outputs = [each.outputs for each in results]
        if self.scoring.metric is None:
            return self._outcomes(np.array([outputs]), None)[0]
        shares = [each.probabilities for each in results if each.probabilities is not None]
        return self._score(np.vstack(outputs)[None], np.vstack(shares)[None] if shares else None)[0]

    def columns_of(self, mask: Bools) -> Any:
        chosen = self.data.frame.iloc[:, mask]
        return chosen if self.data.named else chosen.to_numpy()

    def _template(self, mask: Bools, params: Params) -> Any:
        model = narrowed(self.estimator, params, self.data.columns, mask)
        if isinstance(model, Model):
            return SubsetModel(model, [self.data.columns[i] for i in np.flatnonzero(mask)])
        return model

    @cached_property
    def _coded(self) -> tuple[Coding, Floats]:
        coding = Coding.of(self.data.frame, self.estimator)
        return coding, coding.transform(self.data.frame)

    def _is_coded(self, params: Params) -> bool:
        """Whether the table, converted once for the whole search, serves this candidate."""
        library = library_of(self.estimator)
        return (
            library is not None
            and self.scoring.from_predictions
            and not params.keys() & {*library.references, "max_bins"}
            and not library.reads_cells(self.estimator.get_params())
        )

    def _inputs(self, mask: Bools, params: Params) -> Any:
        if not self._is_coded(params):
            return self.columns_of(mask)
        coding, matrix = self._coded
        return _Coded(coding.take(mask), matrix[:, mask])

    def _fit(self, template: Any, X: Any, fold: int) -> Any:
        data, train = self.data, self.given_folds[fold][0]
        model = Adapted(template, X.coding) if isinstance(X, _Coded) else adapted(template)
        weights = None if data.sample_weight is None else data.sample_weight[train]
        rows = partial(self._training_rows, fold)
        return fit_weighted(model, _rows(X, train), data.labels[train], weights, rows)

    def _training_rows(self, fold: int) -> Dataset:
        if fold not in self._training:
            self._training[fold] = self.data.take(self.given_folds[fold][0])
        return self._training[fold]

    def _result(self, model: Any, X: Any, fold: int, balances: bool) -> FoldResult:
        data, scoring, test = self.data, self.scoring, self.given_folds[fold][1]
        X = _rows(X, test)
        if scoring.metric is None:
            weights = None if data.sample_weight is None else data.sample_weight[test]
            return FoldResult(scoring.call(model, X, data.labels[test], weights))
        outputs = partial(model_outputs, model, X, data.classes)
        if balances:
            return FoldResult(balanced(outputs("probabilities"), data.class_shares))
        wants_more = self.detail and len(data.classes) and scoring.needs != "probabilities"
        needed = outputs(scoring.outputs(len(data.classes)))
        return FoldResult(needed, outputs("probabilities") if wants_more else None)

    def _blame_column(self, mask: Bools, params: Params, fold: int, error: Exception) -> None:
        """Raise if the failure is the user's model's, with its own settings, on some column."""
        frame, (train, test) = self.data.frame.iloc[:, mask], self.given_folds[fold]
        # A subset in which nothing varies could not have won.
        if isinstance(self.estimator, Model) or not varies(frame.take(train)):
            return

        def fails(columns: Any, settings: Params = params) -> bool:
            X = columns if self.data.named else columns.to_numpy()
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                self._fit(self._template(mask, settings), X, fold).predict(_rows(X, test))
                return False
            return True

        if fails(frame) and (not params or fails(frame, {})):
            if isinstance(error, OptionError) and not params:
                raise error
            raise_if_column_fault(frame, fails, estimator_name(self.estimator), error)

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
        fold_scores = np.ascontiguousarray(fold_scores, dtype=float)
        means = fold_scores.mean(axis=1).tolist()
        details = (-fold_scores if block_losses is None else block_losses).astype(np.float32)
        return [
            Outcome(
                mean, None, details[i].tobytes() if self.detail else b"", fold_scores[i].tobytes()
            )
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


class _Coded(NamedTuple):
    coding: Coding
    matrix: Floats


def _rows(X: Any, rows: Ints) -> Any:
    if isinstance(X, _Coded):
        return X.matrix[rows]
    # Early stopping finds its rows by a frame's index.
    return X.take(rows).reset_index(drop=True) if hasattr(X, "iloc") else X[rows]


def _cause(error: Exception) -> str:
    """The error as text, unless it is no fault of the candidate's."""
    if isinstance(error, MissingExtraError):
        raise error
    if is_interrupt(error):
        raise KeyboardInterrupt from None
    raise_if_machine_fault(error)
    return f"{type(error).__name__}: {error}"[:1000]
