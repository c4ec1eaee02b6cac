"""Methods head to head."""

from featsift._core.registry import lazy_names

_HOMES = {"Comparison": "result", "compare": "comparing", "open_comparison": "result"}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
