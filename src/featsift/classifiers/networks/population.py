"""Networks as evaluators: many column subsets through one compiled network."""

import copy
import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from joblib import cpu_count

from featsift._core.arrays import Array, Bools, Floats, Folds, Ints, Params
from featsift._core.devices import jax_device
from featsift._core.threads import thread_map
from featsift.classifiers.base import Rows
from featsift.classifiers.networks.blueprint import Blueprint, Member
from featsift.classifiers.networks.compiled import compiled
from featsift.classifiers.networks.inputs import Preparation
from featsift.classifiers.networks.training import probabilities

# A `networks.base.Network`, which imports this module.
type Network = Any


class PopulationPredictor:
    """Trains candidates side by side on masked inputs, padded to a fixed width."""

    threaded = False

    def __init__(self, model: Network, rows: Rows, folds: Folds) -> None:
        self.model, self.rows, self.folds = model, rows, folds
        self.width = model._population_width()
        self.n_jobs = cpu_count()
        """Threads that train groups side by side. The predictions do not depend on it."""
        self._prepared: dict[str, tuple[Preparation, Array]] = {}
        self._plan(np.ones(rows.X.shape[1], dtype=bool), {})

    def __call__(self, masks: Bools, params: Sequence[Params]) -> Floats:
        plans = [self._plan(mask, each) for mask, each in zip(masks, params, strict=True)]
        alike = defaultdict(list)
        for candidate, (model, blueprint, _) in enumerate(plans):
            shared = (model.scaling, model.class_weight, model.random_state, model.device)
            alike[json.dumps(blueprint), model.patience is None, shared].append(candidate)
        ends = np.cumsum([len(test) for _, test in self.folds])
        outputs = np.empty((len(masks), ends[-1], self.rows.n_classes))

        def fill(job: tuple[list[int], int]) -> None:
            candidates, fold = job
            model, blueprint, _ = plans[candidates[0]]
            training, test = self.folds[fold]
            members = [plans[candidate][2] for candidate in candidates]
            predicted = self._predict(model, blueprint, members, training, test)
            outputs[candidates, ends[fold] - len(test) : ends[fold]] = predicted

        jobs = []
        for candidates in alike.values():
            width = plans[candidates[0]][0]._population_width()
            groups = [candidates[at : at + width] for at in range(0, len(candidates), width)]
            jobs += list(product(groups, range(len(self.folds))))
        # One small network cannot keep several cores busy, but several at once can.
        thread_map(fill, jobs, self.n_jobs)
        return outputs

    def _plan(self, mask: Bools, params: Params) -> tuple[Network, Blueprint, Member]:
        model = copy.copy(self.model).set_params(**params)
        member = model._member(mask)
        if model.scaling not in self._prepared:
            preparation = model._prepare(self.rows)
            self._prepared[model.scaling] = preparation, model._encode(self.rows.X, preparation)
        n_training = len(self.folds[0][0])
        blueprint = model._blueprint(self.rows, self._prepared[model.scaling][0], n_training)
        return model, blueprint, member

    def _predict(
        self,
        model: Network,
        blueprint: Blueprint,
        members: list[Member],
        training: Ints,
        test: Ints,
    ) -> Floats:
        padded = members + members[-1:] * (model._population_width() - len(members))
        inputs = self._prepared[model.scaling][1]
        trained = model._train_afresh(blueprint, padded, inputs, self.rows, training, logging.DEBUG)
        masks = np.array([member.mask for member in padded])
        network, device = compiled(blueprint), jax_device(model.device)
        return probabilities(network, trained.weights, masks, inputs[test], device)[: len(members)]
