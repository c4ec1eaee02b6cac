"""Cooperative detection: fuzzy feature selection, and CNNs that vote along a flow's path."""

import copy
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from featsift._core.arrays import Bools, Ints
from featsift.classifiers.networks import CNNClassifier
from featsift.classifiers.voting import WeightedVoting
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.held_out import HeldOut
from featsift.evaluation.models.subset_model import SubsetModel
from featsift.recipes.base import Findings, NeuralRecipe
from featsift.recipes.fold import Fold, undersampled
from featsift.recipes.simulations import mobile_network
from featsift.search.method import Method
from featsift.search.search import Search
from featsift.search_spaces import SearchSpace
from featsift.search_spaces.published import CNN_GRID
from featsift.selectors.befs import befs
from featsift.selectors.rankers import Fusion

COARSE_GRID = {"kernel_size": [3, 5], "filters": [8, 16], "pooling": ["max", "average"]}
GRID_ROWS = 5000


class FuzzyCNN(NeuralRecipe):
    presets = ("nsl-kdd", "unsw-nb15")
    row_visits, most_epochs = 200_000, 20

    max_features: PositiveInt = 24
    patience: PositiveInt | None = None
    undersample: bool = False
    detectors: PositiveInt = 5
    sampling: Literal["all", "bootstrap", "shards"] = "bootstrap"
    weights: Literal["accuracy", "equal"] = "accuracy"
    no_selection: bool = True
    filters: PositiveInt = 8
    second_filters: PositiveInt = 8
    kernel_size: int = Field(3, ge=1, le=15)
    batch_size: PositiveInt = 64
    learning_rate: PositiveFloat = 0.006
    scaling: Literal["quantile", "minmax"] = "quantile"
    grid_search: bool | Literal["published"] | dict[str, list[Any]] = False
    nodes: int = Field(100, ge=2, le=2000)
    duration: float = Field(30.0, gt=0, le=3600)

    def run(self, fold: Fold) -> Findings:
        train = undersampled(fold.train, fold.seed) if self.undersample else fold.train

        # Relief, information gain and ANOVA, fused by fuzzy rules, then backward elimination.
        order, fused = Fusion().ranking(train.rows, fold.seed, 1)
        selection = fold.select(
            "Eliminating columns by BEFS", train, method=_Elimination(order, self.patience),
            estimator="tree", space=SearchSpace(max_features=self.max_features), max_rows="auto",
        )  # fmt: skip
        ranked = [train.columns[column] for column in order]
        chosen = [name for name in ranked if name in selection.features]

        # Each observer's CNN reads the chosen columns as an N×101 image, in ranked order.
        params = self._cnn(fold, train, chosen)
        vote = WeightedVoting(
            [CNNClassifier(**params)] * self.detectors,
            weights=self.weights,
            sampling=None if self.sampling == "all" else self.sampling,
            positive=train.positive,
            random_state=fold.seed,
        )
        cooperative = fold.fit("Training the detectors", vote, train, chosen)
        int8 = fold.stored("Quantising to int8", lambda: _quantized(cooperative))
        scores = {
            "cooperative": fold.score(cooperative),
            "individual": fold.score(_first_detector(cooperative)),
            "int8": fold.score(int8),
        }
        if self.no_selection:
            scores["no selection"] = fold.score(
                fold.fit("Training the detectors on all columns", vote, train, ranked)
            )

        # The network splits into subnetworks as it moves, and observers on a flow's path vote.
        rng = np.random.default_rng(fold.seed)
        nodes = mobile_network.Nodes.scattered(self.nodes, rng)
        history = list(mobile_network.decompositions(nodes, self.duration))
        voters = self._voters(history, len(fold.test), rng)
        scores["along the path"] = _path_vote(cooperative, fold.test, scores["cooperative"], voters)

        counts = [len(np.unique(state.observers)) for state in history]
        return Findings(
            model=cooperative,
            estimator="cnn",
            method="fusion",
            params=params,
            scores=scores,
            on_all_columns="no selection",
            figures={
                "network": {
                    "nodes": self.nodes,
                    "simulated_seconds": self.duration,
                    "decompositions": len(history),
                    "mean_observers": np.mean(counts),
                    "mean_detectors_on_a_path": voters.sum(axis=1).mean(),
                },
                "int8": {"bytes": _weight_bytes(cooperative), "int8_bytes": _weight_bytes(int8)},
            },
            plots={
                "topology": {
                    "positions": nodes.positions.round(1),
                    "leaders": history[0].observers,
                    "role": "Observer",
                },
                "observers": [[state.start for state in history], counts],
                "ranking": dict(zip(ranked, fused[order], strict=True)),
            },
        )

    def _cnn(self, fold: Fold, train: Dataset, columns: list[str]) -> dict[str, Any]:
        sizes = self.model_dump(include={"filters", "second_filters", "kernel_size"})
        params = self.training(fold, len(train)) | sizes
        if not self.grid_search:
            return params
        grid = self.grid_search if isinstance(self.grid_search, dict) else COARSE_GRID
        return params | fold.tune(
            "Searching the CNN's grid",
            Dataset.build(train.frame[columns], train.y, task="classification"),
            CNNClassifier(**params),
            CNN_GRID if self.grid_search == "published" else grid,
            tuner="grid",
            budget=None,
            max_rows=GRID_ROWS,
        )

    def _voters(
        self, history: list[mobile_network.Decomposition], n_flows: int, rng: np.random.Generator
    ) -> Bools:
        """(flows, detectors): which detectors each flow meets. Nodes are dealt them in turn."""
        holds = np.arange(self.nodes)[:, None] % self.detectors == np.arange(self.detectors)
        voters = np.zeros((n_flows, self.detectors), dtype=bool)
        for flows, observers in mobile_network.route_flows(history, n_flows, rng):
            voters[flows] = observers @ holds
        return voters


@dataclass(frozen=True)
class _Elimination(Method):
    order: Ints
    patience: int | None

    def run(self, search: Search) -> None:
        befs(search, self.order, patience=self.patience)


def _path_vote(model: SubsetModel, test: Dataset, everyone: HeldOut, voters: Bools) -> HeldOut:
    vote, X = model.estimator_, model.inputs(test.frame)
    known = np.flatnonzero(np.isin(test.classes, model.classes_))
    outputs, chosen = np.zeros_like(everyone.outputs), np.empty_like(test.y)
    panels, panel_of = np.unique(voters, axis=0, return_inverse=True)
    for number, panel in enumerate(panels):
        flows, members = np.flatnonzero(panel_of == number), np.flatnonzero(panel).tolist()
        outputs[np.ix_(flows, known)] = vote.predict_proba(X[flows], members)
        chosen[flows] = known[vote.predict(X[flows], members)]
    return replace(everyone, outputs=outputs, chosen=chosen)


def _with_detectors(model: SubsetModel, detectors: list[Any]) -> SubsetModel:
    other = copy.copy(model)
    other.estimator_ = copy.copy(model.estimator_)
    other.estimator_.estimators_ = detectors
    return other


def _first_detector(model: SubsetModel) -> SubsetModel:
    return _with_detectors(model, model.estimator_.estimators_[:1])


def _quantized(model: SubsetModel) -> SubsetModel:
    return _with_detectors(model, [each.quantized() for each in model.estimator_.estimators_])


def _weight_bytes(model: SubsetModel) -> int:
    return int(model.estimator_.estimators_[0].weight_bytes)
