"""Type aliases shared by every layer."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]

type Params = Mapping[str, Any]
# Pairs of (training rows, test rows), as a scikit-learn splitter yields them.
type Folds = Sequence[tuple[Ints, Ints]]
type Task = Literal["classification", "regression"]

TASKS: tuple[Task, ...] = get_args(Task.__value__)
