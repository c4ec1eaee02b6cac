"""What result.json holds for each kind of run. Keys beyond these may come and go."""

from typing import Any, NotRequired, TypedDict

type Metrics = dict[str, float | None]


class Split(TypedDict):
    kind: str
    folds: int
    search_rows: int
    held_out_rows: int


class FrontPoint(TypedDict):
    n_features: int
    search_score: float
    features: list[str]
    params: dict[str, Any]


class Summary(TypedDict):
    """Of a study or a recipe."""

    features: list[str]
    params: dict[str, Any]
    n_rows: int
    n_features: int
    excluded: dict[str, str]
    data: str
    target: str
    task: str
    protocol: Split
    method: str
    estimator: str
    scoring: str
    evaluations: int
    replayed: int
    seconds: float
    search_score: float | None
    holdout: Metrics
    all_features: Metrics
    intervals: NotRequired[dict[str, list[float | None]]]
    baseline: NotRequired[Metrics]
    positive: Any
    pareto: list[FrontPoint]
    notes: list[str]
    interrupted: bool


class ComparisonSummary(TypedDict):
    methods: dict[str, dict[str, Any]]
    pairs: list[dict[str, Any]]
    tables: dict[str, dict[str, Any]]
    failed: dict[str, str]
    verdict: str
    scoring: str
    seconds: float


class ColumnRecord(TypedDict):
    column: str
    q_value: float
    relevant: bool
    p_value: float
    effect: str | None
    partner: str | None
    goes_with: str | None


class DiscoverySummary(TypedDict):
    features: list[str]
    fdr: float
    data: str
    target: str
    n_rows: int
    n_groups: int | None
    n_features: int
    excluded: dict[str, str]
    notes: list[str]
    columns: list[ColumnRecord]


_SHAPES = {"comparison": ComparisonSummary, "discovery": DiscoverySummary}


def check_summary(content: Any, kind: str) -> None:
    """Raise `ValueError`, naming the first key that is missing or of the wrong type."""
    from pydantic import TypeAdapter, ValidationError

    try:
        TypeAdapter(_SHAPES.get(kind, Summary)).validate_python(content, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}") from None
