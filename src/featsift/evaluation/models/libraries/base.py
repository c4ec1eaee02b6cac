"""The interface of a library."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Literal, NamedTuple

from sklearn.base import clone

from featsift._core.arrays import Array, Floats, Params

# How a parameter refers to columns: it lists some, has a value for each, or lists groups.
type Form = Literal["some", "each", "groups"]
type Step = Callable[[Any], Any]

VALIDATION_SHARE = 0.15


class Part(NamedTuple):
    """Rows in the library's form."""

    X: Any
    y: Array
    weights: Floats | None


class Library:
    """Fits a library's models on a matrix of floats in which categories are codes."""

    base: ClassVar[tuple[str, str]]
    """The package and the class that its models derive from."""
    references: ClassVar[Mapping[str, Form]]
    categorical: ClassVar[tuple[str, ...]]
    """The parameters that declare columns as categories."""
    class_weight: ClassVar[str] = "class_weight"
    cost: ClassVar[float] = 20.0
    orders_categories: ClassVar[bool] = False
    """True if it takes an ordered category as a number."""
    fits_constants: ClassVar[bool] = True

    def copy(self, model: Any) -> Any:
        return clone(model)

    def keywords(self, model: Any) -> Iterable[str]:
        """The parameters that it takes beyond those of `get_params`."""
        return ()

    def seeding(self, params: Params, seed: int) -> Params:
        """What seeds a model that has no `random_state` among its parameters."""
        return {}

    def declared(self, params: Params) -> list[int]:
        """The columns that are declared as categories, once references are positions."""
        given = (params.get(name) for name in self.categorical)
        return [column for each in given if isinstance(each, list) for column in each]

    def most_categories(self, params: Params) -> int | None:
        return None

    def reads_cells(self, params: Params) -> bool:
        """True if the model needs its columns uncoded."""
        return False

    def without_groups(self, n_columns: int) -> Params:
        """What stands in for interaction constraints once all of their columns are gone."""
        return {}

    def finishing(self, categorical: list[int]) -> list[Step]:
        """What turns the matrix into the library's input. Exports hold these: none is ours."""
        return []

    def validation_share(self, params: Params, n_rows: int, has_roles: bool) -> float:
        """The share of the rows to stop early on, or 0. `has_roles` is for groups and times."""
        raise NotImplementedError

    def fit(self, model: Any, train: Part, valid: Part | None, categorical: list[int]) -> Any:
        """Return the model or a copy, fitted on one thread, and quiet unless it says otherwise."""
        raise NotImplementedError
