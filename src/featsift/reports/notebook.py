"""Results in a notebook's output cell: words and tables, which need no script."""

from featsift.reports import wording
from featsift.reports.discovery.page import relevant_sections
from featsift.reports.discovery.wording import headline as discoveries_headline
from featsift.reports.page import Section, render_fragment
from featsift.reports.study.page import chosen_section, headline, metrics_section
from featsift.reports.study.wording import verdict_sentence
from featsift.reports.wording import Facts
from featsift.runs.pipeline import Run


def as_html(run: Run) -> str:
    others = {"comparison": _comparison_html, "discovery": _discovery_html}
    return others.get(run.kind, _study_html)(run.summary)


def _discovery_html(summary: Facts) -> str:
    return render_fragment(discoveries_headline(summary), relevant_sections(summary))


def _study_html(summary: Facts) -> str:
    sections = [
        chosen_section(summary),
        *([metrics_section(summary)] if summary["holdout"] else []),
    ]
    return render_fragment(f"{headline(summary)} {verdict_sentence(summary)}".strip(), sections)


def _comparison_html(summary: Facts) -> str:
    section = Section(
        "Methods",
        wording.setup_sentence(summary),
        wording.method_rows(summary),
        points=wording.failure_sentences(summary),
    )
    return render_fragment(summary["verdict"], [section])
