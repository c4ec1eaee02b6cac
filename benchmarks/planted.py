"""Tables whose true columns are known. Each maker gives X, y, the true names, and any roles."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.signal import lfilter

type Problem = tuple[pd.DataFrame, Any, list[str], dict[str, Any]]
type Maker = Callable[[np.random.Generator], Problem]

N_TRUE, NEIGHBOURS = 10, 0.7
TRUE = [f"x{number}" for number in range(N_TRUE)]
SLOPES = np.linspace(0.5, 1, N_TRUE)


def columns(rng: np.random.Generator, n_rows: int, n_columns: int) -> Any:
    """The first ten are independent. Each of the others is correlated with its neighbours."""
    X = rng.normal(size=(n_rows, n_columns))
    X[:, N_TRUE:] = lfilter([(1 - NEIGHBOURS**2) ** 0.5], [1, -NEIGHBOURS], X[:, N_TRUE:])
    return X


def named(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("x")


def linear(rng: np.random.Generator, n_columns: int = 2000) -> Problem:
    X = columns(rng, 200, n_columns)
    return named(X), X[:, :N_TRUE] @ SLOPES + 1.3 * rng.normal(size=200), TRUE, {}


def curves(rng: np.random.Generator) -> Problem:
    X = columns(rng, 500, 300)
    x = X.T
    y = np.sin(2 * x[0]) + 0.5 * x[1] ** 2 + abs(x[2]) + x[3] * x[4] + np.tanh(2 * x[5])
    y += np.cos(2 * x[6]) + (x[7] > 0.5) + np.exp(-(x[8] ** 2)) + 0.3 * x[9]
    return named(X), y + rng.normal(size=500), TRUE, {}


def weak(rng: np.random.Generator) -> Problem:
    X = columns(rng, 1500, 100)
    x = X.T
    odds = X[:, :4] @ [0.2, 0.25, 0.3, 0.4] + 0.6 * x[4] * x[5] + 0.4 * abs(x[6])
    odds += 0.8 * ((x[7] > 0) ^ (x[8] > 0)) + 0.4 * x[9] * x[3] - 0.7
    return named(X), (odds > rng.logistic(size=1500)).astype(int), TRUE, {}


def noise(rng: np.random.Generator) -> Problem:
    return named(columns(rng, 150, 1000)), rng.normal(size=150), [], {}


STANDARD: dict[str, Maker] = {"linear": linear, "curves": curves, "weak": weak, "noise": noise}


def heavy_tails(rng: np.random.Generator) -> Problem:
    X = columns(rng, 300, 500)
    y = X[:, :N_TRUE] @ SLOPES + rng.standard_t(1.5, 300)
    X[:, ::2], X[:, 1::2] = np.exp(3 * X[:, ::2]), X[:, 1::2] ** 5
    return named(X), np.sign(y) * y**2, TRUE, {}


def rare(rng: np.random.Generator) -> Problem:
    """One row in 40 is positive, and most columns are nearly all zeros."""
    X = columns(rng, 1000, 400)
    y = X[:, :N_TRUE] @ SLOPES + rng.normal(size=1000)
    X[:, N_TRUE:] *= X[:, N_TRUE:] > rng.uniform(1.5, 3, 390)
    return named(X), (y > np.quantile(y, 0.975)).astype(int), TRUE, {}


def text(rng: np.random.Generator) -> Problem:
    """Text of 2 to 150 uneven levels, gaps, and four uneven classes."""
    n_levels = np.r_[2, 2, 3, 3, 5, 5, 10, 10, 20, 40, rng.choice([2, 5, 30, 150], 90)]
    codes = (rng.random((800, 100)) ** 2 * n_levels).astype(int)
    y = sum(rng.permutation(np.linspace(-1, 1, n_levels[j]))[codes[:, j]] for j in range(N_TRUE))
    y += 1.5 * rng.normal(size=800)
    X = named(codes).map("level {}".format).mask(rng.random(codes.shape) < 0.05)
    return X, np.digitize(y, np.quantile(y, [0.6, 0.9, 0.98])), TRUE, {}


def grouped(rng: np.random.Generator) -> Problem:
    """80 subjects of 1 to 40 rows. The columns and the target both follow the subject."""
    groups = np.repeat(np.arange(80), (1 + 39 * rng.random(80) ** 3).astype(int))
    shared = rng.choice([0.5, 0.9, 1], 200)
    X = columns(rng, 80, 200)[groups] * shared
    X += columns(rng, len(groups), 200) * (1 - shared**2) ** 0.5
    y = X[:, :N_TRUE] @ SLOPES + rng.normal(size=80)[groups] + rng.normal(size=len(groups))
    return named(X), y, TRUE, {"groups": groups}


def weighted(rng: np.random.Generator) -> Problem:
    """Uneven weights, which follow the target and some of the unrelated columns."""
    X = columns(rng, 1000, 200)
    y = (X[:, :N_TRUE] @ SLOPES + 2 * rng.normal(size=1000) > 2).astype(int)
    weights = np.exp(0.3 * X[:, 20:200:20].sum(axis=1)) * (1 + 2 * y)
    return named(X), y, TRUE, {"sample_weight": weights}


def few_rows(rng: np.random.Generator) -> Problem:
    """A gene table of 60 samples, in which the class shifts the true columns."""
    X, y = columns(rng, 60, 1000), np.arange(60) % 2
    X[:, :N_TRUE] += 1.5 * SLOPES * y[:, None]
    return named(X), y, TRUE, {}


def oversampled(rng: np.random.Generator) -> Problem:
    """The rarer class is filled up with copies of its own rows."""
    X = columns(rng, 400, 100)
    y = X[:, :N_TRUE] @ SLOPES + rng.normal(size=400) > 2
    rows = np.r_[np.arange(400), rng.choice(np.flatnonzero(y), 240)]
    return named(X[rows]), y[rows].astype(int), TRUE, {}


def without_signal(make: Maker) -> Maker:
    """The same columns and roles, with a target that has nothing to do with them."""

    def made(rng: np.random.Generator) -> Problem:
        X, y, _, roles = make(rng)
        if (groups := roles.get("groups")) is not None:
            y = rng.normal(size=groups.max() + 1)[groups] + 0.3 * rng.normal(size=len(y))
        else:
            y = rng.permutation(y)
        return X, y, [], roles

    return made


AWKWARD: dict[str, Maker] = {
    make.__name__.replace("_", " "): make for make in (heavy_tails, rare, text, grouped, weighted)
}
AWKWARD |= {f"{name}, no signal": without_signal(make) for name, make in AWKWARD.items()}
AWKWARD |= {"few rows": few_rows, "oversampled": oversampled}
