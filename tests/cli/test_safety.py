"""No command loses a file, runs a stranger's code, or stores a fault of the machine."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from fixtures.samples import planted, run
from sklearn.naive_bayes import GaussianNB

from featsift import Table, compare
from featsift.cli.main import main
from featsift.errors import MachineError

SELECT = "select train.csv --target y --method random --budget 4 --holdout 0.25"
OWN_MODEL = """
from sklearn.naive_bayes import GaussianNB
from sibling import SMOOTHING

class Own(GaussianNB):
    pass

model = Own(var_smoothing=SMOOTHING)
"""


def featsift(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = planted()
    X.assign(y=y).to_csv("train.csv", index=False)
    X.to_csv("new.csv", index=False)


@pytest.mark.parametrize(
    "line",
    [
        "export run --to train.csv",
        "export run --to link.csv",
        "export run --to other/result.json",
        "predict run new.csv --to new.csv",
        "predict run new.csv --to run/../train.csv",
        "predict run new.csv --to other/labels.parquet",
        "compare train.csv --target y --methods anova --to other/details.json",
    ],
)
def test_no_output_replaces_an_input_or_a_part_of_a_run(line):
    featsift(f"{SELECT} --estimator knn --out run")
    shutil.copytree("run", "other")
    Path("link.csv").symlink_to("train.csv")
    precious = Path(line.split()[-1])
    before = precious.read_bytes()
    assert featsift(line).exit_code == 2 and precious.read_bytes() == before


def test_only_the_named_module_and_its_own_imports_come_from_the_working_folder():
    Path("own.py").write_text(OWN_MODEL)
    Path("sibling.py").write_text("SMOOTHING = 1e-8")
    for name in ("numexpr", "bottleneck", "pytz", "click"):
        Path(f"{name}.py").write_text("open('ran', 'w').close()\nraise ImportError\n")

    def status(line):
        return subprocess.run([sys.executable, "-Bm", "featsift", *line.split()]).returncode

    study = f"{SELECT} --estimator own:model --jobs 2 --out run"
    assert status(study) == status("predict run new.csv --to out.csv --trust") == 0
    assert not Path("ran").exists()
    Path("sibling.py").write_text("SMOOTHING = 0.001")
    assert status(study) == 2, "an edited model was taken for the old one"


class OnFullDisk(GaussianNB):
    def fit(self, X, y):
        if "c1" in X and Path("full").exists():
            raise OSError(28, "No space left on device")
        return super().fit(X, y)


def test_a_fault_of_the_machine_is_not_held_against_a_candidate():
    Path("full").touch()
    with pytest.raises(MachineError, match="No space"):
        run(*planted(), estimator=OnFullDisk(), directory="run")
    with pytest.raises(MachineError, match="No space"):
        compare(Table(*planted()), ["anova"], estimator=OnFullDisk(), n_jobs=1)
    Path("full").unlink()
    result = run(*planted(), estimator=OnFullDisk(), directory="run")
    assert result.failures == 0 and "c1" in result.features
