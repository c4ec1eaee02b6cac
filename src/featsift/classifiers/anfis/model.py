"""ANFIS: an adaptive neuro-fuzzy classifier."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.utils.validation import check_is_fitted

from featsift._core.arrays import Bools, Floats, Folds, Ints, Params
from featsift._core.checks import one_of, positive_number, whole_number
from featsift._core.threads import single_threaded
from featsift.classifiers.anfis import learning
from featsift.classifiers.anfis.inputs import Inputs, Layout, lay_out, to_inputs
from featsift.classifiers.anfis.rules import Categories, describe
from featsift.classifiers.anfis.system import Examples, Solver, System, outputs
from featsift.classifiers.base import BatchPredictor, Classifier, Rows
from featsift.classifiers.calibration import calibration
from featsift.classifiers.validation import validation_split
from featsift.errors import OptionError

SAMPLE_ROWS = 2000
"""Premises are learned on at most this many rows. The consequents are solved on all."""
RIDGE_ROWS = 10
LARGEST_SYSTEM = 16_000
"""The side of the square system for the consequents. At this size it takes about 6 GB."""


@dataclass(eq=False, repr=False, kw_only=True)
class ANFISClassifier(Classifier):
    """First-order Takagi-Sugeno rules, placed by k-means and refined by hybrid learning.

    Parameters
    ----------
    n_rules : int
        The most rules. Empty clusters and bat tuning can leave fewer.
    membership : {"gaussian", "bell"}
    n_rounds : int
        Rounds of hybrid learning.
    tuning : None or "bat"
        A binary bat search over the rules, their widths and the penalty.
    ridge : float or None
        The penalty on the consequents. None is 10 / rows, as small tables overfit sooner.
    scaling : {"quantile", "minmax", "standard"}
    class_weight : None or "balanced"

    Hybrid learning and tuning are judged on a tenth of the rows, and are skipped under about
    100 rows.

    Attributes
    ----------
    n_rules_ : int
    validation_error_ : float or None
        The error rate on that tenth, before it joined the final solve.
    """

    cost, calibrates = 20.0, True

    n_rules: int = 16
    membership: str = "gaussian"
    n_rounds: int = 10
    tuning: str | None = None
    ridge: float | None = None
    scaling: str = "quantile"
    class_weight: str | None = None
    categorical_features: Any = None
    random_state: int | None = 0

    def _check_options(self) -> None:
        whole_number("n_rules", self.n_rules)
        whole_number("n_rounds", self.n_rounds, least=0)
        if self.ridge is not None:
            positive_number("ridge", self.ridge)
        one_of("membership", self.membership, ("gaussian", "bell"))
        one_of("tuning", self.tuning, (None, "bat"))
        one_of("class_weight", self.class_weight, (None, "balanced"))

    def check_size(self, n_rows: int, n_columns: int) -> None:
        if min(n_rows, whole_number("n_rules", self.n_rules) * (n_columns + 1)) > LARGEST_SYSTEM:
            raise OptionError(
                f"An ANFIS of {self.n_rules:,} rules on {n_columns:,} columns and {n_rows:,} rows "
                f"needs too much memory: rules × columns, or else the rows, must be under "
                f"{LARGEST_SYSTEM:,}. Lower n_rules or max_features."
            )

    def _fit(self, rows: Rows) -> None:
        self._check_options()
        self.layout_ = lay_out(rows.X, rows.categorical, self.scaling)
        inputs = to_inputs(rows.X, self.layout_)
        self.check_size(len(rows.y), inputs.values.shape[1])
        # numpy and scipy each have BLAS threads, which slow each other down when they alternate.
        with single_threaded():
            self.system_, self.temperature_, self.validation_error_ = self._learn(
                inputs, rows, np.arange(len(rows.y))
            )
        self.offsets_: Floats = np.zeros(rows.n_classes)
        if self.class_weight is not None:
            scores = outputs(self.system_, inputs) / self.temperature_
            self.offsets_ = calibration(scores, rows.y, rows.weights, with_slopes=False)[1]
        self.n_rules_ = len(self.system_["consequents"])

    def _learn(self, inputs: Inputs, rows: Rows, among: Ints) -> tuple[System, float, float | None]:
        """Return the system, its temperature and its validation error."""
        rng, among = np.random.default_rng(self.random_state), among[rows.weights[among] > 0]
        labels, weights = rows.y[among], rows.fit_weights(self.class_weight, among)
        training, validation = (
            Examples(inputs.take(among[part]), np.eye(rows.n_classes)[labels[part]], weights[part])
            for part in validation_split(labels, rng)
        )
        sample, spreads = training.take(slice(SAMPLE_ROWS)), training.inputs.values.std(axis=0)
        premises = learning.initial_premises(
            sample.inputs.values, spreads, self.n_rules, self.membership == "bell", rng
        )
        ridge = RIDGE_ROWS / len(among) if self.ridge is None else self.ridge
        if not len(validation):
            return Solver(premises, ridge).add(training), learning.USUAL_TEMPERATURE, None
        judges = validation.take(slice(SAMPLE_ROWS))
        if self.n_rounds:
            premises = learning.hybrid_learning(premises, ridge, sample, judges, self.n_rounds)
        solvers = [Solver(premises, ridge)]
        if self.tuning == "bat":
            solvers.append(Solver(*learning.bat_tuning(premises, ridge, sample, judges, rng)))
        systems = [solver.add(training) for solver in solvers]
        errors = [learning.error_rate(system, validation) for system in systems]
        best = int(np.argmin(errors))
        temperature = learning.fitted_temperature(systems[best], judges)
        return solvers[best].add(validation), temperature, errors[best]

    def _outputs(self, X: Floats) -> Floats:
        return _probabilities(self.system_, self.temperature_, to_inputs(X, self.layout_))

    def predict_proba(self, X: Any) -> Floats:
        shares = self._checked_outputs(X) * np.exp(self.offsets_)
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def batch_predictor(self, rows: Rows, folds: Folds) -> BatchPredictor:
        """Scores subsets with no hybrid rounds or tuning, unless a candidate's params ask."""
        return _SubsetPredictor(copy.copy(self).set_params(n_rounds=0, tuning=None), rows, folds)

    def rules(
        self,
        feature_names: Sequence[str] | None = None,
        *,
        categories: Categories | None = None,
        max_terms: int | None = 5,
    ) -> str:
        """The rules as text, with conditions in the columns' own units.

        `categories` maps a column's name to its categories, in the order of their codes. Each
        rule shows its `max_terms` most telling conditions and terms, or all of them with None.
        """
        check_is_fitted(self)
        if feature_names is None:
            unnamed = [f"x{column}" for column in range(self.n_features_in_)]
            feature_names = getattr(self, "feature_names_in_", unnamed)
        names = [str(name) for name in feature_names]
        if len(names) != self.n_features_in_:
            raise OptionError(
                f"feature_names has {len(names)} names, but the model was fitted on "
                f"{self.n_features_in_} columns. Give one name per column."
            )
        if max_terms is not None:
            whole_number("max_terms", max_terms)
        classes = self.classes_.tolist()
        return describe(self.system_, self.layout_, names, classes, categories or {}, max_terms)


