import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_moons
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from featsift.classifiers import WeightedVoting
from featsift.errors import OptionError

ROW_NUMBERS = np.arange(400.0)[:, None]
LABELS = np.where(np.arange(400) < 100, "attack", "normal")
ATTACK, NORMAL = (DummyClassifier(strategy="constant", constant=code) for code in (0, 1))


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y):
        self.rows_, self.classes_ = X[:, 0].astype(int), np.unique(y)
        return self

    def predict(self, X):
        return np.zeros(len(X), dtype=int)


def fitted(estimators, **options):
    return WeightedVoting(estimators, **options).fit(ROW_NUMBERS, LABELS)


def test_the_heaviest_class_wins():
    weighted = fitted([ATTACK, NORMAL, NORMAL], weights=[0.9, 0.6, 0.2])
    assert weighted.predict([[0]]) == ["attack"]
    np.testing.assert_allclose(weighted.predict_proba([[0]]), [[0.9 / 1.7, 0.8 / 1.7]])
    assert fitted([ATTACK, NORMAL, NORMAL], weights="equal").predict([[0]]) == ["normal"]


@pytest.mark.parametrize(("positive", "winner"), [(None, "attack"), ("normal", "normal")])
def test_ties_go_to_the_positive_class(positive, winner):
    model = fitted([ATTACK, ATTACK, NORMAL], weights=[0.1, 0.2, 0.3], positive=positive)
    assert model.predict([[0]]) == [winner]


def test_weights_are_accuracies_on_rows_that_no_member_saw():
    model = fitted([ATTACK, NORMAL, Recorder()])
    np.testing.assert_allclose(model.weights_[:2], [0.25, 0.75])
    assert len(set(model.estimators_[2].rows_)) == 360
    noise = np.random.default_rng(0).integers(2, size=400)
    assert WeightedVoting([DecisionTreeClassifier()]).fit(ROW_NUMBERS, noise).weights_[0] < 0.8


def test_a_subset_of_members_votes_alone():
    model = fitted([ATTACK, NORMAL, NORMAL])
    assert model.predict([[0]], members=[0]) == ["attack"]
    np.testing.assert_allclose(model.predict_proba([[0]], members=[0, 2]), [[0.25, 0.75]])
    with pytest.raises(OptionError, match="from 0 to 2"):
        model.predict([[0]], members=[3])


def test_shards_are_disjoint_and_stratified():
    model = fitted([Recorder()] * 4, weights="equal", sampling="shards")
    shards = [member.rows_ for member in model.estimators_]
    assert sorted(np.concatenate(shards)) == list(range(400))
    assert [(shard < 100).sum() for shard in shards] == [25] * 4


def test_bootstrap_samples_are_stratified_and_differ():
    model = fitted([Recorder()] * 2, weights="equal", sampling="bootstrap")
    first, second = (member.rows_ for member in model.estimators_)
    assert (len(first), (first < 100).sum()) == (400, 100)
    assert set(first) != set(second)


def test_named_members_learn_and_repeat_with_the_seed():
    X, y = make_moons(600, noise=0.2, random_state=0)
    first, second = (
        WeightedVoting(["anfis", "anfis", DecisionTreeClassifier()]).fit(X[:400], y[:400])
        for _ in range(2)
    )
    assert first.score(X[400:], y[400:]) > 0.92
    assert len({member.random_state for member in first.estimators_}) == 3
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))


@pytest.mark.parametrize(
    "option", [{"weights": [1]}, {"weights": "best"}, {"sampling": "half"}, {"positive": "dos"}]
)
def test_bad_options_are_named(option):
    with pytest.raises(OptionError, match=next(iter(option))):
        fitted([ATTACK, NORMAL], **option)


def test_sample_weights_need_members_that_take_them():
    with pytest.raises(OptionError, match="KNeighborsClassifier takes no sample_weight"):
        WeightedVoting([KNeighborsClassifier()]).fit(ROW_NUMBERS, LABELS, np.arange(400))
