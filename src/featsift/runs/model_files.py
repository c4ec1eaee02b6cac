"""Fitted models on disk, in skops's format, which loads only the types it is told to trust."""

import os
from collections.abc import Collection
from importlib import import_module
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile

from featsift.classifiers import MODEL_PATHS
from featsift.errors import OptionError, RunFolderError, UntrustedModelError
from featsift.registry import load_object
from featsift.runs.files import write_atomically

# Plain holders of data, beyond the scikit-learn estimators and numpy types that skops accepts.
_HARMLESS = {
    "featsift.classifiers.scaling.Scaler",
    "featsift.evaluation.subset_model.SubsetModel",
    "featsift.tables.encoding.Encoder",
    "collections.OrderedDict",
    "numpy.dtype",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.binning._BinMapper",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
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


def save_model(model: Any, path: Path) -> None:
    import skops.io

    try:
        content = skops.io.dumps(model, compression=ZIP_DEFLATED, compresslevel=1)
    except (TypeError, AttributeError, ValueError, RecursionError) as error:
        raise OptionError(f"The model cannot be stored with skops: {error}") from error
    if any("<lambda>" in name for name in skops.io.get_untrusted_types(data=content)):
        raise OptionError("The model cannot be stored, as it holds a lambda. Use a named function.")
    write_atomically(path, lambda partial: partial.write_bytes(content))


def load_model(path: str | os.PathLike[str], trust: bool | Collection[str] = False) -> Any:
    """Load an exported model without running anyone's code.

    `trust=True` allows every type that the file names, so use it only on your own files. A list
    of package names allows only theirs.
    """
    import skops.io

    try:
        # One read, so that the file cannot change between the check and the load.
        content = Path(path).read_bytes()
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
        return skops.io.loads(content, trusted=named)
    except (
        OSError,
        BadZipFile,
        KeyError,
        ValueError,
        TypeError,
        ImportError,
        AttributeError,
    ) as error:
        raise RunFolderError(f"Cannot load the model {path}: {error}") from error


def _is_harmless(name: str) -> bool:
    module, _, kind = name.rpartition(".")
    if module in _HARMLESS_MODULES:
        # What such a module merely imports is reachable under its name too.
        return getattr(getattr(import_module(module), kind), "__module__", None) == module
    return name in _HARMLESS or (
        kind in MODEL_PATHS and load_object(MODEL_PATHS[kind]).__module__ == module
    )
