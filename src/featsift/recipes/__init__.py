"""Five published intrusion-detection systems, built from the library's parts."""

from featsift.registry import lazy_names

# Paths, so that the names can be listed without loading a numerical library.
RECIPES = {
    "fuzzy-cnn": f"{__name__}.fuzzy_cnn:FuzzyCNN",
    "mfsfl": f"{__name__}.mfsfl:MFSFL",
    "nids-cnn": f"{__name__}.nids_cnn:NIDSCNN",
    "id-soda": f"{__name__}.id_soda:IDSODA",
    "fog": f"{__name__}.fog:Fog",
}
__all__ = ["RECIPES", "run_recipe"]
__getattr__ = lazy_names(__name__, {"run_recipe": "running"})
