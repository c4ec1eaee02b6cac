from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

from featsift.recipes.simulations import mobile_network as mobile
from featsift.recipes.simulations import radio
from featsift.recipes.simulations import sensor_network as sensors
from featsift.recipes.simulations.federation import averaged, equal_shards, federate, skewed_shards

PERFECT = sensors.Traffic(np.array([False]), np.array([True]))
BLIND = sensors.Traffic(np.array([False]), np.array([False]))


def in_a_line(*places, velocities=None):
    n = len(places)
    return mobile.Nodes(
        np.column_stack([places, np.zeros(n)]).astype(float),
        np.zeros((n, 2)) if velocities is None else np.array(velocities, float),
        np.full(n, 100.0),
        np.ones(n),
        np.full((n, n), 0.005),
        np.ones(n, bool),
    )


def test_a_chain_elects_its_middle_and_an_isolated_node_itself():
    assert mobile.elect_observers(in_a_line(0, 80, 160, 400)).tolist() == [1, 1, 1, 3]


def test_equal_neighbours_promote_the_first():
    assert mobile.elect_observers(in_a_line(0, 80)).tolist() == [0, 0]


def test_a_node_without_memory_is_not_elected():
    nodes = replace(in_a_line(0, 80, 160), has_memory=np.array([True, False, False]))
    assert mobile.elect_observers(nodes).tolist() == [0, 0, 0]


@pytest.mark.parametrize("seed", range(5))
def test_every_node_has_one_observer_in_range(seed):
    nodes = mobile.Nodes.scattered(100, np.random.default_rng(seed))
    observers, everyone = mobile.elect_observers(nodes), np.arange(100)
    assert (observers[observers] == observers).all()
    assert (nodes.links[everyone, observers] | (observers == everyone)).all()
    assert 5 < len(set(observers)) < 40


def test_only_parting_nodes_break_a_link():
    assert mobile.time_to_break(in_a_line(0, 40, velocities=[[-1, 0], [2, 0]])) == pytest.approx(20)
    assert mobile.time_to_break(in_a_line(0, 40, velocities=[[1, 0], [-2, 0]])) == np.inf


def test_the_network_is_decomposed_again_when_its_link_breaks():
    history = list(mobile.decompositions(in_a_line(0, 41, velocities=[[0, 0], [2, 0]]), 40))
    assert history[0].observers.tolist() == [0, 0]
    assert history[0].end == pytest.approx(29.5)
    assert history[-1].observers.tolist() == [0, 1]
    assert all(a.end == b.start for a, b in pairwise(history))


def test_nodes_bounce_off_the_edge():
    later = in_a_line(490, velocities=[[5, 0]]).after(4)
    assert (later.positions[0, 0], later.velocities[0, 0]) == (490, -5)


def test_a_flow_meets_the_observers_along_its_path():
    nodes = in_a_line(0, 80, 160, 240, 320, 400, 900)
    assert shortest_path(nodes.links)[0, 5] == 5
    state = mobile.Decomposition(0, 1, nodes, np.array([1, 1, 1, 4, 4, 4, 6]))
    met = mobile.observers_on_paths(state, np.array([0, 0, 5, 6]), np.array([2, 5, 6, 0]))
    assert [np.flatnonzero(row).tolist() for row in met] == [[1], [1, 4], [4], [6]]


def test_sending_costs():
    assert radio.sending(np.array([50.0, 100.0])) == pytest.approx([0.3e-3, 0.72e-3])


def test_one_round_costs_what_the_radio_model_says():
    network = sensors.SensorNetwork(BLIND, 0, n_nodes=2, n_clusters=1)
    head = network.heads[0]
    packets = network.bursts[1 - head]
    apart, to_base = np.linalg.norm(
        network.positions[head] - [network.positions[1 - head], sensors.BASE], axis=1
    )
    spent = 0.5 - network.run(1).energy
    assert spent[1 - head] == pytest.approx(packets * radio.sending(apart))
    assert spent[head] == pytest.approx(packets * 2e-4 + 6 * 2e-5 + radio.sending(to_base))


