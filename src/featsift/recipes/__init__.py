"""Five published intrusion-detection systems, built from the library's parts."""

from typing import Any

from featsift.registry import load_object

# Paths, so that the names can be listed without loading a numerical library.
RECIPES = {
    "fuzzy-cnn": f"{__name__}.fuzzy_cnn:FuzzyCNN",
    "mfsfl": f"{__name__}.mfsfl:MFSFL",
    "nids-cnn": f"{__name__}.nids_cnn:NIDSCNN",
    "id-soda": f"{__name__}.id_soda:IDSODA",
    "fog": f"{__name__}.fog:Fog",
}
__all__ = ["RECIPES", "run_recipe"]


def __getattr__(name: str) -> Any:
    if name != "run_recipe":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return load_object(f"{__name__}.running:run_recipe")
