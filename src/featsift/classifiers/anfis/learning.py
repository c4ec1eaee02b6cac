"""How a fuzzy system gets its premises: k-means, hybrid learning and bat tuning."""

import logging

import numpy as np
from scipy.special import log_softmax
from sklearn.cluster import kmeans_plusplus

from featsift._core.arrays import Bools, Floats
from featsift.classifiers.anfis.system import (
    Examples,
    Premises,
    Solver,
    System,
    outputs,
    premise_gradients,
)
from featsift.optimizers import BinaryBat, minimize

logger = logging.getLogger(__name__)

MIN_WIDTH = 0.001
KMEANS_ITERATIONS = 10
LEARNING_RATE = 0.01
N_BATS, BAT_ITERATIONS = 10, 20
TEMPERATURES = np.geomspace(0.02, 2, 41)
USUAL_TEMPERATURE = 0.2


def initial_premises(
    values: Floats, spreads: Floats, n_rules: int, bell: bool, rng: np.random.Generator
) -> Premises:
    """Rules at the k-means centres of `values`, as wide as `spreads`. Empty clusters get none."""
    seed = int(rng.integers(2**31))
    centres = kmeans_plusplus(values, min(n_rules, len(values)), random_state=seed)[0]
    for _ in range(KMEANS_ITERATIONS):
        nearest = ((centres**2).sum(axis=1) - 2 * values @ centres.T).argmin(axis=1)
        members = (nearest == np.unique(nearest)[:, None]).astype(np.float64)
        centres = members @ values / members.sum(axis=1, keepdims=True)
    widths = np.tile(np.maximum(spreads, MIN_WIDTH), (len(centres), 1))
    return {
        "centres": centres,
        "widths": widths,
        "slopes": np.full_like(widths, 2) if bell else None,
    }


def hybrid_learning(
    premises: Premises, ridge: float, training: Examples, validation: Examples, n_rounds: int
) -> Premises:
    """Alternate the ridge solve with an Adam step on the premises. Keep the best on validation."""
    best, lowest = premises, np.inf
    # Centres move in units of their first width, so the rate means the same under any scaling.
    units = premises["widths"]
    mean, variance = np.zeros((2, 3, *units.shape))
    for step in range(1, n_rounds + 2):
        system = Solver(premises, ridge).add(training)
        residuals = outputs(system, validation.inputs) - validation.targets
        loss = np.average((residuals**2).sum(axis=1), weights=validation.weights)
        logger.debug("Round %d of %d: validation loss %.4f", step - 1, n_rounds, loss)
        if loss < lowest:
            best, lowest = premises, loss
        if step > n_rounds:
            break
        gradients = premise_gradients(system, training)
        mean, variance = 0.9 * mean + 0.1 * gradients, 0.999 * variance + 0.001 * gradients**2
        moves = -LEARNING_RATE * mean / (1 - 0.9**step)
        moves /= np.sqrt(variance / (1 - 0.999**step)) + 1e-8
        slopes = premises["slopes"]
        premises = {
            "centres": premises["centres"] + moves[0] * units,
            "widths": premises["widths"] * np.exp(moves[1]),
            "slopes": None if slopes is None else slopes * np.exp(moves[2]),
        }
    return best


def bat_tuning(
    premises: Premises,
    ridge: float,
    training: Examples,
    validation: Examples,
    rng: np.random.Generator,
) -> tuple[Premises, float]:
    """Search which rules are on, their widths and the ridge penalty. The encoding is reconstructed.

    Each rule has one bit that switches it on and three for k, which multiplies its widths by
    2^((k-3)/2). The last three bits multiply the penalty by 10^(k-4).
    """
    n_rules, place_values = len(premises["centres"]), np.array([4, 2, 1])
    known: dict[bytes, float] = {}

    def decode(bits: Bools) -> tuple[Premises, float]:
        by_rule, slopes = bits[:-3].reshape(n_rules, 4), premises["slopes"]
        active, factors = by_rule[:, 0], 2 ** ((by_rule[:, 1:] @ place_values - 3) / 2)
        tuned: Premises = {
            "centres": premises["centres"][active],
            "widths": (premises["widths"] * factors[:, None])[active],
            "slopes": None if slopes is None else slopes[active],
        }
        return tuned, ridge * 10.0 ** int(bits[-3:] @ place_values - 4)

    def error_of(bits: Bools) -> float:
        if not bits[:-3:4].any():
            return np.inf
        if (key := bits.tobytes()) not in known:
            known[key] = error_rate(Solver(*decode(bits)).add(training), validation)
        return known[key]

    def objective(points: Floats) -> list[float]:
        errors = [error_of(bits) for bits in points > 0.5]
        logger.info("Bat tuning: lowest validation error %.4f", min(known.values()))
        return errors

    untuned = np.array([1, 0, 1, 1] * n_rules + [1, 0, 0], dtype=np.float64)
    bats = BinaryBat(population_size=N_BATS)
    best, _ = minimize(bats, objective, len(untuned), BAT_ITERATIONS, rng, start=untuned)
    return decode(best > 0.5)


def error_rate(system: System, examples: Examples) -> float:
    wrong = outputs(system, examples.inputs).argmax(axis=1) != examples.targets.argmax(axis=1)
    return float(np.average(wrong, weights=examples.weights))


def fitted_temperature(system: System, validation: Examples) -> float:
    """The divisor of the outputs that gives the lowest log loss."""
    scores = outputs(system, validation.inputs)
    # Smoothed as in Platt scaling, or rows that are all right would give total confidence.
    doubt = 1 / (len(validation) + 2)
    targets = validation.targets * (1 - doubt) + doubt / scores.shape[1]
    targets *= validation.weights[:, None]
    losses = [-np.sum(targets * log_softmax(scores / each, axis=1)) for each in TEMPERATURES]
    return float(TEMPERATURES[np.argmin(losses)])
