"""What a fitted model says of its own columns."""

from typing import Any

import numpy as np

from featsift._core.arrays import Floats


def importances_of(model: Any, X: Any, width: int) -> Floats:
    """One for each of the `width` columns of `X`, or NaN where they cannot be told apart."""
    inner = getattr(model, "estimator_", model)
    if hasattr(inner, "booster_"):
        # LightGBM's default counts splits, which favours the columns with most values.
        found = inner.booster_.feature_importance("gain")
    elif hasattr(model, "coef_"):
        spreads = np.nanstd(np.asarray(X, dtype=float), axis=0)
        found = np.abs(np.atleast_2d(model.coef_)).sum(axis=0) * spreads
    else:
        own = getattr(model, "feature_importances_", None)
        found = getattr(inner, "feature_importances_", ()) if own is None else own
    return np.asarray(found, dtype=float) if len(found) == width else np.full(width, np.nan)
