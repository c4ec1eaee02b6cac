import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import f_classif, f_regression
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import minmax_scale
from sklearn.utils.estimator_checks import check_estimator

from featsift.classifiers.base import Rows
from featsift.errors import DataError, OptionError
from featsift.selectors.rankers import (
    MRMR,
    SVD,
    Anova,
    Fusion,
    Importance,
    InfoGain,
    MultiSURF,
    Ranker,
    ReliefF,
    SVDProjection,
    mrmr_order,
)
from featsift.selectors.rankers.correlation import Correlation
from featsift.selectors.ranking import rank

SUPERVISED = [
    ReliefF(),
    ReliefF(scaling="quantile"),
    MultiSURF(),
    Anova(),
    InfoGain(),
    MRMR(),
    MRMR("miq"),
    MRMR("fcq"),
    Importance(n_estimators=30),
    Fusion(),
]
RANKERS = [*SUPERVISED, SVD()]


def rows_of(X, y, categorical=()):
    X, y = np.array(X, dtype=float), np.asarray(y)
    n_classes = 0 if y.dtype.kind == "f" else int(y.max()) + 1
    return Rows(X, np.isin(np.arange(X.shape[1]), categorical), y, n_classes, np.ones(len(y)))


def mixed(n_rows, n_classes, seed=0):
    """Column 0 is a true number and 5 a true category; 6 is a noisy category, 3 is constant."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 7))
    X[:, 3], X[:, 5:] = 4.0, rng.integers(5, size=(n_rows, 2))
    y = X[:, 0] + 2 * np.isin(X[:, 5], [1, 3]) + rng.normal(0, 0.2, n_rows)
    if n_classes:
        y = pd.qcut(y, n_classes, labels=False)
    return rows_of(X, y, [5, 6])


def plain_relief(rows, k=None, targets=None):
    """ReliefF, or MultiSURF without `k`, one row at a time in double precision."""
    X, y, n = rows.X, rows.y, len(rows.y)
    span = np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1)
    targets = range(n) if targets is None else targets
    total, pair_diffs, pair_gaps = np.zeros(X.shape[1]), [], []
    for i in targets:
        diffs = np.where(rows.categorical, X[i] != X, np.abs(X - X[i]) / span)
        distance = diffs.sum(axis=1)
        near = np.array([j for j in np.argsort(distance, kind="stable") if j != i])
        if k is None:
            near = near[distance[near] < distance[near].mean() - distance[near].std() / 2]
        if not rows.n_classes:
            pair_diffs.extend(diffs[near[:k]])
            pair_gaps.extend(np.abs(y[near[:k]] - y[i]) / np.ptp(y))
            continue
        sets = [(-1, near[y[near] == y[i]][:k])]
        if k is None:
            sets.append((1, near[y[near] != y[i]]))
        else:
            for c in set(y) - {y[i]}:
                sets.append((np.mean(y == c) / np.mean(y != y[i]), near[y[near] == c][:k]))
        total += sum(weight * diffs[js].mean(axis=0) for weight, js in sets if len(js))
    if rows.n_classes:
        return total / len(targets)
    gaps = np.array(pair_gaps)
    return np.average(pair_diffs, 0, gaps) - np.average(pair_diffs, 0, 1 - gaps)


def test_relief_on_the_four_corners():
    rows = rows_of([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 1])
    assert ReliefF(1).scores(rows, 0, 1) == pytest.approx([1, -1])


@pytest.mark.parametrize("n_classes", [0, 2, 6])
@pytest.mark.parametrize("n_rows", [23, 1100])
@pytest.mark.parametrize(("ranker", "k"), [(ReliefF(5), 5), (MultiSURF(), None)])
def test_relief_family_matches_plain_loops(ranker, k, n_rows, n_classes):
    rows = mixed(n_rows, n_classes)
    if n_classes:
        rows = rows_of(rows.X, [n_classes, *rows.y[1:]], [5, 6])  # A class of one row.
    targets = np.random.default_rng(3).permutation(n_rows)[:150]
    scores = replace(ranker, sample_size=150).scores(rows, 3, 2)
    assert scores == pytest.approx(plain_relief(rows, k, targets), abs=1e-6)


@pytest.mark.parametrize("n_rows", [200, 700])
def test_relief_ties_follow_the_shuffle_among_repeated_rows(n_rows):
    rng = np.random.default_rng(0)
    rows = rows_of(rng.integers(2, size=(n_rows, 5)), np.sort(rng.integers(2, size=n_rows)))
    shuffled = rows.take(np.random.default_rng(7).permutation(n_rows))
    assert ReliefF(3).scores(rows, 7, 1) == pytest.approx(plain_relief(shuffled, 3))


def test_relief_on_a_wide_table():
    rng = np.random.default_rng(0)
    rows = rows_of(rng.normal(size=(270, 2501)), rng.integers(3, size=270))
    assert ReliefF(4).scores(rows, 0, 2) == pytest.approx(plain_relief(rows, 4))


def test_quantile_scaling_sees_through_an_outlier():
    rows = mixed(300, 2)
    rows.X[0, 0] = 1e9
    assert (
        ReliefF().scores(rows, 0, 1)[0] < 0.01 < ReliefF(scaling="quantile").scores(rows, 0, 1)[0]
    )


@pytest.mark.parametrize("method", ["relieff", "multisurf"])
def test_relief_finds_the_interacting_pair(data, method):
    paths = sorted((data / "epistasis").iterdir())
    assert len(paths) == 5
    for path in paths:
        table = pd.read_csv(path, sep="\t")
        best = rank(table.iloc[:, :-1], table.iloc[:, -1], method).index[:2]
        assert set(best) == set(table.columns[18:20]), path.name


def test_anova_matches_scikit_learn():
    assert Anova().scores(rows_of(np.arange(1, 7)[:, None], [0, 0, 0, 1, 1, 1]), 0, 1) == (
        pytest.approx([13.5])
    )
    X, y = load_wine(return_X_y=True)
    assert Anova().scores(rows_of(X, y), 0, 1) == pytest.approx(f_classif(X, y)[0])
    assert Anova().scores(rows_of(X * 1e200, y), 0, 1) == pytest.approx(f_classif(X, y)[0])
    numeric = rows_of(X[:, 1:], X[:, 0])
    assert Anova().scores(numeric, 0, 1) == pytest.approx(f_regression(X[:, 1:], X[:, 0])[0])


def test_infinite_f_ranks_first():
    rows = mixed(60, 3)
    rows.X[:, 2] = rows.y * 0.1
    order, scores = Anova().ranking(rows, 0, 1)
    assert order[0] == 2
    assert scores[2] == np.inf


def test_anova_of_a_category():
    rows = mixed(200, 0)
    groups = [rows.y[rows.X[:, 5] == level] for level in range(5)]
    assert Anova().scores(rows, 0, 1)[5] == pytest.approx(stats.f_oneway(*groups).statistic)
    rows = mixed(200, 3)
    flag = rows.X[:, [5]] % 2
    expected = f_classif(flag, rows.y)[0]
    assert Anova().scores(rows_of(flag, rows.y, [0]), 0, 1) == pytest.approx(expected)


@pytest.mark.parametrize("n_rows", [41, 2001])
def test_information_gain_matches_scikit_learn(n_rows):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n_rows)
    number, few, many = (
        y + rng.normal(size=n_rows),
        y + rng.integers(18, size=n_rows),
        rng.integers(90, size=n_rows),
    )
    binned = [pd.qcut(number, 20, labels=False), few, many]
    expected = [mutual_info_score(column, y) / np.log(2) for column in binned]
    scores = InfoGain().scores(rows_of(np.column_stack([number, few, many]), y, [2]), 0, 1)
    assert scores == pytest.approx(expected)


@pytest.mark.parametrize("others", [(1, 2), (-2, -1), (-1, 1)])
def test_a_dominant_value_keeps_its_own_bin(others):
    y = np.arange(1000) < 30
    column = np.where(y, np.random.default_rng(0).uniform(*others, 1000), 0)
    score = InfoGain().scores(rows_of(column[:, None], y.astype(int)), 0, 1)
    assert score == pytest.approx([stats.entropy([30, 970], base=2)])


@pytest.mark.parametrize("criterion", ["mid", "miq"])
def test_mrmr_skips_a_copy(criterion):
    a, b = np.tile([0, 0, 1, 1], 5), np.tile([0, 1, 0, 1], 5)
    rows = rows_of(np.column_stack([a, a, b]), 2 * a + b)
    assert list(MRMR(criterion).order(rows, 0, 1)) == [0, 2, 1]
    assert InfoGain().scores(rows_of(a[:, None], a), 0, 1) == pytest.approx([1])


@pytest.mark.parametrize("criterion", ["mid", "miq", "fcq"])
def test_mrmr_matches_plain_greedy_picking(criterion):
    X, y = load_wine(return_X_y=True)
    X = np.round(minmax_scale(X) * 9)
    if criterion == "fcq":
        relevance, alike = f_classif(X, y)[0], np.abs(np.corrcoef(X.T))
    else:
        codes = X.astype(int).T
        relevance = np.array([mutual_info_score(a, y) for a in codes]) / np.log(2)
        alike = np.array([[mutual_info_score(a, b) for a in codes] for b in codes]) / np.log(2)
    picks = [relevance.argmax()]
    while len(picks) < 13:
        redundancy = alike[picks].mean(axis=0)
        merit = relevance - redundancy if criterion == "mid" else relevance / redundancy
        merit[picks] = -np.inf
        picks.append(merit.argmax())
    assert list(MRMR(criterion).order(rows_of(X, y), 0, 1)) == picks
    series = rank(X, y, "mrmr", criterion=criterion, n=6)
    assert list(series.index) == [f"x{pick}" for pick in picks[:6]]
    assert series.is_monotonic_decreasing
    if criterion == "fcq":
        assert list(mrmr_order(rows_of(X, y), relevance, 6)) == picks[:6]


def test_correlation_of_categories():
    rows = mixed(200, 0)
    rows.X[:, 1] = rows.y
    strengths = Correlation(rows).with_column(5)
    table = pd.crosstab(rows.X[:, 5], rows.X[:, 6])
    fitted = pd.Series(rows.y).groupby(rows.X[:, 5]).transform("mean")
    assert strengths[6] == pytest.approx(stats.contingency.association(table))
    assert strengths[1] == pytest.approx(np.corrcoef(fitted, rows.y)[0, 1])
    assert strengths[1] == pytest.approx(Correlation(rows).with_column(1)[5])


@pytest.mark.parametrize("n_rows", [8, 178])
def test_svd_matches_pca(n_rows):
    X, y = (part[:n_rows] for part in load_wine(return_X_y=True))
    expected = PCA(0.98).fit_transform(minmax_scale(X))
    assert np.abs(SVDProjection().fit_transform(X)) == pytest.approx(np.abs(expected))
    scores = SVD(energy=1).scores(rows_of(X, y), 0, 1)
    assert scores == pytest.approx(minmax_scale(X).var(axis=0) * n_rows)


def test_singular_values_ten_and_one_keep_one_component():
    X = np.array([[10, 10], [-10, -10], [1, -1], [-1, 1]])
    assert SVDProjection().fit(X).n_components_ == 1
    assert SVDProjection(0.995).fit(X).n_components_ == 2


def test_projection_is_a_scikit_learn_transformer():
    check_estimator(SVDProjection(), on_skip=None)


@pytest.mark.parametrize("model", [ExtraTreesClassifier(20), LogisticRegression()])
def test_importance_from_a_users_model(model):
    rows = mixed(300, 2)
    order, scores = Importance(model).ranking(rows, 0, 1)
    assert set(order[:2]) == {0, 5}
    assert np.array_equal(scores, Importance(model).ranking(rows, 0, 2).scores)
    assert model.random_state is None
    assert not hasattr(model, "classes_")


@pytest.mark.parametrize("n_classes", [0, 2, 12])
@pytest.mark.parametrize("ranker", SUPERVISED, ids=repr)
def test_planted_columns_come_first_and_constants_last(ranker, n_classes):
    order, scores = ranker.ranking(mixed(1500, n_classes), 0, 1)
    assert set(order[:2]) == {0, 5}
    assert order[-1] == 3
    assert scores[3] == 0


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("ranker", [r for r in RANKERS if not isinstance(r, Importance)], ids=repr)
def test_the_order_of_category_codes_is_irrelevant(ranker, n_classes):
    rows = mixed(200, n_classes)
    before = ranker.scores(rows, 0, 1)
    rows.X[:, 5] = np.array([3, 0, 4, 1, 2])[rows.X[:, 5].astype(int)]
    assert ranker.scores(rows, 0, 1) == pytest.approx(before, abs=1e-6)


@pytest.mark.parametrize("ranker", [ReliefF(), MultiSURF(), MRMR(n=3), Importance(n_estimators=4)])
def test_threads_do_not_change_scores(ranker):
    rng = np.random.default_rng(0)
    rows = rows_of(rng.normal(size=(300, 2700)), rng.integers(3, size=300))
    assert np.array_equal(ranker.scores(rows, 0, 1), ranker.scores(rows, 0, 3))


@pytest.mark.parametrize("y", [[0, 1], [0, 1, 2], [0, 0, 2], [0.5, 1.5], [1.0, 1.0, 1.0]])
@pytest.mark.parametrize("ranker", RANKERS, ids=repr)
def test_tiny_tables_get_numbers(ranker, y):
    X = np.array([[7, 0, 1], [7, 1, 0], [7, 2, 5]])[: len(y)]
    order, scores = ranker.ranking(rows_of(X, y, [1]), 0, 1)
    assert order[-1] == 0
    assert not np.isnan(scores).any()


@pytest.mark.parametrize("ranker", [ReliefF(sample_size=64), MultiSURF(64), MRMR(), MRMR("fcq")])
def test_memory_stays_far_below_rows_squared(ranker):
    ranker.ranking(mixed(50, 2), 0, 1)
    rows = mixed(20_000, 2)
    rows.X[:, 5] = rows.X[:, 6] = np.arange(20_000)
    tracemalloc.start()
    ranker.ranking(rows, 0, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * rows.X.nbytes


def test_rank_takes_text_and_missing_values():
    rng = np.random.default_rng(0)
    colour = rng.choice(["red", "green", "blue", None], 200)
    X = pd.DataFrame({"noise": rng.normal(size=200), "same": 1, "colour": colour})
    X.loc[::7, "noise"] = np.nan
    scores = rank(X, np.where(colour == "green", "go", "stop"), ReliefF(), n_neighbors=3)
    assert list(scores.index) == ["colour", "noise", "same"]


@pytest.mark.parametrize("method", ["relieff", "mrmr", "importance"])
def test_plain_numbers_rank_as_encoded_ones_do(method):
    X, y = load_wine(return_X_y=True, as_frame=True)
    y = y.map({0: "c", 1: "a", 2: "b"})
    pd.testing.assert_series_equal(rank(X, y, method), rank(X.astype("Float64"), y, method))
    X = X.to_numpy()
    pd.testing.assert_series_equal(rank(X, y, method), rank(X.tolist(), y, method))


def test_a_plugin_only_writes_scores():
    @dataclass(frozen=True)
    class Largest(Ranker):
        def scores(self, rows, seed, n_jobs):
            return rows.X.max(axis=0)

    assert rank(*load_wine(return_X_y=True, as_frame=True), Largest()).index[0] == "proline"


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("releif", {}, "relieff"),
        ("forward", {}, "does not rank"),
        (ReliefF, {}, "does not rank"),
        ("relieff", {"neighbors": 3}, "n_neighbors"),
        (ReliefF(), {"neighbors": 3}, "n_neighbors"),
        ("relieff", {"n_neighbors": 0}, "at least 1"),
        ("relieff", {"scaling": "standard"}, "quantile"),
        ("relieff", {"random_state": -1}, "random_state"),
        ("relieff", {"n_jobs": 0}, "n_jobs"),
        ("multisurf", {"sample_size": 0.5}, "whole number"),
        ("mrmr", {"criterion": "MID"}, "Did you mean 'mid'"),
        ("svd", {"energy": 98}, "at most 1"),
        ("importance", {"model": "forest"}, "estimator"),
        ("importance", {"model": KNeighborsClassifier()}, "coef_"),
    ],
)
def test_bad_options_are_explained(method, options, message):
    with pytest.raises(OptionError, match=message):
        rank(*load_wine(return_X_y=True), method, **options)


@pytest.mark.parametrize(
    ("y", "message"),
    [([1, 1, 1, 1], "same value"), ([0, 1, np.nan, 1], "missing"), ([0, 1, 0], "4 rows")],
)
def test_a_bad_target_is_explained(y, message):
    with pytest.raises(DataError, match=message):
        rank(np.eye(4), np.array(y))
