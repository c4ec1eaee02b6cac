"""From each method's record in each split to means, tests and a verdict."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from featsift.arrays import Floats
from featsift.errors import DataError, FeatsiftError, SearchError
from featsift.evaluation.scoring import Scoring
from featsift.runs import significance
from featsift.runs.comparison_result import masks_of
from featsift.runs.comparison_splits import Contest
from featsift.runs.comparison_verdict import verdict

type Summary = dict[str, Any]
_AVERAGED = ("size", "evaluations", "seconds", "search_score")


def summarise(contests: Sequence[Contest]) -> Summary:
    """The content of result.json. Methods are in order, best first."""
    failed = {
        label: _cause(error) + (f" (on {contest.name})" if len(contests) > 1 else "")
        for contest in reversed(contests)
        for label, error in contest.failures.items()
    }
    labels = [label for label in contests[0].records if label not in failed]
    if not labels:
        label, cause = next(iter(failed.items()))
        raise SearchError(f"Every method failed. The first was {label}: {cause}")
    scores = [_scores(contest) for contest in contests]
    tables = {
        contest.name: _one_table(contest, each)
        for contest, each in zip(contests, scores, strict=True)
    }
    if len(contests) == 1:
        overall = {key: tables[contests[0].name][key] for key in ("methods", "pairs")}
    else:
        overall = _across_tables(contests, scores, tables, labels)
    return overall | {
        "verdict": verdict(overall["methods"], overall["pairs"], len(tables)),
        "failed": failed,
        "scoring": " / ".join(dict.fromkeys(table["scoring"] for table in tables.values())),
        "tables": tables,
    }


def _scores(contest: Contest) -> dict[str, Floats]:
    """Each method's held-out scores, in the splits where the score is defined for all."""
    matrix = np.array(
        [[record["score"] for record in records] for records in contest.records.values()], float
    )
    defined = np.isfinite(matrix).all(axis=0)
    if defined.sum() < 2:
        raise DataError(
            f"{contest.scoring.name} is undefined on nearly every held-out part of {contest.name}. "
            "Use fewer folds or another scoring."
        )
    if not defined.all():
        contest.notes.append(
            f"The score is undefined in {(~defined).sum()} outer splits, which are left out."
        )
    return dict(zip(contest.records, matrix[:, defined], strict=True))


def _one_table(contest: Contest, scores: dict[str, Floats]) -> Summary:
    methods, n_columns = {}, len(contest.data.columns)
    for label, records in contest.records.items():
        means = {key: float(np.mean([each[key] for each in records])) for key in _AVERAGED}
        score = float(scores[label].mean())
        methods[label] = {
            "score": score,
            "interval": _interval([contest], [scores[label]]),
            **means,
            "gap": means["search_score"] - score,
            "stability": significance.stability(masks_of(records, n_columns)),
        }
        if n_failures := sum(record["failures"] for record in records):
            contest.notes.append(f"{n_failures:,} of the candidates of {label} failed.")
    methods = _best_first(methods, lambda method: -method["score"])
    test = partial(significance.corrected_t_test, overlap=contest.overlap)
    first = next(iter(contest.records.values()))
    pairs = _pairs({label: scores[label] for label in methods}, test)
    return {
        "methods": methods,
        "pairs": pairs,
        "verdict": verdict(methods, pairs),
        "n_rows": len(contest.data),
        "n_features": n_columns,
        "n_splits": len(contest.splits),
        "task": contest.data.task,
        "scoring": contest.scoring.name,
        "estimators": dict(Counter(record["estimator"] for record in first).most_common()),
        "budgets": sorted({record["budget"] for record in first}),
        "excluded": contest.table.excluded,
        "notes": list(dict.fromkeys(contest.notes)),
    }


def _across_tables(
    contests: Sequence[Contest],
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
        } | {"interval": _interval(contests, [each[label] for each in scores]), "rank": rank}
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


def _interval(contests: Sequence[Contest], scores: list[Floats]) -> list[float]:
    middle = float(np.mean([each.mean() for each in scores]))
    margin = significance.margin(scores, [contest.overlap for contest in contests])
    limits = np.array([_limits(contest.scoring) for contest in contests]).mean(axis=0)
    return list(np.clip([middle - margin, middle + margin], *limits).tolist())


def _limits(scoring: Scoring) -> tuple[float, float]:
    """The lowest and highest value that a score can take."""
    if scoring.metric is None:
        return -np.inf, np.inf
    if scoring.name.startswith("neg_"):
        return -np.inf, 0
    return {"r2": -np.inf, "mcc": -1, "ovr_mcc": -1, "kappa": -1}.get(scoring.metric, 0), 1


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, FeatsiftError) else f"{type(error).__name__}: {error}"
