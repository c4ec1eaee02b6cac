"""A run's stored evidence as the tables that users read. Sentences are made here, not stored."""

from collections.abc import Mapping
from enum import IntEnum
from typing import Any

import numpy as np
import pandas as pd

from featsift.runs.evidence.ladder import Ladder
from featsift.runs.evidence.packing import unpacked

type Facts = Mapping[str, Any]

STATUSES = ("kept", "limit", "redundant", "weak", "excluded")


class Finding(IntEnum):
    """Run folders store these numbers."""

    KEPT = 0
    REQUIRED = 1
    REPEATS = 2
    FOLLOWS = 3
    TOO_MANY = 4
    TOO_DEAR = 5
    PASSED_OVER = 6
    NOISE = 7


_HELPS = "It explains {share:.1%} of the error that the kept columns leave"
_DROPPED = {
    Finding.REPEATS: (
        "redundant",
        "The kept column {other} explains {share:.0%} of its variation.",
    ),
    Finding.FOLLOWS: (
        "redundant",
        "The kept columns together explain {share:.0%} of its variation, {other} most of all.",
    ),
    Finding.TOO_MANY: ("limit", _HELPS + ", but max_features={max_features} shuts it out."),
    Finding.TOO_DEAR: ("limit", _HELPS + ", but max_cost={max_cost:g} shuts it out."),
    Finding.PASSED_OVER: ("weak", _HELPS + ", but the search found no gain worth a column."),
    Finding.NOISE: ("weak", _HELPS + ", which chance could do."),
}


def lack(summary: Facts, details: Facts) -> str | None:
    """Why a run has no verdicts and sizes, if it has none."""
    if "verdicts" in details:
        return None
    lacking = "has no verdicts on its columns, scores by size or paired difference from all columns"
    if "recipe" in summary:
        return f"A recipe's run {lacking}. `featsift select` gives them."
    if summary["interrupted"]:
        return "This run was interrupted before its columns and sizes were judged. Run it again."
    return f"This run is from an earlier featsift, so it {lacking}. Run it again in a new folder."


def frequencies(summary: Facts) -> dict[str, float] | None:
    """The share of resamples, or else of outer folds, that chose each column that any did."""
    repeated = summary.get("stability") or summary.get("nested")
    return repeated and repeated["frequency"]


def column_table(summary: Facts, details: Facts) -> pd.DataFrame:
    """Kept columns by importance, then the others by status, the most promising first."""
    stored, order = details["verdicts"], unpacked(details["ladder"]["order"])
    names = np.array([*details["columns"], *stored["unaffordable"]], dtype=object)
    order = np.concatenate([order, np.arange(len(order), len(names))])
    keys = np.column_stack([unpacked(stored[k]) for k in ("findings", "figures", "stand_ins")])
    limits = {name: stored[name] for name in ("max_features", "max_cost")}
    # Of 100,000 columns, most share a sentence.
    sentences: dict[tuple[int, ...], tuple[str, str, str | None]] = {}
    rows: list[tuple[str, str, str | None]] = []
    for name, key in zip(names[order], map(tuple, keys[order].tolist()), strict=True):
        if key[0] not in _DROPPED:
            rows.append(("kept", _why_kept(name, key[0] == Finding.REQUIRED, summary), None))
            continue
        if key not in sentences:
            (status, text), other = _DROPPED[key[0]], names[key[2]] if key[2] >= 0 else None
            sentences[key] = status, text.format(share=key[1] / 1000, other=other, **limits), other
        rows.append(sentences[key])
    excluded = {k: why for k, why in summary["excluded"].items() if k not in stored["unaffordable"]}
    rows += [("excluded", f"Left out before the search: {why}.", None) for why in excluded.values()]
    index = pd.Index([*names[order], *excluded], name="column")
    table = pd.DataFrame(rows, index, ["status", "reason", "stand_in"])
    measured = summary["importances"]
    fields = ["importance", "low", "high"]
    table[fields] = pd.DataFrame(list(measured.values()), list(measured), fields, float)
    table["frequency"] = np.nan
    if (shares := frequencies(summary)) is not None:
        table["frequency"] = pd.Series(shares, dtype=float).reindex(names[order], fill_value=0)
    places = pd.Index(STATUSES).get_indexer(table["status"])
    by_need = np.lexsort((-table["importance"].to_numpy(), places))
    return table.iloc[by_need][["status", "reason", *fields, "stand_in", "frequency"]]


def _why_kept(name: str, required: bool, summary: Facts) -> str:
    start = "You asked to keep it, and shuffling it" if required else "Shuffling it"
    value, low, high = summary["importances"].get(name, [None] * 3)
    if value is None:
        return f"It is one of {len(summary['features']):,} kept columns, and was not measured."
    if "nested" in summary and name not in summary["nested"]["frequency"]:
        folds = len(summary["nested"]["folds"])
        return f"The search on all rows chose it, but none of the {folds} outer folds did."
    effect = (
        f"{start} {'raises' if value < 0 else 'lowers'} held-out {summary['importance_scoring']}"
    )
    amount = f"{abs(value):.4f}" if 1e-4 <= abs(value) < 1e3 else f"{abs(value):.4g}"
    doubt = ", which chance could do" if low is None or low <= 0 <= high else ""
    return f"{effect} by {amount}{doubt}."


def size_table(summary: Facts, details: Facts) -> pd.DataFrame:
    ladder, names = Ladder.from_json(details["ladder"]), np.array(details["columns"], dtype=object)
    table = pd.DataFrame(summary["size_scores"]).set_index("size")
    table.insert(0, "features", [names[ladder.mask(size)].tolist() for size in table.index])
    return table.astype({"search_score": float, "holdout": float})
