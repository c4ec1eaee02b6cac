"""Which of the relevant columns go together."""

import numpy as np

from featsift._core.arrays import Ints
from featsift.classifiers.base import Rows
from featsift.runs.evidence.associations import Associations

# The share of a column that its leader must explain: a rank correlation of 0.63.
TOGETHER = 0.4


def leaders(rows: Rows, strongest_first: Ints) -> Ints:
    """For each of these columns, the first leader that explains it. Otherwise it leads itself."""
    led_by = np.full(len(strongest_first), -1)
    if not len(led_by):
        return led_by
    associations = Associations(rows.take(columns=strongest_first))
    for place, column in enumerate(strongest_first):
        if led_by[place] < 0:
            shares = associations.closest(np.array([place]))[1]
            led_by[(led_by < 0) & (shares >= TOGETHER)] = led_by[place] = column
    return led_by
