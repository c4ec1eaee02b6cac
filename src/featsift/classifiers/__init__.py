"""Models as scikit-learn estimators, with their fast batch paths."""

from featsift._core.registry import Registry, lazy_names

# Imported on first use: the networks load Keras, which takes seconds.
_HOMES = {
    "ANFISClassifier": "anfis.model",
    "BoostingClassifier": "trees.boosting",
    "BoostingRegressor": "trees.boosting",
    "CNNClassifier": "networks",
    "FFNNClassifier": "networks",
    "ForestClassifier": "trees.forest",
    "ForestRegressor": "trees.forest",
    "GatedCNNClassifier": "networks",
    "KNNClassifier": "knn.model",
    "KNNRegressor": "knn.model",
    "LSTMClassifier": "networks",
    "LinearClassifier": "linear",
    "LinearRegressor": "linear",
    "MHCNNClassifier": "networks",
    "TreeClassifier": "trees.forest",
    "TreeRegressor": "trees.forest",
    "WeightedVoting": "voting",
}
MODEL_PATHS = {name: f"{__name__}.{home}:{name}" for name, home in _HOMES.items()}

# Other libraries' models. Each entry is a function of the task.
BOOSTERS = ("lightgbm", "xgboost", "catboost")

CLASSIFIERS = Registry(
    "estimator",
    "featsift.classifiers",
    {
        "knn": MODEL_PATHS["KNNClassifier"],
        "linear": MODEL_PATHS["LinearClassifier"],
        "tree": MODEL_PATHS["TreeClassifier"],
        "forest": MODEL_PATHS["ForestClassifier"],
        "boosting": MODEL_PATHS["BoostingClassifier"],
        "anfis": MODEL_PATHS["ANFISClassifier"],
        "cnn": MODEL_PATHS["CNNClassifier"],
        "gated-cnn": MODEL_PATHS["GatedCNNClassifier"],
        "mhcnn": MODEL_PATHS["MHCNNClassifier"],
        "ffnn": MODEL_PATHS["FFNNClassifier"],
        "lstm": MODEL_PATHS["LSTMClassifier"],
        **{name: f"{__name__}.boosters:{name}" for name in BOOSTERS},
    },
)
__all__ = ["CLASSIFIERS", *_HOMES]
__getattr__ = lazy_names(__name__, _HOMES)
