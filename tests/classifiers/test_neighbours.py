import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from featsift.classifiers.knn.neighbours import NeighbourIndex

COLUMN_KINDS = {
    "smooth": lambda rng, n: rng.random(n),
    "binary": lambda rng, n: rng.integers(2, size=n),
    "thirds": lambda rng, n: rng.integers(4, size=n) / 3,
    "percent": lambda rng, n: rng.integers(101, size=n) / 100,
    "heavy": lambda rng, n: np.round(rng.pareto(0.5, n)).clip(0, 4e8) / 4e8,
    "below float32": lambda rng, n: 0.7 + rng.integers(9, size=n) * 1e-10,
    "counts": lambda rng, n: (60_000 * rng.integers(2, size=n) + rng.integers(6, size=n)) / 60_005,
    "constant": lambda rng, n: np.zeros(n),
    "category": lambda rng, n: rng.integers(-1, 5, size=n),
}


def brute_force(X, categorical, columns, allowed, k, power):
    """Row sets of the k nearest allowed rows, in float64, ties to the lower row."""
    distances = np.zeros(allowed.shape)
    for column in columns:
        sizes = np.abs(X[:, column, None] - X[:, column])
        distances += sizes > 0 if categorical[column] else sizes**power
    order = np.argsort(np.where(allowed, distances, np.inf), axis=1, kind="stable")[:, :k]
    return [set(near[allowed[row, near]]) for row, near in enumerate(order)]


def mask_of(X, columns):
    return np.isin(np.arange(X.shape[1]), columns)[None]


def as_sets(found):
    return [set(row[row >= 0]) for row in found[0]]


@settings(derandomize=True, deadline=None, max_examples=120, database=None)
@given(
    kinds=st.lists(st.sampled_from(list(COLUMN_KINDS)), min_size=1, max_size=7),
    n_rows=st.sampled_from([2, 7, 33, 150, 700]),
    n_parts=st.sampled_from([2, 5, 1000]),
    k=st.sampled_from([1, 5, 12]),
    power=st.sampled_from([1, 2]),
    repeats=st.booleans(),
    seed=st.integers(0, 999),
)
def test_equals_brute_force(kinds, n_rows, n_parts, k, power, repeats, seed):
    rng = np.random.default_rng(seed)
    X = np.column_stack([COLUMN_KINDS[kind](rng, n_rows) for kind in kinds]).astype(float)
    if repeats:
        X = X[rng.integers(max(n_rows // 3, 1), size=n_rows)]
    categorical = np.array([kind == "category" for kind in kinds])
    columns = np.flatnonzero((rng.random(len(kinds)) < 0.8) | (np.arange(len(kinds)) == 0))
    index, parts = NeighbourIndex(X, categorical), rng.integers(n_parts, size=n_rows)

    expected = brute_force(X, categorical, columns, parts[:, None] != parts, k, power)
    assert as_sets(index.among_many(mask_of(X, columns), parts, k, power)) == expected

    is_query = np.arange(n_rows) % 3 == 0
    queries, references = rng.permutation(np.flatnonzero(is_query)), np.flatnonzero(~is_query)
    expected = brute_force(X, categorical, columns, np.tile(~is_query, (n_rows, 1)), k, power)
    found = index.between_many(mask_of(X, columns), queries, rng.permutation(references), k, power)
    assert as_sets(found) == [expected[query] for query in queries]


@pytest.mark.parametrize("n_parts", [5, 2000])
@pytest.mark.parametrize(
    ("n_rows", "kinds"),
    [
        (2000, ["percent"] * 3),
        (1500, ["below float32"] * 5 + ["category"]),
        (300, ["percent"] * 300),
        (600, ["smooth"] * 30),
        (600, ["thirds"] * 25 + ["category", "below float32", "heavy"]),
        (600, ["binary"] * 40),
        (500, ["percent"] * 200),
    ],
)
@pytest.mark.parametrize("offset", [0, 1000])
def test_long_wide_and_diffuse_tables(n_rows, kinds, n_parts, offset):
    rng = np.random.default_rng(0)
    X = np.column_stack([COLUMN_KINDS[kind](rng, n_rows) for kind in kinds]) + float(offset)
    X[1::7] = X[:-1:7] + 1e-9 * (np.array(kinds) == "smooth")
    categorical, columns = np.array(kinds) == "category", np.arange(len(kinds))
    index, parts = NeighbourIndex(X, categorical), rng.permutation(n_rows) % n_parts
    expected = brute_force(X, categorical, columns, parts[:, None] != parts, 5, 2)
    assert as_sets(index.among_many(mask_of(X, columns), parts, 5)) == expected
    queries = np.flatnonzero(parts == 0)
    found = index.between_many(mask_of(X, columns), queries, np.flatnonzero(parts != 0), 5)
    assert as_sets(found) == [expected[query] for query in queries]
