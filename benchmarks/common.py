"""What the benchmarks share: the tables, a timer and a printer."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from featsift import read_table

DATA = Path(os.environ.get("FEATSIFT_DATA", "../shared/data")).resolve()


def load(name):
    """Read a table by its file's stem, or "nsl-kdd" for the 20% training file."""
    if name == "nsl-kdd":
        return read_table(DATA / "ids/nsl-kdd/KDDTrain+_20Percent.txt.gz", preset="nsl-kdd")
    paths = sorted(DATA.glob(f"*/{name}.*"))
    if not paths:
        sys.exit(f"No table {name!r} under {DATA}. Set FEATSIFT_DATA to the folder of tables.")
    return read_table(paths[0], target=None if paths[0].suffix == ".mat" else -1)


def numbers(table):
    """Min-max scaled floats and class codes, for peers that take nothing else."""
    X = table.X.apply(lambda c: c if pd.api.types.is_numeric_dtype(c) else pd.factorize(c)[0])
    X = X.to_numpy(dtype=float)
    span = np.ptp(X, axis=0)
    return (X - X.min(axis=0)) / np.where(span > 0, span, 1), pd.factorize(table.y, sort=True)[0]


def seconds(work, repeats=3, warm=True):
    """The fastest of several calls, after one that warms up."""
    if warm:
        work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


class _OutOfTime(BaseException):
    """Not an Exception, which peers catch."""


def stopped_after(limit, work):
    """Call `work`, and say whether it had to be stopped after `limit` seconds."""

    def stop(*_):
        raise _OutOfTime

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        work()
    except _OutOfTime:
        return True
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    return False


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))


def show(title, rows):
    """Print a list of dicts as a table."""
    table = pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format, na_rep="")
    print(f"\n{title}\n{table}", flush=True)


def command(*arguments, cwd=None, **environment):
    """Run `featsift`; return its seconds and its peak memory in MB."""
    start = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as errors:
        # A child's peak counts the process it was forked from, so a small one stands between.
        line = [sys.executable, "-S", "-c", _MEASURE, sys.executable, "-m", "featsift", *arguments]
        done = subprocess.run(
            line,
            cwd=cwd or scratch,
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
        if done.returncode:
            errors.seek(0)
            sys.exit(f"featsift {arguments} failed:\n{errors.read().decode()}")
    return time.perf_counter() - start, int(done.stdout) / 1024


_MEASURE = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(child, 0)
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def chosen_parts(*parts):
    """Run the functions named on the command line, or all of them."""
    for part in parts:
        if len(sys.argv) == 1 or part.__name__ in sys.argv[1:]:
            part()
