"""The one option that a search does not have. `--help` loads this, so it imports little."""

from dataclasses import dataclass

from featsift.search.options import RunOptions, option


@dataclass(eq=False, repr=False, kw_only=True)
class DiscoveryOptions(RunOptions):
    fdr: float = option(
        0.1, "The share of flukes to accept among the columns named.", float, "RATE"
    )
