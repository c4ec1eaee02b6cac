"""Every column that is related to the target, at a promised false discovery rate."""

from featsift._core.registry import lazy_names

_HOMES = {"Discoveries": "result", "discover": "finding", "relevant": "finding"}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
