"""Each optimizer against values worked out from its published equations."""

import numpy as np
import pytest

from featsift.errors import OptionError
from featsift.optimizers import (
    HGSO,
    SCMWOA,
    BinaryBat,
    GreyWolf,
    RandomSearch,
    SalpSwarm,
    minimize,
)
from featsift.optimizers.transfers import s_shaped, threshold, v_shape, v_shaped

FIVE = [HGSO(), BinaryBat(), SalpSwarm(), GreyWolf(), SCMWOA()]


class Always:
    """A generator whose every uniform draw is the same."""

    def __init__(self, value):
        self.value = value

    def random(self, shape=None):
        return self.value if shape is None else np.full(shape, self.value)

    def integers(self, high, size):
        return np.arange(np.prod(size)).reshape(size) // size[1] % high


def told(optimizer, positions, fitness):
    rng = np.random.default_rng(0)
    state = optimizer.init(np.array(positions, dtype=float).reshape(len(fitness), -1), rng)
    return optimizer.tell(state, optimizer.ask(state, 0, rng), np.array(fitness, dtype=float), rng)


def test_transfers():
    rng = np.random.default_rng(0)
    point = np.array([0.6, 0.1, 0.7, 0.43, 0.2, 0.81])
    assert threshold(point, point, rng).tolist() == [1, 0, 1, 0, 0, 1]
    assert v_shape(np.array([0, 1, -1])) == pytest.approx([0, 0.6391, 0.6391], abs=1e-4)
    many = np.full(40_000, 0.6)
    assert s_shaped(many, many, rng).mean() == pytest.approx(0.7311, abs=0.01)
    assert v_shaped(many, many, rng).all()
    assert v_shaped(many + 0.1, many, rng).mean() == pytest.approx(1 - 0.6391, abs=0.01)


def test_hgso_move():
    optimizer = HGSO(n_groups=2)
    swarm = told(optimizer, [0.4, 0.2, 0.9, 0.9], [1, 1, 2, 3])
    swarm.leaders[0] = 0.6
    swarm.memory.update(solubility=np.full(4, 0.5), cooling=np.zeros(4))
    assert optimizer.ask(swarm, 0, Always(0.5))[1, 0] == pytest.approx(0.2868, abs=1e-4)


def test_hgso_restarts_its_worst_agents_and_otherwise_accepts_only_gains():
    optimizer = HGSO()
    swarm = told(optimizer, np.full(20, 0.9), np.arange(20))
    moved = optimizer.ask(swarm, 0, Always(0.5))
    swarm = optimizer.tell(swarm, moved, np.full(20, 99.0), Always(0.5))
    assert swarm.positions[:, 0].tolist() == [0.9] * 17 + [0.5] * 3


def test_a_bat_without_pulses_proposes_the_best_point():
    optimizer = BinaryBat(pulse_rate=0)
    swarm = told(optimizer, [[0, 1, 1], [1, 0, 1], [0, 0, 0]], [2, 1, 3])
    assert (optimizer.ask(swarm, 0, np.random.default_rng(0)) == [1, 0, 1]).all()


def test_a_bat_keeps_its_velocity_and_the_best_point_after_a_rejected_move():
    optimizer = BinaryBat(pulse_rate=1, loudness=0)
    swarm = told(optimizer, [[0, 1], [1, 1]], [1, 2])
    moved = optimizer.ask(swarm, 0, Always(0.5))
    swarm = optimizer.tell(swarm, moved, np.array([1, 0.5]), Always(0.5))
    assert moved.tolist() == [[0, 1], [0, 1]]
    assert swarm.positions.tolist() == [[0, 1], [1, 1]]
    assert swarm.memory["velocity"].tolist() == [[0, 0], [1, 0]]
    assert swarm.leader_fitness[0] == 0.5


def test_salp_chain_and_reach():
    optimizer = SalpSwarm(n_leaders=1)
    swarm = told(optimizer, [0.8, 0.4, 0.2], [0, 1, 2])
    assert optimizer.ask(swarm, 0, Always(0.5))[:, 0] == pytest.approx([0.8, 0.6, 0.4])
    assert optimizer.ask(swarm, 0.25, Always(0.0))[0, 0] == pytest.approx(0.8 - 0.7358, abs=1e-4)


def test_wolves_end_on_the_mean_of_their_leaders():
    swarm = told(GreyWolf(), [0.1, 0.9, 0.2, 0.6], [1, np.nan, 2, 3])
    assert GreyWolf().ask(swarm, 1, np.random.default_rng(0)) == pytest.approx(0.3)
    # With A = 0.5 and C = 1.5, the wolf at 0.1 is 0.05, 0.2 and 0.8 from its leaders.
    assert GreyWolf().ask(swarm, 0.5, Always(0.75))[0, 0] == pytest.approx(0.3 - 0.5 * 1.05 / 3)


def test_scmwoa_branches():
    swarm = told(SCMWOA(), [0.3, 0.5, 0.4], [2, 1, 3])
    assert SCMWOA().ask(swarm, 1, Always(0.2))[:, 0] == pytest.approx([0.3, 0.5, 0.4])
    assert SCMWOA().ask(swarm, 1, Always(0.5))[:, 0] == pytest.approx([0.7, 0.5, 0.6])
    assert SCMWOA().ask(swarm, 1, Always(0.9)) == pytest.approx(0.5)
    assert SCMWOA().ask(swarm, 0, Always(0.9)) == pytest.approx(0.3 + 0.9 * (0.5 - 0.4))


def sphere(points):
    return ((points - np.linspace(0.2, 0.8, 10)) ** 2).sum(axis=1)


def wrong_bits(points):
    return ((points > 0.5) != np.arange(30) % 2).sum(axis=1)


def median_result(optimizer, objective, n_dims):
    seeds = map(np.random.default_rng, range(7))
    return np.median([minimize(optimizer, objective, n_dims, 100, rng)[1] for rng in seeds])


@pytest.mark.parametrize("optimizer", FIVE, ids=repr)
def test_clear_win_over_random_search(optimizer):
    baseline = median_result(RandomSearch(), wrong_bits, 30)
    assert median_result(optimizer, wrong_bits, 30) <= baseline - 2
    if not isinstance(optimizer, BinaryBat):
        assert median_result(optimizer, sphere, 10) < median_result(RandomSearch(), sphere, 10) / 3


@pytest.mark.parametrize("optimizer", FIVE, ids=repr)
def test_minimize_returns_the_best_of_exactly_the_points_it_owes(optimizer):
    values = []

    def objective(points):
        values.extend(np.where(points[:, 0] > 0.5, np.nan, sphere(points) - 5))
        return values[-len(points) :]

    start = np.zeros(10)
    best, value = minimize(optimizer, objective, 10, 12, np.random.default_rng(0), start)
    assert len(values) == 30 * 13
    assert values[0] == sphere(start[None])[0] - 5
    assert value == np.nanmin(values) == sphere(best[None])[0] - 5


@pytest.mark.parametrize(
    ("optimizer", "message"),
    [
        (
            GreyWolf(population_size=0),
            "population_size must be a whole number of at least 1, not 0",
        ),
        (GreyWolf(transfer="treshold"), "Did you mean 'threshold'"),
        (SalpSwarm(n_leaders=31), "from 1 to 30"),
        (BinaryBat(loudness=2), "loudness"),
    ],
)
def test_bad_settings(optimizer, message):
    with pytest.raises(OptionError, match=message):
        minimize(optimizer, sphere, 10, 1, np.random.default_rng(0))
