"""`Evaluator.score` against scikit-learn's cross-validation, and its cache, limits and workers."""

import itertools
import os
import signal
import threading
import time

import numpy as np
import pytest
from fixtures.samples import numeric, planted
from sklearn import model_selection
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, fbeta_score, get_scorer, make_scorer, median_absolute_error
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler, minmax_scale
from sklearn.svm import SVC
from sklearn.tree import ExtraTreeClassifier

from featsift import Evaluator, FeatureSelector
from featsift.errors import DataError, OptionError, SearchError

MASKS = np.array([[0, 1, 0, 0, 1, 0, 0, 0], [1, 0, 1, 1, 0, 0, 0, 1], [1] * 8], dtype=bool)
FOLDS = StratifiedKFold(3, shuffle=True, random_state=0)


def margin(model, X, y):
    return float(np.mean(model.predict_proba(X)[np.arange(len(y)), y]))


def assert_equals_oracle(X, y, estimator, oracle, scoring, cv=FOLDS, groups=None):
    X = minmax_scale(X)
    options = {"scoring": scoring, "cv": cv, "groups": groups}
    found = Evaluator(X, y, estimator=estimator, n_jobs=1, **options).score(MASKS)
    expected = [cross_val_score(oracle, X[:, mask], y, **options).mean() for mask in MASKS]
    np.testing.assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize(
    ("n_classes", "scoring"),
    [
        *itertools.product([2], ["f1", "jaccard", "roc_auc", "average_precision"]),
        *itertools.product([2], ["neg_brier_score", make_scorer(fbeta_score, beta=2)]),
        *itertools.product([3], ["accuracy", "balanced_accuracy", "matthews_corrcoef"]),
        *itertools.product([3], ["f1_weighted", "roc_auc_ovr", "roc_auc_ovo", "neg_log_loss"]),
    ],
)
def test_scorers(n_classes, scoring):
    X, y = planted(n_classes=n_classes)
    assert_equals_oracle(X, y, "knn", KNeighborsClassifier(), scoring)
    assert_equals_oracle(X, y, GaussianNB(), GaussianNB(), scoring)


@pytest.mark.parametrize(
    "scoring",
    [
        "r2",
        "neg_root_mean_squared_error",
        "neg_mean_absolute_error",
        "explained_variance",
        make_scorer(median_absolute_error, greater_is_better=False),
    ],
)
def test_numeric_targets(scoring):
    assert_equals_oracle(*numeric(), "knn", KNeighborsRegressor(), scoring, KFold(3))
    assert_equals_oracle(*numeric(), Ridge(), Ridge(), scoring, KFold(3))


def test_a_plain_function_gets_a_model_fitted_on_its_fold():
    X, y = planted(n_classes=3)
    assert_equals_oracle(X, y, "knn", make_pipeline(MinMaxScaler(), KNeighborsClassifier()), margin)
    assert_equals_oracle(X, y, GaussianNB(), GaussianNB(), margin)


def test_text_labels_and_decision_functions():
    X, y = planted()
    labels, scorer = np.array(["yes", "no"])[y], make_scorer(f1_score, pos_label="no")
    assert_equals_oracle(X, labels, "knn", KNeighborsClassifier(), scorer)
    assert_equals_oracle(X, labels, SVC(), SVC(), "roc_auc")


@pytest.mark.parametrize(
    "cv",
    [
        model_selection.GroupKFold(3),
        model_selection.ShuffleSplit(3, test_size=0.4, random_state=0),
        model_selection.TimeSeriesSplit(3),
        model_selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.PredefinedSplit(np.arange(120) % 3 - 1),
        [(np.arange(80), np.arange(60, 120))],
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_any_splitter(cv):
    groups = np.arange(120) // 8
    assert_equals_oracle(*planted(), "knn", KNeighborsClassifier(), "accuracy", cv, groups)


@pytest.mark.parametrize("name", ["linear", "tree", "forest", "boosting"])
def test_built_in_models_score_as_their_own_fits_do(name):
    X, y = planted()
    evaluator = Evaluator(X, y, estimator=name, cv=FOLDS, n_jobs=1)
    expected = [
        cross_val_score(evaluator.estimator, X.loc[:, m], y, cv=FOLDS).mean() for m in MASKS
    ]
    # Not exact, since the search scales and bins once and a fit does so on its own rows.
    np.testing.assert_allclose(evaluator.score(MASKS), expected, atol=0.06)


@pytest.mark.parametrize("scoring", ["f1", make_scorer(fbeta_score, beta=2)])
def test_weights_reach_the_fit_and_the_score(scoring):
    (X, y), weights = planted(), np.random.default_rng(0).exponential(size=120) ** 2
    model = make_pipeline(StandardScaler(), LogisticRegression())
    expected = []
    for train, test in FOLDS.split(X, y):
        fit = clone(model).fit(
            X.iloc[train], y[train], logisticregression__sample_weight=weights[train]
        )
        expected.append(
            get_scorer(scoring)(fit, X.iloc[test], y[test], sample_weight=weights[test])
        )
    options = {"scoring": scoring, "cv": FOLDS, "sample_weight": weights, "n_jobs": 1}
    assert Evaluator(X, y, estimator=model, **options).score(MASKS[2]) == pytest.approx(
        np.mean(expected)
    )


def test_a_class_with_fewer_rows_than_folds():
    X, y = planted()
    y[:3] = [2, 3, 3]
    X = minmax_scale(X)
    for estimator, oracle in (("knn", KNeighborsClassifier()), (GaussianNB(), GaussianNB())):
        evaluator = Evaluator(X, y, estimator=estimator, n_jobs=1)
        expected = cross_val_score(oracle, X, y, cv=evaluator.folds).mean()
        assert evaluator.score(MASKS[2]) == pytest.approx(expected)
        assert "fewer rows than folds" in evaluator.splitter.notes[0]


def test_repeats_are_free_and_the_budget_counts_distinct_candidates():
    widths = []

    def counting(model, X, y):
        widths.append(X.shape[1])
        return model.score(X, y)

    evaluator = Evaluator(
        *planted(), estimator=GaussianNB(), scoring=counting, cv=2, budget=2, n_jobs=1
    )
    scores = evaluator.score([MASKS[0], [False] * 8, MASKS[0], MASKS[1], MASKS[2]])
    assert np.isnan(scores).tolist() == [False, True, False, False, True]
    assert evaluator.exhausted
    assert evaluator.score(MASKS[:2]).tolist() == [scores[0], scores[3]]
    assert widths == [2, 2, 4, 4]


def test_the_time_limit_stops_new_work(monkeypatch):
    evaluator = Evaluator(*planted(), time_limit=1000, n_jobs=1)
    first, later = evaluator.score(MASKS[0])[0], time.monotonic() + 1001
    monkeypatch.setattr(time, "monotonic", lambda: later)
    np.testing.assert_array_equal(evaluator.score(MASKS), [first, np.nan, np.nan])


def test_even_the_shortest_time_limit_gives_a_result():
    selector = FeatureSelector("hgso", estimator="knn", time_limit=1e-6, n_jobs=1).fit(*planted())
    assert selector.n_evaluations_ == 1
    assert any("time limit" in note for note in selector.notes_)


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: np.nan])
def test_failures_are_counted_and_the_first_cause_is_shown(failure):
    def scorer(model, X, y):
        return failure() if "c1" in X.columns else model.score(X, y)

    evaluator = Evaluator(*planted(), estimator=GaussianNB(), scoring=scorer, n_jobs=1)
    with pytest.raises(SearchError, match=r"division by zero|was nan"):
        evaluator.score(MASKS[0])
    assert np.isnan(evaluator.score(MASKS)).tolist() == [True, False, True]
    assert len(evaluator.history.errors()) == 2


