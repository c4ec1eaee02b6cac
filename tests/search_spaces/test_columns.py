import itertools
import json

import numpy as np
import pytest

from featsift.errors import OptionError
from featsift.search_spaces import Int, SearchSpace

COLUMNS = list("abcdefg")
EVERY_MASK = np.array(list(itertools.product([False, True], repeat=len(COLUMNS))))


def random_space(seed):
    rng = np.random.default_rng(seed)

    def some(most):
        return [str(name) for name in rng.choice(COLUMNS, rng.integers(most + 1), replace=False)]

    priced = rng.random() < 0.5
    return SearchSpace(
        min_features=int(rng.integers(1, 5)),
        max_features=int(rng.integers(2, 9)),
        keep=some(1),
        exclude=some(1),
        groups=[some(3) for _ in range(rng.integers(3))],
        costs=dict(zip(COLUMNS, rng.integers(0, 6, 7) / 10, strict=True)) if priced else None,
        max_cost=rng.integers(1, 12) / 10 if priced else None,
    )


def qualifies(space, mask):
    chosen = set(itertools.compress(COLUMNS, mask))
    return (
        space.min_features <= len(chosen) <= space.max_features
        and set(space.keep) <= chosen
        and not set(space.exclude) & chosen
        and all(set(group) <= chosen or not set(group) & chosen for group in space.groups)
        and (not space.costs or round(sum(space.costs[c] for c in chosen), 6) <= space.max_cost)
    )


def spelled(masks):
    return ["".join(itertools.compress(COLUMNS, mask)) for mask in masks]


def masks_of(*words):
    return np.array([[name in word for name in COLUMNS] for word in words])


def test_random_spaces_agree_with_brute_force():
    n_feasible = 0
    for seed in range(400):
        space = random_space(seed)
        valid = np.array([qualifies(space, mask) for mask in EVERY_MASK])
        if not valid.any():
            with pytest.raises(OptionError):
                space.bind(COLUMNS)
            continue
        n_feasible += 1
        bound = space.bind(COLUMNS)
        rng = np.random.default_rng(seed)
        assert (bound.allows(EVERY_MASK) == valid).all()
        assert sorted(spelled(bound.subsets())) == sorted(spelled(EVERY_MASK[valid]))
        assert bound.count(1000) == valid.sum()
        assert bound.count(2) == min(2, valid.sum())
        repaired = bound.repair(EVERY_MASK, rng.integers(0, 4, EVERY_MASK.shape))
        assert (repaired[valid] == EVERY_MASK[valid]).all()
        prefixes = bound.prefixes(rng.permutation(7), range(1, 8))
        toggled = bound.toggled(repaired[0], range(7))
        assert all(qualifies(space, mask) for mask in [*repaired, *prefixes, *toggled])
    assert 100 < n_feasible < 400


@pytest.mark.parametrize("keep", [(), ("c",)])
def test_plain_repair_equals_the_general_one(keep):
    limits = {"min_features": 3, "max_features": 4, "keep": keep}
    plain = SearchSpace(**limits).bind(COLUMNS)
    general = SearchSpace(**limits, costs=[1] * 7, max_cost=99).bind(COLUMNS)
    priority = np.random.default_rng(0).choice([-np.inf, 0, 1, np.inf, np.nan], EVERY_MASK.shape)
    repaired = plain.repair(EVERY_MASK, priority)
    assert plain.allows(repaired).all()
    assert (repaired == general.repair(EVERY_MASK, priority)).all()


def test_repair_follows_priority():
    bound = SearchSpace(min_features=2, max_features=3).bind(COLUMNS)
    assert spelled(bound.repair(masks_of("abcde", "a", ""), range(7))) == ["cde", "ag", "fg"]


def test_repair_passes_over_a_column_that_leaves_the_minimum_unaffordable():
    bound = SearchSpace(min_features=3, costs=[5, 3, 3, 1, 1, 9, 9], max_cost=6).bind(COLUMNS)
    assert spelled(bound.repair(masks_of("abc"), -np.arange(7))) == ["bde"]


def test_prefixes_count_kept_columns_and_skip_excluded_ones():
    bound = SearchSpace(keep="a", exclude=[-1], groups=[["e", "b"]], max_features=5).bind(COLUMNS)
    prefixes = bound.prefixes([6, 5, 4, 3, 2, 1, 0], range(1, 8))
    assert spelled(prefixes) == ["a", "af", "abef", "abdef"]


def test_toggled_flips_whole_groups():
    bound = SearchSpace(keep=["a"], groups=[["b", "c"]], max_features=4).bind(COLUMNS)
    assert spelled(bound.toggled(masks_of("ad")[0], [3, 0, 2, 1, 4])) == ["a", "abcd", "ade"]


def test_description_survives_json():
    space = SearchSpace(keep=np.array([0]), costs={"b": 2}, params={"k": Int(1, 3), "p": [1, 2]})
    copy = SearchSpace(**json.loads(json.dumps(space.describe())))
    assert copy.describe() == space.describe()
    assert copy.bind(COLUMNS).ranges == space.bind(COLUMNS).ranges


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["aa"]}, "keep: Unknown column 'aa'. Did you mean 'a'"),
        ({"keep": [1.5]}, "keep: Unknown column 1.5"),
        ({"exclude": [7]}, "exclude: There is no column at position 7"),
        ({"keep": list("abc"), "max_features": 2}, "Raise max_features to at least 3"),
        ({"keep": ["a"], "exclude": ["b"], "groups": [["a", "b"]]}, "both cover 'a', 'b'"),
        ({"max_features": 0}, "max_features must be a whole number"),
        ({"max_features": 0.5}, "not 0.5"),
        ({"min_features": 8}, "only 7 columns"),
        ({"groups": ["a", "b"]}, "list of lists"),
        ({"groups": [COLUMNS], "max_features": 3}, "No set of whole groups"),
        ({"max_cost": 1}, "needs costs"),
        ({"costs": [1, 2]}, "2 values for 7 columns"),
        ({"costs": {"a": -1}}, "costs.a"),
        ({"costs": [2] * 7, "max_cost": 5, "min_features": 3}, "max_cost to at least 6"),
    ],
)
def test_impossible_spaces_say_why(options, message):
    with pytest.raises(OptionError, match=message):
        SearchSpace(**options).bind(COLUMNS)


def test_a_name_may_be_in_another_letter_case():
    assert SearchSpace(keep=["B"]).bind(["a", "b", "c"]).required.tolist() == [False, True, False]
