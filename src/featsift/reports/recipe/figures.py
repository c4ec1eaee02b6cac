"""The figures of a recipe's report, as plain Plotly dicts."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from featsift.reports.axes import labelled, titled
from featsift.reports.page import COLOURS, GREY, INK, Figure

MOST_BARS = 60
HEIGHT = 420
_HIDDEN = {"visible": False}


def topology(network: Mapping[str, Any]) -> Figure:
    positions, leaders = np.array(network["positions"]), np.array(network["leaders"])
    heads, groups = np.unique(leaders, return_inverse=True)
    colours = np.array(COLOURS)[groups % len(COLOURS)]
    data = [
        _segments(positions, positions[leaders]),
        _points("Node", positions, color=colours, size=7),
        _points(network["role"], positions[heads], color=colours[heads], size=14, symbol="star"),
    ]
    if "attackers" in network:
        ring = {"color": INK, "size": 14, "symbol": "circle-open"}
        data.append(_points("Attacker", positions[network["attackers"]], **ring))
        data.append(_points("Base station", [network["base"]], color=INK, size=12, symbol="square"))
    layout = _axes("Metres", "Metres")
    layout["yaxis"]["scaleanchor"] = "x"
    return {"data": data, "layout": layout}


def federation(shards: Sequence[Sequence[int]]) -> Figure:
    rows = np.array(shards)
    n_nodes, n_devices = rows.shape
    across = np.arange(n_nodes)[:, None] + 0.8 * ((np.arange(n_devices) + 0.5) / n_devices - 0.5)
    devices = np.column_stack([across.ravel(), np.zeros(rows.size)])
    nodes = np.column_stack([np.arange(n_nodes), np.ones(n_nodes)])
    cloud = np.array([[(n_nodes - 1) / 2, 2]])
    data = [
        _segments(devices, nodes.repeat(n_devices, axis=0)),
        _segments(nodes, cloud.repeat(n_nodes, axis=0)),
        _points("Cloud", cloud, color=INK, size=24, symbol="square"),
    ]
    for name, places, counts, colour in (
        ("Fog node", nodes, rows.sum(axis=1), COLOURS[0]),
        ("Device", devices, rows.ravel(), COLOURS[1]),
    ):
        sizes = np.maximum(36 * np.sqrt(counts / rows.sum(axis=1).max()), 3)
        hover = {"text": [f"{count:,} rows" for count in counts], "hoverinfo": "text"}
        data.append(_points(name, places, color=colour, size=sizes) | hover)
    return {"data": data, "layout": {"xaxis": _HIDDEN, "yaxis": _HIDDEN, "height": 280}}


def observers(times: Sequence[float], counts: Sequence[int]) -> Figure:
    line = {"x": times, "y": counts, "mode": "lines", "line": {"shape": "hv"}}
    return {"data": [line], "layout": _axes("Seconds", "Observers")}


def ranking(scores: Mapping[str, float], chosen: Collection[str]) -> Figure:
    names = list(scores)[:MOST_BARS]
    bars = {
        "type": "bar",
        "y": [scores[name] for name in names],
        "marker": {"color": [COLOURS[0] if name in chosen else GREY for name in names]},
    }
    layout = {"xaxis": labelled(names, 30), "yaxis": titled("Fused score")}
    return {"data": [bars], "layout": layout | {"height": HEIGHT}}


def by_round(curves: Mapping[str, Sequence[float]], title: str, markers: bool = False) -> Figure:
    data = [
        {"name": name, "y": values, "x0": 1, "mode": "lines+markers" if markers else "lines"}
        for name, values in curves.items()
    ]
    return {"data": data, "layout": _axes("Round", title)}


def detection_time(sizes: Sequence[Mapping[str, Any]]) -> Figure:
    line = {
        "x": [each["nodes"] for each in sizes],
        "y": [each["milliseconds_per_round"] for each in sizes],
        "mode": "lines+markers",
    }
    layout = _axes("Nodes", "Milliseconds for a round's packets")
    layout["yaxis"]["rangemode"] = "tozero"
    return {"data": [line], "layout": layout}


def _axes(across: str, up: str) -> dict[str, Any]:
    return {"xaxis": titled(across), "yaxis": titled(up), "height": HEIGHT}


def _points(name: str, places: Any, **marker: Any) -> dict[str, Any]:
    x, y = np.transpose(places)
    return {"name": name, "x": x, "y": y, "mode": "markers", "marker": marker}


def _segments(starts: Any, ends: Any) -> dict[str, Any]:
    """Lines in one trace. A missing point lifts the pen."""
    x, y = np.stack([starts, ends, np.full(starts.shape, np.nan)], axis=1).reshape(-1, 2).T
    line = {"color": GREY, "width": 0.6}
    return {"x": x, "y": y, "mode": "lines", "line": line, "showlegend": False, "hoverinfo": "skip"}
