"""No output replaces a table that was read, or a file of any run."""

import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from featsift.errors import OptionError
from featsift.runs.storage.folder import MANIFEST, OWN_FILES, STAGES

type FilePath = str | os.PathLike[str]


def check_output(path: FilePath, inputs: Iterable[FilePath] = ()) -> None:
    target = Path(path).expanduser().resolve()
    for folder in target.parents[:3]:
        part = target.relative_to(folder).parts[0].casefold()
        if part in (*OWN_FILES, STAGES) and (folder / MANIFEST).is_file():
            raise OptionError(f"{path} is part of the run in {folder}. Write to another file.")
    for given in (Path(each).expanduser() for each in inputs):
        # A folder that was read is read whole, so a file in it is an input too.
        both_exist = target.exists() and given.exists()
        if both_exist and (target.samefile(given) or given.resolve() in target.parents):
            raise OptionError(
                f"{path} is data that this command or its run reads. Write to another file."
            )


def spellings(files: Iterable[str]) -> list[str]:
    """Each path as given and in full, so that it is known from elsewhere and after a move."""
    return list(dict.fromkeys(form for file in files for form in (file, str(Path(file).resolve()))))


def inputs_of(details: Mapping[str, Any]) -> list[str]:
    """The files that a run read. In format 1, only its command names them."""
    if "inputs" in details:
        return list(details["inputs"])
    words = shlex.split(details.get("command") or "")
    return [word for word in words if Path(word).is_file()]
