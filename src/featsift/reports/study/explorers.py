"""The data behind the two parts of a study's page that a reader can work: columns and sizes."""

import shlex
from typing import Any

import numpy as np
import pandas as pd

from featsift.reports.page import Figure, Section
from featsift.reports.study import wording as evidence
from featsift.reports.terminal import visible
from featsift.reports.wording import Facts, metric_in_sentence, number
from featsift.runs.evidence.columns import STATUSES, column_table, frequencies
from featsift.runs.evidence.ladder import Ladder

MOST_NAMES = 300


def columns_section(summary: Facts, details: Facts) -> Section:
    table = column_table(summary, details)
    # Most of 100,000 columns share all their cells but the name.
    cells = table[["status", "reason"]].assign(importance="", interval="")
    for name in summary["importances"]:
        cells.loc[name, ["importance", "interval"]] = evidence.importance_cells(summary, name)
    header = ["Column", "Status", "Reason", "Importance", "95% interval"]
    if frequencies(summary) is not None:
        header.append("Chosen in")
        cells["often"] = table["frequency"].map("{:.0%}".format, na_action="ignore").fillna("")
    codes, distinct = pd.MultiIndex.from_frame(cells).factorize()
    counts = table["status"].value_counts()
    content = {
        "header": header,
        "names": list(map(visible, table.index)),
        "codes": codes.tolist(),
        "cells": [list(map(visible, row)) for row in distinct],
        "counts": {status: int(counts[status]) for status in STATUSES if status in counts},
    }
    text = "Why each column was kept or dropped. Importance is the score lost when it is shuffled."
    return Section("Every column", text, explorer=("columns", content))


def sizes_section(summary: Facts, details: Facts, figure: Figure) -> Section:
    ladder, names = Ladder.from_json(details["ladder"]), np.array(details["columns"], dtype=object)
    metric, folder = metric_in_sentence(summary["scoring"]), details.get("folder") or "RUN"
    folder = f"./{folder}" if folder.startswith("-") else folder

    def entry(each: Facts) -> dict[str, Any]:
        size, remark = each["size"], evidence.size_remark(summary, each)
        own = names[ladder.order[ladder.mask(size)[ladder.order]]]
        command = ["featsift", "export", folder, "--size", str(size), "--to", f"size-{size}.json"]
        score = (
            "no held-out score"
            if each["holdout"] is None
            else f"held-out {metric} {number(each['holdout'])}"
        )
        return {
            "size": size,
            "holdout": each["holdout"],
            "label": f"{size:,}" + f" ({remark})" * bool(remark),
            "score": visible(score),
            "names": list(map(visible, own[:MOST_NAMES])),
            "command": visible(shlex.join(command)),
        }

    content = {
        "chosen": len(summary["features"]),
        "sizes": list(map(entry, summary["size_scores"])),
    }
    text = f"Choose a point to see its columns. {evidence.about_sizes(summary)}"
    return Section("The price of each size", text, figure=figure, explorer=("sizes", content))
