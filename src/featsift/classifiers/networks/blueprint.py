"""What a network's options come to: the part that is compiled, and the part that is not."""

from dataclasses import dataclass
from typing import Any, TypedDict

from featsift._core.arrays import Bools

SCHEDULES = ("constant", "cosine")
OPTIMIZERS = ("adam", "sgd")


class Blueprint(TypedDict):
    """Networks with equal blueprints share their compiled functions."""

    architecture: str
    options: dict[str, Any]
    n_columns: int
    input_dtype: str
    optimizer: str
    batch_size: int


@dataclass(frozen=True)
class Member:
    """How one network of a population trains."""

    mask: Bools
    epochs: int
    patience: int | None
    learning_rate: float
    schedule: str
    dropout: list[float]
