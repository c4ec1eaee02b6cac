"""What a recipe is: checked settings, and a `run` that builds the system and scores it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, ValidationError

from featsift._core.checks import one_of
from featsift._core.devices import import_jax
from featsift.errors import OptionError
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.recipes.fold import Fold
from featsift.tables import Table


@dataclass(frozen=True, kw_only=True)
class Findings:
    model: SubsetModel
    """The headline model."""
    estimator: str
    method: str = "all"
    params: Mapping[str, Any] = field(default_factory=dict)
    scores: dict[str, HeldOut]
    """Each model's held-out predictions, the headline model's first."""
    on_all_columns: str | None = None
    """Which of `scores` uses every column, if the headline model does not."""
    merged_labels: Mapping[Any, Any] = field(default_factory=dict)
    """The table's labels to the headline model's, where they differ."""
    figures: dict[str, Any] = field(default_factory=dict)
    """For result.json."""
    plots: dict[str, Any] = field(default_factory=dict)
    """For the report."""


class Recipe(BaseModel):
    """A published system. Its fields are the settings that `--set` changes."""

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False)

    presets: ClassVar[tuple[str, ...]]
    """The data sets that the recipe is meant for."""
    labels: ClassVar[tuple[str, ...]] = ("binary",)
    """A preset's groupings, of which the first that the files allow is the default."""

    holdout: float = Field(0.2, gt=0, lt=1)
    max_rows: int | None = Field(None, ge=50)

    @classmethod
    def configured(cls, settings: Mapping[str, Any]) -> Self:
        for name in settings:
            one_of("setting", name, cls.model_fields)
        try:
            return cls(**settings)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise OptionError(
                f"The setting {name} cannot be {settings[name]!r}. {first['msg']}."
            ) from None

    def check(self) -> None:
        """Raise for anything that would stop the run later."""

    def clean(self, table: Table) -> Table:
        """Drop rows before the split. Nothing here may learn from the rows."""
        return table

    def run(self, fold: Fold) -> Findings:
        raise NotImplementedError


class NeuralRecipe(Recipe):
    row_visits: ClassVar[int]
    """With `epochs` unset, each network sees about this many rows, whatever the table's length."""
    most_epochs: ClassVar[int]

    epochs: PositiveInt | None = None
    batch_size: PositiveInt = 128
    learning_rate: PositiveFloat = 0.003
    schedule: Literal["cosine", "constant"] = "cosine"
    scaling: Literal["quantile", "minmax", "standard"] = "quantile"

    def check(self) -> None:
        import_jax()

    def training(self, fold: Fold, n_rows: int) -> dict[str, Any]:
        """The arguments that every network takes. A fixed schedule needs no early stopping."""
        affordable = int(np.clip(round(self.row_visits / n_rows), 2, self.most_epochs))
        return {
            "epochs": self.epochs or affordable,
            "batch_size": self.batch_size,
            "learning_rate": self.learning_rate,
            "schedule": self.schedule,
            "scaling": self.scaling,
            "patience": None,
            "device": fold.device,
            "random_state": fold.seed,
        }
