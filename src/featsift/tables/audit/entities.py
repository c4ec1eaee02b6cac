"""Find columns that say whose row it is, such as a patient's number."""

import re

import numpy as np
import pandas as pd

from featsift._core.arrays import Array, Bools, Ints
from featsift.tables.frames import factorize, kind_of

_OWNERS = (
    "patient|subject|participant|person|customer|client|user|member|account|student|employee|"
    "donor|mouse|animal|session|device|molecule|speaker"
)
_NAME = re.compile(
    rf"(?i:(^|[\W_])(id|uid|uuid|guid|pid|mrn)$|^({_OWNERS})[\W_]?(id|no|nr|nbr|num|number|code|"
    r"key|name|#)?$)|[a-z](Id|ID)$"
)
_FEWEST_NAMED, _FEWEST_UNNAMED = 12, 30
_LARGEST_SHARE, _MOST_DISTINCT = 0.2, 2 / 3
# How far the target must follow a column whose name says nothing. Text may be a real category,
# while the neighbouring values of a real number would tell the target as well.
_TEXT_AGREEMENT, _NUMBER_AGREEMENT = 0.8, 0.3
_SCREEN_ROWS = 2000


def may_be_entity(names: list[str], by_column: Array, y: Array, classifies: bool) -> Bools:
    """A quick screen of a block of numeric columns."""
    passes = np.array([bool(_NAME.search(name)) for name in names])
    head = by_column[:, :_SCREEN_ROWS].astype(np.float64)
    fewest = _fewest_unnamed(y, classifies)
    is_whole = ~(head[:, :50] > np.floor(head[:, :50])).any(axis=1)
    whole = np.flatnonzero(is_whole & (_MOST_DISTINCT * len(y) >= fewest))
    head, y = head[whole], y[:_SCREEN_ROWS]
    order = np.argsort(head, axis=1)
    ordered = np.take_along_axis(head, order, axis=1)
    repeats = ordered[:, 1:] == ordered[:, :-1]
    agreement = _agreement(y, order[:, 1:], order[:, :-1], classifies)
    within = (agreement * repeats).sum(axis=1) / np.maximum(repeats.sum(axis=1), 1)
    has_levels = (~repeats).sum(axis=1) + 1 >= min(fewest, fewest * len(y) / by_column.shape[1])
    passes[whole] |= has_levels & (within > _NUMBER_AGREEMENT / 2)
    return passes


def entity_strength(column: pd.Series, y: Array, classifies: bool) -> float | None:
    """If the column names an owner of several rows: how far they share their target, up to 1."""
    kind, is_named = kind_of(column), bool(_NAME.search(str(column.name)))
    if kind not in ("number", "category"):
        return None
    codes, values = factorize(column)
    sizes = np.bincount(codes[codes >= 0], minlength=1)
    if (
        len(values) < (_FEWEST_NAMED if is_named else _fewest_unnamed(y, classifies))
        or len(values) > (0.95 if is_named else _MOST_DISTINCT) * sizes.sum()
        or sizes.max() > _LARGEST_SHARE * len(column)
        or (kind == "number" and any(value % 1 for value in values))
    ):
        return None
    rows = np.random.default_rng(0).permutation(np.flatnonzero(codes >= 0))
    keys = np.argsort(np.argsort(values))[codes] if kind == "number" else codes
    rows = rows[np.argsort(keys[rows], kind="stable")]
    repeats = codes[rows[1:]] == codes[rows[:-1]]
    agreement = _agreement(y, rows[1:], rows[:-1], classifies)
    # Each owner counts alike, so that a few common values of a measurement decide nothing.
    shares = 1 / (sizes[codes[rows[1:][repeats]]] - 1)
    within = float(np.average(agreement[repeats], weights=shares))
    if is_named:
        return within
    excess, least = within, _TEXT_AGREEMENT
    if kind == "number":
        excess, least = within - max(agreement[~repeats].mean(), 0), _NUMBER_AGREEMENT
    is_clear = excess > max(least, 4 * agreement.std() / np.sqrt((sizes > 1).sum()))
    # Owners have similar numbers of rows, unlike the values of a count or the kinds of an attack.
    is_even = 4 * np.median(sizes) > (sizes**2).sum() / sizes.sum()
    return within if is_clear and is_even else None


def _fewest_unnamed(y: Array, classifies: bool) -> int:
    # Classes with a few values each are told by those values, as faces are by a pixel.
    return max(_FEWEST_UNNAMED, 10 * (int(y.max()) + 1) * classifies)


def owner_codes(column: pd.Series) -> Ints:
    """Equal numbers for equal values. A row without one stands alone."""
    codes = factorize(column)[0]
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)


def _agreement(y: Array, first: Ints, second: Ints, classifies: bool) -> Array:
    """For pairs of rows: 1 for the same target, and 0 on average for unrelated ones."""
    if not classifies:
        places = pd.Series(y).rank(pct=True).to_numpy()
        return np.asarray(1 - (places[first] - places[second]) ** 2 / (2 * places.var() or 1))
    chance = ((np.bincount(y) / len(y)) ** 2).sum()
    return np.asarray(1 - (y[first] != y[second]) / (1 - chance or 1))
