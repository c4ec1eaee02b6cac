"""Class labels from the names of files."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from featsift.errors import DataError

_EXTENSIONS = r"(?i)(\.(csv|tsv|txt|data|arff|mat|parquet|xlsx?|ods|gz|bz2|xz|zst|zip))+$"


def stem(path: Path) -> str:
    return re.sub(_EXTENSIONS, "", path.name)


def _words(path: Path) -> str:
    """The stem without its numbered parts: client1_normal and 2.normal both give normal."""
    parts = re.split(r"[._\- ]", stem(path))
    return "_".join(part for part in parts if part and not re.search(r"\d", part))


def _folder(path: Path) -> str:
    return path.resolve().parent.name


STYLES: dict[str, Callable[[Path], str]] = {"words": _words, "stem": stem, "folder": _folder}


def choose_style(paths: Sequence[Path]) -> str:
    """The first way of naming that tells the files apart."""
    styles = dict(STYLES)
    if len({_words(path) for path in paths}) == 1 and len({_folder(path) for path in paths}) > 1:
        del styles["stem"]  # As in cats/1.csv, cats/2.csv, dogs/1.csv.
    for style, label in styles.items():
        labels = {label(path) for path in paths}
        if len(labels) > 1 and all(labels):
            return style
    raise DataError(
        f"Labels from file names give one class, {stem(paths[0])!r}. Pass a file for each class."
    )
