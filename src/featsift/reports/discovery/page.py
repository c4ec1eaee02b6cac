"""The report of the relevant columns."""

from math import log10

from featsift.reports.axes import colour, hover_text, labelled, titled
from featsift.reports.discovery import wording
from featsift.reports.page import GREY, Figure, Section, render_page
from featsift.reports.study.page import audit_section, findings
from featsift.reports.wording import Facts, counted

MOST_BARS, RUNNERS_UP, SMALLEST = 40, 5, 1e-12
_PROMISE = [
    "A fluke is a column that is independent of the target and of the columns that matter.",
    "The promise is an average over many tables. One list may hold more flukes, or none.",
    "It needs independent rows or groups. Drift in time or an unnamed batch breaks it.",
    "A relevant column need not be a cause, and need not add to the others.",
]


def discovery_page(summary: Facts, details: Facts) -> str:
    groups = f" in {counted(summary['n_groups'], 'group')}" if summary["n_groups"] else ""
    sections = [
        Section("Strength of the evidence",
                "Columns beyond the dotted line are relevant. Bars end at a q-value of 1e-12.",
                figure=discovery_figures(summary, details)["q_values"]),
        Section("What is promised", points=_PROMISE, half=True),
        audit_section(findings(summary), half=True),
    ]  # fmt: skip
    if clusters := wording.cluster_sentences(summary):
        about = "Each line has a column, then weaker ones that carry much the same information."
        sections.insert(0, Section("Columns that go together", about, points=clusters))
    return render_page(
        f"Relevant columns of {summary['data']}",
        wording.headline(summary),
        [*relevant_sections(summary), *sections],
        details["command"],
        verdict=wording.meaning(summary),
        tiles=[
            ("Relevant", f"{len(summary['features']):,}", f"of {summary['n_features']:,} tested"),
            ("False discovery rate", f"{summary['fdr']:g}", "at most, on average"),
            ("Rows", f"{summary['n_rows']:,}", groups.strip()),
        ],
    )


def relevant_sections(summary: Facts) -> list[Section]:
    about = "A q-value is the lowest false discovery rate at which the column is named."
    section = Section("Relevant columns", about, wording.relevant_rows(summary))
    return [section] if summary["features"] else []


def discovery_figures(summary: Facts, details: Facts) -> dict[str, Figure]:
    shown = wording.strongest_first(summary)[
        : min(len(summary["features"]) + RUNNERS_UP, MOST_BARS)
    ]
    names, limit = [each["column"] for each in shown], -log10(summary["fdr"])
    lengths = [-log10(max(each["q_value"], SMALLEST)) for each in shown]
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": lengths,
        "y": list(range(len(shown))),
        "marker": {"color": [colour(0) if each["relevant"] else GREY for each in shown]},
        "hovertext": [
            hover_text(f"{each['column']}: {wording.q_value(each['q_value'])}") for each in shown
        ],
        "hoverinfo": "text",
    }
    line = {"type": "line", "x0": limit, "x1": limit, "yref": "paper", "y0": 0, "y1": 1,
            "line": {"color": GREY, "dash": "dot", "width": 1}}  # fmt: skip
    layout = {
        "height": 90 + 20 * len(shown),
        "xaxis": titled("-log10 of the q-value", range=[0, 1.05 * max(*lengths, limit + 1)]),
        "yaxis": labelled(names, autorange="reversed"),
        "shapes": [line],
    }
    return {"q_values": {"data": [bars], "layout": layout}}
