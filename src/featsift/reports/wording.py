"""The words and numbers that the terminal and the HTML report share."""

from collections.abc import Mapping
from typing import Any

CLASS_METRICS = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "specificity": "Specificity",
    "f1": "F-score",
    "mcc": "MCC",
    "kappa": "Kappa",
    "threat_score": "Threat score",
    "false_alarm_rate": "False-alarm rate",
    "false_negative_rate": "False-negative rate",
    "roc_auc": "ROC AUC",
}
METRIC_TITLES = CLASS_METRICS | {"r2": "R²", "rmse": "RMSE", "mae": "MAE"}


def metric_title(name: str) -> str:
    return METRIC_TITLES.get(name, name)


def number(value: float | None) -> str:
    if value is None or value != value:
        return "-"
    return f"{value:.4f}" if value == 0 or 1e-4 <= abs(value) < 1e3 else f"{value:.4g}"


def interval(bounds: list[float] | None) -> str:
    return " to ".join(map(number, bounds)) if bounds else ""


def metric_rows(summary: Mapping[str, Any]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a study's table of held-out metrics, its own score first."""
    held, constant = summary["holdout"], "Mean" if summary["task"] == "regression" else "Majority"
    columns = {"All columns": summary["all_features"], constant: summary["baseline"]}
    if summary.get("unseen", {}).get("n_rows"):
        columns["Unseen rows"] = summary["unseen"]
    names = dict.fromkeys([summary["scoring"], *(name for name in METRIC_TITLES if name in held)])
    rows = [
        [metric_title(name), number(held[name]), interval(summary["intervals"].get(name))]
        + [number(values.get(name)) for values in columns.values()]
        for name in names
    ]
    return ["Held out", "Subset", "95% interval", *columns], rows


def protocol_sentence(summary: Mapping[str, Any]) -> str:
    protocol = summary["protocol"]
    rows = f"{protocol['held_out_rows']:,} rows"
    if protocol["kind"] == "nested":
        return (
            f"Scores are pooled over {protocol['folds']} outer folds ({rows}). They describe the "
            "whole selection procedure, which then chose these columns from all rows."
        )
    source = "of the test file" if protocol["kind"] == "test" else "that the search never saw"
    return f"Scores are from {rows} {source}."


def search_sentence(summary: Mapping[str, Any]) -> str:
    replayed = f" ({summary['replayed']:,} replayed)" if summary["replayed"] else ""
    return (
        f"Search score {number(summary['search_score'])} (optimistic), after "
        f"{summary['evaluations']:,} evaluations{replayed} in {summary['seconds']:.1f} s."
    )
