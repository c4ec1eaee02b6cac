"""A recipe's result as titled tables, which the terminal and the report share."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from featsift.reports import wording

_METRICS = ("accuracy", "precision", "recall", "f1", "f1_macro", "mcc", "false_alarm_rate")
_TITLES = {
    "f1_macro": "Macro F",
    "ovr_accuracy": "One-vs-rest accuracy",
    "ovr_mcc": "One-vs-rest MCC",
    "threat_score_micro": "Threat score (micro)",
}


class Listing(NamedTuple):
    title: str
    text: str
    header: list[str]
    rows: list[list[str]]
    n_words: int = 1
    """How many leading columns hold words."""


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.2f}%"


def headline(summary: Mapping[str, Any]) -> str:
    low, high = map(percent, summary["intervals"]["accuracy"])
    return (
        f"{summary['recipe']} on {summary['data']}: {percent(summary['holdout']['accuracy'])} "
        f"accuracy ({low} to {high}) with {len(summary['features']):,} of "
        f"{summary['n_features']:,} columns."
    )


def protocol_sentence(summary: Mapping[str, Any]) -> str:
    protocol = summary["protocol"]
    rows = f"{protocol['held_out_rows']:,} rows"
    if protocol["kind"] == "nested":
        return (
            f"Scores are pooled over {protocol['folds']} folds ({rows}), each of which ran the "
            "whole system. The columns, the stored model and the simulations are the first fold's."
        )
    source = "of the test file" if protocol["kind"] == "test" else "that no stage saw"
    return f"The headline score is from {rows} {source}."


def listings(summary: Mapping[str, Any]) -> Iterator[Listing]:
    if figures := summary["published"]["figures"]:
        yield Listing(
            "Published and measured",
            "The protocols differ, as listed below.",
            ["Model", "Figure", "Published", "Measured"],
            list(map(_claim, figures)),
            n_words=2,
        )
    yield Listing(
        "Models",
        "On held-out rows. Majority is the accuracy of always guessing the commonest class.",
        ["Model", "Rows", *map(_title, _METRICS), "Majority"],
        [
            [name, f"{scores['rows']:,}"]
            + [percent(scores[metric]) for metric in (*_METRICS, "majority_accuracy")]
            for name, scores in summary["models"].items()
        ],
    )
    if "network" in summary:
        yield _mobile_network(summary["network"], summary["int8"])
    if "simulations" in summary:
        yield _sensor_networks(summary["simulations"])
    if summary.get("detection_by_size"):
        yield _detection(summary["detection_by_size"])


def _title(metric: str) -> str:
    return _TITLES.get(metric) or wording.metric_title(metric)


def _decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:,.2f}"


def _claim(figure: Mapping[str, Any]) -> list[str]:
    title = _title(figure["metric"])
    if figure["lost_against"]:
        title += f" lost against {figure['lost_against']}"
    published = f"{figure['bound']} {percent(figure['published'])}".strip()
    return [figure["model"], title, published, percent(figure["measured"])]


def _mobile_network(network: Mapping[str, Any], int8: Mapping[str, int]) -> Listing:
    return Listing(
        "Simulated network",
        "A simulation in one process. Each held-out row is a flow between two random nodes.",
        ["Figure", "Value"],
        [
            ["Nodes", f"{network['nodes']:,}"],
            [
                f"Decompositions in {network['simulated_seconds']:g} s",
                f"{network['decompositions']:,}",
            ],
            ["Observers, mean", _decimal(network["mean_observers"])],
            ["Detectors on a path, mean", _decimal(network["mean_detectors_on_a_path"])],
            ["Bytes of a detector", f"{int8['bytes']:,}"],
            ["Bytes in int8", f"{int8['int8_bytes']:,}"],
        ],
    )


def _sensor_networks(outcomes: list[Mapping[str, Any]]) -> Listing:
    return Listing(
        "Simulated sensor network",
        "A simulation in one process. First, half and last are the rounds in which that many "
        "honest nodes were dead or blocked. Energy is per honest packet delivered.",
        [
            "Traffic", "Network", "First", "Half", "Last", "Energy (mJ)", "Attacks delivered",
            "Wrongly blocked", "False alarms", "False negatives",
        ],
        [
            [
                each["traffic"],
                each["scenario"],
                *(f"{rounds:,}" for rounds in each["lifetime"].values()),
                f"{each['millijoules_per_honest_packet']:.3f}",
                f"{each['attack_packets_delivered']:,}",
                f"{each['wrongly_blocked']:,}",
                percent(each["false_alarm_rate"]),
                percent(each["false_negative_rate"]),
            ]
            for each in outcomes
        ],
        n_words=2,
    )  # fmt: skip


def _detection(sizes: list[Mapping[str, Any]]) -> Listing:
    return Listing(
        "Detection time by network size",
        "Packets and rounds are means until an attacker is blocked. The time is what this machine "
        "took to classify one round's packets.",
        ["Nodes", "Attackers", "Blocked", "Packets", "Rounds", "Time (ms)"],
        [
            [f"{each[key]:,}" for key in ("nodes", "attackers", "attackers_blocked")]
            + [
                _decimal(each[key])
                for key in ("packets_to_block", "rounds_to_block", "milliseconds_per_round")
            ]
            for each in sizes
        ],
        n_words=0,
    )
