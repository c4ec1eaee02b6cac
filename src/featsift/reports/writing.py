"""Any run's report as a file, and its plots as Plotly figures."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from featsift._core.checks import one_of
from featsift.errors import OptionError, RunFolderError
from featsift.reports.comparison.figures import comparison_figures
from featsift.reports.comparison.page import comparison_page
from featsift.reports.discovery.page import discovery_figures, discovery_page
from featsift.reports.page import Figure, themed
from featsift.reports.recipe.page import recipe_page
from featsift.reports.study.figures import study_figures
from featsift.reports.study.page import study_page
from featsift.reports.wording import Facts
from featsift.runs.pipeline import Run
from featsift.runs.storage.export import write_by_extension
from featsift.runs.storage.files import write_text
from featsift.runs.storage.folder import REPORT
from featsift.runs.storage.overwriting import check_output


class _Report(NamedTuple):
    """Each part is made from a run's summary and details."""

    page: Callable[[Facts, Facts], str]
    figures: Callable[[Facts, Facts], dict[str, Figure]]


_REPORTS = {
    "study": _Report(study_page, study_figures),
    "comparison": _Report(comparison_page, comparison_figures),
    "discovery": _Report(discovery_page, discovery_figures),
    "recipe": _Report(recipe_page, study_figures),
}


def write_report(result: Run, path: str | os.PathLike[str] | None = None) -> Path:
    """Write one HTML file that opens offline; by default report.html in the run folder."""
    report, own = _report_of(result), result.directory and result.directory / REPORT
    if not (path := path or own):
        raise OptionError("This result has no run folder. Give a path, such as 'report.html'.")
    if own is None or Path(path).resolve() != own.resolve():
        check_output(path)
    try:
        folder = result.directory and str(result.directory)
        page = report.page(result.summary, result.details | {"folder": folder})
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        if result.directory is None:
            raise
        raise RunFolderError(f"The files in {result.directory} are damaged: {error!r}.") from error
    return write_by_extension(path, {".html": lambda to: write_text(to, page)})


def plots(result: Run) -> dict[str, Any]:
    """Every plot of the report by name, each a `plotly.graph_objects.Figure`."""
    from plotly import graph_objects

    figures = _report_of(result).figures(result.summary, result.details)
    return {name: graph_objects.Figure(themed(figure)) for name, figure in figures.items()}


def plot(result: Run, name: str) -> Any:
    """One of `plots(result)`."""
    figures = plots(result)
    return figures[one_of("plot", name, figures)]


def _report_of(result: object) -> _Report:
    if not isinstance(result, Run):
        raise OptionError(f"A report needs the result of a run, not a {type(result).__name__}.")
    return _REPORTS[one_of("kind of run", result.kind, _REPORTS)]
