"""Every metric against scikit-learn's, and against values worked out on paper."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.metrics import average_precision_score, roc_auc_score

from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.metrics.curves import curve_areas
from featsift.evaluation.metrics.formulas import METRICS, Predictions, Truth
from featsift.evaluation.metrics.scoring import Scoring

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def truth(y, **roles):
    return Truth(np.asarray(y), np.ones(len(y)), np.array([0, len(y)]), **roles)


def from_labels(y, predicted, **roles):
    return Predictions(truth(y, **roles), np.eye(max(*y, *predicted) + 1)[predicted][None])


def test_the_worked_example():
    y, predicted = np.repeat([[1, 1, 0, 0], [1, 0, 1, 0]], [40, 10, 5, 45], axis=1)
    expected = {
        "accuracy": 0.85, "precision": 0.8889, "recall": 0.8, "specificity": 0.9, "f1": 0.8421,
        "mcc": 0.7035, "kappa": 0.7, "threat_score": 0.7273, "false_alarm_rate": 0.1,
        "false_negative_rate": 0.2,
    }  # fmt: skip
    predictions = from_labels(y, predicted, positive=1)
    assert {name: round(METRICS[name](predictions).item(), 4) for name in expected} == expected


def test_auc_of_the_worked_example_and_of_one_class():
    scores = np.array([0.1, 0.4, 0.35, 0.8])
    outputs = np.column_stack([1 - scores, scores])[None]
    assert METRICS["roc_auc"](Predictions(truth([0, 0, 1, 1]), outputs)).item() == 0.75
    assert np.isnan(METRICS["roc_auc"](Predictions(truth([1, 1, 1, 1]), outputs)).item())


def test_a_zero_denominator_gives_zero():
    predictions = from_labels([0, 0, 1], [0, 0, 0], positive=1)
    assert [METRICS[name](predictions).item() for name in ("precision", "f1", "mcc")] == [0, 0, 0]


def test_attacks_merge_for_false_alarms():
    predictions = from_labels([0, 0, 0, 0, 1, 1, 2, 2, 2], [0, 0, 0, 2, 2, 0, 1, 2, 0], normal=0)
    assert METRICS["false_alarm_rate"](predictions).item() == 1 / 4
    assert METRICS["false_negative_rate"](predictions).item() == 2 / 5


def class_oracles(y, shares, weights, positive):
    n_classes, predicted, options = (
        shares.shape[1],
        shares.argmax(axis=1),
        {"sample_weight": weights},
    )
    tables = sk.multilabel_confusion_matrix(y, predicted, **options)
    tn, fp, fn, tp = tables.reshape(-1, 4).T
    usual = (lambda values: values[positive]) if n_classes == 2 else np.mean
    labels = [positive] if n_classes == 2 else range(n_classes)
    expected = {
        "accuracy": sk.accuracy_score(y, predicted, **options),
        "balanced_accuracy": sk.balanced_accuracy_score(y, predicted, **options),
        "mcc": sk.matthews_corrcoef(y, predicted, **options),
        "kappa": sk.cohen_kappa_score(y, predicted, **options),
        "log_loss": sk.log_loss(y, shares, **options),
        "brier": sk.brier_score_loss(y, shares, **options),
        "specificity": usual(tn / (tn + fp)),
        "specificity_macro": np.mean(tn / (tn + fp)),
        "specificity_micro": tn.sum() / (tn + fp).sum(),
        "specificity_weighted": np.average(tn / (tn + fp), weights=tp + fn),
        "false_alarm_rate": usual(fp / (tn + fp)),
        "false_negative_rate": usual(fn / (tp + fn)),
    }
    for name, score in (("ovr_accuracy", sk.accuracy_score), ("ovr_mcc", sk.matthews_corrcoef)):
        expected[name] = np.mean([score(y == k, predicted == k, **options) for k in labels])
    curves = {"roc_auc": sk.roc_auc_score, "average_precision": sk.average_precision_score}
    for name, score in curves.items():
        expected[name] = np.mean([score(y == k, shares[:, k], **options) for k in labels])
    for name in ("precision", "recall", "f1", "threat_score"):
        function = sk.jaccard_score if name == "threat_score" else getattr(sk, f"{name}_score")
        score = partial(function, y, predicted, zero_division=0, **options)
        expected[name] = usual(score(average=None))
        expected |= {f"{name}_{how}": score(average=how) for how in ("macro", "micro", "weighted")}
    return expected


@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (2, 1), (4, None)])
def test_every_metric_equals_scikit_learn_per_candidate_and_fold(n_classes, positive):
    rng, starts = np.random.default_rng(n_classes), np.array([0, 50, 120])
    y, weights = rng.integers(n_classes, size=120), rng.uniform(0.1, 3, 120)
    votes = rng.integers(1, 4, (2, 120, n_classes)) + np.eye(n_classes)[y]  # Many ties.
    shares, targets = votes / votes.sum(axis=2, keepdims=True), rng.normal(size=120)
    classes = Predictions(Truth(y, weights, starts, positive), shares)
    numbers = Predictions(Truth(targets, weights, starts), shares[..., :1])
    for candidate, fold in np.ndindex(2, 2):
        rows = slice(*starts[fold : fold + 2])
        expected = class_oracles(y[rows], shares[candidate, rows], weights[rows], positive)
        found = {name: METRICS[name](classes)[candidate, fold] for name in expected}
        for name, score in {
            "r2": sk.r2_score,
            "mse": sk.mean_squared_error,
            "rmse": sk.root_mean_squared_error,
            "mae": sk.mean_absolute_error,
        }.items():
            guesses = shares[candidate, rows, 0]
            expected[name] = score(targets[rows], guesses, sample_weight=weights[rows])
            found[name] = METRICS[name](numbers)[candidate, fold]
        assert found == pytest.approx(expected)
        assert set(found) == set(METRICS)


def held_out(hits, units=None):
    y = np.arange(len(hits)) % 2
    chosen = np.where(hits, y, 1 - y)
    return HeldOut(truth(y, positive=1), np.eye(2)[chosen], chosen, units)


def accuracy_interval(held):
    return held.intervals(Scoring("accuracy", METRICS["accuracy"]))["accuracy"]


def test_intervals_match_the_binomial_and_count_units_not_rows():
    from scipy.stats import binomtest

    hits = np.arange(200) >= 40
    exact = binomtest(160, 200).proportion_ci()
    assert accuracy_interval(held_out(hits)) == pytest.approx(exact, abs=0.012)
    copies = held_out(np.repeat(hits, 10), np.repeat(np.arange(200), 10))
    assert accuracy_interval(copies) == pytest.approx(exact, abs=0.012)


def test_a_perfect_score_keeps_an_interval():
    from scipy.stats import binomtest

    wilson = binomtest(30, 30).proportion_ci(method="wilson")
    assert accuracy_interval(held_out(np.ones(30, bool))) == pytest.approx(wilson)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("lowest", [0, -0.5])
def test_curve_areas_with_ties_and_last_digit_differences(weighted, lowest):
    rng, starts = np.random.default_rng(0), np.array([0, 70, 200])
    scores = lowest + rng.integers(5, size=(3, 200)) / 4
    scores = np.where(rng.random(scores.shape) < 0.3, np.nextafter(scores, 0.6), scores)
    positive = rng.random(200) < 0.3 + scores[0] / 3
    weights = rng.integers(3, size=200) / 2 if weighted else np.ones(200)
    areas = curve_areas(scores, positive, weights, starts)
    for curve, candidate, fold in np.ndindex(areas.shape):
        rows, plain = slice(*starts[fold : fold + 2]), (roc_auc_score, average_precision_score)
        expected = plain[curve](
            positive[rows], scores[candidate, rows], sample_weight=weights[rows]
        )
        assert areas[curve, candidate, fold] == pytest.approx(expected, abs=1e-12)
