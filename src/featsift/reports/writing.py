"""A study's or a comparison's report as a file, and its plots as Plotly figures."""

import os
from pathlib import Path
from typing import Any

from featsift.checks import one_of
from featsift.errors import OptionError
from featsift.reports.comparison_figures import comparison_figures
from featsift.reports.comparison_page import comparison_page
from featsift.reports.page import themed
from featsift.reports.study_figures import study_figures
from featsift.reports.study_page import study_page
from featsift.runs.comparison_result import Comparison
from featsift.runs.export import write_by_extension
from featsift.runs.files import write_text
from featsift.runs.folder import REPORT
from featsift.runs.overwriting import check_output
from featsift.runs.result import Result


def write_report(result: Result | Comparison, path: str | os.PathLike[str] | None = None) -> Path:
    """Write one HTML file that opens offline; by default report.html in the run folder."""
    page = comparison_page if _is_comparison(result) else study_page
    if path is None:
        if result.directory is None:
            raise OptionError("This result has no run folder. Give a path, such as 'report.html'.")
        path = result.directory / REPORT
    if result.directory is None or Path(path).resolve() != (result.directory / REPORT).resolve():
        check_output(path)
    return write_by_extension(
        path, {".html": lambda to: write_text(to, page(result.summary, result.details))}
    )


def plots(result: Result | Comparison) -> dict[str, Any]:
    """Every plot of the report by name, each a `plotly.graph_objects.Figure`."""
    from plotly.graph_objects import Figure

    figures = comparison_figures if _is_comparison(result) else study_figures
    return {
        name: Figure(themed(figure))
        for name, figure in figures(result.summary, result.details).items()
    }


def plot(result: Result | Comparison, name: str) -> Any:
    """One of `plots(result)`."""
    figures = plots(result)
    one_of("plot", name, figures)
    return figures[name]


def _is_comparison(result: object) -> bool:
    if not isinstance(result, Result | Comparison):
        raise OptionError(
            f"A report needs the result of a study or a comparison, not a {type(result).__name__}."
        )
    return isinstance(result, Comparison)
