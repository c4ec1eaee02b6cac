"""A study in the terminal. It leads with the answer; the other metrics are in the report."""

import pandas as pd

from featsift.reports import wording
from featsift.reports.study import wording as evidence
from featsift.reports.terminal import MOST_LISTED, say, show_table
from featsift.reports.wording import Facts, number
from featsift.runs.evidence.columns import STATUSES, frequencies, lack

MOST_KEPT_SHOWN, GLIMPSED_SIZES = 30, (1, 2, 3, 5, 10, 20)


def show_study(summary: Facts) -> None:
    title = "Best so far: " if summary["interrupted"] else "Chose "
    say(
        f"{title}{len(summary['features']):,} of {summary['n_features']:,} columns "
        f"(method {summary['method']}, estimator {summary['estimator']}, {summary['task']})",
        "bold",
    )
    _show_kept(summary)
    if summary["params"]:
        say("Parameters: " + ", ".join(f"{k}={value}" for k, value in summary["params"].items()))
    say()
    if verdict := evidence.verdict_sentence(summary):
        say(verdict, "bold")
    if summary["holdout"]:
        say(evidence.score_sentence(summary))
        say()
        _glimpse_sizes(summary)
        positive = summary["positive"]
        say(
            wording.protocol_sentence(summary)
            + ("" if positive is None else f" Positive class: {positive}.")
        )
    for title, (_, rows) in evidence.repeat_rows(summary).items():
        say(f"{title}s chose these sizes: {', '.join(f'{row[2]} ({row[1]})' for row in rows)}.")
    say(wording.search_sentence(summary))
    if "size_scores" not in summary and not summary["interrupted"]:
        say(lack(summary, {}), "dim", stderr=True)


def _show_kept(summary: Facts) -> None:
    names, shares = evidence.kept_by_importance(summary), frequencies(summary)
    header, rows = ["Column"], [[name] for name in names[:MOST_KEPT_SHOWN]]
    if "importances" in summary:
        header += ["Lost if shuffled", "95% interval"]
        rows = [row + evidence.importance_cells(summary, row[0]) for row in rows]
    if shares is not None:
        header.append("Resamples" if "stability" in summary else "Outer folds")
        rows = [[*row, f"{shares.get(row[0], 0):.0%}"] for row in rows]
    say()
    show_table(header, rows)
    if len(names) > len(rows):
        say(f"and {len(names) - len(rows):,} more, listed in result.json")


def _glimpse_sizes(summary: Facts) -> None:
    scored = [each for each in summary.get("size_scores", ()) if each["holdout"] is not None]
    closing = (summary.get("difference") or {}).get("closing_size")
    wanted = {*GLIMPSED_SIZES, len(summary["features"]), summary["n_features"], closing}
    if len(scored) > len(GLIMPSED_SIZES):
        scored = [each for each in scored if each["size"] in wanted]
    if len(scored) > 1:
        header = ["Columns", *(f"{each['size']:,}" for each in scored)]
        show_table(header, [["Held out", *(number(each["holdout"]) for each in scored)]])
        say()


def show_evidence(summary: Facts, table: pd.DataFrame) -> None:
    """Every column's verdict, then every size's price."""
    counts = table["status"].value_counts()
    say(", ".join(f"{counts[each]:,} {each}" for each in STATUSES if each in counts), "bold")
    shown = table.groupby("status").head(MOST_LISTED)
    header, cells = ["Column", "Status", "Reason"], [shown.index, shown["status"], shown["reason"]]
    if frequencies(summary) is not None:
        header.append("Chosen in")
        cells.append(shown["frequency"].map(lambda each: "" if pd.isna(each) else f"{each:.0%}"))
    show_table(header, zip(*cells, strict=True), n_left=3)
    if len(shown) < len(table):
        say(f"and {len(table) - len(shown):,} more. Name a column, or use --json for all.")
    say()
    show_table(*evidence.size_rows(summary), n_left=2)
    say(evidence.about_sizes(summary))
    if verdict := evidence.verdict_sentence(summary):
        say()
        say(verdict, "bold")


def show_verdicts(table: pd.DataFrame) -> None:
    for name, row in table.iterrows():
        say(f"{name}: {row['status']}", "bold")
        say(f"  {row['reason']}")
        if pd.notna(row["low"]):
            bounds = wording.interval([row["low"], row["high"]])
            say(f"  Importance {number(row['importance'])}, 95% interval {bounds}.")
        if pd.notna(row["frequency"]):
            say(f"  Chosen in {row['frequency']:.0%} of the repeated selections.")
