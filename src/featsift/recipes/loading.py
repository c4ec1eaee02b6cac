"""A recipe's files to tables, under the preset that their columns point to."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from featsift.errors import DataError, OptionError
from featsift.recipes.base import Recipe
from featsift.tables import Table, read_table
from featsift.tables.reading.formats import list_files, read_sheet
from featsift.tables.reading.presets import load_preset
from featsift.tables.reading.reshaping import name_key
from featsift.tables.reading.sheets import FileOptions
from featsift.tables.reading.sources import Paths
from featsift.tables.table import listed

logger = logging.getLogger(__name__)

# Columns that only one data set has.
SIGNATURES = {
    "nsl-kdd": ("src_bytes", "dst_host_count"),
    "unsw-nb15": ("sttl", "ct_srv_src"),
    "n-baiot": ("MI_dir_L5_weight",),
    "cic": ("Flow Duration",),
    "wsn-ds": ("Is_CH",),
    "bot-iot": ("srate", "drate"),
}
_LAYOUT = ("encoding", "separator", "header", "decimal", "sheet")
_OWN_TARGET = ("target", "target_file", "target_sheet", "label_from_filename")


def load(recipe: Recipe, paths: Paths, reading: Mapping[str, Any]) -> Table:
    """`reading` holds options of `read_table`. With its own target, a table needs no preset."""
    options, paths = dict(reading), listed(paths)
    if not paths or any(options.get(name) is not None for name in _OWN_TARGET):
        return read_table(paths, **options)
    if not options.get("preset"):
        layout = {name: options[name] for name in _LAYOUT if name in options}
        options["preset"] = recognise(Path(paths[0]), recipe.presets, FileOptions(**layout))
        logger.info("Reading with the %s preset.", options["preset"])
    *preferred, plainest = [given] if (given := options.pop("labels", None)) else recipe.labels
    for labels in preferred:
        try:
            return read_table(paths, labels=labels, **options)
        except DataError:  # These files do not say which attack a row belongs to.
            continue
    return read_table(paths, labels=plainest, **options)


def recognise(path: Path, usual: tuple[str, ...], options: FileOptions) -> str:
    """Any preset by its header, or one of the `usual` by the width of a file without one."""
    sheet = read_sheet(list_files(path.expanduser())[0], options)
    width, names = sheet.frame.shape[1], set(map(name_key, sheet.frame.columns))
    for name, signature in SIGNATURES.items():
        preset = load_preset(name)
        as_wide = 0 <= len(preset.names) - width <= preset.optional and name in usual
        if names.issuperset(map(name_key, signature)) if sheet.has_header else as_wide:
            return name
    raise OptionError(
        f"{path} does not look like {' or '.join(usual)}: its {width:,} columns begin "
        f"{sheet.frame.columns[:5].tolist()}. Name its layout with --preset, or its label column "
        "with --target."
    )
