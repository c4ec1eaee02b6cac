"""A real Dask scheduler and two workers, on loopback. The tests use them up, in order."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from fixtures.samples import Arrivals, Deadly, planted, run, timeless

from featsift import FeatureSelector
from featsift.errors import OptionError, SearchError

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, processes = tmp_path_factory.mktemp("cluster"), []
    tests = Path(__file__).parents[1]
    environment = os.environ | {
        # The workers must run this checkout's featsift, whichever one is installed.
        "PYTHONPATH": os.pathsep.join(map(str, [tests, tests.parent / "src"])),
        "DASK_TEMPORARY_DIRECTORY": str(folder),
    }

    def start(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host=127.0.0.1", "--no-dashboard"]
        command.append("--dashboard-address=127.0.0.1:0")
        processes.append(subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL))

    def living_workers():
        return [process for process in processes[1:] if process.poll() is None]

    def with_workers(count):
        for _ in range(count - len(living_workers())):
            start("worker", address, "--nthreads=1", "--no-nanny")
        client.wait_for_workers(count, timeout=90)
        return address

    try:
        start("scheduler", "--port=0", f"--scheduler-file={folder / 'address'}")
        while not (folder / "address").exists() or not (folder / "address").read_text().endswith(
            "}"
        ):
            assert processes[0].poll() is None
            time.sleep(0.05)
        address = json.loads((folder / "address").read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            yield SimpleNamespace(client=client, with_workers=with_workers, living=living_workers)
    finally:
        for process in processes:
            process.kill()
            process.wait()


def history(estimator, **options):
    selector = FeatureSelector(
        "grey-wolf", estimator=estimator, budget=60, cv=2, n_jobs=1, **options
    )
    return selector.fit(*planted()).history_


def test_the_history_equals_the_local_one(cluster):
    assert history("knn", scheduler=cluster.with_workers(2)).equals(history("knn"))


def test_each_worker_gets_the_data_once_and_gives_it_up(cluster, tmp_path):
    history(Deadly(), scheduler=cluster.with_workers(2), scoring=Arrivals(tmp_path / "log"))
    events, workers = (tmp_path / "log").read_text().splitlines(), cluster.living()
    for worker in workers:
        assert events.count(f"unpacked {worker.pid}") == 1
    assert sum(events.count(f"scored {worker.pid}") for worker in workers) == 120
    held = cluster.client.run(lambda dask_worker: list(dask_worker.plugins))
    assert not any("featsift" in name for names in held.values() for name in names)


def test_a_module_that_the_workers_lack_is_named(cluster, tmp_path, monkeypatch):
    (tmp_path / "only_here.py").write_text(
        "import fixtures.samples as s\nclass Model(s.OwnModel): pass"
    )
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(OptionError, match=r"cannot load the scorer.*only_here"):
        history("only_here:Model", scheduler=cluster.with_workers(2))


def test_a_worker_killed_mid_run_changes_nothing(cluster, tmp_path):
    (fuse := tmp_path / "fuse").touch()
    survived = history(Deadly(str(fuse), once=True), scheduler=cluster.with_workers(2))
    assert len(cluster.living()) == 1
    assert survived.equals(history(Deadly()))


def test_losing_every_worker_is_an_error_and_the_run_resumes(cluster, tmp_path, monkeypatch):
    address = cluster.with_workers(1)
    monkeypatch.setattr("featsift.evaluation.workers.cluster.PATIENCE_SECONDS", 2)
    (fuse := tmp_path / "fuse").touch()
    options = {"method": "grid", "estimator": Deadly(str(fuse)), "directory": tmp_path / "run"}
    with pytest.raises(SearchError, match="no workers left"):
        run(*planted(), scheduler=address, **options)
    with pytest.raises(OptionError, match="No Dask scheduler with workers"):
        run(*planted(), scheduler=address)
    fuse.unlink()
    resumed, unbroken = run(*planted(), **options), run(*planted(), **options | {"directory": None})
    assert resumed.replayed > 0
    assert timeless(resumed.summary) == timeless(unbroken.summary)
