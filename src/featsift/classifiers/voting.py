"""Weighted voting among classifiers."""

import logging
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from featsift._core.arrays import Array, Floats, Ints
from featsift._core.checks import one_of
from featsift.classifiers import CLASSIFIERS
from featsift.classifiers.base import Classifier, Rows
from featsift.classifiers.validation import validation_split
from featsift.errors import OptionError, unknown_name

logger = logging.getLogger(__name__)


@dataclass(eq=False, repr=False)
class WeightedVoting(Classifier):
    """Predicts the class with the greatest total weight of votes.

    Parameters
    ----------
    estimators : sequence of classifiers, or their registered names
        Each is cloned and seeded from `random_state`, so copies of one model differ.
    weights : "accuracy", "equal" or one number per member
        Accuracy is measured on a tenth of the rows that no member trains on. Under about 100
        rows the weights are equal instead.
    sampling : None, "bootstrap" or "shards"
        Each member trains on all rows, a stratified bootstrap sample, or its own stratified share.
    positive : label or None
        The class that wins any tie it is part of. Other ties go to the lowest label.
    class_weight : None or "balanced"
        "balanced" is passed to every member that takes it, and balances the accuracy.
    n_jobs : int
        Members that train at once, on threads. The result does not depend on it.

    `predict_proba` is the weighted mean of the members' probabilities. It suits ranking, and
    its largest value need not be the class that wins the vote.

    Attributes
    ----------
    estimators_ : list of the fitted members, which predict positions in `classes_`
    weights_ : one weight per member
    """

    cost = 100.0

    estimators: Sequence[Any] = ("anfis", "knn", "linear")
    _: KW_ONLY
    weights: str | Sequence[float] = "accuracy"
    sampling: str | None = None
    positive: Any = None
    class_weight: str | None = None
    categorical_features: Any = None
    n_jobs: int | None = 1
    random_state: int | None = 0

    def _fit(self, rows: Rows) -> None:
        rng = np.random.default_rng(self.random_state)
        one_of("class_weight", self.class_weight, (None, "balanced"))
        if self.positive is not None and self.positive not in self.classes_.tolist():
            raise OptionError(unknown_name("positive class", self.positive, self.classes_))
        if not isinstance(self.estimators, list | tuple) or not self.estimators:
            raise OptionError(f"estimators must be a list of classifiers, not {self.estimators!r}.")
        members = [self._member(each, rows, rng) for each in self.estimators]
        weights = self._given_weights()
        training, validation = np.flatnonzero(rows.weights), np.arange(0)
        if isinstance(self.weights, str) and self.weights == "accuracy":
            training, validation = (training[at] for at in validation_split(rows.y[training], rng))
        samples = self._samples(rows.y, training, rng)

        def train(number: int) -> None:
            logger.info("Training member %d of %d", number + 1, len(members))
            sample = samples[number]
            weighted = {} if (rows.weights == 1).all() else {"sample_weight": rows.weights[sample]}
            members[number].fit(rows.X[sample], rows.y[sample], **weighted)

        # One small network cannot keep several cores busy, but several at once can.
        Parallel(self.n_jobs, backend="threading")(map(delayed(train), range(len(members))))
        if len(validation):
            right = [each.predict(rows.X[validation]) == rows.y[validation] for each in members]
            importance = rows.fit_weights(self.class_weight, validation)
            weights = np.average(right, axis=1, weights=importance)
        self.estimators_, self.weights_ = members, weights

    def _member(self, estimator: Any, rows: Rows, rng: np.random.Generator) -> Any:
        member = CLASSIFIERS.get(estimator)() if isinstance(estimator, str) else clone(estimator)
        if (rows.weights != 1).any() and not has_fit_parameter(member, "sample_weight"):
            raise OptionError(
                f"{type(member).__name__} takes no sample_weight. Fit without weights, or leave "
                "it out of the vote."
            )
        names, seed = member.get_params(), int(rng.integers(2**31))
        shared: dict[str, Any] = {name: seed for name in names if name.endswith("random_state")}
        if "categorical_features" in names and rows.categorical.any():
            shared["categorical_features"] = rows.categorical
        if "class_weight" in names and self.class_weight is not None:
            shared["class_weight"] = self.class_weight
        return member.set_params(**shared)

    def _given_weights(self) -> Floats:
        if isinstance(self.weights, str):
            one_of("weights", self.weights, ("accuracy", "equal"))
            return np.ones(len(self.estimators))
        weights = np.array(self.weights, dtype=np.float64)
        usable = np.isfinite(weights).all() and (weights >= 0).all() and weights.any()
        if weights.shape != (len(self.estimators),) or not usable:
            raise OptionError(
                f"weights needs {len(self.estimators)} numbers, none below 0 and not all 0, "
                f"but is {self.weights!r}."
            )
        return weights

    def _samples(self, y: Ints, training: Ints, rng: np.random.Generator) -> list[Ints]:
        n_members = len(self.estimators)
        if one_of("sampling", self.sampling, (None, "bootstrap", "shards")) is None:
            return [training] * n_members
        by_class = [rng.permutation(training[y[training] == each]) for each in np.unique(y)]
        if self.sampling == "bootstrap":
            return [
                np.concatenate([rng.choice(rows, len(rows)) for rows in by_class])
                for _ in range(n_members)
            ]
        if len(training) < n_members:
            raise OptionError(
                f"{len(training)} rows cannot be shared among {n_members} members. "
                'Use fewer members, or sampling="bootstrap".'
            )
        return [np.concatenate(by_class)[first::n_members] for first in range(n_members)]

    def _voters(self, members: Sequence[int] | None) -> list[tuple[Any, float]]:
        """The chosen members, with weights that sum to 1."""
        everyone = range(len(self.estimators_))
        chosen = sorted(set(everyone if members is None else members))
        if not chosen or not set(chosen) <= set(everyone):
            raise OptionError(
                f"members must be positions from 0 to {everyone[-1]}, not {members!r}."
            )
        weights = self.weights_[chosen] if self.weights_[chosen].any() else np.ones(len(chosen))
        shares = weights / weights.sum()
        return [(self.estimators_[at], share) for at, share in zip(chosen, shares, strict=True)]

    def _checked(self, X: Any) -> Floats:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, order="C", reset=False))

    def _outputs(self, X: Floats, members: Sequence[int] | None = None) -> Floats:
        mean = np.zeros((len(X), len(self.classes_)))
        for member, weight in self._voters(members):
            if hasattr(member, "predict_proba"):
                mean[:, member.classes_] += weight * member.predict_proba(X)
            else:
                mean[np.arange(len(X)), member.predict(X)] += weight
        return mean

    def predict_proba(self, X: Any, members: Sequence[int] | None = None) -> Floats:
        """The weighted mean probability, among all members or those at the positions `members`."""
        return self._outputs(self._checked(X), members)

    def predict(self, X: Any, members: Sequence[int] | None = None) -> Array:
        """The winner of the vote, among all members or those at the positions `members`."""
        X = self._checked(X)
        votes = np.zeros((len(X), len(self.classes_)))
        for member, weight in self._voters(members):
            votes[np.arange(len(X)), member.predict(X)] += weight
        # Sums of equal weights can differ in their last digit.
        leading = votes >= votes.max(axis=1, keepdims=True) - 1e-12
        favoured = np.array([label == self.positive for label in self.classes_.tolist()])
        return np.asarray(self.classes_[(leading * (1 + favoured)).argmax(axis=1)])
