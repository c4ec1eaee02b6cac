"""Registering a plugin enrols it here."""

from dataclasses import dataclass

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier

from featsift.classifiers import BOOSTERS, CLASSIFIERS
from featsift.optimizers import OPTIMIZERS, GreyWolf, RandomSearch
from featsift.selectors import SELECTORS
from featsift.testing import check_classifier, check_optimizer, check_selector

# Slow to load, so the networks' own tests call the check.
NETWORKS = {"cnn", "gated-cnn", "mhcnn", "ffnn", "lstm"}


@pytest.mark.parametrize("name", list(OPTIMIZERS))
def test_optimizer(name):
    check_optimizer(OPTIMIZERS.get(name)())


@pytest.mark.parametrize("name", list(SELECTORS))
def test_selector(name):
    check_selector(name, takes_limits=name != "all")


@pytest.mark.parametrize(
    "name", [name for name in CLASSIFIERS if name not in (*NETWORKS, *BOOSTERS)]
)
def test_classifier(name):
    check_classifier(CLASSIFIERS.get(name)())


class Unseeded(GreyWolf):
    def move(self, swarm, progress, rng):
        return super().move(swarm, progress, np.random.default_rng())


class Global(GreyWolf):
    def move(self, swarm, progress, rng):
        return np.random.random(swarm.positions.shape)  # noqa: NPY002


class Unbounded(GreyWolf):
    def ask(self, state, progress, rng):
        return super().ask(state, progress, rng) + progress


class Blind(RandomSearch):
    memoryless = False


@pytest.mark.parametrize(
    ("optimizer", "message"),
    [
        (object(), "lacks"),
        (Unseeded(), "one seed gives different runs"),
        (Global(), "one seed gives different runs|global random"),
        (Unbounded(), "outside the cube"),
        (Blind(), "does not beat random"),
    ],
)
def test_a_faulty_optimizer_is_caught(optimizer, message):
    with pytest.raises(AssertionError, match=message):
        check_optimizer(optimizer)


@dataclass(frozen=True)
class FirstColumns:
    def run(self, search):
        search.evaluate(search.space.prefixes(range(len(search.space.columns)), [3]))


def test_a_selector_that_ignores_the_data_is_caught():
    with pytest.raises(AssertionError, match="the signal is in"):
        check_selector(FirstColumns())


def test_a_classifier_that_ignores_the_data_is_caught():
    with pytest.raises(AssertionError, match="accuracy on a planted signal"):
        check_classifier(DummyClassifier())
