"""Federated averaging: fog nodes train on their devices' rows, and the cloud averages them."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from featsift._core.arrays import Array, Floats, Ints
from featsift.classifiers.networks import Network

# Of the Dirichlet draw that shares a class among the nodes. Lower is more skewed.
CONCENTRATION = 0.5


def equal_shards(y: Ints, n_nodes: int, n_devices: int, rng: Generator) -> list[list[Ints]]:
    """For each node, the rows of each of its devices: disjoint, random, and equal in number."""
    nodes = np.array_split(rng.permutation(len(y)), n_nodes)
    return [np.array_split(rows, n_devices) for rows in nodes]


def skewed_shards(y: Ints, n_nodes: int, n_devices: int, rng: Generator) -> list[list[Ints]]:
    """As `equal_shards`, but the nodes differ in size and in their mix of classes."""
    owners = np.empty(len(y), dtype=np.int64)
    for label in np.unique(y):
        shares = rng.dirichlet(np.full(n_nodes, CONCENTRATION))
        owners[y == label] = rng.choice(n_nodes, (y == label).sum(), p=shares)
    nodes = [rng.permutation(np.flatnonzero(owners == node)) for node in range(n_nodes)]
    return [np.array_split(rows, n_devices) for rows in nodes]


def averaged(weights: Sequence[Sequence[Array]], n_rows: Sequence[int]) -> list[Array]:
    """The nodes' weights, tensor by tensor, each counting as much as it has rows."""
    return [np.average(each, axis=0, weights=n_rows) for each in zip(*weights, strict=True)]


def federate(
    cloud: Network, X: Floats, y: Ints, shards: list[list[Ints]], n_rounds: int
) -> Iterator[int]:
    """Train the prepared network `cloud` in place, and yield after each round of one local epoch.

    Each node keeps its own optimizer state. The network's schedule runs over the rounds.
    """
    pooled = [rows for rows in map(np.concatenate, shards) if len(rows)]
    nodes = [copy.deepcopy(cloud).set_params(random_state=seed) for seed in _seeds(cloud, pooled)]
    for done in range(n_rounds):
        decay = (1 + np.cos(np.pi * done / n_rounds)) / 2 if cloud.schedule == "cosine" else 1
        for node, rows in zip(nodes, pooled, strict=True):
            node.set_params(learning_rate=cloud.learning_rate * decay)
            node.set_weights(cloud.get_weights()).partial_fit(X[rows], y[rows])
        cloud.set_weights(averaged([node.get_weights() for node in nodes], list(map(len, pooled))))
        yield done + 1


def _seeds(cloud: Network, pooled: Sequence[Ints]) -> list[int]:
    return list(np.random.SeedSequence(cloud.random_state).generate_state(len(pooled)).tolist())
