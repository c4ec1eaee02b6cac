"""Moving nodes that split into subnetworks, each with an observer, and flows across them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from featsift._core.arrays import Bools, Floats, Ints

SIDE, RANGE, TOP_SPEED = 500.0, 100.0, 5.0
# The break time assumes that two nodes part head-on. For any other course it falls short, and
# the waits would shrink towards zero without the link ever breaking.
SHORTEST_WAIT = 0.2


@dataclass(frozen=True)
class Nodes:
    positions: Floats
    velocities: Floats
    ranges: Floats
    energy: Floats
    """The share that remains."""
    delays: Floats
    """(i, j): how long i takes to acknowledge j."""
    has_memory: Bools
    """Whether the node can hold the model."""

    @classmethod
    def scattered(cls, n_nodes: int, rng: Generator) -> Nodes:
        speeds, headings = rng.uniform(0, [[TOP_SPEED], [2 * np.pi]], (2, n_nodes))
        return cls(
            rng.uniform(0, SIDE, (n_nodes, 2)),
            (speeds * [np.cos(headings), np.sin(headings)]).T,
            np.full(n_nodes, RANGE),
            rng.uniform(0.5, 1, n_nodes),
            rng.uniform(0.001, 0.01, (n_nodes, n_nodes)),
            np.ones(n_nodes, dtype=bool),
        )

    @cached_property
    def margins(self) -> Floats:
        """How far each pair is inside the smaller of its two ranges."""
        reach = np.minimum.outer(self.ranges, self.ranges)
        return np.asarray(reach - cdist(self.positions, self.positions))

    @cached_property
    def links(self) -> Bools:
        return (self.margins >= 0) & ~np.eye(len(self.ranges), dtype=bool)

    def after(self, seconds: float) -> Nodes:
        """The nodes later on. They bounce off the edges of the field."""
        unfolded = (self.positions + seconds * self.velocities) % (2 * SIDE)
        bounced = unfolded > SIDE
        return replace(
            self,
            positions=np.where(bounced, 2 * SIDE - unfolded, unfolded),
            velocities=np.where(bounced, -self.velocities, self.velocities),
        )


def elect_observers(nodes: Nodes) -> Ints:
    """Each node's observer. Those with the same observer form a subnetwork."""
    links, degrees = nodes.links, nodes.links.sum(axis=0)
    capacity = nodes.energy * degrees
    # Column j holds j's ratings of its neighbours.
    ratings = np.where(links, capacity[:, None] / nodes.delays, -np.inf)
    own = capacity * degrees / np.where(degrees, (nodes.delays * links).sum(axis=0), 1)
    observers, waiting = np.arange(len(own)), degrees > 0
    while (eligible := waiting & nodes.has_memory).any():
        announcing = eligible & (own > ratings[waiting].max(axis=0))
        if not announcing.any():
            announcing[np.where(eligible, own, -np.inf).argmax()] = True
        waiting &= ~announcing
        joining = waiting & links[announcing].any(axis=0)
        heaviest = np.flatnonzero(announcing)[ratings[announcing].argmax(axis=0)]
        observers[joining] = heaviest[joining]
        waiting &= ~joining
    # A node with neither the memory nor an observer in range reports through a neighbour.
    while (joining := waiting & links[~waiting].any(axis=0)).any():
        relays = np.flatnonzero(~waiting)[ratings[~waiting].argmax(axis=0)]
        observers[joining] = observers[relays[joining]]
        waiting &= ~joining
    return observers


def time_to_break(nodes: Nodes) -> float:
    """Seconds until the least stable link may break. Nodes that are not parting never break one."""
    first, second = np.nonzero(np.triu(nodes.links))
    apart = nodes.positions[second] - nodes.positions[first]
    relative = nodes.velocities[second] - nodes.velocities[first]
    parting = (apart * relative).sum(axis=1) > 0
    times = nodes.margins[first, second][parting] / np.linalg.norm(relative[parting], axis=1)
    return float(times.min(initial=np.inf))


@dataclass(frozen=True)
class Decomposition:
    start: float
    end: float
    nodes: Nodes
    observers: Ints


def decompositions(nodes: Nodes, duration: float) -> Iterator[Decomposition]:
    """Decompose the network, and again each time that a link may have broken."""
    now = 0.0
    while now < duration:
        end = min(now + max(time_to_break(nodes), SHORTEST_WAIT), duration)
        yield Decomposition(now, end, nodes, elect_observers(nodes))
        nodes, now = nodes.after(end - now), end


def observers_on_paths(state: Decomposition, sources: Ints, targets: Ints) -> Bools:
    """(flows, nodes): the observers whose subnetworks each flow's shortest path crosses.

    A flow that cannot reach its target is seen by the observer of its source alone.
    """
    graph = csr_array(state.nodes.links)
    _, previous = shortest_path(graph, unweighted=True, return_predecessors=True, indices=sources)
    flows = np.arange(len(sources))
    met = np.zeros(previous.shape, dtype=bool)
    at = np.where(previous[flows, targets] < 0, sources, targets)
    while len(flows):
        met[flows, state.observers[at]] = True
        at = previous[flows, at]
        flows, at = flows[at >= 0], at[at >= 0]
    return met


def route_flows(
    history: list[Decomposition], n_flows: int, rng: Generator
) -> Iterator[tuple[Ints, Bools]]:
    """Send flows between random nodes at random times. Yield batches, with the observers met."""
    ends, n_nodes = [state.end for state in history], len(history[0].observers)
    periods = np.searchsorted(ends, rng.uniform(0, ends[-1], n_flows))
    for period in np.unique(periods):
        flows = np.flatnonzero(periods == period)
        sources, steps = rng.integers([[0], [1]], n_nodes, (2, len(flows)))
        yield flows, observers_on_paths(history[period], sources, (sources + steps) % n_nodes)
