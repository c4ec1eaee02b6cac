"""What both the terminal and the page say."""

from collections import defaultdict

from featsift.reports.page import Rows
from featsift.reports.wording import Facts, counted


def headline(summary: Facts) -> str:
    count, tested = len(summary["features"]), counted(summary["n_features"], "column")
    subject = f"{count:,} of {tested}" if count else f"None of {tested}"
    return (
        f"{subject} {'is' if count < 2 else 'are'} related to {summary['target']}, "
        f"at a false discovery rate of {summary['fdr']:g}."
    )


def meaning(summary: Facts) -> str:
    if not summary["features"]:
        return "That does not show that none matters: a weak effect needs more rows to be seen."
    return f"On average at most {100 * summary['fdr']:g}% of such a list is there by luck."


def strongest_first(summary: Facts) -> list[Facts]:
    return sorted(summary["columns"], key=lambda record: record["p_value"])


def q_value(value: float) -> str:
    return "<1e-12" if value < 1e-12 else f"{value:.2g}"


def relevant_rows(summary: Facts) -> Rows:
    rows = [
        [
            each["column"],
            f"interaction with {each['partner']}" if each["partner"] else each["effect"],
            each["goes_with"] or "",
            q_value(each["q_value"]),
        ]
        for each in strongest_first(summary)
        if each["relevant"]
    ]
    return ["Column", "Seen as", "Goes with", "q-value"], rows


def cluster_sentences(summary: Facts) -> list[str]:
    followers = defaultdict(list)
    for each in strongest_first(summary):
        if each["goes_with"] is not None:
            followers[each["goes_with"]].append(each["column"])
    return [f"{leader}: {', '.join(names)}" for leader, names in followers.items()]
