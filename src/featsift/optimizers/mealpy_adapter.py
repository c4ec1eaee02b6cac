"""Any mealpy optimizer, by ask and tell.

mealpy owns its loop, so it runs in a thread that pauses whenever it wants points scored.
"""

import inspect
import json
import math
import threading
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from queue import SimpleQueue
from typing import Any

import numpy as np
from numpy.random import Generator

from featsift._core.arrays import Floats
from featsift._core.checks import one_of
from featsift.errors import OptionError, SearchError, import_extra, unknown_name

# Some classes check their own settings against the number of epochs, and mealpy caps it.
_FEWEST_EPOCHS, _MOST_EPOCHS = 10, 100_000
# mealpy does arithmetic on fitness, which inf would turn into NaN.
_FAILED = 1e6

# Opens the status of a class that is refused only by its own check of its options.
NEEDS_OPTIONS = "its default options do not suit a small search"


def mealpy_status() -> dict[str, str | None]:
    """For each surveyed mealpy class, the reason it cannot be used, or None if it works."""
    survey = json.loads(files(__package__).joinpath("mealpy_status.json").read_text("utf-8"))
    return dict(survey["classes"])


@dataclass(frozen=True, init=False)
class Mealpy:
    """The mealpy optimizer class called `name`, built with `options`.

    `pop_size` is 30 unless given, and `epoch` follows from the budget.
    """

    name: str
    options: dict[str, Any] = field(hash=False)

    def __init__(self, name: str, /, **options: Any) -> None:
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "options", options)

    @property
    def population_size(self) -> int:
        size: int = self.options.get("pop_size", 30)
        return size

    def for_budget(self, n_evaluations: int) -> Mealpy:
        epochs = math.ceil(n_evaluations / self.population_size) - 1
        epochs = min(max(epochs, _FEWEST_EPOCHS), _MOST_EPOCHS)
        return type(self)(self.name, **{"epoch": epochs} | self.options)

    def init(self, start: Floats, rng: Generator) -> _Run:
        return _Run(self._solver(), start, seed=int(rng.integers(2**32)))

    def ask(self, state: _Run, progress: float, rng: Generator) -> Floats:
        return state.ask()

    def tell(self, state: _Run, positions: Floats, fitness: Floats, rng: Generator) -> _Run:
        state.tell(positions, np.fmin(fitness, _FAILED))
        return state

    def close(self, state: _Run) -> None:
        state.close()

    def known_fault(self) -> str | None:
        """Why the survey of mealpy's classes ruled this one out."""
        return mealpy_status().get(self.name)

    def _solver(self) -> Any:
        classes = mealpy_classes()
        one_of("mealpy optimizer", self.name, classes)
        fault = self.known_fault()
        if fault and not fault.startswith(NEEDS_OPTIONS):
            raise OptionError(
                f"mealpy's {self.name} cannot be used: {fault}. "
                "Choose another: `featsift list` shows those that work."
            )
        known = set(inspect.signature(classes[self.name]).parameters) - {"kwargs"}
        for option in self.options.keys() - known - {"epoch"}:
            raise OptionError(unknown_name(f"{self.name} option", option, sorted(known)))
        try:
            solver = type(self.name, (_Scoring, classes[self.name]), {})
            return solver(**{"pop_size": self.population_size} | self.options)
        except (TypeError, ValueError) as error:
            raise OptionError(
                f"mealpy's {self.name} rejects the options {self.options}: {error} "
                f"Set that one with featsift.optimizers.Mealpy({self.name!r}, ...)."
            ) from error


@cache
def mealpy_classes() -> dict[str, type]:
    return dict(sorted(import_extra("mealpy", "mealpy").get_all_optimizers(verbose=False).items()))


class _Scoring:
    """Replaces the two methods through which a mealpy optimizer scores points."""

    nfe_counter: int
    featsift_run: _Run

    def get_target(self, solution: Floats, counted: bool = True) -> Any:
        self.nfe_counter += counted
        return self.featsift_run.score([solution])[0]

    def update_target_for_population(self, pop: list[Any]) -> list[Any]:
        targets = self.featsift_run.score([agent.solution for agent in pop])
        for agent, target in zip(pop, targets, strict=True):
            agent.target = target
        self.nfe_counter += len(pop)
        return pop


class _Closed(BaseException):
    """Unwinds mealpy's loop. It is no Exception, so that mealpy cannot catch it."""


class _Run:
    """One call of `solve`. The caller and its thread take turns, so results repeat."""

    def __init__(self, solver: Any, start: Floats, seed: int) -> None:
        self._solver, self._start, self._seed = solver, start, seed
        self._start_fitness: dict[bytes, float] = {}
        self._batches: SimpleQueue[Floats | Exception] = SimpleQueue()
        self._answers: SimpleQueue[tuple[Floats, Floats] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._solve, name="featsift-mealpy", daemon=True)
        solver.featsift_run = self

    def ask(self) -> Floats:
        if self._thread.ident is None:
            return self._start.copy()
        batch = self._batches.get()
        if isinstance(batch, Exception):
            raise SearchError(
                f"mealpy's {self._solver.name} failed with {type(batch).__name__}: {batch}. "
                "Try other options or another optimizer."
            ) from batch
        return batch

    def tell(self, positions: Floats, fitness: Floats) -> None:
        if self._thread.ident is not None:
            self._answers.put((positions.copy(), fitness))
            return
        # mealpy scores its first agents one by one. They are answered from this one batch.
        self._start = positions.copy()
        self._start_fitness = dict(zip(map(np.ndarray.tobytes, positions), fitness, strict=True))
        self._thread.start()

    def close(self) -> None:
        if self._thread.ident is not None:
            self._answers.put(None)
            self._thread.join()

    def score(self, solutions: list[Floats]) -> list[Any]:
        from mealpy.utils.target import Target

        if not solutions:
            return []
        asked = np.array(solutions, dtype=np.float64).reshape(len(solutions), -1)
        if len(asked) == 1 and asked.tobytes() in self._start_fitness:
            return [Target(float(self._start_fitness[asked.tobytes()]), [1.0])]
        self._batches.put(np.nan_to_num(asked).clip(0, 1))
        answer = self._answers.get()
        if answer is None:
            raise _Closed
        positions, fitness = answer
        for solution, position in zip(solutions, positions, strict=True):
            solution[:] = position
        return [Target(value, [1.0]) for value in fitness.tolist()]

    def _solve(self) -> None:
        from mealpy import FloatVar

        n_dims = self._start.shape[1]
        problem = {"bounds": FloatVar(lb=[0.0] * n_dims, ub=[1.0] * n_dims), "log_to": None}
        try:
            with np.errstate(all="ignore"):
                self._solver.solve(
                    problem, mode="swarm", starting_solutions=self._start.copy(), seed=self._seed
                )
            self._batches.put(self._start[:0])
        except _Closed:
            pass
        except Exception as error:
            self._batches.put(error)
