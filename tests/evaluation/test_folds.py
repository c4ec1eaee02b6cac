import numpy as np
import pandas as pd
import pytest
from fixtures.samples import planted

from featsift.errors import DataError, OptionError
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter


def splits(data, seed=0):
    splitter = Splitter(data, seed)
    return [*splitter.folds(5), splitter.holdout(0.25)]


def repeated(seed):
    X, y = planted(150)
    X.iloc[::7, 0] = np.nan
    source = np.random.default_rng(seed).integers(150, size=400)
    return X.iloc[source], y[source], source


def test_folds_are_a_stratified_partition_that_follows_the_seed():
    X, _ = planted(200)
    y = np.repeat([0, 1, 2], [150, 40, 10])
    *folds, (_, held) = splits(Dataset.build(X, y))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(200))
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(200))
        assert np.bincount(y[test]).tolist() == [30, 8, 2]
    assert np.abs(np.bincount(y[held]) - [37.5, 10, 2.5]).max() <= 0.5
    assert set(held) != set(splits(Dataset.build(X, y), seed=1)[-1][1])


@pytest.mark.parametrize("seed", range(3))
def test_identical_rows_and_groups_stay_on_one_side(seed):
    X, y, source = repeated(seed)
    groups = source // 3
    groups[:10] = 99  # A group that shares its rows with other groups.
    for roles in ({}, {"groups": groups}):
        for train, test in splits(Dataset.build(X, y, **roles), seed):
            assert len(test) > 40
            for ids in (source, *roles.values()):
                assert not set(ids[train]) & set(ids[test])


def test_time_splits_train_on_the_past_only():
    X, y, source = repeated(0)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400)[::-1] // 4, "h")
    for train, test in splits(Dataset.build(X, y, times=times)):
        assert times[train].max() < times[test].min()
        assert not set(source[train]) & set(source[test])


def test_too_few_distinct_rows_are_split_freely_with_a_note():
    X = np.random.default_rng(0).integers(2, size=(200, 2))
    splitter = Splitter(Dataset.build(X, X[:, 0] ^ X[:, 1]), 0)
    assert [len(test) for _, test in splitter.folds(5)] == [40] * 5
    assert "repeat by chance" in splitter.notes[0]


def test_a_sample_keeps_the_rare_classes():
    y = np.repeat([0, 1, 2], [8000, 1990, 10])
    sample = Splitter(Dataset.build(np.arange(10_000.0)[:, None], y), 0).sample(1000)
    assert len(set(sample)) == len(sample)
    assert np.bincount(y[sample]).tolist() == [800, 199, 10]


@pytest.mark.parametrize(
    ("roles", "cv", "error", "message"),
    [
        ({"groups": np.zeros(120)}, 3, DataError, "only one group"),
        ({"times": np.zeros(120)}, 3, DataError, "no past and future"),
        ({}, 1, OptionError, "at least 2 folds"),
        ({}, "five", OptionError, "cv cannot split"),
        ({}, [([0, 1], [500])], OptionError, "cv cannot split"),
    ],
)
def test_impossible_splits_are_explained(roles, cv, error, message):
    with pytest.raises(error, match=message):
        Splitter(Dataset.build(*planted(), **roles), 0).folds(cv)
