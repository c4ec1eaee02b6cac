"""The default method."""

from dataclasses import dataclass

from featsift.selectors.rankers import Importance
from featsift.selectors.search import Search


@dataclass(frozen=True)
class Auto:
    def run(self, search: Search) -> None:
        Importance().run(search)
