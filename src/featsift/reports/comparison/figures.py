"""A comparison's plots, as plain dicts."""

from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np

from featsift.reports.axes import BLUES, colour, counting, hover_text, labelled, titled
from featsift.reports.page import GREY, INK, Figure, safe_text
from featsift.reports.wording import Facts, metric_title
from featsift.runs.comparison.result import masks_of

MOST_TABLES, MOST_COLUMNS, CURVE_POINTS = 25, 30, 50
_BASELINE_COLOURS = {"all": INK, "random": GREY}
_LEGEND_BELOW = {"yref": "container", "y": 0, "yanchor": "bottom"}


def comparison_figures(summary: Facts, details: Facts) -> dict[str, Figure]:
    """The plots by name. With several tables, a menu in each plot picks the table."""
    labels = dict.fromkeys(
        label for each in details["tables"].values() for label in each["records"]
    )
    colours = {label: _BASELINE_COLOURS.get(label, colour(i)) for i, label in enumerate(labels)}

    def per_table(draw: Callable[[Facts, dict[str, str]], Figure]) -> Figure:
        names = list(summary["tables"])[:MOST_TABLES]
        return _with_menu(
            {
                name: draw(summary["tables"][name] | details["tables"][name], colours)
                for name in names
            }
        )

    figures = {
        "score_by_size": per_table(score_by_size),
        "convergence": per_table(convergence),
        "selections": per_table(lambda table, _: selections(table)),
    }
    if len(summary["tables"]) > 1:
        figures["critical_difference"] = critical_difference(summary, colours)
    return figures


def score_by_size(table: Facts, colours: dict[str, str]) -> Figure:
    data = []
    for label, method in table["methods"].items():
        score, (low, high) = method["score"], method["interval"]
        data.append({
            "type": "scatter", "mode": "markers", "x": [method["size"]], "y": [score],
            "name": safe_text(label, 28), "hovertext": hover_text(label),
            "marker": {"color": colours[label], "size": 12, "line": {"color": "white", "width": 1},
                       "symbol": "diamond" if label in _BASELINE_COLOURS else "circle"},
            "error_y": {"array": [high - score], "arrayminus": [score - low], "thickness": 1,
                        "width": 3, "color": colours[label]},
            "hovertemplate": "%{hovertext}<br>%{x:.1f} columns: %{y:.4f}<extra></extra>",
        })  # fmt: skip
    layout = {
        "xaxis": counting("Columns", [method["size"] for method in table["methods"].values()]),
        "yaxis": titled(f"{metric_title(table['scoring'])}, held out"),
    }
    return {"data": data, "layout": layout | {"legend": _LEGEND_BELOW, "height": 400}}


def convergence(table: Facts, colours: dict[str, str]) -> Figure:
    data: list[Figure] = []
    for label in table["methods"]:
        curves = [np.array(record["convergence"]).T for record in table["records"][label]]
        first, last = max(each[0, 0] for each in curves), max(each[0, -1] for each in curves)
        grid = np.unique(np.geomspace(first, last, CURVE_POINTS).round())
        best = [
            scores[np.searchsorted(counts, grid, side="right") - 1] for counts, scores in curves
        ]
        data.append({
            "type": "scatter", "mode": "lines" if len(grid) > 1 else "markers",
            "x": grid.astype(int), "y": np.mean(best, axis=0).round(6),
            "name": safe_text(label, 28), "hovertext": hover_text(label),
            "line": {"color": colours[label], "dash": "dot" if label == "random" else "solid"},
            "marker": {"color": colours[label], "size": 10, "symbol": "diamond"},
            "hovertemplate": "%{hovertext}<br>After %{x}: %{y:.4f}<extra></extra>",
        })  # fmt: skip
    layout = {
        "xaxis": counting("Evaluations", [1, max(trace["x"][-1] for trace in data)]),
        "yaxis": titled(f"{metric_title(table['scoring'])} in the search"),
    }
    return {"data": data, "layout": layout | {"legend": _LEGEND_BELOW, "height": 400}}


