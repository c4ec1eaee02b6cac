"""What only a real process shows: signals, locks and start-up imports."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest
from click.testing import CliRunner
from fixtures.samples import planted

from featsift.cli.main import main


def test_help_loads_no_numerical_library():
    command = [sys.executable, "-X", "importtime", "-m", "featsift", "--help"]
    outcome = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in outcome.stderr.splitlines()}
    assert "select" in outcome.stdout
    assert imported & {"click", "numpy", "pandas", "sklearn", "numba"} == {"click"}


def n_stored(folder):
    address = f"{(folder / 'evaluations.sqlite').as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as connection:
        return connection.execute("SELECT count(*) FROM evaluations").fetchone()[0]
    return 0


@pytest.mark.skipif(os.name != "posix", reason="sends a signal to a process group")
@pytest.mark.parametrize(
    "estimator", ["knn", "sklearn.naive_bayes:GaussianNB"], ids=["threads", "processes"]
)
def test_a_second_process_is_refused_and_ctrl_c_shows_the_best_so_far(estimator, tmp_path):
    X, y = planted(600, 40)
    X.assign(y=y).to_csv(tmp_path / "table.csv", index=False)
    arguments = [
        "select", str(tmp_path / "table.csv"), "--target=y", "--method=random", "--jobs=2",
        f"--estimator={estimator}", "--budget=100000000", f"--out={tmp_path / 'run'}",
    ]  # fmt: skip
    # A suite run in the background would pass on its deafness to SIGINT.
    script = (
        "import runpy, signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "runpy.run_module('featsift', run_name='__main__')"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            while (stored := n_stored(tmp_path / "run")) < 40:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.05)
            second = CliRunner().invoke(main, arguments)
            os.killpg(process.pid, signal.SIGINT)  # As a terminal does: to the workers too.
            output, notes = process.communicate(timeout=120)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert second.exit_code == 2
    assert "Another process is using" in second.stderr
    assert process.returncode == 130, notes
    assert "Traceback" not in notes, notes
    summary = json.loads((tmp_path / "run" / "result.json").read_text())
    assert summary["interrupted"]
    assert (summary["failures"], summary["evaluations"] >= stored) == (0, True)
    assert "Best so far" in output
    assert summary["features"][0] in output.split()


def test_light_commands_load_no_models_and_print_any_name(tmp_path):
    X, y = planted(60)
    X.assign(Δt=1, label=y).to_csv(tmp_path / "t.csv", index=False)
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "featsift",
        "audit",
        "t.csv",
        "--target=-1",
    ]
    ascii_only = os.environ | {"PYTHONIOENCODING": "ascii"}
    outcome = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=ascii_only)
    assert r"\u0394t" in outcome.stdout
    assert not {"sklearn", "numba"} & set(outcome.stderr.split())
