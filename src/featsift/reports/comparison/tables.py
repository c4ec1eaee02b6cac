"""A comparison's table as CSV, JSON, Markdown or LaTeX. Labels stay text in each."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from featsift.errors import OptionError
from featsift.reports import wording
from featsift.reports.terminal import visible
from featsift.runs.comparison.result import Comparison
from featsift.runs.storage.export import table_writers, write_by_extension
from featsift.runs.storage.files import to_json, write_text
from featsift.runs.storage.overwriting import check_output, inputs_of

EXTENSIONS = (".csv", ".parquet", ".json", ".md", ".tex")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|$&~@]|:(?=\S)")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a row's end, a bracket or star would be read as its argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def to_markdown(comparison: Comparison) -> str:
    header, rows = wording.method_rows(comparison.summary)
    rule = [":--", *["--:"] * (len(header) - 1)]
    cells = [header, rule, *([_markdown(cell) for cell in row] for row in rows)]
    table = "".join(f"| {' | '.join(row)} |\n" for row in cells)
    return f"{table}\n{_markdown(_caption(comparison.summary))}\n"


def to_latex(comparison: Comparison) -> str:
    """A table environment. It needs the booktabs package."""
    return latex_table(comparison.summary)


def latex_table(summary: wording.Facts) -> str:
    header, rows = wording.method_rows(summary)
    top, *body = (" & ".join(map(_latex, row)) + r" \\" for row in [header, *rows])
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{_latex(_caption(summary))}}}",
        r"\smallskip\footnotesize\setlength{\tabcolsep}{3pt}",
        # Long labels then spread into both margins, instead of off the page.
        r"\makebox[\linewidth]{",
        rf"\begin{{tabular}}{{l{'r' * (len(header) - 1)}}}",
        r"\toprule",
        top,
        r"\midrule",
        *body,
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def write_table(comparison: Comparison, path: str | os.PathLike[str]) -> Path:
    """Write the table of methods in the format that the file's extension names."""
    check_target(path, inputs_of(comparison.details))
    return write_by_extension(
        path,
        {
            **table_writers(lambda: comparison.to_frame().reset_index()),
            ".json": lambda to: write_text(to, to_json(comparison.summary) + "\n"),
            ".md": lambda to: write_text(to, to_markdown(comparison)),
            ".tex": lambda to: write_text(to, to_latex(comparison)),
        },
    )


def check_target(path: str | os.PathLike[str], protected: Iterable[str | Path]) -> None:
    if Path(path).suffix.lower() not in EXTENSIONS:
        raise OptionError(
            f"Cannot tell what to write to {path}. End it in one of: {', '.join(EXTENSIONS)}."
        )
    check_output(path, protected)


def _caption(summary: wording.Facts) -> str:
    sentences = [wording.setup_sentence(summary), wording.tests_sentence(summary)]
    return " ".join([*sentences, summary["verdict"], *wording.failure_sentences(summary)])


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", visible(text))


def _latex(text: str) -> str:
    return visible(text).translate(_LATEX)
