"""A clustered sensor network whose heads screen packets, until its nodes are gone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.cluster.vq import kmeans, vq
from scipy.spatial.distance import cdist

from featsift._core.arrays import Bools, Floats, Ints
from featsift.optimizers import SalpSwarm, minimize
from featsift.recipes.simulations import radio

SIDE, INITIAL_ENERGY = 100.0, 0.5
BASE = np.array([SIDE / 2, SIDE / 2])
ELECTION_ROUNDS, SALP_ITERATIONS = 20, 50
ATTACK_BURST = 5
WINDOW, FLAGS_TO_BLOCK = 5, 3

# From each cluster's costs as a head, one per member, to the member chosen in each.
type HeadRule = Callable[[list[Floats], Generator], Ints]


def salp_heads(costs: list[Floats], rng: Generator) -> Ints:
    """One coordinate per cluster picks a member, and the salps minimise the mean cost."""
    sizes = np.array([len(each) for each in costs])
    starts, flat = sizes.cumsum() - sizes, np.concatenate(costs)

    def members(points: Floats) -> Ints:
        return np.asarray(np.minimum((points * sizes).astype(np.int64), sizes - 1))

    def mean_cost(points: Floats) -> Floats:
        return np.asarray(flat[starts + members(points)].mean(axis=1))

    return members(minimize(SalpSwarm(), mean_cost, len(costs), SALP_ITERATIONS, rng)[0])


def random_heads(costs: list[Floats], rng: Generator) -> Ints:
    return rng.integers([len(each) for each in costs])


def head_costs(positions: Floats, energy: Floats) -> Floats:
    """How badly each member of a cluster would serve as its head."""
    to_members = cdist(positions, positions).sum(axis=1) / max(len(positions) - 1, 1)
    to_base = np.linalg.norm(positions - BASE, axis=1)
    distances = (0.3 * to_members + 0.2 * to_base) / (SIDE * 2**0.5)
    return np.asarray(0.5 * (1 - energy / INITIAL_ENERGY) + distances)


def clusters(positions: Floats, n_clusters: int, rng: Generator) -> list[Ints]:
    """k-means clusters, each with its members in order of distance from the centroid."""
    seeds = rng.choice(len(positions), min(n_clusters, len(positions)), replace=False)
    centroids, _ = kmeans(positions, positions[seeds], check_finite=False)
    labels, distances = vq(positions, centroids, check_finite=False)
    order = np.argsort(distances, kind="stable")
    return [order[labels[order] == label] for label in np.unique(labels)]


@dataclass(frozen=True)
class Traffic:
    """The detector's verdicts on held-out rows. A packet carries one of them, drawn at random."""

    normal_flagged: Bools
    attack_flagged: Bools

    def flags(self, from_attacker: Bools, rng: Generator) -> Bools:
        normal, attack = (
            verdicts[rng.integers(len(verdicts), size=len(from_attacker))]
            for verdicts in (self.normal_flagged, self.attack_flagged)
        )
        return np.where(from_attacker, attack, normal)


