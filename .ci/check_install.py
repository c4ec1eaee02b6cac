"""Install featsift as a newcomer would, outside the checkout, and run a real selection."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("FEATSIFT_DATA", ROOT / "data")).resolve()
FLOWS = DATA / "ids/nsl-kdd/KDDTrain+_20Percent.txt.gz"
SHOW_VERSION = "import sysconfig; print(sysconfig.get_python_version())"
WRITE_TABLE = (
    "from sklearn.datasets import load_wine; "
    "load_wine(as_frame=True).frame.to_csv('wine.csv', index=False)"
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--python", default=sys.executable)
parser.add_argument("--git", action="store_true", help="install from the git URL, not a wheel")
parser.add_argument("--extras", action="store_true", help="install the `all` extra too")
options = parser.parse_args()

with tempfile.TemporaryDirectory() as scratch:
    environment, work = Path(scratch, "environment"), Path(scratch, "work")
    work.mkdir()
    source = f"git+{ROOT.as_uri()}"
    if not options.git:
        build = [sys.executable, "-m", "build", "--wheel", "--outdir", scratch, ROOT]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
        source = next(Path(scratch).glob("*.whl")).as_uri()
    subprocess.run([options.python, "-m", "venv", environment], check=True)
    python = environment / "bin" / "python"
    version = subprocess.check_output([python, "-c", SHOW_VERSION], text=True).strip()
    wanted = f"featsift{'[all]' * options.extras} @ {source}"
    pins = ["--constraint", ROOT / "constraints.txt"]
    subprocess.run([python, "-m", "pip", "install", "--quiet", *pins, wanted], check=True)
    subprocess.run([python, "-c", WRITE_TABLE], check=True, cwd=work)

    # Nothing may be written into the install. Root ignores permissions unless it gives that up.
    subprocess.run(["chmod", "-R", "a-w", environment], check=True)
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []

    def featsift(*arguments):
        command = [*as_user, environment / "bin" / "featsift", *arguments]
        settings = os.environ | {"XDG_CACHE_HOME": str(work / "cache")}
        return subprocess.run(command, cwd=work, env=settings, capture_output=True, text=True)

    def select(*arguments):
        return featsift("select", "wine.csv", "--target", "target", "--json", *arguments)

    try:
        done = select("--estimator", "knn", "--out", "run")
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["holdout"]["accuracy"] > 0.85
        assert (work / "run" / "report.html").is_file()
        assert not list(environment.rglob("*.nbc")), "compiled code went into the install"
        assert featsift("predict", "run", "wine.csv", "--to", "predicted.csv").returncode == 0
        if FLOWS.is_file():
            done = featsift("select", FLOWS, "--preset", "nsl-kdd", "--json")
            assert done.returncode == 0, done.stderr
            assert json.loads(done.stdout)["holdout"]["accuracy"] > 0.99
        has_keras = options.extras and version == "3.14"
        for arguments, is_installed in (
            (["--method", "mealpy:OriginalWOA"], options.extras),
            (["--estimator", "ffnn"], has_keras),
        ):
            done = select("--method", "all", "--estimator", "knn", "--budget", "40", *arguments)
            if is_installed:
                assert done.returncode == 0, done.stderr
            else:
                assert done.returncode == 2 and "pip install" in done.stderr, done.stderr
    finally:
        subprocess.run(["chmod", "-R", "u+w", environment], check=True)
origin = "git" if options.git else "a wheel"
print(f"Installed {wanted.split(' @')[0]} from {origin} on Python {version}, and selected.")
