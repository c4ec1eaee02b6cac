"""Record what a release writes, so that later releases can be held to it.

Run it with the release's own Python and pins:

    RELEASE/.venv/bin/python tests/released/make_fixtures.py RELEASE tests/released/format-N
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

BLOCK = re.compile(r"^```(?:python|sh)\n.*?^```", re.DOTALL | re.MULTILINE)
CLASSES = "select train.csv --target state --drop dose --holdout 0.25 --cv 2"
NUMBERS = "select train.csv --target dose --drop state --holdout 0.25 --cv 2"
SEARCH = "--method random --budget 6"
NETWORKS = {
    "cnn": "--param filters=2 --param second_filters=2",
    "gated-cnn": "",
    "mhcnn": "",
    "ffnn": "--param units=8 --param dropout=0.0",
    "lstm": "--param units=4",
}
COMMANDS = {
    **{
        f"{name}{suffix}": f"{task} {SEARCH} --estimator {name} {settings}"
        for name, settings in {
            "knn": "",
            "linear": "",
            "tree": "",
            "forest": "--param n_estimators=5",
            "boosting": "--param n_estimators=8",
        }.items()
        for suffix, task in {"": CLASSES, "-regression": NUMBERS}.items()
    },
    "anfis": f"{CLASSES} {SEARCH} --estimator anfis --param n_rules=2",
    **{
        name: f"{CLASSES} --method all --estimator {name} --param epochs=2 {settings}"
        for name, settings in NETWORKS.items()
    },
    "defaults": "select train.csv --target state",
    "tuned": f"{CLASSES} --method tpe --budget 5 --estimator knn --param n_neighbors=[3,5]",
    "own-forest": f"{CLASSES} {SEARCH} --drop colour --drop day --param n_estimators=3 "
    "--estimator sklearn.ensemble:RandomForestClassifier",
    "comparison": "compare train.csv --target state --methods anova --budget 6 --folds 2",
    "recipe": "recipe mfsfl train.csv --target state --set budget=10 --set rules=2",
}


def table(n_rows, seed):
    rng = np.random.default_rng(seed)
    sick = rng.random(n_rows) < 0.25
    size = (rng.normal(size=n_rows) + 2 * sick).round(3)
    columns = {
        "colour": np.where(sick ^ (rng.random(n_rows) < 0.1), "red", rng.choice([*"ab"], n_rows)),
        "size": size,
        "count": rng.integers(9, size=n_rows),
        "weight": [f"{each:.1f} kg" for each in rng.uniform(40, 90, n_rows)],
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(30, size=n_rows), "D"),
    }
    features = pd.DataFrame(columns)
    return features.mask(rng.random(features.shape) < 0.04).assign(
        dose=(3 * size + rng.normal(size=n_rows)).round(2), state=np.where(sick, "sick", "well")
    )


def featsift(line):
    subprocess.run([sys.executable, "-m", "featsift", *line.split()], check=True)


release, target = (Path(each).resolve() for each in sys.argv[1:])
(target / "docs").mkdir(parents=True)
for page in [release / "README.md", *release.glob("docs/*.md")]:
    if blocks := BLOCK.findall(page.read_text()):
        (target / "docs" / f"{page.stem}.txt").write_text("\n".join(blocks) + "\n")

os.chdir(target)
table(120, 0).to_csv("train.csv", index=False)
table(12, 1).to_csv("new.csv", index=False)
Path("commands.json").write_text(json.dumps(COMMANDS, indent=2) + "\n")
for name, command in COMMANDS.items():
    run, exports = f"runs/{name}", f"exports/{name}"
    featsift(f"{command} --out {run}")
    Path(run, "report.html").unlink()
    Path(run, ".lock").unlink(missing_ok=True)
    shutil.rmtree(Path(run, "stages"), ignore_errors=True)
    featsift(f"export {run} --to {exports}.json")
    if name != "comparison":
        proba = "" if name.endswith("regression") else "--proba"
        featsift(f"predict {run} new.csv --to {exports}.predictions.csv {proba}")
        featsift(f"export {run} --to {exports}.skops")
