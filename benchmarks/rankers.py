"""ReliefF, MultiSURF and mRMR against fast-select, and their growth with the number of columns.

Run it in an environment that has featsift and fast-select. Both sides get the same numeric
matrix, every core, every row as a target, 10 neighbours and 20 picks.
"""

import sys
import tracemalloc
from functools import partial

import fast_select
import numpy as np
from common import geometric_mean, load, numbers, seconds, show

from featsift import rank

TABLES = ["Sonar", "colon", "WaveformEW", "madelon", "nsl-kdd"]
OPTIONS = {
    "relieff": {"n_neighbors": 10, "sample_size": None},
    "multisurf": {"sample_size": None},
    "mrmr": {"n": 20},
}
PEERS = {
    "relieff": lambda: fast_select.ReliefF(n_neighbors=10, backend="cpu"),
    "multisurf": lambda: fast_select.MultiSURF(backend="cpu"),
    "mrmr": lambda: fast_select.mRMR(20, backend="cpu"),
}


def binned(X):
    """fast-select's mRMR takes only discrete columns. Its time leaves this out; ours does not."""
    edges = np.quantile(X, np.linspace(0, 1, 21)[1:-1], axis=0)
    return (X[:, None, :] > edges).sum(axis=1)


def against_peer(method, tables):
    rows = []
    for name, (X, y) in tables.items():
        theirs = partial(PEERS[method]().fit, binned(X) if method == "mrmr" else X, y)
        ours = partial(rank, X, y, method, **OPTIONS[method])
        # The first table has warmed both sides up by the time a slow one comes.
        timing = {"repeats": 1, "warm": False} if len(X) > 10_000 else {"repeats": 5}
        peer, own = seconds(theirs, **timing), seconds(ours, **timing)
        rows.append({"table": name, "fast-select s": peer, "featsift s": own, "ratio": peer / own})
    ratio = geometric_mean([row["ratio"] for row in rows])
    show(method, [*rows, {"table": "geometric mean", "ratio": ratio}])


def peak_megabytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def growth():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(500, 50_000)), rng.integers(2, size=500)
    rows = []
    for method, options in OPTIONS.items():
        narrow, wide = (
            partial(rank, part, y, method, **options) for part in (X[:, :5000].copy(), X)
        )
        row = {"method": method, "5,000 s": seconds(narrow), "50,000 s": seconds(wide, repeats=1)}
        row["time ratio"] = row["50,000 s"] / row["5,000 s"]
        row["50,000 MB"] = peak_megabytes(wide)
        row["memory ratio"] = row["50,000 MB"] / peak_megabytes(narrow)
        rows.append(row)
    show("500 rows, ten times the columns (linear growth is a ratio of 10)", rows)


if __name__ == "__main__":
    tables = {name: numbers(load(name)) for name in sys.argv[1:] or TABLES}
    for method in OPTIONS:
        against_peer(method, tables)
    if not sys.argv[1:]:
        growth()
