"""A recipe's report.html, built from the JSON in its run folder."""

from collections.abc import Iterator

from featsift.reports.page import Section, render_page
from featsift.reports.recipe import figures, wording
from featsift.reports.study.figures import confusion
from featsift.reports.wording import Facts, metric_rows


def recipe_page(summary: Facts, details: Facts) -> str:
    held = summary["holdout"]
    interval = " to ".join(map(wording.percent, summary["intervals"]["accuracy"]))
    return render_page(
        f"{summary['recipe']} on {summary['data']}",
        f"After {summary['published']['paper']}. {wording.protocol_sentence(summary)}",
        list(_sections(summary, details)),
        details["command"],
        tiles=[
            (f"Accuracy, {summary['headline']}", wording.percent(held["accuracy"]), interval),
            ("False alarms", wording.percent(held["false_alarm_rate"]), "of normal rows"),
            ("False negatives", wording.percent(held["false_negative_rate"]), "of attacks"),
            ("Columns", f"{len(summary['features']):,}", f"of {summary['n_features']:,}"),
        ],
    )


def _sections(summary: Facts, details: Facts) -> Iterator[Section]:
    for each in wording.listings(summary):
        yield Section(each.title, each.text, (each.header, each.rows))
    yield from _simulations(summary, details)
    header, rows = metric_rows(summary)
    yield Section("The headline model", table=([header[0], "Model", *header[2:]], rows), half=True)
    yield Section("Confusion matrix", figure=confusion(details), half=True)
    published = summary["published"]
    yield Section("Differences from the paper", points=published["differences"], half=True)
    yield Section("Reconstructed", points=published["reconstructed"], half=True)
    yield Section("Columns", names=summary["features"])
    left_out = [f"Left out {name}: {why}." for name, why in summary["excluded"].items()]
    if notes := summary["notes"] + left_out:
        yield Section("Notes", points=notes)


def _simulations(summary: Facts, details: Facts) -> Iterator[Section]:
    if "topology" in details:
        text = "The simulated nodes at the start, each joined to the node that screens its traffic."
        yield Section("Topology", text, figure=figures.topology(details["topology"]), half=True)
    if "observers" in details:
        text = "The network is decomposed again whenever a link may have broken."
        figure = figures.observers(*details["observers"])
        yield Section("Observers over time", text, figure=figure, half=True)
        text = "Relief, information gain and ANOVA, fused. The chosen columns are in blue."
        figure = figures.ranking(details["ranking"], summary["features"])
        yield Section("Fused ranking", text, figure=figure)
    if "living" in details:
        text = "Honest nodes that are neither dead nor blocked, with the training split's traffic."
        figure = figures.by_round(details["living"], "Living nodes")
        yield Section("Living nodes over time", text, figure=figure, half=True)
        figure = figures.by_round(details["energy"], "Joules spent")
        yield Section("Energy", figure=figure, half=True)
        figure = figures.detection_time(summary["detection_by_size"])
        yield Section("Detection time", figure=figure, half=True)
    if "rounds" in details:
        text = "The cloud's model on validation rows. The federation is simulated in one process."
        figure = figures.by_round(details["rounds"], "Validation accuracy", markers=True)
        yield Section("Accuracy by round", text, figure=figure)
        name, shards = max(reversed(details["shards"].items()), key=lambda each: len(each[1]))
        text = f"The cloud, its fog nodes and their devices, for {name}. Area shows rows."
        yield Section("Topology", text, figure=figures.federation(shards))
