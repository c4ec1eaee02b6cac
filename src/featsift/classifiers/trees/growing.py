"""The one grower behind `tree`, `forest` and `boosting`, and the way down its trees.

It decides which node is next, splits its rows and records the split. A finder names each node's
best split: `draws` tries a few columns for a deep tree, and `histograms` tries all for a shallow.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from featsift._core.arrays import Array, Floats, Ints
from featsift._core.compiling import kernel
from featsift.classifiers.trees.bins import Binned

# The fields of a node. Its right child follows its left, and a leaf has no column. A split of
# categories has no cut: the bits of the words from SET on say which bins go right.
COLUMN, CUT, LEFT, GAPS_RIGHT, SET = range(5)
# The fields of a span: a node's stretch of the rows, and where it stands in the tree.
START, END, DEPTH, PARENT = range(4)
NO_SPLIT = -np.inf
WALKING_ROWS = 256

ANY_ORDER = {"reassoc", "nsz", "contract", "arcp"}
step = kernel(inner=True, forceinline=True, _nrt=False, fastmath=ANY_ORDER)
# By the class of its state. Each takes (state, table, growth, tree, node), writes the node's best
# split into it, and returns the gain.
FINDERS: dict[type, Callable[..., float]] = {}


class Growth(NamedTuple):
    max_depth: int
    max_leaves: int
    """With a limit, the leaf that gains most is split next. 0 grows depth first, without one."""
    min_samples_leaf: int


class Growing(NamedTuple):
    """Room for one tree."""

    nodes: Ints
    spans: Ints
    gains: Floats
    pending: Ints
    rows: Ints
    """Each node's rows lie together here."""
    moved: Ints

    @classmethod
    def make(cls, table: Binned, n_rows: int, n_leaves: int) -> Growing:
        size, n_words = 2 * n_leaves, (table.n_bins[table.categorical].max(initial=0) + 31) // 32
        nodes, spans = np.empty((size, SET + n_words), np.int32), np.empty((size, 4), np.int32)
        rows, moved = np.empty((2, n_rows + 1), np.uint32)
        return cls(nodes, spans, np.empty(size), np.empty(size, np.int32), rows, moved)


def find_split(finder: Any, table: Binned, growth: Growth, tree: Growing, node: Any) -> float:
    raise NotImplementedError("Only kernels call this.")


@overload(find_split, jit_options={"_nrt": False, "forceinline": True})
def _typed_find_split(finder, table, growth, tree, node):  # type: ignore[no-untyped-def]
    find = FINDERS[finder.instance_class]
    return lambda finder, table, growth, tree, node: find(finder, table, growth, tree, node)


@kernel(inner=True, _nrt=False)
def grow(finder: Any, table: Binned, growth: Growth, tree: Growing, n_rows: int) -> int:
    """Grow a tree on the first `n_rows` of `tree.rows`, and return its number of nodes."""
    nodes, spans, gains, pending = tree.nodes, tree.spans, tree.gains, tree.pending
    spans[0, START], spans[0, END], spans[0, DEPTH], spans[0, PARENT] = 0, n_rows, 0, -1
    pending[0], gains[0], n_pending, n_nodes = 0, np.inf, 1, 1
    while n_pending and n_nodes + 1 != 2 * growth.max_leaves:
        at = n_pending - 1
        for other in range(at - 1 if growth.max_leaves else -1, -1, -1):
            at = other if gains[pending[other]] > gains[pending[at]] else at
        node = np.int64(pending[at])
        if gains[node] == np.inf:
            for field in range(nodes.shape[1]):
                nodes[node, field] = 0
            gains[node] = find_split(finder, table, growth, tree, node)
            if growth.max_leaves and gains[node] != NO_SPLIT:
                continue
        n_pending -= 1
        pending[at] = pending[n_pending]
        if gains[node] == NO_SPLIT:
            nodes[node, COLUMN] = -1
            continue
        start, end = spans[node, START], spans[node, END]
        middle = start + _partition(table.codes, nodes[node], tree.rows[start:end], tree.moved)
        nodes[node, LEFT] = n_nodes
        for side in range(2):
            child = n_nodes + side
            spans[child, START], spans[child, END] = (middle, end) if side else (start, middle)
            spans[child, DEPTH], spans[child, PARENT] = spans[node, DEPTH] + 1, node
            # The smaller child comes first, since the larger may follow from it.
            pending[n_pending + (side ^ (2 * middle < start + end))], gains[child] = child, np.inf
        n_pending, n_nodes = n_pending + 2, n_nodes + 2
    for at in range(n_pending):
        nodes[pending[at], COLUMN] = -1
    return n_nodes


