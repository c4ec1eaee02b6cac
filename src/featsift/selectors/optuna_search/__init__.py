"""Optuna's samplers as selection methods, and as a tuning stage on fixed columns."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import optuna
from optuna.trial import TrialState, create_trial

from featsift._core.checks import is_whole, whole_number
from featsift.errors import OptionError
from featsift.search.method import Method
from featsift.search_spaces import BoundSpace
from featsift.selectors.optuna_search.coding import ParamCoding
from featsift.selectors.optuna_search.trials import Trials, evaluate, names_of

if TYPE_CHECKING:
    from featsift.search.search import Search


# Hyperband hashes this name to put trials in brackets, so it must not vary.
_STUDY_NAME = "featsift"
_REDUCTION_FACTOR = 3
_GRID_BATCH = 64


class _OptunaMethod(Method):
    tunes_params: ClassVar[bool] = True


@dataclass(frozen=True)
class Grid(_OptunaMethod):
    """Visit each valid candidate once, smallest subsets first, as far as the budget reaches."""

    exhaustive: ClassVar[bool] = True

    def check_space(self, space: BoundSpace) -> None:
        for name in space.continuous:
            raise OptionError(
                f"A grid cannot list the values of params.{name} = {space.ranges[name]}. "
                "Give it a step, list its values, or use 'tpe'."
            )

    def run(self, search: Search) -> None:
        space = search.space
        study = _new_study(search, ["fitness"], optuna.samplers.RandomSampler(search.seed))
        coding = ParamCoding(space)
        candidates = space.candidates(space.subsets())
        while batch := list(islice(candidates, min(_GRID_BATCH, max(search.remaining, 1)))):
            if search.remaining <= 0:
                search.note("The budget ran out before the end of the grid. Raise it to finish.")
                return
            for (mask, params), fitness in zip(batch, evaluate(search, batch), strict=True):
                trial = create_trial(
                    state=TrialState.COMPLETE if np.isfinite(fitness) else TrialState.FAIL,
                    value=float(fitness) if np.isfinite(fitness) else None,
                    params=coding.encode(params),
                    distributions=coding.distributions,
                    user_attrs={"features": names_of(space, mask)},
                )
                study.add_trial(trial)


@dataclass(frozen=True)
class TPE(_OptunaMethod):
    """Optuna's tree-structured Parzen estimator, asked for `batch_size` trials at a time.

    With `hyperband`, an estimator that has an `epochs` parameter is first fitted for a few epochs,
    and only promising trials get them all. Each fit counts against the budget.
    """

    batch_size: int = 4
    hyperband: bool = True

    def run(self, search: Search) -> None:
        space = search.space
        whole_number("batch_size", self.batch_size)
        epochs = space.fixed.get("epochs", search.estimator.get_params().get("epochs"))
        rungs, pruner = [], None
        if self.hyperband and is_whole(epochs) and "epochs" not in space.ranges:
            powers = (_REDUCTION_FACTOR**power for power in range(int(epochs).bit_length()))
            # A rung close to the full number of epochs would save nothing.
            rungs = [rung for rung in powers if 2 * rung <= epochs]
        if rungs:
            pruner = optuna.pruners.HyperbandPruner(1, int(epochs), _REDUCTION_FACTOR)
        sampler = optuna.samplers.TPESampler(seed=search.seed)
        study = _new_study(search, ["fitness"], sampler, pruner)
        Trials(search, space, study, self.batch_size, rungs).run()


@dataclass(frozen=True)
class NSGA2(_OptunaMethod):
    """Optuna's NSGA-II, on two objectives: fitness, and the subset's size or cost."""

    population_size: int = 30

    def run(self, search: Search) -> None:
        space = search.space
        whole_number("population_size", self.population_size, 2)
        sampler = optuna.samplers.NSGAIISampler(
            population_size=self.population_size, seed=search.seed
        )
        objectives = ["fitness", "size" if space.costs is None else "cost"]
        study = _new_study(search, objectives[: 2 if len(space.free) else 1], sampler)
        Trials(search, space, study, self.population_size, rungs=[]).run()


def _new_study(
    search: Search,
    objectives: list[str],
    sampler: optuna.samplers.BaseSampler,
    pruner: optuna.pruners.BasePruner | None = None,
) -> optuna.Study:
    with _unannounced():
        study = optuna.create_study(
            study_name=_STUDY_NAME,
            sampler=sampler,
            pruner=pruner,
            directions=["minimize"] * len(objectives),
        )
    study.set_user_attr("objectives", objectives)
    search.optuna_studies.append(study)
    return study


@contextmanager
def _unannounced() -> Iterator[None]:
    """Drop Optuna's note that our study exists, and leave the user's verbosity alone."""

    def is_not_ours(record: logging.LogRecord) -> bool:
        return not record.getMessage().endswith(_STUDY_NAME)

    logger = logging.getLogger(optuna.storages.InMemoryStorage.__module__)
    logger.addFilter(is_not_ours)
    try:
        yield
    finally:
        logger.removeFilter(is_not_ours)
