"""The evidence in words and rows, for the terminal and the page alike."""

from featsift.reports.wording import (
    Facts,
    counted,
    difference,
    interval,
    metric_in_sentence,
    number,
)

type Rows = tuple[list[str], list[list[str]]]


def verdict_sentence(summary: Facts) -> str:
    """Is the subset better than all columns? Empty if the run cannot say."""
    if not (gap := summary.get("difference")) or gap["value"] is None:
        return ""
    if len(summary["features"]) == summary["n_features"] and not gap["value"]:
        return "Every column was kept, so there is nothing to compare."
    amount = f"{difference(gap['value'])} in {metric_in_sentence(summary['scoring'])}"
    if gap["low"] is not None:
        amount += f" (95% interval {difference(gap['low'])} to {difference(gap['high'])})"
    everything = f"all {counted(summary['n_features'], 'column')}"
    if gap["verdict"] == "unclear":
        return f"No clear difference from {everything}: {amount}."
    size, remedy = gap.get("closing_size"), ""
    if size is not None:
        remedy = f"; {size:,} columns would close the gap"
        if size == summary["n_features"]:
            remedy = f"; of the sizes scored, only {size:,} closes the gap"
    return f"{gap['verdict'].capitalize()} than {everything}: {amount}{remedy}."


def kept_by_importance(summary: Facts) -> list[str]:
    return list(dict.fromkeys([*summary.get("importances", ()), *summary["features"]]))


def size_remark(summary: Facts, entry: Facts) -> str:
    if entry["size"] == len(summary["features"]):
        return "chosen"
    remarks = {
        "all": entry["size"] == summary["n_features"],
        "outside the limits": not entry["within_limits"],
    }
    return ", ".join(remark for remark, applies in remarks.items() if applies)


def size_rows(summary: Facts) -> Rows:
    rows = [
        [
            f"{each['size']:,}",
            size_remark(summary, each),
            *map(number, (each["holdout"], each["search_score"])),
        ]
        for each in summary["size_scores"]
    ]
    return ["Size", "", "Held out", "Search (optimistic)"], rows


def about_sizes(summary: Facts) -> str:
    text = "Held-out rows played no part in choosing a size or its columns."
    if summary["protocol"]["kind"] == "nested":
        text += (
            " Each outer fold is scored on its own subset of a size. The headline lets each fold "
            "choose its size too, so it may differ."
        )
    return text


def importance_cells(summary: Facts, name: str) -> list[str]:
    value, *bounds = summary.get("importances", {}).get(name, [None] * 3)
    return [number(value), "" if None in bounds else interval(bounds)]


def repeat_rows(summary: Facts) -> dict[str, Rows]:
    """What each outer fold and each resample chose, by the name of the repetition."""
    tables = {}
    for title, choices in (
        ("Outer fold", summary.get("nested", {}).get("folds")),
        ("Resample", summary.get("stability", {}).get("resamples")),
    ):
        if choices:
            rows = [
                [str(i), each["estimator"], f"{len(each['features']):,}"]
                + ([number(each["score"])] if "score" in each else [])
                for i, each in enumerate(choices, 1)
            ]
            tables[title] = [title, "Estimator", "Size", "Held out"][: len(rows[0])], rows
    return tables


def score_sentence(summary: Facts) -> str:
    name = summary["scoring"]
    everything, bounds = summary["all_features"].get(name), summary["intervals"].get(name)
    return (
        f"Held-out {metric_in_sentence(name)} is {number(summary['holdout'][name])}"
        + (f" ({interval(bounds)})" if bounds else "")
        + ("." if everything is None else f", against {number(everything)} with all columns.")
    )
