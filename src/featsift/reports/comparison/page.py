"""A comparison's report. It opens with the verdict."""

from featsift.reports import wording
from featsift.reports.comparison.figures import MOST_COLUMNS, MOST_TABLES, comparison_figures
from featsift.reports.comparison.tables import latex_table
from featsift.reports.page import Section, render_page
from featsift.reports.study.page import audit_section, findings
from featsift.reports.wording import Facts

_KEY = (
    "Gap is the search's own score less the held-out score. Stability is 1 for the same columns in "
    "every split and about 0 for a random choice."
)


def comparison_page(summary: Facts, details: Facts) -> str:
    figures, tables = comparison_figures(summary, details), summary["tables"]
    several = len(tables) > 1
    notes = [
        f"{name}: {point}" if several else point
        for name, table in tables.items()
        for point in findings(table)
    ]
    if len(tables) > MOST_TABLES:
        notes.append(f"The plots' menus offer the first {MOST_TABLES} tables.")
    wide = any(table["n_features"] > MOST_COLUMNS for table in tables.values())
    sections = [
        Section("Methods", f"{wording.setup_sentence(summary)} {_KEY}",
                wording.method_rows(summary)),
        *(_several_tables(summary, figures) if several else []),
        Section("Score against size", "Up and to the left is better. Bars are 95% intervals.",
                figure=figures["score_by_size"], half=True),
        Section("Convergence", "The best search score so far, which is optimistic. Each method "
                "minimises a loss of its own, so this is only the scale that they share.",
                figure=figures["convergence"], half=True),
        Section("Which columns each method chose",
                "The share of outer splits in which a column was chosen."
                + f" The {MOST_COLUMNS} most favoured columns are shown." * wide,
                figure=figures["selections"]),
        Section("Pair by pair", wording.tests_sentence(summary),
                wording.pair_rows(summary["pairs"])),
        Section("The table in LaTeX", "It needs the booktabs package.", code=latex_table(summary)),
        audit_section(notes),
    ]  # fmt: skip
    subject = f"{len(tables)} tables" if several else next(iter(tables))
    return render_page(
        f"{wording.counted(len(summary['methods']), 'method')} compared on {subject}",
        summary["verdict"],
        sections,
        details["command"],
        warning=" ".join(wording.failure_sentences(summary)),
    )


def _several_tables(summary: Facts, figures: Facts) -> list[Section]:
    labels, tables = list(summary["methods"]), summary["tables"]
    rows = [
        [name, *(wording.number(table["methods"][label]["score"]) for label in labels)]
        for name, table in tables.items()
    ]
    return [
        Section(
            "Critical differences",
            "A thick bar joins methods with no clear difference.",
            figure=figures["critical_difference"],
        ),
        Section("Held-out score on each table", table=(["Table", *labels], rows)),
        Section(
            "Best on each table",
            "By corrected t-tests within each table, with no correction for the number of tables.",
            wording.leader_rows(summary),
        ),
    ]
