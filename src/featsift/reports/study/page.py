"""A study's report. The first screen says which columns, how good, and against what."""

from collections import defaultdict

from featsift.reports import wording
from featsift.reports.page import Section, render_page
from featsift.reports.study import wording as evidence
from featsift.reports.study.explorers import columns_section, sizes_section
from featsift.reports.study.figures import (
    MOST_BARS,
    MOST_CLASSES,
    MOST_NAMED_CURVES,
    MOST_NUMBERED_CLASSES,
    objective_of,
    study_figures,
)
from featsift.reports.wording import Facts
from featsift.runs.evidence.columns import frequencies, lack

MOST_NAMED_IN_A_NOTE, MOST_FREQUENCIES = 12, 100
_OBJECTIVES = {
    "score": "Subsets that the search tried. Its own scores are optimistic.",
    "fitness": "Subsets that the search tried, by the fitness that it minimised: the loss plus a "
    "small charge for each column.",
    "squared_error": "Subsets that the search tried, by the loss that it minimised, where 1 is "
    "always guessing the average. It prefers fewer columns unless more are clearly better, so "
    "the star need not be the lowest point.",
}


def study_page(summary: Facts, details: Facts) -> str:
    figures = study_figures(summary, details)
    n_classes, notes = len(details.get("classes", ())), findings(summary)
    if details.get("contributions") == {}:
        notes.append("Too many columns were chosen to measure what each one adds.")

    lacking = lack(summary, details)

    def drawn(name: str, title: str, text: str, half: bool = True) -> list[Section]:
        return [Section(title, text, figure=figures[name], half=half)] if name in figures else []

    sections = [
        chosen_section(summary),
        *([] if lacking else [sizes_section(summary, details, figures["sizes"]),
                              columns_section(summary, details)]),
        *drawn("contributions", "What each column adds", _about_contributions(summary)),
        *([metrics_section(summary)] if summary["holdout"] else []),
        *drawn("confusion", "Confusion matrix",
               "Held-out rows, shaded by their share of the true class."
               + f" The {MOST_CLASSES} largest classes are shown." * (n_classes > MOST_CLASSES),
               half=n_classes <= MOST_NUMBERED_CLASSES),
        *drawn("roc", "ROC curve" + "s" * (n_classes > 2),
               "On held-out rows." + " Each class against the rest." * (n_classes > 2)
               + " The weakest are named." * (n_classes > MOST_NAMED_CURVES)),
        *drawn("predictions", "Predicted against true",
               "On held-out rows. The line is a perfect fit."),
        *drawn("residuals", "Residuals", "A curve or a funnel shows what the model misses."),
        *([_classes_section(details)] if n_classes else []),
        *drawn("score_by_size", "What the search tried", _about_search(summary, details)),
        *drawn("convergence", "Convergence", "The best so far, as the budget is spent."),
        *_stability_sections(summary),
        audit_section(notes, half=frequencies(summary) is not None),
    ]  # fmt: skip
    warning = (
        "This run was interrupted, so these are the best columns so far. Run it again to resume."
    )
    return render_page(
        f"{summary['data']}: predicting {summary['target']}",
        headline(summary),
        sections,
        details["command"],
        tiles=_tiles(summary),
        verdict=evidence.verdict_sentence(summary),
        warning=warning if summary["interrupted"] else lacking or "",
    )


def headline(summary: Facts) -> str:
    name = summary["scoring"]
    chosen = f"{len(summary['features']):,} of {wording.counted(summary['n_features'], 'column')}"
    if not summary["holdout"]:
        return f"The best subset so far has {chosen}. It has no held-out score yet."
    score, everything = summary["holdout"][name], summary["all_features"].get(name)
    against = (
        "" if everything is None else f", against {wording.number(everything)} with all columns"
    )
    title = wording.metric_in_sentence(name)
    return f"Chose {chosen}. Held-out {title} is {wording.number(score)}{against}."


def chosen_section(summary: Facts) -> Section:
    settings = ", ".join(f"{name}={value}" for name, value in summary["params"].items())
    text = (
        f"Method {summary['method']}, estimator {summary['estimator']}"
        + (f" ({settings})" if settings else "")
        + f", on {summary['n_rows']:,} rows."
        + (f" {wording.protocol_sentence(summary)}" if summary["holdout"] else "")
    )
    return Section("Chosen columns", text, names=evidence.kept_by_importance(summary))


