"""Five published intrusion-detection systems, built from the library's parts."""

from featsift._core.registry import lazy_names

# Paths, so that the names can be listed without loading a numerical library.
RECIPES = {
    "fuzzy-cnn": f"{__name__}.systems.fuzzy_cnn:FuzzyCNN",
    "mfsfl": f"{__name__}.systems.mfsfl:MFSFL",
    "nids-cnn": f"{__name__}.systems.nids_cnn:NIDSCNN",
    "id-soda": f"{__name__}.systems.id_soda:IDSODA",
    "fog": f"{__name__}.systems.fog:Fog",
}
__all__ = ["RECIPES", "run_recipe"]
__getattr__ = lazy_names(__name__, {"run_recipe": "running"})
