"""The evaluator: fixed folds, a cache, a budget and workers, in one place."""

import math
import time
import weakref
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Self

import joblib
import numpy as np

from featsift._core.arrays import Bools, Floats, Params, Task
from featsift._core.checks import check_jobs, positive_number, whole_number
from featsift._core.notices import shown_once
from featsift.classifiers.base import Model
from featsift.errors import OptionError, SearchError
from featsift.evaluation.archive import Archive, Key, Outcome
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.evaluation.history import History, keys_of
from featsift.evaluation.metrics.scoring import Scoring, implied_task
from featsift.evaluation.models.estimators import (
    check_params,
    configured_estimator,
    estimator_task,
    resolve_estimator,
)
from featsift.evaluation.models.fitting import weight_argument
from featsift.evaluation.workers.local import ProcessWorkers, Workers
from featsift.evaluation.workers.scorer import FoldResult, FoldScorer

# Results are recorded, and the clock and Ctrl-C are heeded, after each wave of about this long.
WAVE_SECONDS = 0.6
MAX_CHUNK_OUTPUTS = 2**21
# Twice what worker processes take to start, and the candidates to expect of an open-ended search.
PROCESSES_PAY_SECONDS, USUAL_BUDGET = 3.0, 200


class Evaluator:
    """Score column subsets by cross-validation, on folds that never change.

    >>> from sklearn.datasets import load_iris
    >>> evaluator = Evaluator(*load_iris(return_X_y=True))
    >>> evaluator.score([[True, False, False, False], [False, False, True, True]]).argmax()
    np.int64(1)

    Parameters
    ----------
    estimator : a built-in name or any scikit-learn estimator.
    scoring, cv : as in scikit-learn. A number of folds means shuffled, stratified folds that keep
        groups and identical rows together.
    budget, time_limit : the most distinct candidates to score, and the most seconds to go on
        for. Past either, new candidates score NaN and `exhausted` is true.
    scheduler : the address of a Dask scheduler to evaluate on.
    """

    def __init__(
        self,
        X: Any,
        y: Any = None,
        *,
        estimator: Any = "knn",
        scoring: Any = "accuracy",
        cv: Any = 5,
        n_jobs: int | None = -1,
        random_state: int = 0,
        groups: Any = None,
        sample_weight: Any = None,
        task: Task | None = None,
        budget: int | None = None,
        time_limit: float | None = None,
        scheduler: str | None = None,
        device: str = "cpu",
        archive: Archive | None = None,
        detail: bool = False,
    ) -> None:
        check_limits(budget, time_limit, n_jobs, random_state)
        if estimator == "auto":
            raise OptionError("An Evaluator scores one estimator, so name it: 'knn', for example.")
        self.deadline = time.monotonic() + (math.inf if time_limit is None else time_limit)
        # The engine gives its own rows, and an estimator that is ready.
        if not (is_prepared := isinstance(X, Dataset)):
            # Accuracy is the default, so it is no proof that whole numbers are classes.
            implied = None if scoring == "accuracy" else implied_task(scoring)
            task = task or estimator_task(estimator) or implied
            X = Dataset.build(X, y, task=task, groups=groups, sample_weight=sample_weight)
        self.data, self.scoring = X, Scoring.resolve(scoring, X)
        if not is_prepared:
            made = resolve_estimator(estimator, X.task, random_state, device)
            estimator = configured_estimator(made, {}, self.scoring.balances)
        self.estimator = estimator
        self.scoring.check_estimator(self.estimator)
        if X.sample_weight is not None:
            weight_argument(self.estimator)
        self.splitter = Splitter(X, random_state)
        self.folds = self.splitter.folds(cv)
        if isinstance(self.estimator, Model):
            self.estimator.check_size(max(len(train) for train, _ in self.folds), 1)
        # Leaving out one unit at a time is less noisy than folds, but only stands in for our own.
        leaves_out = detail and isinstance(cv, Integral) and X.times is None
        units = self.splitter.units if leaves_out and self.scoring.follows_squared_error else None
        self.scorer = FoldScorer(X, self.estimator, self.scoring, self.folds, detail, units)
        self.budget = math.inf if budget is None else budget
        self.n_jobs, self.scheduler = joblib.effective_n_jobs(n_jobs), scheduler
        self.history, self.n_replayed = History(X.columns), 0
        self.on_progress: Callable[[], None] = lambda: None
        self._archive = archive or Archive()
        self._stored = self._archive.load()
        self._workers: Workers | None = None
        self._warned: set[Any] = set()
        self._seconds_each: float | None = None
        # Unless a number of workers is asked for, one candidate shows whether processes would pay.
        needs_processes = scheduler is None and not self.scorer.has_fast_path
        self._starts_here = needs_processes and n_jobs == -1

    @property
    def n_evaluations(self) -> int:
        return len(self.history)

    @property
    def exhausted(self) -> bool:
        return len(self.history) >= self.budget or (
            len(self.history) > 0 and time.monotonic() > self.deadline
        )

    def score(self, masks: Any, params: Sequence[Params] | None = None) -> Floats:
        """Return each candidate's mean fold score. An empty or failing one scores NaN.

        `masks` is boolean, (candidates, columns). `params` holds estimator settings per candidate.
        """
        masks = self._checked(masks)
        params = [{}] * len(masks) if params is None else params
        if len(params) != len(masks):
            raise OptionError(f"There are {len(masks)} masks but {len(params)} sets of params.")
        if names := {name for each in params for name in each}:
            check_params(self.estimator, sorted(names))
        positions = self.evaluate(masks, params)
        outcomes = self.history.outcomes
        scores = np.array([math.nan if i is None else outcomes[i].score for i in positions])
        if np.isnan(scores).all():
            self.raise_if_all_failed()
        return scores

    def evaluate(
        self, masks: Bools, params: Sequence[Params], budget: float = math.inf
    ) -> list[int | None]:
        """Score what is new, and return positions in `history`; None where nothing was scored.

        `budget` holds the history to a lower limit than the evaluator's own.
        """
        keys, history = keys_of(masks, params), self.history
        new: dict[Key, int] = {}
        for index in np.flatnonzero(masks.any(axis=1)).tolist():
            if keys[index] not in history.positions:
                new.setdefault(keys[index], index)
        waiting = list(new.values())[: int(min(min(budget, self.budget) - len(history), len(new)))]
        while waiting:
            count = next(
                (i for i, index in enumerate(waiting) if keys[index] not in self._stored),
                len(waiting),
            )
            if count:
                wave = waiting[:count]
                outcomes = [self._stored.pop(keys[index]) for index in wave]
                self.n_replayed += count
            elif self.exhausted:
                break
            else:
                wave = waiting[: self._wave_size(len(waiting))]
                outcomes = self._run(masks[wave], [params[index] for index in wave])
                self._archive.add([keys[index] for index in wave], outcomes)
            history.extend(
                [keys[index] for index in wave], [params[index] for index in wave], outcomes
            )
            waiting = waiting[len(wave) :]
            self.on_progress()
        return [history.positions.get(key) for key in keys]

    def raise_if_all_failed(self) -> None:
        errors = self.history.errors()
        if errors and len(errors) == len(self.history):
            raise SearchError(
                f"All {len(errors):,} candidates failed. The first cause: {errors[0]}"
            )

    def close(self) -> None:
        """Release the workers. They start again if more is scored."""
        if self._workers is not None:
            self._workers.close()
            self._workers = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _checked(self, masks: Any) -> Bools:
        array, width = np.atleast_2d(masks), len(self.data.columns)
        is_binary = array.dtype == bool or np.isin(array, (0, 1)).all()
        if array.ndim != 2 or array.shape[1] != width or not is_binary:
            raise OptionError(
                f"masks must be booleans of shape (candidates, {width}), but they are "
                f"{array.dtype} of shape {array.shape}."
            )
        return np.asarray(array, dtype=bool)

    def _started(self) -> Workers:
        if self._workers is None:
            n_jobs = 1 if self._starts_here else self.n_jobs
            self._workers = _start_workers(self.scorer, n_jobs, self.scheduler)
            weakref.finalize(self, self._workers.close)
        return self._workers

    def _wave_size(self, n_waiting: int) -> int:
        """Timing decides only how work is parcelled out, never what is scored."""
        count = self._started().count
        if self.scheduler is None:
            count *= getattr(self.scorer.route[0], "width", 1)
        if self._seconds_each is None:
            return count
        # Several tasks per worker even out their lengths, and no wave is left with a stub.
        size = max(WAVE_SECONDS / self._seconds_each, 4 * count)
        size = count * math.ceil(n_waiting / max(n_waiting // size, 1) / count)
        return int(max(min(size, (self.deadline - time.monotonic()) / self._seconds_each), count))

    def _run(self, masks: Bools, params: Sequence[Params]) -> list[Outcome]:
        workers, start = self._started(), time.perf_counter()
        # Candidates that would leave workers idle are shared out by fold.
        n_whole = len(masks) - (len(masks) % workers.count if not self.scorer.has_fast_path else 0)
        with shown_once(self._warned):
            if self._starts_here:
                return [self._first(masks[0], params[0])]
            outcomes = self._whole(masks[:n_whole], params[:n_whole])
            results = self._by_fold(masks[n_whole:], params[n_whole:], range(len(self.folds)))
        n_rounds = len(masks) if results else max(len(masks), workers.count)
        self._seconds_each = (time.perf_counter() - start) / n_rounds
        return outcomes + list(map(self.scorer.joined, results))

    def _first(self, mask: Bools, params: Params) -> Outcome:
        """Begin in this process, and go over to workers as soon as they would pay."""
        start, n_folds = time.perf_counter(), len(self.folds)
        [results] = self._started().run([(mask, params, [0])], "fitted")
        self._starts_here = False
        if (time.perf_counter() - start) * (n_folds - 1) > PROCESSES_PAY_SECONDS:
            self._workers = None
            results += self._by_fold(mask[None], [params], range(1, n_folds))[0]
            return self.scorer.joined(results)
        if n_folds > 1:
            results += self._started().run([(mask, params, range(1, n_folds))], "fitted")[0]
        self._seconds_each = time.perf_counter() - start
        if self._seconds_each * min(self.budget - 1, USUAL_BUDGET) > PROCESSES_PAY_SECONDS:
            self._workers = self._seconds_each = None
        return self.scorer.joined(results)

    def _by_fold(
        self, masks: Bools, params: Sequence[Params], folds: Sequence[int]
    ) -> list[list[FoldResult]]:
        tasks = [(*each, [fold]) for each in zip(masks, params, strict=True) for fold in folds]
        done = [part[0] for part in self._started().run(tasks, "fitted")] if tasks else []
        return [done[i : i + len(folds)] for i in range(0, len(done), len(folds))]

    def _whole(self, masks: Bools, params: Sequence[Params]) -> list[Outcome]:
        if not len(masks):
            return []
        workers, data = self._started(), self.data
        size = math.ceil(len(masks) / workers.count)
        if self._seconds_each is not None and workers.count > 1:
            n_rounds = round(size * self._seconds_each * workers.count / workers.task_seconds)
            size = math.ceil(size / min(max(n_rounds, 1), 16))
        n_outputs = sum(len(test) for _, test in self.folds) * max(len(data.classes), 3)
        size = max(min(size, MAX_CHUNK_OUTPUTS // n_outputs), 1)
        chunks = [(masks[i : i + size], params[i : i + size]) for i in range(0, len(masks), size)]
        return [outcome for part in workers.run(chunks) for outcome in part]


def _start_workers(scorer: FoldScorer, n_jobs: int, scheduler: str | None) -> Workers:
    if scheduler is not None:
        from featsift.evaluation.workers.cluster import ClusterWorkers

        return ClusterWorkers(scorer, scheduler)
    predictor = scorer.route[0]
    if predictor is not None:
        if hasattr(predictor, "n_jobs"):
            predictor.n_jobs = n_jobs
        return Workers(scorer, n_jobs if predictor.threaded else 1)
    return ProcessWorkers(scorer, n_jobs) if n_jobs > 1 else Workers(scorer, 1)


def check_limits(budget: Any, time_limit: Any, n_jobs: Any, seed: Any) -> None:
    if budget is not None:
        whole_number("budget", budget)
    if time_limit not in (None, math.inf):
        positive_number("time_limit", time_limit)
    check_jobs(n_jobs)
    whole_number("The seed", seed, 0, 2**32 - 1)
