"""Type aliases shared by every layer."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]

Params: TypeAlias = Mapping[str, Any]
# Pairs of (training rows, test rows), as a scikit-learn splitter yields them.
Folds: TypeAlias = Sequence[tuple[Ints, Ints]]
Task: TypeAlias = Literal["classification", "regression"]