def _probabilities(system: System, temperature: float, inputs: Inputs) -> Floats:
    return np.asarray(softmax(outputs(system, inputs) / temperature, axis=1))


class _SubsetPredictor:
    threaded = True

    def __init__(self, model: ANFISClassifier, rows: Rows, folds: Folds) -> None:
        model._check_options()
        self.model, self.rows, self.folds = model, rows, folds
        self._prepared: dict[str, tuple[Layout, Inputs]] = {}
        self._prepare(model.scaling)

    def __call__(self, masks: Bools, params: Sequence[Params]) -> Floats:
        return np.stack([self._predict(*each) for each in zip(masks, params, strict=True)])

    def _prepare(self, scaling: str) -> tuple[Layout, Inputs]:
        if scaling not in self._prepared:
            layout = lay_out(self.rows.X, self.rows.categorical, scaling)
            self._prepared[scaling] = layout, to_inputs(self.rows.X, layout)
        return self._prepared[scaling]

    def _predict(self, mask: Bools, params: Params) -> Floats:
        model = copy.copy(self.model).set_params(**params)
        model._check_options()
        layout, inputs = self._prepare(model.scaling)
        inputs, parts = inputs.of_columns(mask, layout), []
        for training, test in self.folds:
            system, temperature, _ = model._learn(inputs, self.rows, training)
            parts.append(_probabilities(system, temperature, inputs.take(test)))
        return np.concatenate(parts)