def metrics_section(summary: Facts) -> Section:
    positive = summary["positive"]
    text = "" if positive is None else f"The positive class is {positive}."
    return Section("Held-out metrics", text, wording.metric_rows(summary), half=True)


def audit_section(points: list[str], half: bool = False) -> Section:
    points = points or ["The audit found nothing to report."]
    return Section("Audit and notes", points=points, half=half)


def findings(summary: Facts) -> list[str]:
    """The columns that were left out, by reason, and the notes."""
    by_reason = defaultdict(list)
    for name, reason in summary["excluded"].items():
        by_reason[reason].append(name)
    points = []
    for reason, names in list(by_reason.items())[:MOST_NAMED_IN_A_NOTE]:
        more = len(names) - MOST_NAMED_IN_A_NOTE
        listed = ", ".join(names[:MOST_NAMED_IN_A_NOTE]) + f" and {more:,} more" * (more > 0)
        points.append(f"Left out ({reason}): {listed}.")
    if others := sum(map(len, list(by_reason.values())[MOST_NAMED_IN_A_NOTE:])):
        points.append(f"{others:,} more were left out for other reasons, listed in result.json.")
    return [*points, *summary["notes"]]


def _tiles(summary: Facts) -> list[tuple[str, str, str]]:
    name, tiles = summary["scoring"], []
    if summary["holdout"]:
        score, everything = summary["holdout"][name], summary["all_features"].get(name)
        bounds = wording.interval(summary["intervals"].get(name))
        tiles = [
            (f"{wording.metric_title(name)}, held out", wording.number(score),
             bounds and f"95% interval {bounds}"),
            ("With all columns", wording.number(everything),
             "No score" if None in (score, everything)
             else f"{wording.difference(score - everything)} by selecting"),
        ]  # fmt: skip
    return [
        *tiles,
        ("Columns kept", f"{len(summary['features']):,}", f"of {summary['n_features']:,}"),
        ("Search score (optimistic)", wording.number(summary["search_score"]),
         f"{wording.counted(summary['evaluations'], 'evaluation')}, {summary['seconds']:.1f} s"),
    ]  # fmt: skip


def _about_search(summary: Facts, details: Facts) -> str:
    text = _OBJECTIVES[objective_of(details)]
    if summary["method"] == "auto" and objective_of(details) == "score":
        text += " The method weighs a loss against size, so the star need not be the highest point."
    return text


def _about_contributions(summary: Facts) -> str:
    text = (
        "How far the score falls when one column is shuffled. Columns that overlap hide each other."
    )
    is_nested = summary["protocol"]["kind"] == "nested"
    if "importances" in summary:
        text += " Lines are 95% intervals."
        text += " A column loses nothing in an outer fold that did not choose it." * is_nested
    elif is_nested:
        text += " These columns were chosen on all rows, so the losses are optimistic."
    return text + f" The top {MOST_BARS} are shown." * (len(summary["features"]) > MOST_BARS)


def _classes_section(details: Facts) -> Section:
    metrics = dict(details["per_class"])
    counts = metrics.pop("rows")
    rows = [
        [name, f"{counts[i]:,}", *(wording.number(values[i]) for values in metrics.values())]
        for i, name in enumerate(details["classes"])
    ]
    header = ["Class", "Rows", *map(wording.metric_title, metrics)]
    return Section("Each class", table=(header, rows), half=len(rows) > MOST_NUMBERED_CLASSES)


def _stability_sections(summary: Facts) -> list[Section]:
    if (frequency := frequencies(summary)) is None:
        return []
    chosen, repeats = set(summary["features"]), "resamples" if "stability" in summary else "folds"
    names = sorted(
        {*frequency, *chosen}, key=lambda name: (name not in chosen, -frequency.get(name, 0), name)
    )
    rows = [
        [name, "yes" if name in chosen else "no", f"{frequency.get(name, 0):.0%}"]
        for name in names[:MOST_FREQUENCIES]
    ]
    text = f"How often the {repeats}, each on other rows, chose a column."
    text += f" The first {len(rows)} are shown." * (len(names) > len(rows))
    return [
        Section(
            "How firm the choice is", text, (["Column", "Chosen", repeats.title()], rows), half=True
        ),
        *(
            Section(f"What each {title.lower()} chose", table=table, half=True)
            for title, table in evidence.repeat_rows(summary).items()
        ),
    ]
