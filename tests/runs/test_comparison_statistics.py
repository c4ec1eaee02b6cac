from dataclasses import dataclass
from itertools import combinations, product

import numpy as np
import pytest
from scipy import stats

from featsift import Table, compare
from featsift.runs.comparison import significance
from featsift.runs.comparison.verdict import verdict
from featsift.search.methods import as_method


def test_without_overlap_the_corrected_test_is_the_paired_t_test():
    differences = np.random.default_rng(0).normal(0.02, 0.05, 10)
    plain = stats.ttest_1samp(differences, 0)
    assert significance.corrected_t_test(differences, 0) == pytest.approx(plain.pvalue)
    low, high = plain.confidence_interval()
    assert significance.margin([differences], [0]) == pytest.approx((high - low) / 2)
    # Ten splits that hold out a fifth have 1 + 10/4 times the variance.
    widened = 2 * stats.t.sf(abs(plain.statistic) / 3.5**0.5, 9)
    assert significance.corrected_t_test(differences, 0.25) == pytest.approx(widened)


def test_constant_differences_give_no_certainty():
    assert significance.corrected_t_test(np.full(10, 0.1 + 0.2 - 0.3), 0.25) == 1
    assert significance.corrected_t_test(np.full(2, 0.05), 1) == 0.5
    assert significance.wilcoxon_test(np.zeros(8)) == 1
    assert significance.friedman_test(np.ones((5, 3))) == 1


def test_holm_is_closed_testing_with_bonferroni():
    p = np.array([0.04, 0.001, 0.03, 0.7, 0.012, 0.6])
    families = [each for size in range(1, 7) for each in combinations(range(6), size)]
    expected = [
        max(min(1, len(each) * p[list(each)].min()) for each in families if i in each)
        for i in range(6)
    ]
    assert significance.holm(p) == pytest.approx(expected)


@pytest.mark.parametrize("n_pairs", [1, 3, 21])
def test_the_fewest_tables_are_just_enough(n_pairs):
    needed = significance.fewest_tables(n_pairs)
    enough, too_few = (
        significance.wilcoxon_test(np.arange(1.0, n + 1)) for n in (needed, needed - 1)
    )
    assert enough * n_pairs < 0.05 <= too_few * n_pairs


def test_stability_is_kunchevas_index_at_a_fixed_size():
    rng = np.random.default_rng(0)
    masks = (rng.random((8, 20)) + np.linspace(0, 1, 20)).argsort().argsort() < 6
    overlaps = [(a & b).sum() for a, b in combinations(masks, 2)]
    assert significance.stability(masks) == pytest.approx((np.mean(overlaps) - 1.8) / (6 - 1.8))
    assert significance.stability(masks[[0, 0, 0]]) == 1
    assert abs(significance.stability(rng.random((50, 200)) < 0.3)) < 0.02


def test_the_correction_removes_the_false_findings_of_the_plain_test():
    """Two equally useful columns, each scored by a threshold in the same 2 x 5 folds."""
    rng, n_trials = np.random.default_rng(0), 600
    y = np.arange(100) % 2
    found = np.zeros(2)
    for _ in range(n_trials):
        X, differences = rng.normal(size=(100, 2)) + y[:, None], []
        for folds, fold in product([rng.permutation(100) % 5 for _ in range(2)], range(5)):
            held = folds == fold
            right = (X[held] > X[~held].mean(axis=0)) == y[held, None]
            differences.append(right[:, 0].mean() - right[:, 1].mean())
        found += [significance.corrected_t_test(np.array(differences), r) < 0.05 for r in (0.25, 0)]
    corrected, plain = found / n_trials
    assert corrected <= 0.06 < 0.12 < plain


@dataclass(frozen=True)
class Reseeded:
    method: str
    offset: int

    def run(self, search):
        search.seed += self.offset
        as_method(self.method).run(search)


def planted(seed, n_columns, shift, n_rows=100):
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % 2
    X = rng.normal(size=(n_rows, n_columns))
    X[:, :2] += shift * y[:, None]
    return Table(X, y, name=f"planted-{seed}")


def test_two_seeds_of_one_method_are_seldom_called_different():
    seeds = {f"seed {offset}": Reseeded("hgso", offset) for offset in range(4)}
    uncorrected, called = [], []
    for seed in range(15):
        result = compare(planted(seed, 10, 1), seeds, budget=12, n_jobs=1, random_state=seed)
        scores = result.splits.pivot(index="split", columns="method", values="score")
        for a, b in combinations(seeds, 2):
            differences = (scores[a] - scores[b]).to_numpy()
            assert differences.any()
            uncorrected.append(significance.corrected_t_test(differences, 0.25) < 0.05)
        pairs = result.pairs
        called += pairs.clear[pairs.a.isin(list(seeds)) & pairs.b.isin(list(seeds))].tolist()
    assert len(called) == 90
    assert np.mean(called) <= np.mean(uncorrected) <= 0.05


def test_a_real_difference_is_found_on_one_table():
    for seed in range(3):
        result = compare(planted(seed, 80, 2, 200), ["anova"], budget=10, n_jobs=1)
        # 78 columns of noise drown the two that matter, unless they are removed.
        assert result.pairs.query("a == 'anova' and b == 'all'").clear.tolist() == [True]
        assert "clearly better" in result.verdict


def test_a_real_difference_is_found_over_several_tables():
    tables = [planted(seed, 60, 2, 60) for seed in range(9)]
    result = compare(tables, ["anova"], budget=6, repeats=1, folds=2, n_jobs=1)
    assert result.verdict.startswith("'anova' is clearly better than every other method.")
    means = result.splits.groupby(["table", "method"]).score.mean().unstack().round(12)
    assert result.to_frame()["rank"].to_dict() == pytest.approx(
        means.rank(axis=1, ascending=False).mean().to_dict()
    )
    friedman = stats.friedmanchisquare(*means.to_numpy().T).pvalue
    assert result.summary["friedman_p_value"] == pytest.approx(friedman)
    # A win on all nine tables, corrected for three pairs.
    assert result.pairs.p_value.min() == pytest.approx(3 * 2 / 2**9)

    few = compare(tables[:3], ["anova"], budget=6, repeats=1, folds=2, n_jobs=1)
    assert "no clear difference" in few.verdict
    assert "3 tables are too few to tell 3 methods apart: that takes at least 7" in few.verdict


def test_the_verdict_names_the_beaten_the_level_and_the_smallest():
    methods = {"a": {"size": 9}, "b": {"size": 4}, "c": {"size": 1}}
    pairs = [{"a": a, "b": b, "clear": b == "c"} for a, b in combinations(methods, 2)]
    text = verdict(methods, pairs)
    assert "is clearly better than 'c'." in text
    assert "no clear difference between it and 'b'." in text
    assert "'b' keeps the fewest columns: 4.0 against 9.0" in text
    assert "1 pair differs" in text
