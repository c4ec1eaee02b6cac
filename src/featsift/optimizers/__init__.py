"""Optimizers that minimise over the unit cube by ask and tell. They never see data or workers."""

from featsift._core.registry import Registry
from featsift.optimizers.base import Optimizer, minimize
from featsift.optimizers.binary_bat import BinaryBat
from featsift.optimizers.grey_wolf import GreyWolf
from featsift.optimizers.hgso import HGSO
from featsift.optimizers.mealpy_adapter import Mealpy, mealpy_status
from featsift.optimizers.random_search import RandomSearch
from featsift.optimizers.salp_swarm import SalpSwarm
from featsift.optimizers.scmwoa import SCMWOA

OPTIMIZERS = Registry(
    "optimizer",
    "featsift.optimizers",
    {
        "hgso": HGSO,
        "binary-bat": BinaryBat,
        "salp-swarm": SalpSwarm,
        "grey-wolf": GreyWolf,
        "scmwoa": SCMWOA,
        "random": RandomSearch,
    },
)
__all__ = [
    "HGSO",
    "OPTIMIZERS",
    "SCMWOA",
    "BinaryBat",
    "GreyWolf",
    "Mealpy",
    "Optimizer",
    "RandomSearch",
    "SalpSwarm",
    "mealpy_status",
    "minimize",
]