def selections(table: Facts) -> Figure:
    columns = table["columns"]
    labels = [label for label in table["methods"] if label != "all"] or ["all"]
    shares = np.array(
        [masks_of(table["records"][label], len(columns)).mean(axis=0) for label in labels]
    )
    # Each method has one vote to spread, so those that keep many columns do not set the order.
    votes = (shares / shares.sum(axis=1, keepdims=True)).sum(axis=0)
    shown = np.argsort(-votes, kind="stable")[:MOST_COLUMNS]
    trace = {
        "type": "heatmap", "z": shares.T[shown].round(3), "zmin": 0, "zmax": 1,
        "colorscale": BLUES, "xgap": 2, "ygap": 2, "showscale": False,
        "texttemplate": "%{z:.0%}", "textfont": {"size": 10},
        "hovertemplate": "%{x} chose %{y}<br>in %{z:.0%} of the splits<extra></extra>",
    }  # fmt: skip
    layout = {
        "xaxis": labelled(labels, 20, autotickangles=[0, 90], side="top"),
        "yaxis": labelled([columns[i] for i in shown], autorange="reversed"),
        "height": 90 + 19 * max(len(shown), 6),
        "meta": {"min_width": 120 + 36 * len(labels)},
    }
    return {"data": [trace], "layout": layout}


def critical_difference(summary: Facts, colours: dict[str, str]) -> Figure:
    """Mean ranks on one axis, and a bar across each run of methods with no clear difference."""
    ranks = {label: method["rank"] for label, method in summary["methods"].items()}
    groups = level_groups(list(ranks), summary["pairs"])
    top = -0.7 - 0.45 * len(groups)
    data: list[dict[str, Any]] = [
        {
            "type": "scatter", "mode": "lines+markers",
            "x": [0.7, rank, rank], "y": [row, row, top],
            "line": {"color": colours[label], "width": 1.5},
            "marker": {"size": [0, 9, 0], "opacity": 1},
            "hovertext": f"{hover_text(label)}: mean rank {rank:.2f}", "hoverinfo": "text",
        }
        for row, (label, rank) in enumerate(ranks.items())
    ] + [
        {
            "type": "scatter", "mode": "lines", "line": {"color": INK, "width": 5},
            "x": [ranks[group[0]] - 0.05, ranks[group[-1]] + 0.05],
            "y": [top + 0.45 * number] * 2, "hoverinfo": "skip",
        }
        for number, group in enumerate(groups, 1)
    ]  # fmt: skip
    layout = {
        "xaxis": titled("Mean rank (1 is best)", side="top", range=[0.7, len(ranks) + 0.3], dtick=1,
                        showline=True, linecolor=INK, ticks="outside", showgrid=False),
        "yaxis": labelled(list(ranks), range=[len(ranks) - 0.5, top]),
        "showlegend": False,
        "height": round(70 + 28 * (len(ranks) - top)),
    }  # fmt: skip
    return {"data": data, "layout": layout}


def level_groups(labels: list[str], pairs: list[Facts]) -> list[list[str]]:
    """The longest runs of neighbours in `labels` within which no pair differs clearly."""
    clear = {frozenset((pair["a"], pair["b"])) for pair in pairs if pair["clear"]}
    groups, reached = [], 0
    for start in range(len(labels)):
        end = start + 1
        while end < len(labels) and clear.isdisjoint(
            map(frozenset, combinations(labels[start : end + 1], 2))
        ):
            end += 1
        if end > max(reached, start + 1):
            groups.append(labels[start:end])
        reached = max(reached, end)
    return groups


def _with_menu(figures: dict[str, Figure]) -> Figure:
    first, *others = figures.values()
    if not others:
        return first
    owners = [name for name, figure in figures.items() for _ in figure["data"]]
    buttons = [
        {
            "label": safe_text(name, 32),
            "method": "update",
            "args": [
                {"visible": [owner == name for owner in owners]},
                {axis: figure["layout"][axis] for axis in ("xaxis", "yaxis")},
            ],
        }
        for name, figure in figures.items()
    ]
    menu = {"buttons": buttons, "x": 0, "xanchor": "left", "y": 1, "yanchor": "bottom",
            "pad": {"b": 8}, "bgcolor": "white"}  # fmt: skip
    height = 40 + max(figure["layout"]["height"] for figure in figures.values())
    return {
        "data": [
            trace | {"visible": figure is first}
            for figure in figures.values()
            for trace in figure["data"]
        ],
        "layout": first["layout"] | {"updatemenus": [menu], "height": height},
    }
