"""A sensor network with salp-swarm cluster heads, where an MHCNN finds the nodes to block."""

import time
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveInt

from featsift._core.arrays import Bools, Ints
from featsift.classifiers.networks import MHCNNClassifier
from featsift.errors import DataError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.recipes.base import Findings, NeuralRecipe
from featsift.recipes.fold import Fold
from featsift.recipes.simulations.sensor_network import BASE, SensorNetwork, Traffic, random_heads
from featsift.tables.reading.presets import load_preset

SCENARIOS: dict[str, dict[str, Any]] = {
    "salp heads": {},
    "random heads": {"choose_heads": random_heads},
    "no blocking": {"blocking": False},
}
# Where NSL-KDD's content and traffic columns begin, after the basic ones.
NSL_KDD_GROUPS = (10, 22)
DETECTION_ROUNDS = 20
NodeCount = Annotated[int, Field(ge=2, le=10_000)]


class IDSODA(NeuralRecipe):
    presets = ("nsl-kdd", "wsn-ds")
    row_visits, most_epochs = 400_000, 20

    holdout: float = Field(0.3, gt=0, lt=1)
    pooling: Literal["flatten", "global"] = "flatten"
    nodes: NodeCount = 100
    clusters: PositiveInt = 5
    attacker_share: float = Field(0.1, gt=0, lt=1)
    sizes: list[NodeCount] = Field([50, 100, 200, 400, 800])

    def run(self, fold: Fold) -> Findings:
        train, tests = self._parts(fold)
        for test in tests.values():
            _check_traffic(test)

        # The detector: one convolutional head for each group of columns.
        params = self.training(fold, len(train))
        params |= {"heads": _heads(train.columns), "pooling": self.pooling}
        detector = fold.fit("Training the MHCNN", MHCNNClassifier(**params), train)
        scores = {name: fold.score(detector, (train, test)) for name, test in tests.items()}

        # The network: k-means clusters, elected heads, and blocking, against two plainer ones.
        traffic = {name: _traffic(tests[name], held) for name, held in scores.items()}
        networks = {
            (source, name): self._network(verdicts, fold.seed, self.nodes, **rules).run()
            for source, verdicts in traffic.items()
            for name, rules in SCENARIOS.items()
        }
        usual, test = traffic["training split"], tests["training split"]
        start = self._network(usual, fold.seed, self.nodes)
        shown = {name: networks["training split", name] for name in SCENARIOS}
        return Findings(
            model=detector,
            estimator="mhcnn",
            params=params,
            scores=scores,
            figures={
                "simulations": [
                    {"traffic": source, "scenario": name, **network.outcome()}
                    for (source, name), network in networks.items()
                ],
                "detection_by_size": [
                    _detection(self._network(usual, fold.seed, size), detector, test)
                    for size in self.sizes
                ],
            },
            plots={
                "topology": {
                    "positions": start.positions.round(1),
                    "leaders": start.head_of,
                    "role": "Cluster head",
                    "attackers": np.flatnonzero(start.attacker),
                    "base": BASE,
                },
                "living": {name: network.living for name, network in shown.items()},
                "energy": {name: np.cumsum(each.spent).round(3) for name, each in shown.items()},
            },
        )

    def _parts(self, fold: Fold) -> tuple[Dataset, dict[str, Dataset]]:
        """Beside a test file, a split of the training file is scored too, as it is without one."""
        if not fold.from_test_file:
            return fold.train, {"training split": fold.test}
        rows = Splitter(fold.train, fold.seed).holdout(self.holdout)
        train, split = map(fold.train.take, rows)
        return train, {"test file": fold.test, "training split": split}

    def _network(self, traffic: Traffic, seed: int, n_nodes: int, **rules: Any) -> SensorNetwork:
        shape: dict[str, Any] = {"n_clusters": self.clusters, "attacker_share": self.attacker_share}
        return SensorNetwork(traffic, seed, n_nodes=n_nodes, **shape | rules)


def _heads(columns: list[str]) -> int | list[list[int]]:
    """NSL-KDD's basic, content and traffic columns, or else three blocks of adjacent ones."""
    names = load_preset("nsl-kdd").names
    if not set(columns) <= set(names):
        return 3
    groups = np.searchsorted(NSL_KDD_GROUPS, [names.index(name) for name in columns], "right")
    return [np.flatnonzero(groups == group).tolist() for group in np.unique(groups)]


def _is_attack(data: Dataset, labels: Ints | None) -> Bools:
    return np.asarray(labels == data.positive if data.normal is None else labels != data.normal)


def _check_traffic(test: Dataset) -> None:
    attacks = _is_attack(test, test.y)
    if attacks.all() or not attacks.any():
        raise DataError(
            "id-soda needs both normal rows and attacks among the held-out rows, whose classes are "
            f"{np.unique(test.labels)[:10].tolist()}. Use a preset, or name the attack class with "
            "--positive."
        )


def _traffic(test: Dataset, held: HeldOut) -> Traffic:
    attacks, flagged = (_is_attack(test, each) for each in (test.y, held.chosen))
    return Traffic(flagged[~attacks], flagged[attacks])


def _detection(network: SensorNetwork, detector: SubsetModel, test: Dataset) -> dict[str, Any]:
    """How soon attackers are blocked, and how long the detector takes over one round's packets."""
    packets = test.frame.take(np.arange(network.bursts.sum()) % len(test))
    timings = []
    for _ in range(5):
        start = time.perf_counter()
        detector.predict(packets)
        timings.append(time.perf_counter() - start)
    return {
        "nodes": len(network.energy),
        **network.run(DETECTION_ROUNDS).detection(),
        "packets_per_round": len(packets),
        "milliseconds_per_round": 1000 * min(timings),
    }
