"""A first-order Takagi-Sugeno system: firing, output, ridge solve and gradients."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypedDict

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax

from featsift._core.arrays import Floats
from featsift.classifiers.anfis.inputs import Inputs

CHUNK_NUMBERS = 2**21


class Premises(TypedDict):
    """Arrays of (rules, inputs)."""

    centres: Floats
    widths: Floats
    slopes: Floats | None
    """The exponents of bell memberships, or None for Gaussian ones."""


class System(TypedDict):
    premises: Premises
    consequents: Floats
    """(rules, inputs + 1, classes), with each rule's constant last."""
    offsets: Floats
    """(rare categories, classes)."""


@dataclass(frozen=True)
class Examples:
    inputs: Inputs
    targets: Floats
    """One-hot classes."""
    weights: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: slice | np.ndarray) -> Examples:
        return Examples(self.inputs.take(rows), self.targets[rows], self.weights[rows])


def firing(premises: Premises, values: Floats) -> Floats:
    """Normalised strengths, (rows, rules).

    The mean of the log memberships replaces their sum (HTSK), which with many inputs would let
    one rule take every row whole.
    """
    centres, widths, slopes = premises["centres"], premises["widths"], premises["slopes"]
    if slopes is None:
        precisions = widths**-2
        logs = 2 * values @ (centres * precisions).T - values**2 @ precisions.T
        logs -= (centres**2 * precisions).sum(axis=1)
    else:
        logs = np.empty((len(values), len(centres)))
        for rule, (centre, width, slope) in enumerate(zip(centres, widths, slopes, strict=True)):
            logs[:, rule] = -np.log1p((((values - centre) / width) ** 2) ** slope).sum(axis=1)
    return np.asarray(softmax(logs / values.shape[1], axis=1))


def outputs(system: System, inputs: Inputs) -> Floats:
    rules, _, classes = system["consequents"].shape
    parts = []
    for rows in _chunks(len(inputs), rules * classes + inputs.values.shape[1]):
        values = inputs.values[rows]
        blended = np.einsum(
            "nr,nrk->nk", firing(system["premises"], values), _rule_outputs(system, values)
        )
        parts.append(blended + inputs.rare[rows] @ system["offsets"])
    return np.concatenate(parts)


class Solver:
    """Ridge consequents for fixed premises. Rows can be added without redoing the earlier ones."""

    def __init__(self, premises: Premises, ridge: float) -> None:
        self.premises, self.ridge = premises, ridge
        self._waiting: list[Examples] = []
        self._gram: Floats | None = None
        self._moments: Floats | float = 0.0

    def add(self, examples: Examples) -> System:
        """Return the solution for these rows and all those added before."""
        self._waiting.append(examples)
        n_rules, n_inputs = self.premises["centres"].shape
        n_terms = n_rules * (n_inputs + 1) + examples.inputs.rare.shape[1]
        if self._gram is None and sum(map(len, self._waiting)) < n_terms:
            return self._solve_by_rows()
        if self._gram is None:
            self._gram = self.ridge * np.eye(n_terms)
        for waiting in self._waiting:
            for rows in _chunks(len(waiting), min(n_terms, CHUNK_NUMBERS // 1024)):
                strengths, extended, rare, targets = self._factors(waiting.take(rows))
                design = np.empty((len(targets), n_terms))
                products = design[:, : n_terms - rare.shape[1]].reshape(len(design), n_rules, -1)
                np.multiply(strengths[:, :, None], extended[:, None, :], out=products)
                design[:, n_terms - rare.shape[1] :] = rare
                # numpy sees the transpose and computes only one triangle.
                self._gram += design.T @ design
                self._moments = self._moments + (targets.T @ design).T
        self._waiting = []
        solution = _solve(self._gram, np.asarray(self._moments))
        consequents, offsets = np.split(solution, [n_rules * (n_inputs + 1)])
        return self._system(consequents.reshape(n_rules, n_inputs + 1, -1), offsets)

    def _solve_by_rows(self) -> System:
        """The same solution from a rows × rows system, for fewer rows than terms."""
        factors = zip(*map(self._factors, self._waiting), strict=True)
        strengths, extended, rare, targets = map(np.concatenate, factors)
        kernel = strengths @ strengths.T
        kernel *= extended @ extended.T
        kernel += rare @ rare.T
        kernel[np.diag_indices(len(kernel))] += self.ridge
        duals = _solve(kernel, targets)
        return self._system(extended.T @ (strengths.T[:, :, None] * duals), rare.T @ duals)

    def _factors(self, examples: Examples) -> tuple[Floats, Floats, Floats, Floats]:
        values, roots = examples.inputs.values, np.sqrt(examples.weights)[:, None]
        extended = np.column_stack([values, np.ones(len(values))])
        strengths = firing(self.premises, values)
        # Products of tiny strengths would be subnormal, which slows the processor many times over.
        strengths[strengths < 1e-30] = 0
        return strengths * roots, extended, examples.inputs.rare * roots, examples.targets * roots

    def _system(self, consequents: Floats, offsets: Floats) -> System:
        return {"premises": self.premises, "consequents": consequents, "offsets": offsets}


def premise_gradients(system: System, examples: Examples) -> Floats:
    """Of the mean squared error, by centres, log widths and log slopes: (3, rules, inputs)."""
    premises, values = system["premises"], examples.inputs.values
    centres, widths, slopes = premises["centres"], premises["widths"], premises["slopes"]
    strengths, by_rule = firing(premises, values), _rule_outputs(system, values)
    blended = np.einsum("nr,nrk->nk", strengths, by_rule)
    residuals = blended + examples.inputs.rare @ system["offsets"] - examples.targets
    residuals *= 2 * examples.weights[:, None] / examples.weights.sum()
    by_log = np.einsum("nk,nrk->nr", residuals, by_rule - blended[:, None])
    by_log *= strengths / values.shape[1]
    gradients = np.zeros((3, *centres.shape))
    if slopes is None:
        total, first, second = by_log.sum(axis=0)[:, None], by_log.T @ values, by_log.T @ values**2
        gradients[0] = 2 * (first - total * centres) / widths**2
        gradients[1] = 2 * (second - 2 * first * centres + total * centres**2) / widths**2
        return gradients
    for rule, (centre, width, slope) in enumerate(zip(centres, widths, slopes, strict=True)):
        gaps = values - centre
        gaps[gaps == 0] = 1e-100
        squares = (gaps / width) ** 2
        pull = slope * (1 - 1 / (1 + squares**slope))
        terms = np.stack([2 * pull / gaps, 2 * pull, -pull * np.log(squares)])
        gradients[:, rule] = by_log[:, rule] @ terms
    return gradients


def _rule_outputs(system: System, values: Floats) -> Floats:
    consequents = system["consequents"]
    return np.asarray(np.tensordot(values, consequents[:, :-1], (1, 1)) + consequents[:, -1])


def _solve(matrix: Floats, right: Floats) -> Floats:
    # The matrix is symmetric, and its transpose is in the order that LAPACK wants.
    factor = cho_factor(matrix.T, lower=True, check_finite=False)
    return np.asarray(cho_solve(factor, right, check_finite=False))


def _chunks(n_rows: int, width: int) -> Iterator[slice]:
    size = max(CHUNK_NUMBERS // width, 1)
    return (slice(start, start + size) for start in range(0, n_rows, size))
