"""A p-value for every column, by distilled randomization tests (Liu et al., Biometrika 2022).

The target is first explained by the other columns that clearly matter. A column is then tested
against what is left, in several ways that share one error budget.
"""

from collections.abc import Callable

import numpy as np

from featsift._core.arrays import Ints
from featsift.evaluation.dataset import Dataset
from featsift.runs.discovery.p_values.battery import SETTLED, Battery, Findings
from featsift.runs.discovery.p_values.distilling import Distilled, distil
from featsift.runs.discovery.p_values.shapes import Shapes
from featsift.runs.discovery.p_values.signals import Sample
from featsift.runs.evidence.associations import Associations

# The share of the error budget for tests against the target itself. They find a column whose
# effect other columns explain away.
ALONE = 0.2
# Larger p-values are reported as 1, which saves checking them.
LARGEST = 0.5
# A column is tested without the anchor that explains this share of it, and more than luck could.
LINKED, LINKED_BY_LUCK = 0.1, 20


def find_p_values(
    data: Dataset,
    associations: Associations,
    n_jobs: int,
    progress: Callable[[str, int, int], None],
) -> Findings:
    progress("Testing each column alone", 0, 1)
    shapes = Shapes.of(data.rows_with_gaps, n_jobs)
    sample, columns = Sample.of(data, shapes), np.arange(len(shapes.codes))
    battery = Battery(shapes, sample, columns, n_jobs)
    found = battery.alone(columns, ALONE, LARGEST)
    if not (is_open := found.p_values > SETTLED).any():
        return found
    battery = Battery(shapes, sample, np.argsort(found.p_values, kind="stable"), n_jobs)
    model = distil(battery, progress)
    nearest = _nearest_anchors(model, associations)
    anchors = np.unique(nearest[is_open]).tolist()
    for done, anchor in enumerate(anchors):
        progress("Testing each column beside the others", done, len(anchors))
        own, others = columns[is_open & (nearest == anchor)], model.without(anchor, battery)
        again = battery.beside(own, others.residuals, others.anchors, 1 - ALONE, LARGEST)
        found.improve(own, again)
    return found


def _nearest_anchors(model: Distilled, associations: Associations) -> Ints:
    """For each column, the anchor that would take credit for its effect, or -1."""
    anchors = np.array(model.anchors, np.int64)
    if not len(anchors):
        return np.full(len(model.shapes.codes), -1)
    nearest, shares = associations.closest(anchors)
    nearest[shares < max(LINKED, LINKED_BY_LUCK / associations.n_rows)] = -1
    nearest[anchors] = anchors
    return nearest
