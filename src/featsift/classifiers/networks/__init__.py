"""Neural classifiers in Keras 3 on JAX. Keras is imported by the first fit or prediction."""

from featsift.classifiers.networks.base import Network
from featsift.classifiers.networks.estimators import (
    CNNClassifier,
    FFNNClassifier,
    GatedCNNClassifier,
    LSTMClassifier,
    MHCNNClassifier,
)
from featsift.classifiers.networks.quantization import quantization_report

__all__ = [
    "CNNClassifier",
    "FFNNClassifier",
    "GatedCNNClassifier",
    "LSTMClassifier",
    "MHCNNClassifier",
    "Network",
    "quantization_report",
]
