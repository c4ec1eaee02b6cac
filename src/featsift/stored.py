"""The lasting names of the classes that a stored model holds, wherever their code lives.

A `.skops` file names each as `featsift.stored.<Class>`.
"""

from typing import Any

from featsift._core.registry import load_object
from featsift.classifiers import MODEL_PATHS

PATHS = MODEL_PATHS | {
    "Adapted": "featsift.evaluation.models.adapted:Adapted",
    "Coding": "featsift.evaluation.models.adapted:Coding",
    "Encoder": "featsift.tables.encoding:Encoder",
    "Scaler": "featsift.classifiers.scaling:Scaler",
    "SubsetModel": "featsift.evaluation.models.subset_model:SubsetModel",
}


def __getattr__(name: str) -> Any:
    if name not in PATHS:
        raise AttributeError(f"featsift stores no class called {name!r}")
    return load_object(PATHS[name])
