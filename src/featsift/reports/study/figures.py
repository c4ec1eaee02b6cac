"""A study's plots, as plain dicts."""

from typing import Any

import numpy as np

from featsift.reports.axes import BLUES, colour, counting, hover_text, labelled, titled
from featsift.reports.page import GREY, INK, Figure, safe_text
from featsift.reports.wording import Facts, metric_title

MOST_BARS, MOST_CLASSES, MOST_EVEN_SIZES = 20, 50, 30
MOST_NAMED_CURVES, MOST_NUMBERED_CLASSES = 6, 12
_GUIDE = {"type": "scatter", "mode": "lines", "showlegend": False, "hoverinfo": "skip",
          "line": {"color": GREY, "dash": "dot", "width": 1}}  # fmt: skip
_STAR = {"color": colour(1), "size": 16, "symbol": "star", "line": {"color": "white", "width": 1}}


def study_figures(summary: Facts, details: Facts) -> dict[str, Figure]:
    """The plots that this run has the figures for, by name."""
    figures = {}
    if "size_scores" in summary:
        figures["sizes"] = sizes(summary)
    if "candidates" in details:
        figures["score_by_size"] = score_by_size(summary, details)
        figures["convergence"] = convergence(summary, details)
    # Earlier releases stored no intervals.
    earlier = {name: [loss] * 3 for name, loss in details.get("contributions", {}).items()}
    losses = summary.get("importances", earlier)
    if any(each[0] is not None for each in losses.values()):
        figures["contributions"] = contributions(losses)
    if "confusion" in details:
        figures["confusion"] = confusion(details)
    if details.get("roc"):
        figures["roc"] = roc(details)
    if "predicted" in details:
        figures |= {"predictions": predictions(details), "residuals": residuals(details)}
    return figures


def sizes(summary: Facts) -> Figure:
    """The last trace rings one point, and the page moves it."""
    entries, name = summary["size_scores"], summary["scoring"]
    scored = [each for each in entries if each["holdout"] is not None]
    counts, chosen = [each["size"] for each in scored], len(summary["features"])
    at_chosen = {"x": [chosen], "y": [each["holdout"] for each in scored if each["size"] == chosen],
                 "type": "scatter", "mode": "markers", "hoverinfo": "skip"}  # fmt: skip
    fills = [colour(0) if each["within_limits"] else "white" for each in scored]
    data = [
        {"type": "scatter", "name": "Best subset found", "mode": "lines+markers", "x": counts,
         "y": [each["holdout"] for each in scored], "line": {"color": colour(0)},
         "marker": {"size": 8, "color": fills, "line": {"color": colour(0), "width": 1.5}},
         "hovertemplate": "%{x:,} columns: %{y:.4f}<extra></extra>"},
        at_chosen | {"name": "Chosen", "marker": _STAR},
        at_chosen | {"showlegend": False,
                     "marker": {"color": INK, "size": 22, "symbol": "circle-open"}},
    ]  # fmt: skip
    if (everything := summary["all_features"].get(name)) is not None:
        line = {"x": [entries[0]["size"], entries[-1]["size"]], "y": [everything] * 2}
        data.insert(0, _GUIDE | line | {"name": "All columns", "showlegend": True})
    axis = counting("Columns", [1, summary["n_features"]])
    if summary["n_features"] > MOST_EVEN_SIZES:
        ticks = [1, 2, 5, 10, 20, 50, 100, 300, 1000, 10_000, 100_000]
        ticks = ticks if summary["n_features"] < 3000 else [10**power for power in range(7)]
        axis = titled("Columns", type="log", tickvals=ticks, tickformat=",d")
    layout = {"xaxis": axis, "yaxis": titled(f"{metric_title(name)}, held out")}
    return {"data": data, "layout": layout | {"hovermode": "x", "hoverdistance": -1, "height": 320}}


def score_by_size(summary: Facts, details: Facts) -> Figure:
    sizes, scores = zip(*details["candidates"], strict=True)
    front = sorted((point["n_features"], point["search_score"]) for point in summary["pareto"])
    objective = details.get("objective", {"front": front, "chosen": summary["search_score"]})
    front_sizes, front_scores = zip(*objective["front"], strict=True)
    point = {"type": "scatter", "hovertemplate": "%{x} columns: %{y:.4f}<extra></extra>"}
    chosen = len(summary["features"])
    data = [
        {"name": "Tried", "x": sizes, "y": scores, "mode": "markers",
         "marker": {"color": GREY, "size": 4 if len(sizes) > 150 else 6, "opacity": 0.45}},
        {"name": "Pareto front", "x": front_sizes, "y": front_scores,
         "mode": "lines+markers", "line": {"color": colour(0)}, "marker": {"size": 5}},
        {"name": "Chosen", "x": [chosen], "y": [objective["chosen"]], "mode": "markers",
         "marker": _STAR},
    ]  # fmt: skip
    return {
        "data": [point | trace for trace in data],
        "layout": {
            "xaxis": counting("Columns", [*sizes, chosen]),
            "yaxis": _search_axis(summary, details),
        },
    }


