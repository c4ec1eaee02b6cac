"""From each method's record in each split to means, tests and a verdict."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from featsift._core.arrays import Floats
from featsift.errors import DataError, FeatsiftError, SearchError
from featsift.evaluation.metrics.scoring import Scoring
from featsift.runs.comparison import significance
from featsift.runs.comparison.result import masks_of
from featsift.runs.comparison.table import TableComparison
from featsift.runs.comparison.verdict import verdict

type Summary = dict[str, Any]
_AVERAGED = ("size", "evaluations", "seconds", "search_score")


def summarise(parts: Sequence[TableComparison]) -> Summary:
    """The content of result.json. Methods are in order, best first."""
    failed = {
        label: _cause(error) + (f" (on {part.name})" if len(parts) > 1 else "")
        for part in reversed(parts)
        for label, error in part.failures.items()
    }
    labels = [label for label in parts[0].records if label not in failed]
    if not labels:
        label, cause = next(iter(failed.items()))
        raise SearchError(f"Every method failed. The first was {label}: {cause}")
    scores = [_scores(part) for part in parts]
    tables = {part.name: _one_table(part, each) for part, each in zip(parts, scores, strict=True)}
    if len(parts) == 1:
        overall = {key: tables[parts[0].name][key] for key in ("methods", "pairs")}
    else:
        overall = _across_tables(parts, scores, tables, labels)
    return overall | {
        "verdict": verdict(overall["methods"], overall["pairs"], len(tables)),
        "failed": failed,
        "scoring": " / ".join(dict.fromkeys(table["scoring"] for table in tables.values())),
        "tables": tables,
    }


def _scores(part: TableComparison) -> dict[str, Floats]:
    """Each method's held-out scores, in the splits where the score is defined for all."""
    matrix = np.array(
        [[record["score"] for record in records] for records in part.records.values()], float
    )
    defined = np.isfinite(matrix).all(axis=0)
    if defined.sum() < 2:
        raise DataError(
            f"{part.scoring.name} is undefined on nearly every held-out part of {part.name}. "
            "Use fewer folds or another scoring."
        )
    if not defined.all():
        part.notes.append(
            f"The score is undefined in {(~defined).sum()} outer splits, which are left out."
        )
    return dict(zip(part.records, matrix[:, defined], strict=True))


def _one_table(part: TableComparison, scores: dict[str, Floats]) -> Summary:
    methods, n_columns = {}, len(part.data.columns)
    for label, records in part.records.items():
        means = {key: float(np.mean([each[key] for each in records])) for key in _AVERAGED}
        score = float(scores[label].mean())
        methods[label] = {
            "score": score,
            "interval": _interval([part], [scores[label]]),
            **means,
            "gap": means["search_score"] - score,
            "stability": significance.stability(masks_of(records, n_columns)),
        }
        if n_failures := sum(record["failures"] for record in records):
            part.notes.append(f"{n_failures:,} of the candidates of {label} failed.")
    methods = _best_first(methods, lambda method: -method["score"])
    test = partial(significance.corrected_t_test, overlap=part.overlap)
    first = next(iter(part.records.values()))
    pairs = _pairs({label: scores[label] for label in methods}, test)
    return {
        "methods": methods,
        "pairs": pairs,
        "verdict": verdict(methods, pairs),
        "n_rows": len(part.data),
        "n_features": n_columns,
        "n_splits": len(part.splits),
        "task": part.data.task,
        "scoring": part.scoring.name,
        "estimators": dict(Counter(record["estimator"] for record in first).most_common()),
        "budgets": sorted({record["budget"] for record in first}),
        "excluded": part.table.excluded,
        "notes": list(dict.fromkeys(part.notes)),
    }


def _across_tables(
    parts: Sequence[TableComparison],
    scores: list[dict[str, Floats]],
    tables: dict[str, Summary],
    labels: list[str],
) -> Summary:
    means = np.array([[each[label].mean() for label in labels] for each in scores])
    methods = {}
    for label, rank in zip(labels, significance.mean_ranks(means).tolist(), strict=True):
        rows = [table["methods"][label] for table in tables.values()]
        methods[label] = {
            key: float(np.mean([row[key] for row in rows]))
            for key in ("score", *_AVERAGED, "gap", "stability")
        } | {"interval": _interval(parts, [each[label] for each in scores]), "rank": rank}
    methods = _best_first(methods, lambda method: method["rank"])
    friedman = significance.friedman_test(means)
    by_label = {label: means[:, labels.index(label)] for label in methods}
    pairs = _pairs(by_label, significance.wilcoxon_test)
    for pair in pairs:
        # Mean ranks depend on the other methods, so they can point against a pair's own test.
        agrees = significance.leans_positive(by_label[pair["a"]] - by_label[pair["b"]])
        pair["clear"] &= agrees and (friedman is None or friedman < significance.ALPHA)
    return {"methods": methods, "pairs": pairs, "friedman_p_value": friedman}


def _best_first(methods: Summary, standing: Callable[[Summary], float]) -> Summary:
    def key(label: str) -> tuple[float, float]:
        return round(standing(methods[label]), significance.DECIMALS), methods[label]["size"]

    return {label: methods[label] for label in sorted(methods, key=key)}


def _pairs(scores: dict[str, Floats], test: Callable[[Floats], float]) -> list[Summary]:
    differences = {(a, b): scores[a] - scores[b] for a, b in combinations(scores, 2)}
    p_values = significance.holm(np.array([test(each) for each in differences.values()]))
    return [
        {
            "a": a,
            "b": b,
            "difference": float(each.mean()),
            "p_value": p_value,
            "clear": p_value < significance.ALPHA,
        }
        for ((a, b), each), p_value in zip(differences.items(), p_values.tolist(), strict=True)
    ]


def _interval(parts: Sequence[TableComparison], scores: list[Floats]) -> list[float]:
    middle = float(np.mean([each.mean() for each in scores]))
    margin = significance.margin(scores, [part.overlap for part in parts])
    limits = np.array([_limits(part.scoring) for part in parts]).mean(axis=0)
    return list(np.clip([middle - margin, middle + margin], *limits).tolist())


def _limits(scoring: Scoring) -> tuple[float, float]:
    """The lowest and highest value that a score can take."""
    if scoring.metric is None:
        return -np.inf, np.inf
    if scoring.name.startswith("neg_"):
        return -np.inf, 0
    return scoring.metric.lowest, 1


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, FeatsiftError) else f"{type(error).__name__}: {error}"
