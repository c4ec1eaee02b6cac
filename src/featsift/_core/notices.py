"""A model's warnings, shown once a run however often it is fitted.

Python shows a warning once for each place, but forgets whenever a filter changes, which
scikit-learn does in every fit. Worker processes would each show it again.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple


class Notice(NamedTuple):
    """A warning, in a form that a worker can send back."""

    message: str
    category: type[Warning]
    filename: str
    lineno: int

    def warn(self) -> None:
        warnings.warn_explicit(*self)


@contextmanager
def shown_once(seen: set[Any] | None = None, show: Any = None) -> Iterator[None]:
    """Within this block or decorated function, each place shows its first warning only.

    `seen` carries those places from one block to the next.
    """
    places, show = set() if seen is None else seen, show or warnings.showwarning

    def show_if_new(message: Any, category: Any, filename: str, lineno: int, *rest: Any) -> None:
        if (category, filename, lineno) not in places:
            places.add((category, filename, lineno))
            show(message, category, filename, lineno, *rest)

    with warnings.catch_warnings():
        warnings.showwarning = show_if_new  # type: ignore[assignment]
        yield


def with_notices[Output](work: Callable[[], Output]) -> tuple[Output, list[Notice]]:
    """Do `work`, and return its warnings instead of showing them."""
    notices: list[Notice] = []
    with shown_once(show=lambda text, *place: notices.append(Notice(str(text), *place[:3]))):
        return work(), notices