def convergence(summary: Facts, details: Facts) -> Figure:
    counts, scores = zip(*details["convergence"], strict=True)
    # Plotly would set a flat line in a range of two whole units.
    flat = {"range": [scores[0] - 0.05, scores[0] + 0.05]} if scores[0] == scores[-1] else {}
    trace = {
        "type": "scatter", "x": counts, "y": scores, "mode": "lines+markers",
        "line": {"shape": "hv", "color": colour(0)}, "marker": {"size": 4},
        "hovertemplate": "After %{x}: %{y:.4f}<extra></extra>",
    }  # fmt: skip
    return {
        "data": [trace],
        "layout": {
            "xaxis": titled("Evaluations", rangemode="tozero"),
            "yaxis": _search_axis(summary, details) | flat,
        },
    }


def contributions(measured: Facts) -> Figure:
    losses = {name: each[0] or 0 for name, each in measured.items()}
    names = sorted(losses, key=lambda name: -losses[name])[:MOST_BARS]
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": [losses[name] for name in names],
        "y": list(range(len(names))),
        "marker": {"color": [colour(0) if losses[name] > 0 else GREY for name in names]},
        "error_x": {
            "array": [(measured[name][2] or losses[name]) - losses[name] for name in names],
            "color": INK,
            "thickness": 1,
            "width": 0,
        },
        "hovertext": [hover_text(name) for name in names],
        "hovertemplate": "%{hovertext}: %{x:.4f}<extra></extra>",
    }
    layout = {
        "xaxis": titled("Score lost when shuffled"),
        "yaxis": labelled(names, autorange="reversed"),
        "height": 70 + 24 * max(len(names), 3),
        "bargap": 0.3,
    }
    return {"data": [trace], "layout": layout}


def confusion(details: Facts) -> Figure:
    counts = np.array(details["confusion"])
    totals = counts.sum(axis=1)
    shown = np.sort(np.argsort(-totals, kind="stable")[:MOST_CLASSES])
    names = [details["classes"][i] for i in shown]
    counts, few = counts[np.ix_(shown, shown)], len(names) <= MOST_NUMBERED_CLASSES
    trace = {
        "type": "heatmap", "z": (counts / np.maximum(totals[shown, None], 1)).round(3),
        "text": counts, "colorscale": BLUES, "zmin": 0, "zmax": 1, "xgap": 1, "ygap": 1,
        "showscale": not few, "colorbar": {"tickformat": ".0%", "thickness": 10, "outlinewidth": 0},
        "texttemplate": "%{text:,}" if few else "",
        "hovertemplate": "True %{y}<br>Predicted %{x}<br>%{text} rows (%{z:.0%})<extra></extra>",
    }  # fmt: skip
    font = {"size": 12 if few else 10}
    layout = {
        "xaxis": labelled(names, 16, tickfont=font) | titled("Predicted"),
        "yaxis": labelled(names, 16, tickfont=font, autorange="reversed") | titled("True"),
        "height": max(340, 150 + 15 * len(names)),
        "meta": {"min_width": 0 if few else 180 + 13 * len(names)},
    }
    return {"data": [trace], "layout": layout}


def roc(details: Facts) -> Figure:
    curves = sorted(details["roc"], key=lambda curve: curve["auc"] or 0)
    data: list[dict[str, Any]] = [_GUIDE | {"x": [0, 1], "y": [0, 1]}]
    for position, curve in reversed(list(enumerate(curves))):
        named = position < MOST_NAMED_CURVES
        data.append({
            "type": "scatter", "mode": "lines", "x": curve["fpr"], "y": curve["tpr"],
            "name": f"{safe_text(curve['class'], 20)} (AUC {curve['auc'] or 0:.3f})",
            "line": {"color": colour(position) if named else "#c9d0da", "width": 2 if named else 1},
            "showlegend": named, "legendrank": position, "hoverlabel": {"namelength": -1},
        })  # fmt: skip
    layout = {
        "xaxis": titled("False-positive rate", range=[-0.02, 1.02]),
        "yaxis": titled("True-positive rate", range=[-0.02, 1.02]),
        "legend": {"orientation": "v", "x": 0.98, "xanchor": "right", "y": 0.04},
        "showlegend": True,
    }
    return {"data": data, "layout": layout}


def predictions(details: Facts) -> Figure:
    ends = [min(details["true"]), max(details["true"])]
    return {
        "data": [_GUIDE | {"x": ends, "y": ends}, _cloud(details["true"], details["predicted"])],
        "layout": {"xaxis": titled("True"), "yaxis": titled("Predicted")},
    }


def residuals(details: Facts) -> Figure:
    predicted = np.array(details["predicted"], float)
    return {
        "data": [_cloud(predicted, details["true"] - predicted)],
        "layout": {"xaxis": titled("Predicted"), "yaxis": titled("True less predicted")},
    }


def _cloud(x: Any, y: Any) -> dict[str, Any]:
    marker = {"color": colour(0), "size": 5, "opacity": 0.45}
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker,
            "showlegend": False, "hoverinfo": "x+y"}  # fmt: skip


def objective_of(details: Facts) -> str:
    return str(details.get("objective", {}).get("name", "score"))


def _search_axis(summary: Facts, details: Facts) -> dict[str, Any]:
    error = "Squared error" if summary["task"] == "regression" else "Brier loss"
    titles = {
        "score": f"{metric_title(summary['scoring'])} in the search",
        "fitness": "Fitness (lower is better)",
        "squared_error": f"{error} (lower is better)",
    }
    return titled(titles[objective_of(details)])
