"""Time and memory of read_table against pyarrow's CSV reader, and the time of the audit.

Usage: python benchmarks/reading.py [ROWS]...   (default: 100000 1000000, each by 80 columns)
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from common import seconds, show
from pyarrow import csv

from featsift.tables import audit, read_table

N_COLUMNS = 80


def write_table(path, n_rows):
    """Half floats, half counts, and a label in words."""
    rng = np.random.default_rng(0)
    columns = {
        f"f{i}": rng.normal(size=n_rows).round(6) if i % 2 else rng.integers(0, 5000, n_rows)
        for i in range(N_COLUMNS - 1)
    }
    csv.write_csv(pa.table(columns | {"label": rng.choice(["normal", "attack"], n_rows)}), path)


def print_growth(path):
    """How far reading raises this process's peak memory above its level after the imports."""

    def peak():
        status = Path("/proc/self/status")
        if status.exists():  # On Linux, ru_maxrss starts from the parent's peak.
            return int(status.read_text().split("VmHWM:")[1].split()[0]) * 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    before = peak()
    read_table(path, "label")
    print(peak() - before)


def measure(n_rows, folder):
    path = Path(folder) / f"{n_rows}.csv"
    write_table(path, n_rows)
    growth = int(subprocess.check_output([sys.executable, __file__, "--memory", path]))
    theirs = seconds(lambda: csv.read_csv(path))
    ours = seconds(lambda: read_table(path, "label"))
    table = read_table(path, "label")
    return {
        "rows": n_rows,
        "pyarrow s": theirs,
        "read_table s": ours,
        "time ratio": ours / theirs,
        "memory / numeric size": growth / (8 * n_rows * N_COLUMNS),
        "audit s": seconds(lambda: audit(table), repeats=1, warm=False),
    }


if __name__ == "__main__":
    if sys.argv[1:2] == ["--memory"]:
        print_growth(sys.argv[2])
    else:
        with tempfile.TemporaryDirectory() as folder:
            sizes = [int(size) for size in sys.argv[1:]] or [100_000, 1_000_000]
            show("Reading a CSV file", [measure(size, folder) for size in sizes])
