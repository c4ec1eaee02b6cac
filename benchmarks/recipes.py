"""Each recipe with its defaults, over three seeds: published against measured.

    python benchmarks/recipes.py [--runs FOLDER] [--seeds 0,1,2] [--finished] [CASE...]

Runs are kept in FOLDER, so the script resumes, and `--finished` only prints what is there.
"""

import argparse
import json
from pathlib import Path

import pandas as pd
from common import DATA, show

from featsift.recipes import run_recipe

IDS = DATA / "ids"
KDD_20, KDD, KDD_TEST = (
    IDS / f"nsl-kdd/{name}.txt.gz" for name in ("KDDTrain+_20Percent", "KDDTrain+", "KDDTest+")
)
# A case's recipe, files and test file.
CASES = {
    "fuzzy-cnn-nsl-kdd": ("fuzzy-cnn", KDD_20, None),
    "mfsfl-n-baiot": ("mfsfl", IDS / "n-baiot", None),
    "nids-cnn-cicddos2019": ("nids-cnn", IDS / "cicddos2019/combined_data.csv.gz", None),
    "id-soda-nsl-kdd": ("id-soda", KDD, KDD_TEST),
    "fog-nsl-kdd": ("fog", KDD, None),
    "mfsfl-cicids2017": ("mfsfl", IDS / "cicids2017/CICIDS2017_sample.csv.gz", None),
    "id-soda-wsn-ds": (
        "id-soda",
        [IDS / "wsn-ds/train.parquet", IDS / "wsn-ds/test.parquet"],
        None,
    ),
    "fuzzy-cnn-unsw-nb15": ("fuzzy-cnn", IDS / "unsw-nb15/UNSW_NB15_training-set.csv.gz", None),
}
METRICS = ["accuracy", "f1_macro", "false_alarm_rate", "false_negative_rate"]
OUTCOMES = [
    "lifetime.first",
    "lifetime.half",
    "lifetime.last",
    "millijoules_per_honest_packet",
    "attack_packets_delivered",
    "wrongly_blocked",
]


def means(rows, keys, columns, factor=1):
    groups = pd.json_normalize(rows).fillna(dict.fromkeys(keys, "")).groupby(keys, sort=False)
    return (groups[columns].mean() * factor).reset_index().to_dict("records")


def report(case, runs):
    by_seed = [
        {"seed": seed, "columns": len(run["features"]), "seconds": run["seconds"]}
        | {"accuracy %": 100 * run["holdout"]["accuracy"]}
        for seed, run in runs.items()
    ]
    show(f"== {case}", by_seed)
    runs = list(runs.values())
    if claims := [figure for run in runs for figure in run["published"]["figures"]]:
        keys = ["model", "metric", "lost_against", "bound"]
        show("Published against measured, %", means(claims, keys, ["published", "measured"], 100))
    models = [{"model": name, **scores} for run in runs for name, scores in run["models"].items()]
    show("Models, %", means(models, ["model"], METRICS, 100))
    if networks := [network for run in runs for network in run.get("simulations", ())]:
        show("Sensor networks", means(networks, ["traffic", "scenario"], OUTCOMES))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--runs", type=Path, default=Path("runs/recipes"))
    parser.add_argument("--seeds", default="0,1,2")
    parser.add_argument("--finished", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"unknown cases {sorted(unknown)}; choose from {list(CASES)}")
    for case in given.cases or CASES:
        (name, paths, test), runs = CASES[case], {}
        for seed in map(int, given.seeds.split(",")):
            folder = given.runs / f"{case}-{seed}"
            if not given.finished:
                run_recipe(name, paths, test=test, random_state=seed, directory=folder)
            if (folder / "result.json").is_file():
                runs[seed] = json.loads((folder / "result.json").read_text())
        if runs:
            report(case, runs)
        else:
            print(f"\n== {case}: no finished run")


if __name__ == "__main__":
    main()