def test_one_bad_setting_spoils_only_its_own_candidate():
    evaluator = Evaluator(*planted(), n_jobs=1)
    scores = evaluator.score(MASKS, [{"n_neighbors": k} for k in (5, -1, 5)])
    assert np.isnan(scores).tolist() == [False, True, False]
    assert scores[[0, 2]].tolist() == evaluator.score(MASKS[[0, 2]]).tolist()
    with pytest.raises(OptionError, match="Did you mean 'n_neighbors'"):
        evaluator.score(MASKS[0], [{"neighbors": 3}])


@pytest.mark.parametrize(
    "estimator", ["knn", "linear", "tree", ExtraTreeClassifier()], ids=lambda each: str(each)
)
def test_the_history_is_the_same_on_any_number_of_workers(estimator):
    options = {"estimator": estimator, "budget": 40, "cv": 2}
    first, *others = (
        FeatureSelector("grey-wolf", n_jobs=n_jobs, **options).fit(*planted()).history_
        for n_jobs in (1, 2, 4)
    )
    assert len(first) == 40
    assert all(first.equals(other) for other in others)


@pytest.mark.parametrize("estimator", ["forest", "boosting"])
def test_a_lone_candidate_scores_alike_when_threads_share_its_folds(estimator):
    X, y = planted(300)
    alone, shared = (Evaluator(X, y, estimator=estimator, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert shared.score(MASKS[0])[0] == alone.score(MASKS[0])[0] > 0.8


def test_ctrl_c_is_for_the_main_process_alone():
    main = os.getpid()

    def scorer(model, X, y):
        assert os.getpid() != main
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            return 0.0
        return 1.0

    with Evaluator(*planted(), estimator=GaussianNB(), scoring=scorer, n_jobs=2) as evaluator:
        assert evaluator.score(MASKS).tolist() == [1, 1, 1]


LOCK = threading.Lock()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"estimator": "knm"}, OptionError, "Did you mean 'knn'"),
        ({"estimator": "auto"}, OptionError, "name it"),
        ({"estimator": GaussianNB}, OptionError, "estimator object"),
        ({"scoring": "acuracy"}, OptionError, "Did you mean 'accuracy'"),
        ({"estimator": GaussianNB(), "scoring": "r2"}, OptionError, "is for regression"),
        ({"estimator": SVC(), "scoring": "neg_log_loss"}, OptionError, "needs predict_proba"),
        ({"budget": 0}, OptionError, "budget"),
        ({"n_jobs": 0}, OptionError, "n_jobs"),
        ({"groups": [1, 2]}, DataError, "120 rows but groups has 2"),
        ({"sample_weight": -np.ones(120)}, DataError, "negative"),
        (
            {"estimator": KNeighborsClassifier(), "sample_weight": np.ones(120)},
            OptionError,
            "takes no",
        ),
        ({"scoring": lambda *_: LOCK.locked(), "n_jobs": 2}, OptionError, "Use n_jobs=1"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        Evaluator(*planted(), **options).score(MASKS)


@pytest.mark.parametrize("masks", [[[True, False]], [[0, 1, 2, 3, 4, 5, 6, 7]]])
def test_bad_masks(masks):
    with pytest.raises(OptionError, match=r"shape \(candidates, 8\)"):
        Evaluator(*planted()).score(masks)
