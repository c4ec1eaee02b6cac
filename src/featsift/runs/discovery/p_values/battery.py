"""The tests that a column goes through, and their shares of its error budget.

A column's p-value is the least of its tests', each divided by its share. By Bonferroni's
inequality that is a p-value, however the tests depend on each other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from featsift._core.arrays import Floats, Ints
from featsift.runs.discovery.p_values.pairs import best_partners, n_partners
from featsift.runs.discovery.p_values.shapes import EVERY_BIN, N_SHAPES, Shapes
from featsift.runs.discovery.p_values.signals import Sample, Signal, normal_scores
from featsift.runs.discovery.p_values.tails import is_normal, normal_p_value, safe_p_value

OWN_EFFECT, SPREAD, WITH_ANCHORS, WITH_ANY = 0.68, 0.04, 0.14, 0.14
# A long table of many classes tries fewer anchors as partners, and fewer of their levels.
MOST_ANCHORS, MOST_CELLS = 10, 4_000_000
# A p-value this small needs no further test.
SETTLED = 1e-12
# Numbers of shapes, and how a test's share is divided among them.
SIZES = (1, 2, 4, N_SHAPES, EVERY_BIN)
CURVES = (0.58, 0.2, 0.14, 0.06, 0.02)
LINES, BENDS, LEVELS = (1, 0, 0, 0, 0), (0.4, 0.6, 0, 0, 0), (0, 0.05, 0.05, 0.15, 0.75)


class Effect(NamedTuple):
    """So many shapes of a column, times so many of a partner's if it has one."""

    column: int
    size: int
    partner: int = -1
    partner_size: int = 0
    on_spread: bool = False
    share: float = 1.0
    """Of the error budget, in the test that found it."""


@dataclass
class Findings:
    p_values: Floats
    effects: list[Effect | None]
    """The test that gave each p-value."""

    def improve(self, places: Ints, others: Findings) -> None:
        for at in np.flatnonzero(others.p_values < self.p_values[places]):
            self.p_values[places[at]] = others.p_values[at]
            self.effects[places[at]] = others.effects[at]


class _Screen(NamedTuple):
    """One test of many columns, by the quick chi-squared tail."""

    p_values: Floats
    shares: Floats
    size: int
    partners: Ints
    partner_size: int = 0
    on_spread: bool = False
    signal: Signal | None = None
    """If the columns share it."""


