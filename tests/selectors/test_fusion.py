from itertools import permutations

import numpy as np
import pytest
from sklearn.datasets import load_wine

from featsift.selectors.rankers import mamdani
from featsift.selectors.ranking import rank


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ((0, 0, 0), 0.0833),
        ((1, 0, 0), 0.25),
        ((0.5, 0.5, 0.5), 0.5),
        ((0.8, 0.3, 0.6), 0.5305),
        ((1, 1, 1), 0.9167),
    ],
)
def test_known_centroids_in_any_input_order(inputs, expected):
    assert mamdani(np.array(list(permutations(inputs)))) == pytest.approx(expected, abs=6e-5)


def test_opposite_inputs_give_opposite_outputs():
    inputs = np.random.default_rng(0).random((200, 3))
    assert mamdani(inputs) + mamdani(1 - inputs) == pytest.approx(1)


@pytest.mark.parametrize("rescaling", ["minmax", "rank"])
def test_fusion_combines_the_three_rankers(rescaling):
    X, y = load_wine(return_X_y=True, as_frame=True)
    parts = [rank(X, y, method)[X.columns] for method in ("relieff", "info-gain", "anova")]
    inputs = np.column_stack([part.rank() if rescaling == "rank" else part for part in parts])
    expected = mamdani((inputs - inputs.min(axis=0)) / np.ptp(inputs, axis=0))
    fused = rank(X, y, "fusion", rescaling=rescaling)
    assert fused[X.columns].to_numpy() == pytest.approx(expected)
    assert fused.is_monotonic_decreasing


def test_infinite_f_is_capped():
    X, y = load_wine(return_X_y=True, as_frame=True)
    fused = rank(X.assign(copy=y), y, "fusion")
    assert fused.index[0] == "copy"
    assert fused.between(0.08, 0.92).all()
