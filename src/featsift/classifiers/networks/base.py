"""What the five network estimators share."""

import copy
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from featsift._core.arrays import Array, Bools, Floats, Folds, Ints
from featsift._core.checks import one_of, positive_number, whole_number
from featsift._core.devices import DEVICES, jax_device
from featsift.classifiers.base import (
    BatchPredictor,
    Classifier,
    Rows,
    categorical_mask,
    row_weights,
)
from featsift.classifiers.networks.blueprint import OPTIMIZERS, SCHEDULES, Blueprint, Member
from featsift.classifiers.networks.inputs import MAX_CATEGORIES, Preparation, prepare, to_values
from featsift.classifiers.networks.quantization import quantize
from featsift.classifiers.validation import validation_split
from featsift.errors import DataError, OptionError

if TYPE_CHECKING:
    from featsift.classifiers.networks.training import Trained

SMALL_TABLE_ROWS = 2048


@dataclass(eq=False, repr=False, kw_only=True)
class Network(Classifier):
    """A Keras network trained on JAX, whose fitted state is plain arrays.

    Parameters
    ----------
    epochs : int
        The most passes over the rows. With 0, `fit` only prepares the columns and draws weights.
    batch_size : int or None
        None is 128, or 32 under 2,048 rows, where 128 would leave few steps.
    learning_rate : float
    schedule : {"cosine", "constant"}
        "cosine" lowers the rate to 0 over `epochs`.
    optimizer : {"adam", "sgd"}
        SGD has momentum 0.9.
    patience : int or None
        Stop after this many epochs without a lower loss on a tenth of the rows, and restore the
        best weights. With None, or under about 100 rows, all rows train for all epochs.
    scaling : {"quantile", "minmax", "standard"}
    class_weight : None or "balanced"
    device : {"cpu", "gpu"}

    Attributes
    ----------
    n_epochs_ : int
        Epochs run so far.
    validation_losses_ : list of float
        One per epoch of `fit`; empty without early stopping.
    """

    epochs: int = 30
    batch_size: int | None = None
    learning_rate: float = 0.001
    schedule: str = "cosine"
    optimizer: str = "adam"
    patience: int | None = 5
    scaling: str = "quantile"
    class_weight: str | None = None
    device: str = "cpu"
    categorical_features: Any = None
    random_state: int | None = 0

    _architecture: ClassVar[str]
    _input_dtype: ClassVar[str] = "float32"
    _widths: ClassVar[dict[str, int]] = {"cpu": 1, "gpu": 16}
    """Candidates per compiled step. On a CPU, convolutions gain from threads but not from width."""

    def _options(self, n_columns: int, columns: dict[str, Any]) -> dict[str, Any]:
        """The architecture's arguments. `columns` are those of its `Columns` layer."""
        raise NotImplementedError

    def _dropout_rates(self) -> list[float]:
        return []

    def _prepare(self, rows: Rows) -> Preparation:
        return prepare(rows.X, rows.categorical, self.scaling, MAX_CATEGORIES)

    def _encode(self, X: Floats, preparation: Preparation) -> Array:
        return to_values(X, preparation)

    def _population_width(self) -> int:
        return self._widths[self.device]

    def _member(self, mask: Bools) -> Member:
        return Member(
            mask,
            whole_number("epochs", self.epochs, least=0),
            None if self.patience is None else whole_number("patience", self.patience),
            positive_number("learning_rate", self.learning_rate),
            one_of("schedule", self.schedule, SCHEDULES),
            self._dropout_rates(),
        )

    def _blueprint(self, rows: Rows, preparation: Preparation, n_training: int) -> Blueprint:
        one_of("device", self.device, DEVICES)
        one_of("class_weight", self.class_weight, (None, "balanced"))
        most = max(map(len, preparation["categories"].values()), default=1)
        # Rounded up, so that a sample which lacks a rare category compiles nothing new.
        n_categories = 1 << (most - 1).bit_length()
        columns = {"categorical": rows.categorical.tolist(), "n_categories": n_categories}
        usual = 32 if n_training < SMALL_TABLE_ROWS else 128
        n_columns = rows.X.shape[1]
        return {
            "architecture": self._architecture,
            "options": {"n_classes": rows.n_classes, **self._options(n_columns, columns)},
            "n_columns": n_columns,
            "input_dtype": self._input_dtype,
            "optimizer": one_of("optimizer", self.optimizer, OPTIMIZERS),
            "batch_size": whole_number(
                "batch_size", usual if self.batch_size is None else self.batch_size
            ),
        }

    def _train_afresh(
        self,
        blueprint: Blueprint,
        members: Sequence[Member],
        inputs: Array,
        rows: Rows,
        among: Ints,
        log_level: int = logging.INFO,
    ) -> Trained:
        device = jax_device(self.device)
        from featsift.classifiers.networks.compiled import compiled
        from featsift.classifiers.networks.training import Examples, train

        network, rng = compiled(blueprint), np.random.default_rng(self.random_state)
        weights, optimizer = network.initial_weights(rng), network.initial_optimizer()
        among = among[rows.weights[among] > 0]
        training = Examples(
            inputs[among], rows.y[among], rows.fit_weights(self.class_weight, among)
        )
        validation = None
        if self.patience is not None:
            kept, held = validation_split(training.labels, rng)
            if len(held):
                training, validation = training.take(kept), training.take(held)
        return train(
            network, members, weights, optimizer, training, validation, rng, device, log_level
        )

    def _fit(self, rows: Rows) -> None:
        self._start(rows, self._member(np.ones(rows.X.shape[1], dtype=bool)))

    def _start(self, rows: Rows, member: Member) -> None:
        preparation = self._prepare(rows)
        blueprint = self._blueprint(rows, preparation, len(rows.y))
        inputs = self._encode(rows.X, preparation)
        trained = self._train_afresh(blueprint, [member], inputs, rows, np.arange(len(rows.y)))
        self._keep(trained)
        self.preparation_, self.blueprint_ = preparation, blueprint
        self.n_epochs_ = trained.n_epochs
        self.validation_losses_ = [float(each[0]) for each in trained.validation_losses]

    def _keep(self, trained: Trained) -> None:
        if not all(np.isfinite(each).all() for each in trained.weights):
            raise OptionError(
                f"Training diverged at learning_rate={self.learning_rate}. Use a lower rate."
            )
        self.weights_ = [each[0] for each in trained.weights]
        self.n_trainable_ = trained.n_trainable
        self.weight_scales_: Floats | None = None
        self.optimizer_state_ = [np.asarray(each[0]) for each in trained.optimizer]

    def _outputs(self, X: Floats) -> Floats:
        device = jax_device(self.device)
        from featsift.classifiers.networks.compiled import compiled
        from featsift.classifiers.networks.training import probabilities

        weights = [each[None] for each in self.get_weights()]
        masks, inputs = np.ones((1, X.shape[1]), dtype=bool), self._encode(X, self.preparation_)
        return np.asarray(
            probabilities(compiled(self.blueprint_), weights, masks, inputs, device)[0]
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "blueprint_")

    def batch_predictor(self, rows: Rows, folds: Folds) -> BatchPredictor:
        jax_device(self.device)
        from featsift.classifiers.networks.population import PopulationPredictor

        return PopulationPredictor(self, rows, folds)

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None, *, epochs: int = 1
    ) -> Self:
        """Train further epochs on all these rows, at a constant rate, keeping the optimizer state.

        An unfitted network first prepares its columns on `X`, for the labels in `classes` or `y`.
        """
        fitted = self.__sklearn_is_fitted__()
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", reset=not fitted)
        check_classification_targets(y)
        member = replace(
            self._member(np.ones(X.shape[1], dtype=bool)),
            epochs=whole_number("epochs", epochs),
            schedule="constant",
        )
        if not fitted:
            self.classes_ = np.unique(y if classes is None else classes)
        if len(unknown := np.setdiff1d(y, self.classes_)):
            raise DataError(
                f"The labels {unknown.tolist()} are not among this network's classes, "
                f"{self.classes_.tolist()}. Give every class to the first call, or fit again."
            )
        categorical = categorical_mask(self.categorical_features, X.shape[1])
        weights = row_weights(sample_weight, len(X))
        rows = Rows(X, categorical, np.searchsorted(self.classes_, y), len(self.classes_), weights)
        if not fitted:
            self._start(rows, replace(member, epochs=0))
        self._train_further(rows, member)
        return self

    def _train_further(self, rows: Rows, member: Member) -> None:
        device = jax_device(self.device)
        from featsift.classifiers.networks.compiled import compiled
        from featsift.classifiers.networks.training import Examples, train

        network = compiled(self.blueprint_)
        inputs = self._encode(rows.X, self.preparation_)
        examples = Examples(inputs, rows.y, rows.fit_weights(self.class_weight))
        seed = np.random.SeedSequence(self.random_state, spawn_key=(self.n_epochs_,))
        weights, rng = self.get_weights(), np.random.default_rng(seed)
        optimizer = self.optimizer_state_ or network.initial_optimizer()
        self._keep(
            train(network, [member], weights, optimizer, examples, None, rng, device, logging.DEBUG)
        )
        self.n_epochs_ += member.epochs

    def get_weights(self) -> list[Array]:
        """Float32 copies of the trainable weights, followed by any batch statistics."""
        check_is_fitted(self)
        if self.weight_scales_ is None:
            return [each.copy() for each in self.weights_]
        return [
            each.astype(np.float32) * scale
            for each, scale in zip(self.weights_, self.weight_scales_, strict=True)
        ]

    def set_weights(self, weights: Sequence[Any]) -> Self:
        """Replace the weights, given in the order of `get_weights`. The optimizer state stays."""
        check_is_fitted(self)
        given = [np.array(each, dtype=np.float32) for each in weights]
        shapes, needed = [each.shape for each in given], [each.shape for each in self.weights_]
        if shapes != needed:
            raise OptionError(
                f"This network's weights have the shapes {needed}, not {shapes}. "
                "Take them from a network with the same options and columns."
            )
        self.weights_, self.weight_scales_ = given, None
        return self

    def quantized(self) -> Self:
        """Return a copy that holds int8 weights, one scale per tensor, and no optimizer state."""
        weights = self.get_weights()
        pairs = [quantize(each) for each in weights[: self.n_trainable_]]
        # Batch statistics are few and stay as they are: a small variance would round to 0.
        pairs += [(each, 1.0) for each in weights[self.n_trainable_ :]]
        tensors, scales = zip(*pairs, strict=True)
        small = copy.deepcopy(self)
        small.weights_, small.optimizer_state_ = list(tensors), []
        small.weight_scales_ = np.array(scales, dtype=np.float32)
        return small

    @property
    def weight_bytes(self) -> int:
        """The size of the stored weights, with their scales if quantized."""
        check_is_fitted(self)
        scales = 0 if self.weight_scales_ is None else self.weight_scales_.nbytes
        return sum(each.nbytes for each in self.weights_) + scales
