"""The words and numbers that the terminal and the HTML report share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

type Facts = Mapping[str, Any]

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


def metric_in_sentence(name: str) -> str:
    title = metric_title(name)
    return title.lower() if title[1:].islower() and "-" not in title else title


def number(value: float | None) -> str:
    if value is None or value != value:
        return "-"
    return f"{value:.4f}" if value == 0 or 1e-4 <= abs(value) < 1e3 else f"{value:.4g}"


def interval(bounds: list[float] | None) -> str:
    return " to ".join(map(number, bounds)) if bounds else ""


def metric_rows(summary: Facts) -> tuple[list[str], list[list[str]]]:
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


def protocol_sentence(summary: Facts) -> str:
    protocol = summary["protocol"]
    rows = f"{protocol['held_out_rows']:,} rows"
    if protocol["kind"] == "nested":
        return (
            f"Scores are pooled over {protocol['folds']} outer folds ({rows}). They describe the "
            "whole selection procedure, which then chose these columns from all rows."
        )
    source = "of the test file" if protocol["kind"] == "test" else "that the search never saw"
    return f"Scores are from {rows} {source}."


def search_sentence(summary: Facts) -> str:
    replayed = f" ({summary['replayed']:,} replayed)" if summary["replayed"] else ""
    return (
        f"Search score {number(summary['search_score'])} (optimistic), after "
        f"{counted(summary['evaluations'], 'evaluation')}{replayed} in {summary['seconds']:.1f} s."
    )


def p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def method_rows(summary: Facts) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a comparison's main table."""
    ranked = len(summary["tables"]) > 1
    header = ["Score", "95% interval", "Size", "Evals", "Seconds", "Gap", "Stability"]
    rows = [
        [
            label,
            *([f"{method['rank']:.2f}"] if ranked else []),
            number(method["score"]),
            interval(method["interval"]),
            f"{method['size']:,.1f}",
            f"{method['evaluations']:,.0f}",
            f"{method['seconds']:,.2f}",
            difference(method["gap"]),
            f"{method['stability']:.2f}",
        ]
        for label, method in summary["methods"].items()
    ]
    return ["Method", *["Rank"] * ranked, *header], rows


def difference(value: float) -> str:
    return f"{value:+z.4f}" if abs(value) < 1e3 else f"{value:+.4g}"


def pair_rows(pairs: Sequence[Facts]) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a comparison's tests, the clearest first."""
    rows = [
        [
            pair["a"],
            pair["b"],
            "clearly better" if pair["clear"] else "no clear difference",
            difference(pair["difference"]),
            p_value(pair["p_value"]),
        ]
        for pair in sorted(pairs, key=lambda pair: pair["p_value"])
    ]
    return ["Method", "Against", "Finding", "Difference", "Corrected p"], rows


def leader_rows(summary: Facts) -> tuple[list[str], list[list[str]]]:
    """The header and rows of a table of each table's best method, by that table's own tests."""
    rows = []
    for name, table in summary["tables"].items():
        best = next(iter(table["methods"]))
        beaten = [
            f"'{pair['b']}'" for pair in table["pairs"] if pair["a"] == best and pair["clear"]
        ]
        rows.append([name, table["scoring"], f"'{best}'", ", ".join(beaten) or "-"])
    return ["Table", "Scoring", "Best score", "Clearly beats"], rows


def setup_sentence(summary: Facts) -> str:
    tables = summary["tables"].values()
    estimators = dict.fromkeys(name for table in tables for name in table["estimators"])
    splits = _span(table["n_splits"] for table in tables)
    budget = _span(budget for table in tables for budget in table["budgets"])
    each = f" of each of {len(tables)} tables" if len(tables) > 1 else ""
    return (
        f"Score is held-out {summary['scoring']}. All figures are means over {splits} outer "
        f"splits{each}. In a split, every method had the same rows, estimator "
        f"({' or '.join(estimators)}) and budget ({budget} evaluations)."
    )


def tests_sentence(summary: Facts) -> str:
    correction = f"with Holm's correction for {counted(len(summary['pairs']), 'pair')}"
    if len(summary["tables"]) == 1:
        return f"Corrected resampled t-tests at the 5% level, {correction}."
    friedman = summary["friedman_p_value"]
    first = "" if friedman is None else f"Friedman's test has a p-value of {p_value(friedman)}. "
    return f"{first}Wilcoxon tests over the tables at the 5% level, {correction}."


def failure_sentences(summary: Facts) -> list[str]:
    return [
        f"{label} failed and is left out: {cause}" for label, cause in summary["failed"].items()
    ]


def _span(values: Iterable[int]) -> str:
    distinct = sorted(set(values))
    return f"{distinct[0]:,}" + (f" to {distinct[-1]:,}" if len(distinct) > 1 else "")
