"""A small model of the target, from the effects that are beyond doubt.

Taking them away leaves less noise for weaker effects to hide in. A poor model costs power alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from featsift._core.arrays import Floats
from featsift.runs.discovery.p_values.battery import Battery, Effect
from featsift.runs.discovery.p_values.shapes import N_SHAPES, Shapes
from featsift.runs.discovery.p_values.signals import Sample, products

# An effect enters with a p-value that luck would give this many of all the columns.
LUCKY_ENTRIES, LARGEST_ENTRY = 0.5, 0.01
MOST_ROUNDS, MOST_EFFECTS, SHORTLIST = 10, 40, 100
MOST_TERMS, ROWS_PER_TERM, MOST_CELLS = 150, 4, 5_000_000
# In a longer table a fluke explains too little to help another in.
MOST_REPLAYED_ROWS = 2000


@dataclass(frozen=True)
class Distilled:
    shapes: Shapes
    sample: Sample
    terms: dict[Effect, Floats]
    """Each effect's values, as (rows, terms)."""

    @property
    def anchors(self) -> list[int]:
        """The columns in the model, in their order of entry."""
        used = (column for each in self.terms for column in (each.column, each.partner))
        return [column for column in dict.fromkeys(used) if column >= 0]

    @cached_property
    def residuals(self) -> Floats:
        target = self.sample.centred(self.sample.target)
        if not self.terms:
            return target
        design = self.sample.centred(np.hstack(list(self.terms.values())))
        weighted = design.T * self.sample.weights
        slopes = np.linalg.lstsq(weighted @ design, weighted @ target, rcond=1e-10)[0]
        return np.asarray(target - design @ slopes)

    def with_effect(self, effect: Effect) -> Distilled:
        """The same model if the effect has no room."""
        n_rows = len(self.sample.target)
        if any(effect._replace(share=each.share) == each for each in self.terms):
            return self
        room = min(MOST_TERMS, n_rows // ROWS_PER_TERM, max(MOST_CELLS // n_rows, N_SHAPES))
        room -= sum(values.shape[1] for values in self.terms.values())
        fits = self.shapes.freedom(effect.column, effect.size) < room and effect.partner < 0
        size = effect.size if fits else min(effect.size, N_SHAPES)
        # A column that acts on the spread has no terms, but as an anchor it may reveal a partner.
        values = self.shapes.values(effect.column, 0 if effect.on_spread else size)
        if effect.partner >= 0:
            values = products(values, self.shapes.values(effect.partner, effect.partner_size))
        if values.shape[1] > room or len(self.terms) == MOST_EFFECTS:
            return self
        return replace(self, terms=self.terms | {effect: values})

    def without(self, column: int, battery: Battery) -> Distilled:
        """Later effects must enter anew, or two flukes that suit each other would both pass."""
        if column < 0:
            return self
        model, is_later = replace(self, terms={}), False
        for effect, values in self.terms.items():
            if column in (effect.column, effect.partner):
                is_later = len(self.sample.target) <= MOST_REPLAYED_ROWS
            elif not is_later or battery.p_value(effect, model.residuals) < _entry(self.shapes):
                model = replace(model, terms=model.terms | {effect: values})
        return model


def _entry(shapes: Shapes) -> float:
    return min(LUCKY_ENTRIES / len(shapes.codes), LARGEST_ENTRY)


def distil(battery: Battery, progress: Callable[[str, int, int], None]) -> Distilled:
    """Forward selection. All pairs are searched only when nothing simpler is left."""
    model, pairs = Distilled(battery.shapes, battery.sample, {}), False
    columns = np.arange(len(battery.shapes.codes))
    entry = _entry(battery.shapes)
    for done in range(MOST_ROUNDS):
        progress("Modelling the clearest effects", done, MOST_ROUNDS)
        before = model
        found = battery.beside(
            columns, model.residuals, model.anchors, 1, entry, pairs=pairs, most=SHORTLIST
        )
        for column in np.argsort(found.p_values, kind="stable")[:SHORTLIST]:
            if (effect := found.effects[column]) is None or len(model.terms) == MOST_EFFECTS:
                break
            # An effect that entered in this round may have explained this one.
            if model is before or battery.p_value(effect, model.residuals) < entry:
                model = model.with_effect(effect)
        if (model is before and pairs) or len(model.terms) == MOST_EFFECTS:
            break
        pairs = model is before
    return model
