"""Methods that score every column at once."""

from featsift.selectors.rankers.anova import Anova
from featsift.selectors.rankers.base import Ranker, Ranking
from featsift.selectors.rankers.fusion import Fusion, mamdani
from featsift.selectors.rankers.importance import Importance
from featsift.selectors.rankers.information import InfoGain
from featsift.selectors.rankers.lasso import Lasso
from featsift.selectors.rankers.mrmr import MRMR, mrmr_order
from featsift.selectors.rankers.multisurf import MultiSURF
from featsift.selectors.rankers.relief import ReliefF
from featsift.selectors.rankers.svd import SVD, SVDProjection

__all__ = [
    "MRMR",
    "SVD",
    "Anova",
    "Fusion",
    "Importance",
    "InfoGain",
    "Lasso",
    "MultiSURF",
    "Ranker",
    "Ranking",
    "ReliefF",
    "SVDProjection",
    "mamdani",
    "mrmr_order",
]
