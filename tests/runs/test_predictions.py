"""Probabilities follow the true rates, and rare classes are favoured only in the decision."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fixtures.samples import numeric, planted, run
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, cross_val_predict

from featsift import Evaluator, FeatureSelector, SearchSpace, rank
from featsift.classifiers import ANFISClassifier, LinearClassifier
from featsift.errors import FeatsiftError, OptionError

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=12_000), "b": RNG.exponential(size=12_000)})
RISK = 1 / (1 + np.exp(5.5 - 1.2 * X.a - 0.7 * X.b))
Y = (RNG.random(12_000) < RISK).astype(int)


@pytest.mark.parametrize(
    "estimator", ["knn", "linear", "forest", "boosting", "anfis", LogisticRegression()], ids=str
)
def test_a_rare_class_keeps_its_rate_and_is_still_found(estimator):
    result = run(X[:8000], Y[:8000], "all", estimator=estimator)
    predicted = result.predict(X[8000:], proba=True)
    assert predicted["p(1)"].mean() == pytest.approx(Y[:8000].mean(), rel=0.25)
    assert predicted["target"][Y[8000:] == 1].mean() > 0.25
    assert result.search_score == pytest.approx(result.holdout["balanced_accuracy"], abs=0.1)


def test_linear_is_calibrated_at_every_level_of_risk_and_in_a_search():
    shares = LinearClassifier().fit(X, Y).predict_proba(X)[:, 1]
    assert shares[RISK > 0.1].mean() == pytest.approx(RISK[RISK > 0.1].mean(), rel=0.2)
    plain = cross_val_predict(LinearClassifier(), X, Y, cv=KFold(2), method="predict_proba")
    evaluator = Evaluator(X, Y, estimator="linear", scoring="neg_log_loss", cv=KFold(2))
    assert evaluator.score([[True, True]])[0] == pytest.approx(-log_loss(Y, plain), rel=1e-3)


def test_a_model_that_weights_its_classes_is_not_balanced_twice():
    model = LogisticRegression(class_weight="balanced")
    assert not run(X, Y, "all", estimator=model).model.balanced


@pytest.mark.parametrize(("common", "rare"), [(1, 0), (True, False), ("Yes", "No")])
def test_one_true_or_yes_is_positive(common, rare):
    features, _ = planted()
    assert run(features, np.where(features.index % 3, common, rare), "all").positive == common


@pytest.mark.parametrize(
    "method", ["relieff", "multisurf", "anova", "info-gain", "mrmr", "importance", "fusion"]
)
@pytest.mark.parametrize("light", [0, 0.01])
def test_rankers_follow_the_heavy_rows(method, light):
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(900, 4)), columns=[*"abcd"])
    heavy = table.index < 200
    y = np.where(heavy, table.b > 0, table.a > 0)
    assert rank(table, y, method).index[0] == "a"
    assert rank(table, y, method, sample_weight=np.where(heavy, 1, light)).index[0] == "b"


@pytest.mark.parametrize("method", ["anova", "svd"])
def test_whole_weights_are_repeated_rows(method):
    features, y = planted()
    counts = np.arange(120) % 3
    repeated = rank(features.loc[features.index.repeat(counts)], y.repeat(counts), method)
    pd.testing.assert_series_equal(rank(features, y, method, sample_weight=counts), repeated)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.set_axis(range(10, 18), axis=1),
        lambda frame: frame.set_axis([*"abcd", 1, 2, 3, 4], axis=1),
        pl.from_pandas,
        pa.Table.from_pandas,
    ],
    ids=["numbered", "mixed", "polars", "arrow"],
)
def test_transform_gives_the_fitted_columns_or_refuses(convert):
    features, y = planted()
    given = convert(features)
    selector = FeatureSelector("anova", estimator="knn", max_features=2).fit(given, y)
    kept = selector.transform(given)
    assert type(kept) is type(given)
    np.testing.assert_array_equal(np.asarray(kept), features[["c1", "c4"]])
    is_pandas = isinstance(given, pd.DataFrame)
    with pytest.raises(ValueError, match="order"):
        selector.transform(given.iloc[:, ::-1] if is_pandas else convert(features.iloc[:, ::-1]))


def test_accuracy_is_refused_for_a_quantity():
    with pytest.raises(OptionError, match="is for classification"):
        Evaluator(*numeric(), scoring="accuracy")
    with pytest.raises(FeatsiftError, match="continuous"):
        FeatureSelector(scoring="accuracy").fit(*numeric())


def test_models_too_large_for_the_rows_or_the_memory_are_refused():
    with pytest.raises(OptionError, match="n_neighbors is 500"):
        run(*planted(), space=SearchSpace(params={"n_neighbors": [3, 500]}))
    with pytest.raises(OptionError, match="too much memory"):
        run(
            np.c_[X, X**2].repeat(2, axis=0) + RNG.normal(size=(24_000, 4)),
            Y.repeat(2),
            estimator=ANFISClassifier(n_rules=5000),
        )
