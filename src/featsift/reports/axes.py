"""Axes and colours that several figures share."""

from collections.abc import Sequence
from typing import Any

from featsift.reports.page import COLOURS, safe_text

BLUES = [[0, "#f4f7fd"], [0.6, "#a9c4f8"], [1, "#1b47b3"]]
LABEL_WIDTH, HOVER_WIDTH = 24, 70


def titled(text: str, **settings: Any) -> dict[str, Any]:
    return {"title": {"text": safe_text(text, 44)}, **settings}


def labelled(names: Sequence[str], width: int = LABEL_WIDTH, **settings: Any) -> dict[str, Any]:
    """An axis with names at 0, 1, 2... Unlike categories, names that are cut alike stay apart."""
    return {
        "tickvals": list(range(len(names))),
        "ticktext": [safe_text(name, width) for name in names],
        "showgrid": False,
        "zeroline": False,
        "ticks": "",
        "ticklabelstandoff": 4,
        "ticklabeloverflow": "allow",
        **settings,
    }


def counting(text: str, counts: Sequence[float]) -> dict[str, Any]:
    """An axis of counts from 1, logarithmic if they span a wide range."""
    if max(counts) > 100 * min(counts):
        return titled(text, type="log", dtick=1, tickformat=",d")
    whole = {"dtick": 1} if max(counts) < 8 else {}
    return titled(text, type="linear", rangemode="tozero", **whole)


def colour(position: int) -> str:
    return COLOURS[position % len(COLOURS)]


def hover_text(text: str) -> str:
    return safe_text(text, HOVER_WIDTH)
