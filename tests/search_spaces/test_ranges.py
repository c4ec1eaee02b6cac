from collections import Counter

import numpy as np
import pytest

from featsift.errors import OptionError
from featsift.search_spaces import Choice, Float, Int, SearchSpace, parse_param

UNITS = np.linspace(0, 1, 1201).tolist()


@pytest.mark.parametrize(
    ("values", "grid"),
    [
        (Int(1, 8, step=3), [1, 4, 7]),
        (Float(0.1, 0.45, step=0.1), [0.1, 0.2, 0.3, 0.4]),
        (Float(0, 0.3, step=0.1), [0, 0.1, 0.2, 0.3]),
        (Choice(["a", None, (1, 2)]), ["a", None, (1, 2)]),
    ],
)
def test_each_grid_value_owns_an_equal_share_of_the_unit_interval(values, grid):
    shares = Counter(map(values.decode, UNITS))
    assert list(shares) == list(values.grid()) == grid
    assert max(shares.values()) - min(shares.values()) <= 2
    assert all(value in values for value in grid)


def test_log_scales_stay_inside_and_centre_on_the_geometric_mean():
    for values in (Float(1e-5, 0.1, log=True), Int(1, 1000, log=True)):
        assert all(values.decode(unit) in values for unit in UNITS)
    assert Float(1e-5, 0.1, log=True).decode(0.5) == pytest.approx(1e-3)
    assert Int(100, 10_000, log=True).decode(0.5) == pytest.approx(1000, abs=5)
    assert {Int(1, 9, log=True).decode(unit) for unit in UNITS} == set(range(1, 10))


def test_declared_forms():
    assert parse_param("k", {"low": 1, "high": 5}) == Int(1, 5)
    assert parse_param("c", {"low": 1, "high": 5.0, "log": True}) == Float(1, 5, log=True)
    assert parse_param("c", {"low": 0, "high": 1, "step": 0.5}) == Float(0, 1, step=0.5)
    assert parse_param("p", [1, 2]) == Choice([1, 2])
    assert parse_param("layers", (8, 8)) == (8, 8)
    assert parse_param("class_weight", {0: 1, 1: 5}) == {0: 1, 1: 5}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"low": 1, "hihg": 3}, "Did you mean 'high'"),
        ({"low": 1}, "both low and high"),
        ({"low": 3, "high": 1}, "low is above high"),
        ({"low": 0, "high": 1.0, "log": True}, "low must be above 0"),
        ({"low": 1, "high": 9, "step": 2, "log": True}, "both a step and a log"),
        ({"low": 1, "high": 9, "step": 0}, "step above 0"),
        ({"low": "a", "high": 2}, "finite numbers"),
        ([], "at least one"),
        ([1, 1], "repeats"),
    ],
)
def test_bad_ranges_name_their_key(value, message):
    with pytest.raises(OptionError, match=f"params.depth: .*{message}"):
        parse_param("depth", value)


def test_starting_params_prefer_defaults_inside_the_range():
    bound = SearchSpace(params={"a": Int(1, 9), "b": Int(1, 9), "c": 4}).bind(["x"])
    assert bound.starting_params({"a": 2, "b": None}) == {"a": 2, "b": 5}
    assert bound.fixed == {"c": 4}
