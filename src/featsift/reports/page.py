"""One HTML page that opens offline. Whatever it is given is shown as text."""

import html
import json
import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from featsift.reports.terminal import visible
from featsift.runs.storage.files import jsonable

type Figure = dict[str, Any]
type Rows = tuple[Sequence[str], Sequence[Sequence[object]]]

COLOURS = (
    "#2563eb", "#e8710a", "#0d9488", "#c026d3", "#dc2626",
    "#65a30d", "#7c3aed", "#0891b2", "#a16207", "#db2777",
)  # fmt: skip
INK, GREY, GRID = "#1c2430", "#8a94a3", "#e9edf2"
MOST_ROWS = 500
# What the figures' colours become in dark mode.
DARK = {
    "white": "#1a212c", INK: "#e4e9f0", GRID: "#2a3442", "#c9d0da": "#465264",
    COLOURS[0]: "#6ea0ff", "#f4f7fd": "#202a38", "#a9c4f8": "#2f5cb8", "#1b47b3": "#9dbdfb",
}  # fmt: skip

_AXIS = {
    "gridcolor": GRID,
    "zerolinecolor": "#c9d0da",
    "automargin": True,
    "title": {"standoff": 8},
}
THEME = {
    "layout": {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": INK},
        "colorway": COLOURS,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 8, "r": 12, "t": 12, "b": 8},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "hovermode": "closest",
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}
_NUMERIC = re.compile(r"|-|[<+-]?\d[\d,.e%+-]*( to \S+| \w{1,2})?")


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    table: Rows | None = None
    """A header and rows."""
    figure: Figure | None = None
    """A Plotly figure as a plain dict. Pass users' text in it through `safe_text`."""
    _: KW_ONLY
    points: Sequence[str] = ()
    """A bulleted list."""
    names: Sequence[str] = ()
    """Short labels, such as column names, set side by side."""
    half: bool = False
    """On a wide screen, share a row with the next half section."""
    code: str = ""
    """Text to copy."""
    explorer: tuple[str, dict[str, Any]] | None = None
    """A macro of explorers.html, and the data for it and its script."""


def safe_text(text: object, width: int | None = None) -> str:
    """`text` for a figure, where Plotly would read tags and TeX, cut to `width` characters."""
    shown = visible(text)
    if width is not None and len(shown) > width:
        # Long names often differ only at one end.
        shown = f"{shown[: width // 2]}…{shown[width // 2 + 1 - width :]}"
    return html.escape(shown, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def themed(figure: Figure) -> Figure:
    """The figure in JSON's types, with the reports' look."""
    layout = {"template": THEME, "height": 340} | figure.get("layout", {})
    return dict(jsonable({"data": figure["data"], "layout": layout}))


def render_page(
    title: str,
    lead: str,
    sections: Sequence[Section],
    command: str | None = None,
    *,
    tiles: Sequence[tuple[str, str, str]] = (),
    verdict: str = "",
    warning: str = "",
) -> str:
    """The whole page. `tiles` are headline figures, each a label, a value and a remark."""
    figures = [themed(section.figure) for section in sections if section.figure]
    script = files("plotly").joinpath("package_data/plotly.min.js") if figures else None
    return _render(
        "page.html",
        title=title, lead=lead, sections=sections, command=command, tiles=tiles, warning=warning,
        verdict=verdict, drawing={"figures": figures, "dark": DARK},
        plotly=script and script.read_text(encoding="utf-8"),
        version=version("featsift"),
    )  # fmt: skip


def render_fragment(lead: str, sections: Sequence[Section]) -> str:
    """Words and tables with no script or style, for a notebook's output cell."""
    return _render("fragment.html", lead=lead, sections=sections)


def n_word_columns(table: Rows) -> int:
    """How many leading columns hold words. The others are numbers, and align right."""
    header, rows = table
    worded = [
        position
        for position in range(len(header))
        if not all(_NUMERIC.fullmatch(str(row[position])) for row in rows)
    ]
    return next(position for position in range(1, len(header) + 2) if position not in worded)


def _script_data(content: Any) -> str:
    """With no "<" in it, nothing in the data can end its script element."""
    return json.dumps(content, separators=(",", ":")).replace("<", "\\u003c")


def _render(name: str, **values: Any) -> str:
    return str(_templates().get_template(name).render(most_rows=MOST_ROWS, **values))


@cache
def _templates() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("featsift.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "text": visible,
        "n_word_columns": n_word_columns,
        "script_data": _script_data,
    }
    return environment
