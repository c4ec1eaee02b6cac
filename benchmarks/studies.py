"""What a study pays for recording, and what a Dask cluster gives and costs.

Needs the dask extra and two idle cores.
"""

import logging
import tempfile
from functools import partial

import numpy as np
from common import load, seconds, show
from distributed import LocalCluster

from featsift import Evaluator
from featsift.evaluation.dataset import Dataset
from featsift.runs.storage.folder import RunFolder
from featsift.search.engine import select
from featsift.search.options import Options
from featsift.search.plan import Plan, checked


def recording():
    data = Dataset.of(load("Sonar"))
    plan = Plan.of(data, checked(Options("grey-wolf", estimator="knn", budget=3000)))

    def recorded():
        with tempfile.TemporaryDirectory() as folder, RunFolder(folder).claim({}) as archive:
            select(data, plan, archive)

    bare, stored = seconds(lambda: select(data, plan), 9), seconds(recorded, 9)
    row = {"bare s": bare, "recorded s": stored, "overhead %": 100 * (stored / bare - 1)}
    show("Recording 3,000 knn evaluations on Sonar (target: under 10%)", [row])


def batch_seconds(evaluator, size, n_batches):
    """The time of one batch of new masks, once the workers hold the data."""
    rng, width = np.random.default_rng(0), len(evaluator.data.columns)

    def batches():
        for _ in range(n_batches):
            evaluator.score(rng.random((size, width)) < 0.5)

    with evaluator:
        return seconds(batches) / n_batches


def scaling_out():
    kdd = partial(Evaluator, Dataset.of(load("nsl-kdd")), estimator="tree", n_jobs=1)
    sonar = partial(Evaluator, Dataset.of(load("Sonar")), estimator="knn", n_jobs=1)
    local_tree, local_knn = batch_seconds(kdd(), 30, 2), batch_seconds(sonar(), 30, 30)
    trees, overheads = {}, []
    for n_workers in (1, 2):
        with LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            silence_logs=logging.ERROR,
        ) as cluster:
            trees[n_workers] = batch_seconds(kdd(scheduler=cluster.scheduler_address), 30, 2)
            remote = batch_seconds(sonar(scheduler=cluster.scheduler_address), 30, 30)
        overheads.append(
            {
                "workers": n_workers,
                "local ms": 1e3 * local_knn,
                "cluster ms": 1e3 * remote,
                "overhead ms": 1e3 * (remote - local_knn / n_workers),
            }
        )
    row = {"no cluster s": local_tree, "1 worker s": trees[1], "2 workers s": trees[2]}
    show(
        "A batch of 30 with tree on NSL-KDD 20% (target: 1.7 times)",
        [row | {"speed-up": trees[1] / trees[2]}],
    )
    show("Dask's overhead for a batch of 30, with knn on Sonar", overheads)


if __name__ == "__main__":
    recording()
    scaling_out()
