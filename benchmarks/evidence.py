"""What the evidence adds to a default run: python benchmarks/evidence.py [TABLE]...

A table is a name under FEATSIFT_DATA, or a shape such as 100x100000 for a planted one.
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
from common import load, show

from featsift import Study, Table
from featsift.runs import result
from featsift.runs.evidence import assessment, sizes, testimony, verdicts

TABLES = ["300x30", "3000x60", "adult-train", "100x100000"]
# The scores of the subset and of all columns are part of the run itself.
STEPS = {
    "sizes": [
        (sizes, "plain_ladder"),
        (sizes, "listed_sizes"),
        (sizes, "adopt_from_history"),
        (sizes, "search_scores"),
        (testimony, "predictions"),
    ],
    "importances": [(testimony, "shuffled_predictions"), (assessment, "_importances")],
    "verdicts": [(verdicts, "findings"), (assessment, "_difference")],
    "storing": [(result, "folded"), (result, "write_parquet")],
}


def table_of(name):
    if not name.replace("x", "").isdigit():
        return load(name)
    rng = np.random.default_rng(0)
    X = rng.normal(size=tuple(map(int, name.split("x"))))
    return Table(X, X[:, :5] @ [3, 2, 2, 1, 1] + rng.normal(size=len(X)) > 0)


def measure(name):
    table, spent, running = table_of(name), dict.fromkeys(STEPS, 0.0), []

    def timed(step, function):
        def call(*arguments):
            running.append(time.perf_counter())
            value = function(*arguments)
            start = running.pop()
            spent[step] += (time.perf_counter() - start) * (not running)
            return value

        return call

    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for step, places in STEPS.items():
            for module, each in places:
                stack.enter_context(patch.object(module, each, timed(step, getattr(module, each))))
        start = time.perf_counter()
        Study(directory=folder).run(table)
        total = time.perf_counter() - start
    evidence = sum(spent.values())
    return {"table": name, "run": total, **spent, "added share": evidence / (total - evidence)}


if __name__ == "__main__":
    measure("60x8")  # Compiles and imports.
    show("Seconds in a default run", [measure(name) for name in sys.argv[1:] or TABLES])