def test_a_perfect_detector_blocks_exactly_the_attackers_and_energy_is_conserved():
    network = sensors.SensorNetwork(PERFECT, 1, n_nodes=30).run()
    outcome = network.outcome()
    assert (network.blocked == network.attacker).all()
    assert (outcome["packets_to_block"], outcome["attack_packets_delivered"]) == (3, 0)
    assert outcome["joules"] + network.energy.sum() == pytest.approx(30 * 0.5)
    living = np.array(network.living)
    rounds = [np.argmax(living <= left) + 1 for left in (26, 13, 0)]
    assert list(outcome["lifetime"].values()) == rounds


def test_without_blocking_attackers_go_on_draining_their_heads():
    leaky = sensors.Traffic(np.array([False]), np.arange(10) > 0)
    blocking, open_network = (
        sensors.SensorNetwork(leaky, 0, blocking=blocking).run(100) for blocking in (True, False)
    )
    assert (blocking.positions == open_network.positions).all()
    assert not open_network.blocked.any()
    assert open_network.outcome()["attack_packets_delivered"] == pytest.approx(500, rel=0.2)
    assert blocking.outcome()["attack_packets_delivered"] < 20
    assert sum(blocking.spent) < 0.8 * sum(open_network.spent)


def test_false_alarms_block_honest_nodes():
    network = sensors.SensorNetwork(sensors.Traffic(np.array([True]), np.array([True])), 0).run()
    assert network.lifetime() == {"first": 3, "half": 3, "last": 3}


def test_salps_come_close_to_the_enumerated_heads():
    rng, gaps = np.random.default_rng(0), {sensors.salp_heads: [], sensors.random_heads: []}
    for _ in range(20):
        positions, energy = rng.uniform(0, 100, (100, 2)), rng.uniform(0, 0.5, 100)
        groups = sensors.clusters(positions, 5, rng)
        assert sorted(np.concatenate(groups)) == list(range(100))
        costs = [sensors.head_costs(positions[each], energy[each]) for each in groups]
        for rule, found in gaps.items():
            found += [c[at] - c.min() for c, at in zip(costs, rule(costs, rng), strict=True)]
    assert np.mean(gaps[sensors.salp_heads]) < np.mean(gaps[sensors.random_heads]) / 4


def test_averaging_counts_rows():
    assert averaged([[np.array([1.0])], [np.array([3.0])]], [1, 3])[0] == 2.5


def test_shards_are_disjoint_and_only_the_skewed_differ():
    y, spreads = np.arange(900) % 2, {}
    for deal in (equal_shards, skewed_shards):
        shards = deal(y, 9, 5, np.random.default_rng(0))
        nodes = [np.concatenate(devices) for devices in shards]
        assert [len(devices) for devices in shards] == [5] * 9
        assert sorted(np.concatenate(nodes)) == list(range(900))
        spreads[deal] = np.std([y[rows].mean() for rows in nodes if len(rows)])
    assert spreads[equal_shards] < 0.1 < 0.2 < spreads[skewed_shards]


def test_one_full_batch_round_equals_one_central_step():
    pytest.importorskip("jax")
    from featsift.classifiers import FFNNClassifier

    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(60, 4)), rng.integers(2, size=60)
    cloud, central = (
        FFNNClassifier(
            units=8, dropout=0.0, epochs=0, batch_size=64, optimizer="sgd", learning_rate=0.5
        ).fit(X, y)
        for _ in range(2)
    )
    start, rows = cloud.get_weights(), np.arange(60)
    shards = [[rows[:5], rows[5:10]], [rows[10:]], [rows[:0]]]
    assert list(federate(cloud, X, y, shards, 1)) == [1]
    expected = central.partial_fit(X, y).get_weights()
    assert max(np.abs(a - b).max() for a, b in zip(start, expected, strict=True)) > 0.01
    for got, wanted in zip(cloud.get_weights(), expected, strict=True):
        assert got == pytest.approx(wanted, abs=1e-5)
