"""Predictions on rows that a model never saw, and what they say about it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from featsift._core.arrays import Array, Floats, Ints
from featsift._core.output import printing_to_stderr
from featsift._core.threads import single_threaded
from featsift.classifiers.base import Classifier, Model
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.evaluation.metrics import formulas
from featsift.evaluation.metrics.scoring import Scoring
from featsift.evaluation.models.subset_model import SubsetModel, model_outputs

N_RESAMPLES = 300
Z_95 = 1.959964


@dataclass(frozen=True)
class HeldOut:
    truth: formulas.Truth
    outputs: Floats
    """(rows, classes) probabilities or margins, NaN without either; or (rows, 1) numbers."""
    chosen: Ints | None
    """The predicted classes."""
    units: Ints | None = None
    """Rows with equal numbers are not independent."""
    custom_score: float | None = None
    classes: Array | None = None
    baseline: HeldOut | None = None
    """Always guessing the training rows' commonest class, or their mean."""

    @classmethod
    def of(cls, model: Any, test: Dataset, scoring: Scoring | None = None) -> HeldOut:
        """Predict `test` with a fitted model."""
        X, classes, chosen, custom = test.frame, test.classes, None, None
        by_margins = scoring is not None and scoring.outputs(len(classes)) == "margins"
        outputs = model_outputs(model, X, classes, "margins" if by_margins else "ranking")
        if len(classes):
            # Unless it has a rule of its own, a built-in model decides by its probabilities.
            inner: Any = type(getattr(model, "estimator_", None))
            follows = getattr(inner, "predict", None) is Classifier.predict and not inner.calibrates
            follows = follows and not model.balanced
            votes = outputs if follows else model_outputs(model, X, classes, "labels")
            chosen = votes.argmax(axis=1)
            if not any(hasattr(model, name) for name in ("predict_proba", "decision_function")):
                outputs = np.full_like(outputs, np.nan)
        if scoring is not None and scoring.metric is None:
            # A scorer may look inside the user's model, as it did in the search.
            bare = isinstance(model, SubsetModel) and model.encoder_ is None
            given = (model.estimator_, model.inputs(X)) if bare else (model, X[model.columns])
            with printing_to_stderr():
                custom = scoring.call(*given, test.labels, test.sample_weight)
        return cls(truth_of(test), outputs, chosen, None, custom, classes)

    @classmethod
    def constant(cls, train: Dataset, test: Dataset) -> HeldOut:
        """Always predict the training rows' commonest class, or their mean."""
        if not len(test.classes):
            mean = np.average(train.y, weights=train.sample_weight)
            return cls(truth_of(test), np.full((len(test), 1), mean), None)
        shares = np.bincount(train.y, train.weights, len(test.classes)) / train.weights.sum()
        return cls(
            truth_of(test), np.tile(shares, (len(test), 1)), np.full(len(test), shares.argmax())
        )

    @classmethod
    def pooled(cls, parts: Sequence[HeldOut], units: Ints | None = None) -> HeldOut:
        y, weights = (
            np.concatenate([getattr(part.truth, name) for part in parts])
            for name in ("y", "weights")
        )
        truth = replace(parts[0].truth, y=y, weights=weights, starts=np.array([0, len(y)]))
        chosen = [part.chosen for part in parts if part.chosen is not None]
        customs = [part.custom_score for part in parts if part.custom_score is not None]
        outputs = np.vstack([part.outputs for part in parts])
        custom = float(np.mean(customs)) if customs else None
        if units is None and parts[0].units is not None:
            # Related rows share a part, so each part's units need only an offset.
            own = [part.units for part in parts if part.units is not None]
            starts = np.cumsum([0, *map(len, own[:-1])])
            units = np.concatenate([each + start for each, start in zip(own, starts, strict=True)])
        baselines = [part.baseline for part in parts if part.baseline is not None]
        return cls(
            truth, outputs, np.concatenate(chosen) if chosen else None, units, custom,
            parts[0].classes, cls.pooled(baselines) if baselines else None,
        )  # fmt: skip

    def take(self, rows: Ints) -> HeldOut:
        truth = replace(
            self.truth,
            y=self.truth.y[rows],
            weights=self.truth.weights[rows],
            starts=np.array([0, len(rows)]),
        )
        return HeldOut(
            truth, self.outputs[rows], None if self.chosen is None else self.chosen[rows]
        )

    @property
    def predictions(self) -> formulas.Predictions:
        return formulas.Predictions(
            self.truth, self.outputs[None], None if self.chosen is None else self.chosen[None]
        )

    @property
    def ranks(self) -> bool:
        """False if there are only labels, from which no curve can be drawn."""
        return not np.isnan(self.outputs).any()

    def score(self, scoring: Scoring) -> float:
        if scoring.metric is None:
            return np.nan if self.custom_score is None else self.custom_score
        return float(scoring.metric_scores(self.predictions)[0, 0])

    def metrics(self, scoring: Scoring | None = None) -> dict[str, float]:
        """Every metric that applies, and the study's own score under its name."""
        known = ["numbers"] if self.chosen is None else ["labels"] + ["ranking"] * self.ranks
        predictions = self.predictions
        values = {
            name: float(metric(predictions)[0, 0])
            for name, metric in formulas.METRICS.items()
            if metric.needs in known
        }
        return values if scoring is None else values | {scoring.name: self.score(scoring)}

    def intervals(self, scoring: Scoring) -> dict[str, list[float]]:
        """95% intervals, from resampling units. They cover the choice of test rows only."""
        names = (
            ("r2", "rmse", "mae")
            if self.chosen is None
            else ("accuracy", "balanced_accuracy", "f1", "mcc")
        )
        wanted: dict[str, Any] = {name: formulas.METRICS[name] for name in names}
        if scoring.metric is not None:
            wanted[scoring.name] = scoring.metric_scores
        rows = np.arange(len(self.outputs))
        units = rows if self.units is None else np.unique(self.units, return_inverse=True)[1]
        n_units, rng, whole = units.max() + 1, np.random.default_rng(0), self.predictions
        # Uneven weights leave fewer rows' worth of evidence (Kish's effective size).
        weights = self.truth.weights
        n_effective = n_units * (weights.mean() ** 2 / (weights**2).mean())
        draws: dict[str, list[float]] = {name: [] for name in wanted}
        for _ in range(N_RESAMPLES):
            counts = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
            resampled = whole.reweighted(self.truth.weights * counts[units])
            for name, metric in wanted.items():
                draws[name].append(metric(resampled)[0, 0])
        intervals = {}
        for name, values in draws.items():
            value, finite = (
                float(wanted[name](whole)[0, 0]),
                [each for each in values if each == each],
            )
            bounds = [value, *np.quantile(finite or [value], [0.025, 0.975])]
            if self.chosen is not None and 0 <= value <= 1:
                # Resampling alone would give a perfect score an interval of no width.
                bounds += _wilson(value, float(n_effective))
            intervals[name] = [float(min(bounds)), float(max(bounds))]
        return intervals


