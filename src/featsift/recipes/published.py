"""The papers' figures beside the measured ones."""

import tomllib
from collections.abc import Mapping
from importlib.resources import files
from typing import Any


def beside_published(
    recipe: str, preset: str | None, metrics: Mapping[str, Mapping[str, float]]
) -> dict[str, Any]:
    """What is known of the paper, with its figures for this data set and the models that ran."""
    text = files(__package__).joinpath("published.toml").read_text(encoding="utf-8")
    paper: dict[str, Any] = tomllib.loads(text)[recipe]
    figures = []
    for claim in paper["figures"].get(preset, []):
        model, against = claim["model"], claim.get("lost_against")
        if model not in metrics or (against and against not in metrics):
            continue
        for metric, percent in claim["percent"].items():
            measured = metrics[model][metric]
            figures.append(
                {
                    "model": model,
                    "metric": metric,
                    "lost_against": against,
                    "published": round(percent / 100, 6),
                    "measured": metrics[against][metric] - measured if against else measured,
                    "bound": claim.get("bound", ""),
                }
            )
    return paper | {"figures": figures}
