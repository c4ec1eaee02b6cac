"""The rounds of Newton boosting, compiled whole.

Each tree is shaped by a sample of the rows, drawn by how much each has to teach, and by a pool of
the columns, drawn by what each has lately promised. All training rows then set its leaves' values.
"""

from typing import Any, NamedTuple

import numpy as np

from featsift._core.arrays import Array, Floats, Ints
from featsift._core.compiling import kernel
from featsift.classifiers.trees.bins import Binned
from featsift.classifiers.trees.growing import (
    ANY_ORDER,
    COLUMN,
    CUT,
    GAPS_RIGHT,
    LEFT,
    SET,
    Growing,
    Growth,
    grow,
)
from featsift.classifiers.trees.histograms import L2, NOISE, Histograms, lay_out

MAX_STEP = 4.0
PATIENCE, SCREEN_EVERY = 1.0, 6
# A column is credited with half the gain of a split that gains this much, in units of the noise.
# Full credit for splits on noise would favour the columns that have the most places to cut.
HALF_CREDITED = 30.0
_WHOLE_RANGE = 2.0**30
real: Any = np.float32
_pass = kernel(inner=True, _nrt=False, fastmath=ANY_ORDER | {"nnan", "ninf"})


class Schedule(NamedTuple):
    n_rounds: int
    rate: float
    l2: float
    n_classes: int
    sampled_share: float
    fewest_sampled: float
    most_sampled: float
    n_pooled: int
    n_screened: int
    """The columns of the first tree, and of one in every SCREEN_EVERY."""
    luck: float
    """Boosting ends once splits gain less than this, in units of the gradients' noise."""


class Rounds(NamedTuple):
    """Arrays by (output, row) or by row, and the trees so far."""

    targets: Floats
    weights: Floats
    """0 for a row that is only predicted."""
    margins: Floats
    chances: Floats
    gradients: Floats
    curvatures: Floats
    luck: Floats
    """Uniform numbers, twice as many as rows. Each tree reads them from its own start."""
    leaves: Array
    sums: Floats
    promise: Floats
    """By (output, column of the subset)."""
    nodes: Ints
    values: Floats
    sizes: Ints
    gains: Floats