def truth_of(data: Dataset) -> formulas.Truth:
    return formulas.Truth(
        data.y, data.weights, np.array([0, len(data)]), data.positive, data.normal
    )


def fit_model(model: SubsetModel, train: Dataset, seed: int = 0, n_jobs: int = 1) -> SubsetModel:
    """Fit on all of `train`, or on a stratified sample if the model has a limit on rows."""
    limit = (
        getattr(model.estimator, "max_rows", None) if isinstance(model.estimator, Model) else None
    )
    if limit is not None and len(train) > limit:
        sample = train.take(Splitter(train, seed).sample(limit))
        if len(train.classes):
            # The sample has more of the rare classes, which must not raise their probabilities.
            shrinking = train.class_shares[sample.y] / sample.class_shares[sample.y]
            sample = replace(sample, sample_weight=sample.weights * np.nan_to_num(shrinking))
        train = sample
    if isinstance(model.estimator, Model) and "n_jobs" in model.estimator.get_params():
        # Built-in models give the same result on any number of threads.
        model.estimator.set_params(n_jobs=n_jobs)
    with single_threaded():
        return model.fit_rows(train)


def _wilson(share: float, count: float) -> list[float]:
    spread = Z_95 * np.sqrt(share * (1 - share) * count + Z_95**2 / 4)
    return [
        min((share * count + Z_95**2 / 2 + sign * spread) / (count + Z_95**2), 1.0)
        for sign in (-1, 1)
    ]
