"""Fitted models on disk, in skops's format, which loads only the types it is told to trust."""

import json
import os
import re
import warnings
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from featsift import stored
from featsift._core.local_modules import look_in_working_folder
from featsift.errors import (
    FeatsiftError,
    OptionError,
    OutdatedModelError,
    RunFolderError,
    UntrustedModelError,
)
from featsift.runs.storage.files import write_atomically
from featsift.runs.storage.migration import migrated

# Plain holders of data, beyond the scikit-learn estimators and numpy types that skops accepts.
_HARMLESS = {
    "collections.OrderedDict",
    # It can only bind a function that is itself accepted.
    "functools.partial",
    "numpy.dtype",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils.validation.check_array",
    # Each library reads its trees from its own format, which holds no code. A callback or an
    # objective of the user's own is another type, and needs trust.
    "catboost.core.CatBoostClassifier",
    "catboost.core.CatBoostRegressor",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRFClassifier",
    "xgboost.sklearn.XGBRFRegressor",
    "xgboost.sklearn.XGBRegressor",
}
# Modules whose own classes and functions only compute: calibrators, scorers and splitters.
_HARMLESS_MODULES = {
    "sklearn.calibration",
    "sklearn.feature_selection._univariate_selection",
    "sklearn.metrics._classification",
    "sklearn.metrics._ranking",
    "sklearn.metrics._regression",
    "sklearn.metrics._scorer",
    "sklearn.model_selection._split",
}


_SCHEMA = "schema.json"
_DAMAGE = (OSError, BadZipFile, KeyError, ValueError, TypeError, ImportError, AttributeError)

type Trust = bool | Collection[str]


def save_model(model: Any, path: Path) -> None:
    import skops.io

    try:
        _untie(model)
        content = _rewritten(skops.io.dumps(model), ZIP_DEFLATED)
    except (TypeError, AttributeError, ValueError, RecursionError) as error:
        raise OptionError(f"The model cannot be stored with skops: {error}") from error
    if any("<lambda>" in name for name in skops.io.get_untrusted_types(data=content)):
        raise OptionError("The model cannot be stored, as it holds a lambda. Use a named function.")
    write_atomically(path, lambda partial: partial.write_bytes(content))


def _untie(value: Any) -> None:
    """A metadata request refers back to its estimator, which skops would follow for ever.

    Only messages use that reference, so a name serves.
    """
    if isinstance(value, list | tuple | dict):
        for each in value.values() if isinstance(value, dict) else value:
            if not isinstance(each, str | int | float):
                _untie(each)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        if request := vars(value).get("_metadata_request"):
            for part in (request, *vars(request).values()):
                if hasattr(part, "owner"):
                    part.owner = type(value).__name__
        _untie(vars(value))


def load_model(path: str | os.PathLike[str], trust: Trust = False) -> Any:
    """Load an exported model without running anyone's code.

    `trust=True` allows every type that the file names, so use it only on your own files. A list
    of package names allows only theirs.
    """
    return _load(path, trust, fitted=True)


def load_unfitted(path: Path, trust: Trust = False) -> Any:
    """The stored model's settings, which outlive the library version that fitted it."""
    return rebuilt(_load(path, trust, fitted=False))


def rebuilt(value: Any) -> Any:
    """Like `clone`, for an estimator from a version of its library with other parameters."""
    if type(value) in (list, tuple):
        return type(value)(map(rebuilt, value))
    if isinstance(value, type) or not hasattr(value, "get_params"):
        return value
    names = value._get_param_names() if hasattr(value, "_get_param_names") else ()
    settings = {name: rebuilt(vars(value)[name]) for name in names if name in vars(value)}
    fresh = type(value)(**settings)
    kept = ("layout_", "_metadata_request", "_sklearn_output_config")
    vars(fresh).update({name: vars(value)[name] for name in kept if name in vars(value)})
    return fresh if type(value).__module__.startswith(("sklearn.", "featsift.")) else value


@contextmanager
def explaining_versions(path: str | os.PathLike[str]) -> Iterator[None]:
    """If the stored model fails in this block, and scikit-learn has changed, say so."""
    try:
        yield
    except FeatsiftError:
        raise
    except Exception as error:
        before, installed = _scikit_learn_of(Path(path)), version("scikit-learn")
        if before in (None, installed):
            raise
        raise OutdatedModelError(
            f"{path} was stored under scikit-learn {before}, and does not work under {installed} "
            f"({error}). Export it again from its run folder, which fits it afresh, or use it "
            f"where scikit-learn {before} is installed."
        ) from error


def _load(path: str | os.PathLike[str], trust: Trust, fitted: bool) -> Any:
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning

    try:
        # One read, so that the file cannot change between the check and the load.
        content = _rewritten(Path(path).read_bytes(), fitted=fitted)
        named = skops.io.get_untrusted_types(data=content)
        packages = () if isinstance(trust, bool) else trust
        foreign = [
            name for name in named if not _is_harmless(name) and name.split(".")[0] not in packages
        ]
        if foreign and trust is not True:
            raise UntrustedModelError(
                f"Loading {path} would run code from {', '.join(foreign[:8])}. If you made this "
                "model or trust its author, use --trust (trust=True in Python)."
            )
        for name in named:
            if not _is_harmless(name):
                look_in_working_folder(name)
        with explaining_versions(path), warnings.catch_warnings():
            # It would come once for every part of the model. A model that fails says why.
            warnings.simplefilter("ignore", InconsistentVersionWarning)
            return migrated(skops.io.loads(content, trusted=named))
    except _DAMAGE as error:
        raise RunFolderError(f"Cannot load the model {path}: {error}") from error


def _rewritten(content: bytes, packing: int = ZIP_STORED, fitted: bool = True) -> bytes:
    """The file with our classes under their lasting names, and unless `fitted`, without its fit.

    Format 1 named them by the modules that they had then.
    """

    def renamed(node: dict[str, Any]) -> dict[str, Any]:
        is_ours = str(node.get("__module__")).startswith("featsift.")
        return (
            node | {"__module__": stored.__name__}
            if is_ours and node["__class__"] in stored.PATHS
            else node
        )

    buffer = BytesIO()
    with (
        ZipFile(BytesIO(content)) as source,
        ZipFile(buffer, "w", packing, compresslevel=1) as target,
    ):
        schema = json.loads(source.read(_SCHEMA), object_hook=renamed)
        if not fitted and schema["__loader__"] == "ObjectNode":
            # Each key has its type in a list beside it, and all of them are text.
            del schema["content"]["content"]["estimator_"]
            schema["content"]["key_types"]["content"].pop()
        for name in source.namelist():
            target.writestr(name, json.dumps(schema) if name == _SCHEMA else source.read(name))
    return buffer.getvalue()


def _scikit_learn_of(path: Path) -> str | None:
    """The version that stored the file's scikit-learn estimators, if it has any."""
    with ZipFile(path) as archive:
        schema = archive.read(_SCHEMA).decode()
    found = re.search(r'"_sklearn_version": \{[^}]*"content": "\\"([\w.+]+)', schema)
    return found[1] if found else None


def _is_harmless(name: str) -> bool:
    module, _, kind = name.rpartition(".")
    if module in _HARMLESS_MODULES:
        # What such a module merely imports is reachable under its name too.
        return getattr(getattr(import_module(module), kind), "__module__", None) == module
    return name in _HARMLESS or (module == stored.__name__ and kind in stored.PATHS)