@kernel(fastmath=ANY_ORDER)
def boost(
    rounds: Rounds, state: Histograms, table: Binned, growth: Growth, tree: Growing, plan: Schedule,
    columns: Ints,
) -> None:  # fmt: skip
    n_outputs, n_rows = rounds.margins.shape
    keys, surplus, first_error = np.empty(len(columns)), np.zeros(n_outputs), np.ones(n_outputs)
    for number in range(plan.n_rounds * n_outputs):
        output, turn = number % n_outputs, number // n_outputs
        if not output:
            _predict(rounds.margins, plan.n_classes, rounds.chances)
        if surplus[output] < -PATIENCE:
            continue
        start = number * 7919 % n_rows
        luck = rounds.luck[start:]
        n_sampled, unit, error = _sample(rounds, state, plan, output, luck, tree.rows)
        first_error[output] = first_error[output] if turn else error
        promise = rounds.promise[output]
        if not n_sampled:
            tree.nodes[0, COLUMN], n_nodes = -1, 1
        else:
            size = plan.n_pooled if turn % SCREEN_EVERY else plan.n_screened
            places = _fill_pool(state, columns, promise, keys, size, rounds.luck, turn)
            lay_out(state, table, len(places))
            n_nodes = grow(state, table, growth, tree, n_sampled)
            for at in range(len(places)):
                promise[places[at]] = (promise[places[at]] + state.promise[at] * unit) / 2
            gained = 0.0
            for node in range(n_nodes):
                gained += tree.gains[node] if tree.nodes[node, COLUMN] >= 0 else 0.0
            by_luck = plan.luck * state.terms[NOISE] * max(n_nodes // 2, 1)
            # The less error is left, the less there is to lose by fitting noise.
            by_luck *= error / first_error[output]
            surplus[output] = min(surplus[output] + gained / by_luck - 1, 0.0)
        route(table, tree.nodes[:n_nodes], rounds.leaves)
        _step(rounds, plan, n_nodes, rounds.values[number], rounds.margins[output])
        rounds.sizes[number] = n_nodes
        for node in range(n_nodes):
            for field in range(tree.nodes.shape[1]):
                rounds.nodes[number, node, field] = tree.nodes[node, field]
            if tree.nodes[node, COLUMN] >= 0:
                gain = tree.gains[node]
                credit = gain / (gain + HALF_CREDITED * state.terms[NOISE])
                rounds.gains[tree.nodes[node, COLUMN]] += credit * gain * unit


@_pass
def _exp(x: float) -> Any:
    """Good to five digits from -20 to 20, and made of steps that run in vector registers."""
    t = min(max(x, real(-20)), real(20)) * real(1 / 64)
    power = real(1) + t * (
        real(1) + t * (real(1 / 2) + t * (real(1 / 6) + t * (real(1 / 24) + t * real(1 / 120))))
    )
    for _ in range(6):
        power *= power
    return power


@_pass
def _predict(margins: Floats, n_classes: int, chances: Floats) -> None:
    """With two classes or more, fill `chances`. Their last row is scratch."""
    totals = chances[-1]
    if n_classes == 2:
        for row in range(len(totals)):
            chances[0, row] = real(1) / (real(1) + _exp(-margins[0, row]))
    for output in range(len(margins) if n_classes > 2 else 0):
        own, margin, kept = chances[output], margins[output], real(output > 0)
        for row in range(len(totals)):
            own[row] = _exp(margin[row])
            totals[row] = totals[row] * kept + own[row]
    for output in range(len(margins) if n_classes > 2 else 0):
        own = chances[output]
        for row in range(len(totals)):
            own[row] /= totals[row]


@_pass
def _sample(
    rounds: Rounds, state: Histograms, plan: Schedule, output: int, luck: Floats, rows: Ints
) -> tuple[int, float, float]:
    """Set the gradients, then draw and pack rows.

    Return their count, the unit of a gain, and the length of the gradient.
    """
    targets, weights, gradients, curvatures = (
        rounds.targets,
        rounds.weights,
        rounds.gradients,
        rounds.curvatures,
    )
    guesses = rounds.chances[output] if plan.n_classes else rounds.margins[output]
    label, is_number = real(output + (plan.n_classes == 2)), plan.n_classes == 0
    weight = size = squares = cross = weight_squares = real(0)
    for row in range(len(weights)):
        guess = guesses[row]
        gradient = weights[row] * (
            (targets[row] if is_number else real(targets[row] == label)) - guess
        )
        curvature = weights[row] * (
            real(1) if is_number else max(guess * (real(1) - guess), real(1e-6))
        )
        gradients[row], curvatures[row] = gradient, curvature
        weight, size, squares = (
            weight + curvature,
            size + abs(gradient),
            squares + gradient * gradient,
        )
        cross, weight_squares = (
            cross + abs(gradient) * curvature,
            weight_squares + curvature * curvature,
        )
    if size < 1e-9:
        return 0, 0.0, 0.0
    # A row's worth is its gradient, and half as much again for its weight.
    blend = real(size / weight / 2)
    worth = 1.5 * size
    n_worthy = worth * worth / (squares + 2 * blend * cross + blend * blend * weight_squares)
    wanted = min(max(plan.sampled_share * n_worthy, plan.fewest_sampled), plan.most_sampled)
    certain, drawn, count = real(worth / wanted), rounds.leaves, np.uint64(0)
    for row in range(len(weights)):
        drawn[row] = abs(gradients[row]) + blend * curvatures[row] > luck[row] * certain
    for row in range(len(weights)):
        rows[count] = row
        count += np.uint64(drawn[row])
    # No drawn row's gradient, or blended weight, exceeds its worth or `certain`.
    to_whole = real(_WHOLE_RANGE / (worth + count * certain))
    noise = real(0)
    for row in rows[:count]:
        gradient, curvature = gradients[row], curvatures[row] * blend
        scale = to_whole * max(real(1), certain / (abs(gradient) + curvature))
        noise += (gradient * scale / to_whole) ** 2
        state.packed[row] = (np.int64(gradient * scale) << 32) + np.int64(curvature * scale) + 1
    unit = blend / to_whole
    state.terms[L2], state.terms[NOISE] = plan.l2 * blend * to_whole, noise / weight / unit
    return int(count), unit, np.sqrt(squares) + 1e-30


@kernel(inner=True)
def _fill_pool(
    state: Histograms,
    columns: Ints,
    promise: Floats,
    keys: Floats,
    size: int,
    luck: Floats,
    round_: int,
) -> Ints:
    """Pool the most promising columns, and an eighth by turns. Return their places, in order."""
    places, n_by_turns = np.empty(size, np.int64), size // 8
    for place in range(len(keys)):
        keys[place] = (
            promise[place] * (0.5 + luck[(place + 131 * round_) % len(luck)]) + 1e-12 * place
        )
    stride = len(keys) // max(n_by_turns, 1)
    for turn in range(n_by_turns):
        keys[(round_ + turn * stride) % len(keys)] = 1e30
    # Halve the gap until just so many keys lie above.
    low, high, count = -1.0, 1e30, len(keys)
    while count > size and high > low * 1.0001:
        middle = np.sqrt(max(low, 1e-30) * high)
        above = 0
        for key in keys:
            above += key > middle
        low, high, count = (middle, high, above) if above >= size else (low, middle, count)
        if high < 1e-29:
            break
    count = 0
    for place in range(len(keys)):
        if keys[place] > low and count < size:
            places[count], state.pool[count], count = place, columns[place], count + 1
    return places


@_pass
def route(table: Binned, nodes: Ints, leaves: Array) -> None:
    """Every row's leaf, by one pass over all rows for each split."""
    for row in range(len(leaves)):
        leaves[row] = 0
    for node in range(len(nodes)):
        split = nodes[node]
        if split[COLUMN] < 0:
            continue
        codes, here, left = table.codes[split[COLUMN]], np.uint8(node), np.uint8(split[LEFT])
        if split[CUT] >= 0:
            shift, cut = np.uint8(split[GAPS_RIGHT]), np.uint8(split[CUT] - split[GAPS_RIGHT])
            for row in range(len(leaves)):
                child = np.uint8(left + np.uint8(np.uint8(codes[row] - shift) > cut))
                leaves[row] = child if leaves[row] == here else leaves[row]
            continue
        for word in range((table.n_bins[split[COLUMN]] + 31) // 32):
            bits, own = np.uint32(split[SET + word]), np.uint8(word)
            for row in range(len(leaves)):
                bit = np.uint32(bits >> np.uint32(codes[row] & 31)) & np.uint32(1)
                is_here = (leaves[row] == here) & (np.uint8(codes[row] >> 5) == own)
                leaves[row] = np.uint8(left + np.uint8(bit)) if is_here else leaves[row]


@_pass
def _step(rounds: Rounds, plan: Schedule, n_nodes: int, values: Floats, margins: Floats) -> None:
    """Give each leaf its Newton step over all its training rows, and take it."""
    leaves, sums, gradients, curvatures = (
        rounds.leaves,
        rounds.sums,
        rounds.gradients,
        rounds.curvatures,
    )
    for each in range(8 * n_nodes):
        sums[each] = 0
    # Four sums a leaf, so that neighbouring rows do not wait on each other.
    for row in range(len(leaves)):
        at = np.uint32(8 * leaves[row] + 2 * (row & 3))
        sums[at] += gradients[row]
        sums[np.uint32(at + 1)] += curvatures[row]
    for node in range(n_nodes):
        own = sums[8 * node :]
        step = (own[0] + own[2] + own[4] + own[6]) / (
            own[1] + own[3] + own[5] + own[7] + plan.l2 + 1e-9
        )
        values[node] = plan.rate * (min(max(step, -MAX_STEP), MAX_STEP) if plan.n_classes else step)
    for row in range(len(leaves)):
        margins[row] += values[leaves[row]]