@dataclass(frozen=True)
class Battery:
    shapes: Shapes
    sample: Sample
    by_promise: Ints
    """All columns, the likeliest partners first."""
    n_jobs: int

    def alone(self, columns: Ints, budget: float, largest: float) -> Findings:
        """Test against the target itself. A p-value above `largest` becomes 1."""
        screens = list(self._ladder(columns, self.sample.target, Effect(-1, 0), CURVES, budget))
        return self._confirm(columns, self.sample.target, screens, largest, len(columns))

    def beside(
        self,
        columns: Ints,
        residuals: Floats,
        anchors: Sequence[int],
        budget: float,
        largest: float,
        *,
        pairs: bool = True,
        most: int | None = None,
    ) -> Findings:
        """Test against what the anchors leave. Only the `most` promising columns are confirmed."""
        tests: list[tuple[Effect, Sequence[float], float]] = [(Effect(-1, 0), CURVES, OWN_EFFECT)]
        if self.sample.is_number:
            tests.append((Effect(-1, 0, on_spread=True), BENDS, SPREAD))
        affordable = max(MOST_CELLS // residuals.size, 1)
        for anchor in (anchors := anchors[: min(MOST_ANCHORS, affordable)]):
            share = WITH_ANCHORS / len(anchors) / 2
            if self.shapes.categorical[anchor] and affordable >= N_SHAPES * len(anchors):
                tests.append((Effect(-1, 0, anchor, N_SHAPES), BENDS, 2 * share))
            else:
                tests.append((Effect(-1, 0, anchor, 1), LINES, share))
                tests.append((Effect(-1, 0, anchor, 2), BENDS, share))
        screens = [
            screen
            for effect, ladder, share in tests
            for screen in self._ladder(columns, residuals, effect, ladder, share * budget)
        ]
        if pairs:
            screens += self._pairs(columns, residuals, WITH_ANY * budget)
        return self._confirm(columns, residuals, screens, largest, most or len(columns))

    def p_value(self, effect: Effect, residuals: Floats) -> float:
        """Repeat the test that found `effect`."""
        signal, share = self._signal(effect, residuals), effect.share
        return safe_p_value(self.shapes, self.sample, *effect[:2], signal, share) / share

    def _signal(self, effect: Effect, residuals: Floats) -> Signal:
        if effect.on_spread:
            residuals = normal_scores(np.abs(self.sample.centred(residuals)[:, 0]).round(9))
        if effect.partner < 0:
            return Signal.of(self.sample, residuals)
        partner = self.shapes.values(effect.partner, effect.partner_size)
        return Signal.of(self.sample, residuals, partner)

    def _ladder(
        self, columns: Ints, residuals: Floats, kind: Effect, ladder: Sequence[float], budget: float
    ) -> Iterator[_Screen]:
        signal = self._signal(kind, residuals)
        n_rows, n_outputs = signal.values.shape
        explained = self.shapes.explained(columns, signal.values, self.n_jobs)
        freedoms = np.array([self.shapes.freedom(columns, size) for size in SIZES])
        shares = budget * np.where(self.shapes.categorical[columns, None], LEVELS, ladder).T
        for step in range(len(SIZES) - 1, 0, -1):
            # With few bins two sizes are one test, which gets both their shares.
            moved = shares[step] * (freedoms[step] == freedoms[step - 1])
            shares[step], shares[step - 1] = shares[step] - moved, shares[step - 1] + moved
        shares *= (columns != kind.partner) * (freedoms * n_outputs > 0)
        for size, freedom, share in zip(SIZES, freedoms, shares, strict=True):
            if (used := share > 0).any():
                p_values = np.ones(len(columns))
                statistics = n_rows * explained[used, size - 1]
                p_values[used] = chdtrc(freedom[used] * n_outputs, statistics)
                if size == 1:
                    normal = used & is_normal(self.shapes, self.sample, columns, signal)
                    p_values[normal] = normal_p_value(explained[normal, 0], signal)
                partners = np.full(len(columns), kind.partner)
                yield _Screen(
                    p_values, share, size, partners, kind.partner_size, kind.on_spread, signal
                )

    def _pairs(self, columns: Ints, residuals: Floats, budget: float) -> Iterator[_Screen]:
        signal = Signal.of(self.sample, residuals).values
        if not signal.size or (count := n_partners(self.shapes, signal.shape[1])) < 2:
            return
        found = best_partners(self.shapes, columns, self.by_promise[:count], signal, self.n_jobs)
        for size, partners, statistics in zip((1, 2), *found, strict=True):
            freedom = self.shapes.freedom(columns, size) * self.shapes.freedom(partners, size)
            shares = budget / 2 / count * (freedom > 0) * (partners != columns)
            p_values = chdtrc(np.maximum(freedom, 1) * signal.shape[1], statistics)
            yield _Screen(p_values, shares, size, partners, size)

    def _confirm(
        self, columns: Ints, residuals: Floats, screens: list[_Screen], largest: float, most: int
    ) -> Findings:
        """Replace quick p-values by safe ones, for as long as one of them could be the least."""
        found = Findings(np.ones(len(columns)), [None] * len(columns))
        quick = np.full((len(columns), len(screens) + 1), np.inf)
        for own, screen in zip(quick.T, screens, strict=False):
            np.divide(screen.p_values, screen.shares, out=own, where=screen.shares > 0)
        best = quick.min(axis=1)
        for at in np.argsort(best, kind="stable")[: min(most, (best < largest).sum())].tolist():
            least, column = largest, int(columns[at])
            for number in np.argsort(quick[at], kind="stable").tolist():
                if quick[at, number] >= least or least < SETTLED:
                    break
                screen = screens[number]
                share, partner = screen.shares[at], int(screen.partners[at])
                effect = Effect(
                    column, screen.size, partner, screen.partner_size, screen.on_spread, share
                )
                signal = screen.signal or self._signal(effect, residuals)
                p_value = safe_p_value(
                    self.shapes, self.sample, column, screen.size, signal, least * share
                )
                if p_value / share < least:
                    least = found.p_values[at] = p_value / share
                    found.effects[at] = effect
        return found
