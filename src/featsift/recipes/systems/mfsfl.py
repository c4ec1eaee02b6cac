"""Henry gas solubility optimization around ANFIS picks the columns, then bats tune an ANFIS."""

from typing import Any, Literal

from pydantic import Field, PositiveInt

from featsift.classifiers.anfis.model import ANFISClassifier
from featsift.recipes.base import Findings, Recipe
from featsift.recipes.fold import Fold, capped_classes
from featsift.search_spaces import SearchSpace

SEARCH_RULES, SEARCH_FOLDS = 8, 3


class MFSFL(Recipe):
    presets = ("n-baiot", "cic")
    labels = ("attack", "binary")

    holdout: float = Field(0.3, gt=0, lt=1)
    rows_per_class: int | None = Field(20_000, ge=10)
    max_features: PositiveInt = 32
    budget: PositiveInt = 300
    search_rows: int = Field(5000, ge=20)
    rules: PositiveInt = 16
    membership: Literal["gaussian", "bell"] = "gaussian"
    scaling: Literal["quantile", "minmax", "standard"] | None = None

    def run(self, fold: Fold) -> Findings:
        most = self.rows_per_class or len(fold.train)
        train = fold.train.take(capped_classes(fold.train.y, most, fold.seed))
        if len(train) < len(fold.train):
            fold.notes.append(f"Trained on at most {most:,} rows of each class.")
        # The paper's z-scores suit N-BaIoT. Flow counts have tails that need quantiles.
        usual = "standard" if fold.table.preset == "n-baiot" else "quantile"
        shared: dict[str, Any] = {"membership": self.membership, "scaling": self.scaling or usual}
        shared["random_state"] = fold.seed

        selection = fold.select(
            "Selecting columns by HGSO", train, method="hgso",
            estimator=ANFISClassifier(n_rules=SEARCH_RULES, **shared), cv=SEARCH_FOLDS,
            budget=self.budget, max_rows=self.search_rows, device=fold.device,
            space=SearchSpace(max_features=self.max_features),
        )  # fmt: skip

        params: dict[str, Any] = shared | {"n_rules": self.rules, "tuning": "bat"}
        tuned, untuned = ANFISClassifier(**params), ANFISClassifier(n_rules=self.rules, **shared)
        models = {
            "bat-tuned anfis": fold.fit("Tuning by bats", tuned, train, selection.features),
            "untuned anfis": fold.fit("Fitting untuned", untuned, train, selection.features),
            "no selection": fold.fit("Fitting on all columns", untuned, train),
        }
        headline = models["bat-tuned anfis"]
        return Findings(
            model=headline,
            estimator="anfis",
            method="hgso",
            params=params,
            scores={name: fold.score(model) for name, model in models.items()},
            on_all_columns="no selection",
            figures={"rules": headline.estimator_.n_rules_},
        )
