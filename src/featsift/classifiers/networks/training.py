"""The one training loop. A single fit is a population of one."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import log_softmax, softmax

from featsift._core.arrays import Array, Bools, Floats, Ints
from featsift.classifiers.networks.backend import jax
from featsift.classifiers.networks.blueprint import Member
from featsift.classifiers.networks.compiled import Batches, CompiledNetwork, State

logger = logging.getLogger(__name__)

STEPS_PER_CALL = 32
STATISTICS_ROWS = 1024


@dataclass(frozen=True)
class Examples:
    inputs: Array
    labels: Ints
    weights: Floats

    def take(self, rows: Ints) -> Examples:
        return Examples(self.inputs[rows], self.labels[rows], self.weights[rows])


@dataclass(frozen=True)
class Trained:
    weights: list[Array]
    """Each member's best weights. The first axis is the population."""
    optimizer: list[Array]
    """The optimizer's state after the last epoch."""
    n_trainable: int
    n_epochs: int
    validation_losses: list[Floats]


def train(
    network: CompiledNetwork,
    members: Sequence[Member],
    weights: list[Array],
    optimizer: list[Array],
    training: Examples,
    validation: Examples | None,
    rng: np.random.Generator,
    device: Any,
    log_level: int = logging.INFO,
) -> Trained:
    """Train all members from one start, on the same batches and the same dropout noise.

    Each keeps its weights of lowest validation loss, or its last if it has no patience set.
    """
    best = [np.repeat(each[None], len(members), axis=0) for each in weights]
    slots = [np.repeat(each[None], len(members), axis=0) for each in optimizer]
    start = State(best[: network.n_trainable], best[network.n_trainable :], slots)
    # Copied, since the device may share numpy's memory and the steps overwrite their input.
    state = jax.device_put(jax.tree.map(np.copy, start), device)
    masks = np.array([member.mask for member in members])
    epochs = np.array([member.epochs for member in members])
    patience = np.array([member.patience or np.inf for member in members])
    lowest, waited = np.full(len(members), np.inf), np.zeros(len(members))
    losses: list[Floats] = []
    epoch = 0
    while (running := (epoch < epochs) & (waited < patience)).any():
        state = _run_epoch(network, state, members, masks, training, epoch, rng)
        current = state.trainable + state.statistics
        epoch += 1
        if validation is None:
            keep = np.equal(epochs, epoch)
            logger.log(log_level, "Epoch %d of %d", epoch, epochs.max())
        else:
            losses.append(_mean_loss(network.logits(current, masks, validation.inputs), validation))
            keep = running & ((losses[-1] < lowest) | np.isinf(patience) | (epoch == 1))
            lowest, waited = np.where(keep, losses[-1], lowest), np.where(keep, 0, waited + 1)
            note = "Epoch %d of at most %d: validation loss %.4f"
            logger.log(log_level, note, epoch, epochs.max(), losses[-1].min())
        if keep.any():
            for kept, values in zip(best, current, strict=True):
                kept[keep] = np.asarray(values)[keep]
    slots = [np.array(each) for each in state.optimizer]
    return Trained(best, slots, network.n_trainable, epoch, losses)


def probabilities(
    network: CompiledNetwork, weights: list[Array], masks: Bools, inputs: Array, device: Any
) -> Floats:
    """Return (population, rows, classes)."""
    logits = network.logits(jax.device_put(weights, device), masks, inputs)
    return np.asarray(softmax(logits, axis=2))


def _run_epoch(
    network: CompiledNetwork,
    state: State,
    members: Sequence[Member],
    masks: Bools,
    training: Examples,
    epoch: int,
    rng: np.random.Generator,
) -> State:
    n_rows = len(training.labels)
    n_steps = -(-n_rows // network.batch_size)
    # Rows are dealt out in turn, so no batch is left nearly empty. Spare places weigh nothing.
    places = np.arange(n_steps * network.batch_size).reshape(-1, n_steps).T
    rows, real = rng.permutation(n_rows)[places % n_rows], places < n_rows
    weights = training.weights[rows] * real / real.sum(axis=1, keepdims=True)
    weights /= training.weights.mean() or 1
    seeds = rng.integers(2**32, size=n_steps, dtype=np.uint32)
    elapsed = epoch + np.arange(n_steps) / n_steps
    rates = np.stack([_learning_rates(member, elapsed) for member in members], axis=1)
    dropouts = np.array([member.dropout for member in members], dtype=np.float32)
    for first in range(0, n_steps, STEPS_PER_CALL):
        steps = np.arange(first, first + STEPS_PER_CALL).clip(max=n_steps - 1)
        batches = Batches(
            training.inputs[rows[steps]],
            training.labels[rows[steps]].astype(np.int32),
            weights[steps].astype(np.float32),
            seeds[steps],
            rates[steps].astype(np.float32),
        )
        count = np.int32(min(STEPS_PER_CALL, n_steps - first))
        state = network.run_steps(state, masks, dropouts, batches, count)
    if state.statistics:
        sample = training.inputs[np.resize(rows, STATISTICS_ROWS)]
        state = state._replace(
            statistics=network.measure_statistics(state, masks, dropouts, sample)
        )
    return state


def _learning_rates(member: Member, elapsed_epochs: Floats) -> Floats:
    if member.schedule == "constant":
        return np.full(len(elapsed_epochs), member.learning_rate)
    progress = np.minimum(elapsed_epochs / max(member.epochs, 1), 1)
    return np.asarray(member.learning_rate * (1 + np.cos(np.pi * progress)) / 2)


def _mean_loss(logits: Floats, examples: Examples) -> Floats:
    losses = -log_softmax(logits, axis=2)[:, np.arange(len(examples.labels)), examples.labels]
    return np.array([np.average(each, weights=examples.weights) for each in losses])
