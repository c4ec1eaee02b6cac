"""What the engine asks of a selection method."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

if TYPE_CHECKING:
    from featsift.search.search import Search
    from featsift.search_spaces import BoundSpace


@runtime_checkable
class Runnable(Protocol):
    """The least that a method can be."""

    def run(self, search: Search) -> None:
        """Propose candidates to `search`, the same ones given the same seed and scores."""


@runtime_checkable
class Method(Runnable, Protocol):
    """All that a method may declare. Subclass it to get these defaults."""

    tunes_params: ClassVar[bool] = False
    """It proposes hyperparameters too, and so can be a tuning stage."""
    exhaustive: ClassVar[bool] = False
    """It ends by itself, so the default budget lets it finish."""
    wants_block_losses: ClassVar[bool] = False
    """It calls `search.block_losses`."""

    def check(self) -> None:
        """Raise `OptionError` for a setting that is out of range."""
        return

    def check_space(self, space: BoundSpace) -> None:
        """Raise `OptionError`, before any work, for a space that it cannot search."""
        return


@dataclass(frozen=True)
class Plugin:
    """Gives a method that declares only a part of the contract the defaults for the rest."""

    method: Runnable

    def __getattr__(self, name: str) -> Any:
        return getattr(self.method, name, getattr(_Defaults(), name))


class _Defaults(Method):
    def run(self, search: Search) -> None:
        raise NotImplementedError
