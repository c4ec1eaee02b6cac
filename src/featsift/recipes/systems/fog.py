"""An FFNN against an LSTM on balanced rows, then the FFNN spread over fog nodes by averaging."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from sklearn.base import clone

from featsift._core.arrays import Ints
from featsift.classifiers.networks import FFNNClassifier, LSTMClassifier, Network
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.recipes.base import Findings, NeuralRecipe
from featsift.recipes.fold import Fold, undersampled
from featsift.recipes.simulations.federation import equal_shards, federate, skewed_shards
from featsift.search_spaces.published import FFNN_HYPERBAND

type Deal = Callable[[Ints, int, int, np.random.Generator], list[list[Ints]]]

SHARDS: dict[str, Deal] = {"equal": equal_shards, "skewed": skewed_shards}
# The paper's FFNN and LSTM for each of its data sets. Other tables get NSL-KDD's.
ARCHITECTURES: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
    "nsl-kdd": (
        {"units": [48, 128, 88, 188], "dropout": [0.25, 0.45, 0.25, 0.3]},
        {"units": [50, 100, 200, 100, 50]},
    ),
    "bot-iot": ({"units": [100, 50, 100], "dropout": 0.0}, {"units": [100, 64, 32]}),
}
VALIDATION = 0.1
HYPERBAND_EPOCHS, HYPERBAND_ROWS = 27, 10_000


class Fog(NeuralRecipe):
    presets = ("nsl-kdd", "bot-iot")
    row_visits, most_epochs = 600_000, 30

    learning_rate: PositiveFloat = 0.004
    undersample: bool = True
    hyperband: bool = False
    hyperband_budget: PositiveInt = 40
    nodes: list[Annotated[int, Field(ge=1, le=1000)]] = Field([1, 3, 5, 7, 9])
    devices: int = Field(5, ge=1, le=1000)
    shards: list[Literal["equal", "skewed"]] = Field(["equal", "skewed"])

    def run(self, fold: Fold) -> Findings:
        train, validation = map(
            fold.train.take, Splitter(fold.train, fold.seed).holdout(VALIDATION)
        )
        if self.undersample:
            train = undersampled(train, fold.seed)

        training = self.training(fold, len(train))
        sizes, lstm_sizes = ARCHITECTURES.get(fold.table.preset or "", ARCHITECTURES["nsl-kdd"])
        params = training | sizes
        if self.hyperband:
            params |= self._hyperband(fold, train, params)
        ffnn, lstm = FFNNClassifier(**params), LSTMClassifier(**training | lstm_sizes)

        # Central training is a federation of one node.
        plans: dict[str, tuple[Network, int, str]] = {
            "central ffnn": (ffnn, 1, "equal"),
            "central lstm": (lstm, 1, "equal"),
        }
        for shards in self.shards:
            plans |= {f"{n} nodes, {shards}": (ffnn, n, shards) for n in self.nodes if n > 1}
        federated = partial(self._federated, train, validation, fold.seed)
        trained = {
            name: fold.stored(f"Training: {name}", partial(federated, *plan))
            for name, plan in plans.items()
        }
        return Findings(
            model=trained["central ffnn"][0],
            estimator="ffnn",
            params=params,
            scores={name: fold.score(model) for name, (model, _, _) in trained.items()},
            figures={"training_rows": len(train), "rounds": training["epochs"]},
            plots={
                "rounds": {name: curve for name, (_, curve, _) in trained.items()},
                "shards": {name: rows for name, (_, _, rows) in trained.items()},
            },
        )

    def _hyperband(self, fold: Fold, train: Dataset, params: dict[str, Any]) -> dict[str, Any]:
        longest: dict[str, Any] = {"epochs": self.epochs or HYPERBAND_EPOCHS}
        depth: dict[str, Any] = {"n_layers": len(params["units"])}
        return depth | fold.tune(
            "Tuning by Hyperband",
            train,
            FFNNClassifier(**params | longest | depth),
            FFNN_HYPERBAND,
            tuner="tpe",
            budget=self.hyperband_budget,
            max_rows=HYPERBAND_ROWS,
        )

    def _federated(
        self,
        train: Dataset,
        validation: Dataset,
        seed: int,
        network: Network,
        n_nodes: int,
        shards: str,
    ) -> tuple[SubsetModel, list[float], list[list[int]]]:
        """The cloud's model, its validation accuracy by round, and each device's number of rows."""
        model = SubsetModel(clone(network).set_params(epochs=0), train.columns)
        model.fit(train.frame, train.labels).set_params(estimator=network)
        X, y = model.inputs(train.frame), np.unique(train.y, return_inverse=True)[1]
        dealt = SHARDS[shards](y, n_nodes, self.devices, np.random.default_rng(seed))
        curve = [
            model.score(validation.frame, validation.labels)
            for _ in federate(model.estimator_, X, y, dealt, network.epochs)
        ]
        return model, curve, [[len(rows) for rows in node] for node in dealt]