@step
def may_split(growth: Growth, tree: Growing, node: int) -> bool:
    span = tree.spans[node]
    return bool(
        span[DEPTH] < growth.max_depth and span[END] - span[START] >= 2 * growth.min_samples_leaf
    )


@step
def goes_right(split: Ints, code: Any) -> Any:
    if split[CUT] < 0:
        return (split[SET + (code >> 5)] >> (code & 31)) & 1
    return (code > split[CUT]) | ((code == 0) & split[GAPS_RIGHT])


@step
def send_right(split: Ints, code: int, right: bool) -> None:
    word, bit = SET + (code >> 5), 1 << (code & 31)
    split[word] = split[word] | bit if right else split[word] & ~bit


@step
def start_set(split: Ints, column: int, others_right: bool) -> None:
    """Make it a split of categories that sends every bin one way."""
    split[COLUMN], split[CUT] = column, -1
    for word in range(SET, len(split)):
        split[word] = -1 if others_right else 0


@step
def sort_by(keys: Floats, items: Ints, count: int) -> None:
    """Insertion sort, as there are few."""
    for at in range(1, count):
        key, item = keys[at], items[at]
        while at and keys[at - 1] > key:
            keys[at], items[at], at = keys[at - 1], items[at - 1], at - 1
        keys[at], items[at] = key, item


@step
def _partition(all_codes: Array, split: Ints, members: Ints, moved: Ints) -> Any:
    """Put the members that go left first, keeping their order, and return how many they are."""
    codes, n_left, n_right = all_codes[split[COLUMN]], np.uint64(0), np.uint64(0)
    shift, cut = np.uint8(split[GAPS_RIGHT]), np.uint8(split[CUT] - split[GAPS_RIGHT])
    is_set = split[CUT] < 0
    for row in members:
        members[n_left] = moved[n_right] = row
        # A gap that goes right wraps around to the top.
        right = goes_right(split, codes[row]) if is_set else np.uint8(codes[row] - shift) > cut
        n_left, n_right = n_left + np.uint64(1 - right), n_right + np.uint64(right)
    rights = members[n_left:]
    for at in range(len(rights)):
        rights[at] = moved[at]
    return np.int32(n_left)


@kernel()
def leaves(nodes: Ints, codes: Array, rows: Ints) -> Ints:
    """The leaf that each of `rows` ends in."""
    reached, walking = np.zeros(len(rows), np.int64), np.empty(WALKING_ROWS + 1, np.uint32)
    # A block of rows goes down a level at a time, so that none waits on a load or a branch.
    for start in range(0, len(rows) if nodes[0, COLUMN] >= 0 else 0, WALKING_ROWS):
        n_walking = min(WALKING_ROWS, len(rows) - start)
        for i in range(n_walking):
            walking[i] = start + i
        while n_walking:
            n_walking = _descend(nodes, codes, rows, walking[:n_walking], reached)
    return reached


@step
def _descend(nodes: Ints, codes: Array, rows: Ints, walking: Ints, reached: Ints) -> int:
    n_left = np.uint32(0)
    for at in walking:
        split = nodes[np.uint32(reached[at])]
        code = codes[np.uint32(split[COLUMN]), np.uint32(rows[at])]
        reached[at] = child = np.uint32(split[LEFT] + goes_right(split, code))
        walking[n_left] = at
        n_left = np.uint32(n_left + (nodes[child, COLUMN] >= 0))
    return int(n_left)
