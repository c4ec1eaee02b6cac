"""Scoring subsets with `boosting`, against `cross_val_score` of LightGBM.

Both get the same five folds and the same random masks of 60% of the columns, on one thread. The
time is CPU time, and ours includes building the evaluator. The loss is log loss, or 1 - R².
"""

import sys
import time
import tracemalloc

import lightgbm
import numpy as np
from common import geometric_mean, seconds, show
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from tables import cleaned

from featsift import Evaluator

NAMES = "german ames spambase polish adult unsw basehock mfeat wsn prostate"
PEER_SECONDS, FEWEST_MASKS, MOST_MASKS = 6, 4, 20


def compared(name):
    X, y, classifies = cleaned(name)
    splitter = (StratifiedKFold if classifies else KFold)(5, shuffle=True, random_state=0)
    options = {"cv": list(splitter.split(X, y)), "scoring": "neg_log_loss" if classifies else "r2"}
    peer = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
    peer = peer(n_estimators=80, num_leaves=15, learning_rate=0.11, n_jobs=1, verbose=-1)
    masks = np.random.default_rng(0).random((MOST_MASKS, X.shape[1])) < 0.6

    def ours(masks, n_jobs=1):
        return Evaluator(X, y, estimator="boosting", n_jobs=n_jobs, **options).score(masks)

    ours(masks[:1])
    start, theirs = time.process_time(), []
    for mask in masks:
        theirs.append(cross_val_score(peer, X.loc[:, mask], y, **options).mean())
        if len(theirs) >= FEWEST_MASKS and time.process_time() - start > PEER_SECONDS:
            break
    peer_time, masks = time.process_time() - start, masks[: len(theirs)]
    start = time.process_time()
    scores = ours(masks)
    own_time, best = time.process_time() - start, 0 if classifies else 1
    assert np.array_equal(scores, ours(masks, 2))
    return {
        "table": name,
        "shape": f"{len(X)}x{X.shape[1]}",
        "ms a subset": 1000 * own_time / len(masks),
        "speed": peer_time / own_time,
        "loss": (best - scores.mean()) / (best - np.mean(theirs)),
        "two cores": two_cores(X, y, options),
        "bytes a cell": held_bytes(X, y, options) / X.size,
    }


def two_cores(X, y, options):
    rng, times = np.random.default_rng(1), []
    count = 4 if len(X) > 20_000 else 24
    for n_jobs in (1, 2):
        evaluator = Evaluator(X, y, estimator="boosting", n_jobs=n_jobs, **options)
        times.append(seconds(lambda e=evaluator: e.score(rng.random((count, X.shape[1])) < 0.6)))
    return times[0] / times[1]


def held_bytes(X, y, options):
    """The memory that the model's form of the table takes, beyond the evaluator's folds."""
    evaluator = Evaluator(X, y, estimator="boosting", n_jobs=1, **options)
    tracemalloc.start()
    evaluator.score(np.arange(X.shape[1]) < 3)
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return held


if __name__ == "__main__":
    rows = [compared(name) for name in sys.argv[1:] or NAMES.split()]
    show("boosting against LightGBM", rows)
    speeds, losses = ([row[key] for row in rows] for key in ("speed", "loss"))
    print(f"Speed {geometric_mean(speeds):.2f} (geometric mean), loss {np.mean(losses):.3f} (mean)")
