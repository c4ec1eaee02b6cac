"""What is known about public intrusion data sets. Each TOML file here describes one."""

import re
import tomllib
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from importlib.resources import files
from typing import Any

import pandas as pd

from featsift.errors import DataError, OptionError, unknown_name
from featsift.tables.frames import factorize, folded
from featsift.tables.reading.reshaping import name_key

NORMAL, ATTACK = "normal", "attack"


@dataclass(frozen=True)
class Preset:
    """Labels are matched by glob patterns, on their lower-case letters and digits alone."""

    name: str
    # The patterns of the benign label.
    normal: list[str]
    # Grouping name to its `column` (else `target`), `classes`, and `skip_others`.
    labels: dict[str, dict[str, Any]]
    # The names that the label column goes by. With none, labels come from file names.
    target: list[str] = field(default_factory=list)
    # Labels that say "attack" without saying which.
    untyped: list[str] = field(default_factory=list)
    # The columns of a file without a header, of which the last `optional` may be absent.
    names: list[str] = field(default_factory=list)
    optional: int = 0
    # Reason to the columns dropped for it.
    drop: dict[str, list[str]] = field(default_factory=dict)

    def grouping(self, labels: str) -> dict[str, Any]:
        groupings = {"binary": {"classes": {NORMAL: self.normal, ATTACK: ["*"]}}} | self.labels
        if labels not in groupings:
            raise OptionError(unknown_name(f"{self.name} label grouping", labels, groupings))
        return groupings[labels]

    def column_names(self, width: int) -> list[str]:
        if not len(self.names) - self.optional <= width <= len(self.names):
            expected = f"{len(self.names)} columns" if self.names else "a header"
            raise DataError(
                f"The {self.name} preset expects {expected}, but this file has {width} columns "
                "and no header. Check --preset."
            )
        return self.names[:width]

    def label_column(self, columns: pd.Index, labels: str) -> str:
        wanted = self.grouping(labels).get("column", self.target)
        if found := _present(wanted, columns):
            return found[0]
        raise DataError(
            f"The {self.name} preset needs a column {wanted[0]!r}, but this file has "
            f"{columns[:10].tolist()}, .... Check --preset, or name the column with --target."
        )

    def dropped(self, columns: pd.Index) -> dict[str, str]:
        """The columns to leave out unless they are the target, with the reasons."""
        return {
            column: f"{reason} ({self.name} preset)"
            for reason, names in ({"restates the label": self._label_names()} | self.drop).items()
            for column in _present(names, columns)
        }

    def regroup(self, y: pd.Series, labels: str) -> pd.Series:
        """Each row's class, and missing where the grouping leaves its label out."""
        codes, values = factorize(y)
        classes = [self._class_of(value, labels) for value in values]
        return pd.Series(pd.array([*classes, None], dtype="str").take(codes), y.index, name=y.name)

    def normal_class(self, y: pd.Series) -> Any:
        """The benign label, if `y` is one of the data set's label columns and has it."""
        if self.target and not _present(self._label_names(), pd.Index([y.name])):
            return None
        labels = y.dropna().unique().tolist()
        return next((label for label in labels if _matches(label, [NORMAL, *self.normal])), None)

    def _label_names(self) -> list[str]:
        return self.target + [n for each in self.labels.values() for n in each.get("column", ())]

    def _class_of(self, label: object, labels: str) -> str | None:
        grouping = self.grouping(labels)
        if labels != "binary" and _matches(label, self.untyped):
            raise DataError(f"The label {label!r} names no type of attack. Use --labels binary.")
        if "classes" not in grouping:
            return str(label)
        for name, patterns in grouping["classes"].items():
            if _matches(label, [_key(name), *patterns]):
                return str(name)
        if grouping.get("skip_others"):
            return None
        raise DataError(
            f"The {self.name} preset has no {labels!r} class for {label!r}. It knows "
            f"{list(grouping['classes'])}. Check --preset and --labels."
        )


def preset_names() -> list[str]:
    names = (file.name for file in files(__name__).iterdir())
    return sorted(name.removesuffix(".toml") for name in names if name.endswith(".toml"))


def load_preset(name: str) -> Preset:
    key = folded(name).replace("_", "-")
    if key not in preset_names():
        raise OptionError(unknown_name("preset", name, preset_names()))
    return Preset(key, **tomllib.loads((files(__name__) / f"{key}.toml").read_text("utf-8")))


def _present(names: list[str], columns: pd.Index) -> list[str]:
    by_key = {name_key(column): column for column in columns}
    return [by_key[name_key(name)] for name in names if name_key(name) in by_key]


def _key(label: object) -> str:
    return re.sub("[^a-z0-9]", "", folded(label))


def _matches(label: object, patterns: list[str]) -> bool:
    return any(fnmatchcase(_key(label), pattern) for pattern in patterns)
