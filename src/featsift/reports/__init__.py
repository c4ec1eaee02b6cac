"""Terminal tables, plots and HTML."""

from importlib import import_module
from typing import Any

# Imported on first use, so that printing an error loads no numerical library.
_HOMES = {
    "plot": "writing",
    "plots": "writing",
    "to_latex": "comparison_tables",
    "to_markdown": "comparison_tables",
    "write_report": "writing",
    "write_table": "comparison_tables",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