class SensorNetwork:
    """Networks with one seed have the same nodes and attackers, whatever their rules."""

    def __init__(
        self,
        traffic: Traffic,
        seed: int,
        *,
        n_nodes: int = 100,
        n_clusters: int = 5,
        attacker_share: float = 0.1,
        choose_heads: HeadRule = salp_heads,
        blocking: bool = True,
    ) -> None:
        self.traffic, self.n_clusters = traffic, n_clusters
        self.choose_heads, self.blocking = choose_heads, blocking
        self.rng = np.random.default_rng(seed)
        self.positions = self.rng.uniform(0, SIDE, (n_nodes, 2))
        n_attackers = min(max(round(attacker_share * n_nodes), 1), n_nodes - 1)
        self.attacker = self.rng.permutation(n_nodes) < n_attackers
        self.bursts = np.where(self.attacker, ATTACK_BURST, 1)
        self.energy = np.full(n_nodes, INITIAL_ENERGY)
        self.blocked = np.zeros(n_nodes, dtype=bool)
        self.recent_flags = np.zeros(n_nodes, dtype=np.int64)
        """The verdicts on each node's last packets, as bits."""
        self.sent = np.zeros(n_nodes, dtype=np.int64)
        self.flagged = np.zeros(n_nodes, dtype=np.int64)
        self.last_round = np.zeros(n_nodes, dtype=np.int64)
        self.living: list[int] = []
        """Honest nodes that are neither dead nor blocked, after each round."""
        self.spent: list[float] = []
        self.elect()

    @property
    def active(self) -> Bools:
        return (self.energy > 0) & ~self.blocked

    def elect(self) -> None:
        nodes = np.flatnonzero(self.active)
        groups = [
            nodes[each] for each in clusters(self.positions[nodes], self.n_clusters, self.rng)
        ]
        costs = [head_costs(self.positions[group], self.energy[group]) for group in groups]
        self.head_of = np.arange(len(self.energy))
        for group, member in zip(groups, self.choose_heads(costs, self.rng), strict=True):
            self.head_of[group] = group[member]
        self.heads = np.unique(self.head_of[nodes])

    def run(self, most_rounds: float = np.inf) -> SensorNetwork:
        while len(self.living) < most_rounds and (self.active & ~self.attacker).any():
            due = self.living and len(self.living) % ELECTION_ROUNDS == 0
            if due or not self.active[self.heads].all():
                self.elect()
            self._round()
        return self

    def _round(self) -> None:
        n_nodes, active, heads = len(self.energy), self.active, self.heads
        sent, flagged = self._screen_packets(active)
        transmitted = sent * (self.head_of != np.arange(n_nodes))
        to_head = np.linalg.norm(self.positions - self.positions[self.head_of], axis=1)
        costs = transmitted * radio.sending(to_head)
        at_head = transmitted * radio.RECEIVING + (sent - flagged) * radio.AGGREGATING
        costs += np.bincount(self.head_of, at_head, n_nodes)
        costs[heads] += radio.sending(np.linalg.norm(self.positions[heads] - BASE, axis=1))
        costs = np.minimum(costs, self.energy)
        self.energy -= costs
        self.sent += sent
        self.flagged += flagged
        self.spent.append(float(costs.sum()))
        self.living.append(int((self.active & ~self.attacker).sum()))
        self.last_round[active] = len(self.living)

    def _screen_packets(self, active: Bools) -> tuple[Ints, Ints]:
        """How many packets each node sends this round, and how many of them are flagged."""
        sent, flagged = np.zeros((2, len(active)), dtype=np.int64)
        for turn in range(self.bursts[active].max()):
            senders = np.flatnonzero(active & ~self.blocked & (turn < self.bursts))
            flags = self.traffic.flags(self.attacker[senders], self.rng)
            sent[senders] += 1
            flagged[senders] += flags
            recent = (2 * self.recent_flags[senders] + flags) % 2**WINDOW
            self.recent_flags[senders] = recent
            if self.blocking:
                self.blocked[senders] = np.bitwise_count(recent) >= FLAGS_TO_BLOCK
        return sent, flagged

    def lifetime(self) -> dict[str, int]:
        """The rounds in which the first, half and the last of the honest nodes were lost."""
        losses = np.sort(self.last_round[~self.attacker]).tolist()
        return {"first": losses[0], "half": losses[(len(losses) - 1) // 2], "last": losses[-1]}

    def detection(self) -> dict[str, Any]:
        caught = self.attacker & self.blocked
        return {
            "attackers": self.attacker.sum(),
            "attackers_blocked": caught.sum(),
            "packets_to_block": self.sent[caught].mean() if caught.any() else None,
            "rounds_to_block": self.last_round[caught].mean() if caught.any() else None,
        }

    def outcome(self) -> dict[str, Any]:
        attacker, honest, passed = self.attacker, ~self.attacker, self.sent - self.flagged
        return {
            "lifetime": self.lifetime(),
            "joules": sum(self.spent),
            "millijoules_per_honest_packet": 1000 * sum(self.spent) / max(passed[honest].sum(), 1),
            "honest_packets_delivered": passed[honest].sum(),
            "attack_packets_delivered": passed[attacker].sum(),
            "false_alarm_rate": self.flagged[honest].sum() / self.sent[honest].sum(),
            "false_negative_rate": passed[attacker].sum() / self.sent[attacker].sum(),
            "wrongly_blocked": (self.blocked & honest).sum(),
            **self.detection(),
        }
