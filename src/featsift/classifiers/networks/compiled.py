"""A blueprint's Keras network, as pure functions that step a whole population at once."""

import json
import threading
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from featsift._core.arrays import Array, Bools, Floats
from featsift.classifiers.networks.architectures import ARCHITECTURES
from featsift.classifiers.networks.backend import jax, jnp, keras
from featsift.classifiers.networks.blueprint import Blueprint

CACHED_BLUEPRINTS = 16
_building = threading.Lock()


class State(NamedTuple):
    """Lists of arrays whose first axis is the population."""

    trainable: list[Any]
    statistics: list[Any]
    optimizer: list[Any]


class Batches(NamedTuple):
    """Arrays whose first axis is the step."""

    inputs: Any
    labels: Any
    weights: Any
    seeds: Any
    learning_rates: Any
    """(steps, population)."""


class CompiledNetwork:
    """No shape here depends on the number of rows, so one compilation serves every table size."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.batch_size = blueprint["batch_size"]
        self.network = ARCHITECTURES[blueprint["architecture"]](**blueprint["options"])
        n_columns = blueprint["n_columns"]
        self.network(
            keras.KerasTensor((self.batch_size, n_columns), blueprint["input_dtype"]),
            keras.KerasTensor((n_columns,), "bool"),
            rates=None,
            seed=None,
        )
        adam = blueprint["optimizer"] == "adam"
        self.optimizer = keras.optimizers.Adam() if adam else keras.optimizers.SGD(momentum=0.9)
        self.optimizer.build(self.network.trainable_variables)
        self.n_trainable = len(self.network.trainable_variables)
        self.run_steps = jax.jit(self._run_steps, donate_argnums=0)
        self.measure_statistics = jax.jit(jax.vmap(self._statistics, in_axes=(0, 0, 0, None)))
        self._logits = jax.jit(jax.vmap(self._member_logits, in_axes=(0, 0, None)))

    def initial_weights(self, rng: np.random.Generator) -> list[Array]:
        """Trainable weights, then batch statistics. Kernels are Glorot uniform, as in Keras."""
        weights = []
        for variable in self.network.trainable_variables + self.network.non_trainable_variables:
            values, shape = np.array(variable.value), variable.shape
            if variable.name.endswith("kernel"):
                limit = np.sqrt(6 / (np.prod(shape[:-2]) * (shape[-2] + shape[-1])))
                values[:] = rng.uniform(-limit, limit, shape)
            elif variable.name == "embeddings":
                values[:] = rng.uniform(-0.5, 0.5, shape)
            weights.append(values)
        return weights

    def initial_optimizer(self) -> list[Array]:
        return [np.array(variable.value) for variable in self.optimizer.variables]

    def logits(self, weights: list[Any], masks: Bools, inputs: Array) -> Floats:
        """Return (population, rows, classes), for weights that are already on their device."""
        size, parts = 4 * self.batch_size, []
        for start in range(0, len(inputs), size):
            part = inputs[start : start + size]
            padded = np.pad(part, ((0, size - len(part)), (0, 0)))
            parts.append(np.asarray(self._logits(weights, masks, padded))[:, : len(part)])
        return np.concatenate(parts, axis=1, dtype=np.float64)

    def _member_logits(self, weights: list[Any], mask: Any, inputs: Any) -> Any:
        trainable, statistics = weights[: self.n_trainable], weights[self.n_trainable :]
        return self.network.stateless_call(trainable, statistics, inputs, mask, None, None)[0]

    def _statistics(self, state: State, mask: Any, dropout: Any, inputs: Any) -> Any:
        """Batch statistics as prediction meets them, with dropout off.

        Those seen in training will not do: a gate multiplies dropout's noise by itself, and
        predictions normalised by them are little better than chance.
        """
        return self.network.stateless_call(
            state.trainable,
            state.statistics,
            inputs,
            mask,
            0 * dropout,
            np.uint32(0),
            training=True,
        )[1]

    def _run_steps(
        self, state: State, masks: Any, dropouts: Any, batches: Batches, n_steps: Any
    ) -> Any:
        step_all = jax.vmap(self._step, in_axes=(0, 0, 0, Batches(None, None, None, None, 0)))

        def step(index: Any, state: State) -> Any:
            return step_all(state, masks, dropouts, Batches(*(each[index] for each in batches)))

        # Unlike a scan, this loop takes its length as an input and skips the padding.
        return jax.lax.fori_loop(0, n_steps, step, state)

    def _step(self, state: State, mask: Any, dropout: Any, batch: Batches) -> State:
        def loss(trainable: list[Any]) -> Any:
            logits, _ = self.network.stateless_call(
                trainable, state.statistics, batch.inputs, mask, dropout, batch.seeds, training=True
            )
            targets = jax.nn.one_hot(batch.labels, logits.shape[1]) * batch.weights[:, None]
            return -jnp.sum(targets * jax.nn.log_softmax(logits))

        gradients = jax.grad(loss)(state.trainable)
        slots = [
            batch.learning_rates if variable.name == "learning_rate" else value
            for variable, value in zip(self.optimizer.variables, state.optimizer, strict=True)
        ]
        trainable, slots = self.optimizer.stateless_apply(slots, gradients, state.trainable)
        return State(trainable, state.statistics, slots)


def compiled(blueprint: Blueprint) -> CompiledNetwork:
    with _building:
        return _compiled(json.dumps(blueprint, sort_keys=True))


@lru_cache(maxsize=CACHED_BLUEPRINTS)
def _compiled(blueprint: str) -> CompiledNetwork:
    with jax.default_device(jax.devices("cpu")[0]):
        return CompiledNetwork(json.loads(blueprint))
