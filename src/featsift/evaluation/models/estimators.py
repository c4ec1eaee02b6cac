"""From a user's `estimator` option to a seeded model that is ready to fit."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import is_classifier, is_regressor

from featsift._core.arrays import Bools, Params, Task
from featsift._core.checks import one_of
from featsift._core.devices import jax_device
from featsift._core.local_modules import look_in_working_folder
from featsift._core.registry import load_object
from featsift.classifiers import BOOSTERS, CLASSIFIERS
from featsift.classifiers.base import Model
from featsift.errors import OptionError, unknown_name
from featsift.evaluation.models.adapted import cloned, parts
from featsift.evaluation.models.libraries import library_of
from featsift.evaluation.models.references import Inputs, follow

# A scikit-learn model is assumed to cost about what `forest` does.
UNKNOWN_COST = 20.0
# Parameters by which a model weights the classes, resamples them or moves its threshold.
_OWN_BALANCING = {
    "class_weight", "class_weights", "auto_class_weights", "is_unbalance", "scale_pos_weight",
    "priors", "class_prior", "sampling_strategy", "threshold", "thresholds",
}  # fmt: skip


def make_estimator(estimator: Any, task: Task = "classification") -> Any:
    """A fresh estimator from a registered name, a ``module:object`` path or an estimator."""
    if estimator in BOOSTERS:
        return CLASSIFIERS.get(estimator)(task)
    if isinstance(estimator, str):
        if ":" not in estimator and estimator not in CLASSIFIERS:
            raise OptionError(unknown_name("estimator", estimator, ["auto", *CLASSIFIERS]))
        name = estimator
        if ":" in name:
            look_in_working_folder(name.partition(":")[0])
        estimator = load_object(name) if ":" in name else CLASSIFIERS.get(name)
        if isinstance(estimator, type) or (callable(estimator) and not hasattr(estimator, "fit")):
            try:
                estimator = estimator()
            except TypeError as error:
                raise OptionError(
                    f"Cannot make {name!r} without arguments ({error}). Build it in a module of "
                    "your own, and name that object."
                ) from error
    if isinstance(estimator, type) or not all(
        hasattr(estimator, name) for name in ("fit", "get_params")
    ):
        raise OptionError(
            f"estimator must be a name or a scikit-learn estimator object, not {estimator!r}."
        )
    made = cloned(estimator)
    for _, part in parts(made):
        if getattr(part, "final_estimator", False) is None:
            from sklearn.linear_model import LogisticRegression, RidgeCV

            # Until its default is spelled out, an unfitted stack denies that it can predict.
            part.final_estimator = LogisticRegression() if is_classifier(part) else RidgeCV()
    return made


def estimator_task(estimator: Any) -> Task | None:
    """The task that an estimator insists on. A built-in name serves both if it can."""
    if estimator in ("auto", *BOOSTERS):
        return None
    made = make_estimator(estimator)
    if isinstance(estimator, str) and getattr(made, "regressor", None):
        return None
    return "classification" if is_classifier(made) else "regression" if is_regressor(made) else None


def resolve_estimator(estimator: Any, task: Task, seed: int, device: str = "cpu") -> Any:
    made = make_estimator(estimator, task)
    if task == "regression" and isinstance(estimator, str) and getattr(made, "regressor", None):
        made = made.regressor()
    if is_regressor(made) if task == "classification" else is_classifier(made):
        raise OptionError(
            f"The task is {task}, which {estimator_name(estimator)} cannot do. Choose another "
            "estimator, or set the task."
        )
    by_name = isinstance(estimator, str) and ":" not in estimator
    made = repeatable(made, seed, reseed=by_name)
    if device == "cpu":
        return made
    jax_device(device)
    if not isinstance(made, Model) or "device" not in made.get_params():
        raise OptionError(
            f"{estimator_name(estimator)} cannot run on a GPU; knn and the networks can."
        )
    return made.set_params(device=device)


def configured_estimator(estimator: Any, params: Params, balances: bool) -> Any:
    """A copy with these settings, and with class weights if they would spoil no probability."""
    weighs = balances and isinstance(estimator, Model) and estimator.calibrates
    return _with_params(estimator, {**({"class_weight": "balanced"} if weighs else {}), **params})


def _with_params(estimator: Any, params: Params) -> Any:
    model = cloned(estimator)
    if not params:
        return model
    model.set_params(**{name: cloned(value, safe=False) for name, value in params.items()})
    # Copying lets a library settle two spellings of one parameter.
    return cloned(model)


def leaves_balancing(estimator: Any) -> bool:
    """Whether its probabilities follow the true rates, so that the decision can balance them."""
    params = estimator.get_params()
    is_own = any(
        name.rpartition("__")[2] in _OWN_BALANCING and value is not False
        for name, value in params.items()
        if value is not None
    )
    return hasattr(estimator, "predict_proba") and not is_own


def seeded(model: Any, seed: int, *, reseed: bool = False) -> Any:
    """A copy of an estimator, in which every `random_state` that was left unset is `seed`."""
    unset = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and (value is None or reseed)
    ]
    settings = dict.fromkeys(unset, seed)
    for prefix, part in parts(model):
        if library := library_of(part):
            settings |= {prefix + k: v for k, v in library.seeding(part.get_params(), seed).items()}
    return cloned(model).set_params(**settings)


def repeatable(model: Any, seed: int, *, reseed: bool = False) -> Any:
    """A copy of an estimator that is seeded and uses one thread. Other values pass through."""
    if isinstance(model, type) or not hasattr(model, "get_params"):
        return model
    params, settings = model.get_params(), {}
    for name, value in params.items():
        path, _, key = name.rpartition("__")
        # Workers own the cores. In scikit-learn None already means one, elsewhere often all.
        owner = type(params[path] if path else model).__module__
        if key == "n_jobs" and not (value is None and owner.startswith("sklearn")):
            settings[name] = 1
    return seeded(model, seed, reseed=reseed).set_params(**settings)


def check_params(estimator: Any, names: Sequence[str]) -> None:
    known = dict.fromkeys(estimator.get_params())
    for prefix, part in parts(estimator) if set(names) - known.keys() else ():
        if library := library_of(part):
            known |= dict.fromkeys(prefix + name for name in sorted(library.keywords(part)))
    for name in names:
        one_of(f"{type(estimator).__name__} parameter", name, known)


def estimator_name(estimator: Any) -> str:
    return estimator if isinstance(estimator, str) else type(estimator).__name__


def estimator_cost(estimator: Any) -> float:
    priced = estimator if isinstance(estimator, Model) else library_of(estimator)
    return UNKNOWN_COST if priced is None else priced.cost


def default_budget(estimator: Any, n_rows: int) -> int:
    """Thousands of evaluations for `knn` on a small table, dozens for `forest` on a long one."""
    return int(min(max(3000 / estimator_cost(estimator) * min(1, 5000 / n_rows), 40), 3000))


def narrowed(estimator: Any, params: Params, columns: Sequence[str], mask: Bools) -> Any:
    """A clone for a subset: whatever refers to the table's columns forgets the removed ones."""
    model = _with_params(estimator, params)
    if isinstance(model, Model):
        return model.on_columns(mask)
    if not mask.all():
        follow(model, Inputs(columns, mask))
    return model
