"""Terminal tables, plots and HTML."""

from featsift._core.registry import lazy_names

# Imported on first use, so that printing an error loads no numerical library.
_HOMES = {
    "plot": "writing",
    "plots": "writing",
    "to_latex": "comparison.tables",
    "to_markdown": "comparison.tables",
    "write_report": "writing",
    "write_table": "comparison.tables",
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
