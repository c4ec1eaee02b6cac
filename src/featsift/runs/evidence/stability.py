"""Would other rows give the same columns? The selection again, on resamples of the search rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from featsift.evaluation.archive import Archive
from featsift.evaluation.dataset import Dataset
from featsift.evaluation.folds import Splitter
from featsift.runs.pipeline import StageProgress
from featsift.search.engine import Progress, select
from featsift.search.plan import Plan
from featsift.search.selection import Selection

# Rows are left out, not drawn twice: a row's copy would be its own nearest neighbour.
LEFT_OUT = 0.2


def resampled(
    data: Dataset, plan: Plan, count: int, archive: Archive, progress: StageProgress
) -> dict[str, Any]:
    def once(number: int, scope: Archive) -> dict[str, Any]:
        seed = (plan.options.random_state + number) % 2**32
        rows = Splitter(replace(data, times=None), seed).holdout(LEFT_OUT)[0]
        shown = partial(progress, f"Resample {number} of {count}")
        return choice_of(select_again(data.take(rows), plan, scope, shown))

    scopes = {number: archive.within(f"resample-{number}") for number in range(1, count + 1)}
    choices = [
        scope.stage_as_json("result", partial(once, n, scope)) for n, scope in scopes.items()
    ]
    return {"frequency": frequency(choices), "resamples": choices}


def select_again(data: Dataset, plan: Plan, archive: Archive, progress: Progress) -> Selection:
    if (selection := select(data, plan, archive, progress)).interrupted:
        raise KeyboardInterrupt
    return selection


def choice_of(selection: Selection) -> dict[str, Any]:
    return {
        "features": selection.features,
        "estimator": selection.estimator_name,
        "evaluations": len(selection.history),
    }


def frequency(choices: Sequence[dict[str, Any]]) -> dict[str, float]:
    counts = Counter(name for choice in choices for name in choice["features"])
    return {name: count / len(choices) for name, count in counts.most_common()}
