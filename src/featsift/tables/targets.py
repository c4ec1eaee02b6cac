"""The target column: its task and its labels."""

import re
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pandas as pd

from featsift._core.arrays import Task
from featsift.errors import DataError, OptionError, unknown_name
from featsift.tables.frames import as_text, factorize, folded, kind_of
from featsift.tables.reading.numerals import integers_if_whole

type LabelCase = Literal["keep", "merge"]
LABEL_CASES = ("keep", "merge")

_FEW_CLASSES = 10
_MOST_CLASSES = 1000


def as_series(values: Any, what: str = "y") -> pd.Series:
    """One column of any in-memory kind, with a fresh index."""
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(values).reset_index(drop=True)
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim == 0 or array.shape[1:] not in ((), (1,)):
        raise DataError(
            f"{what} should be a 1d array, one value a row, not of shape {array.shape}."
        )
    return pd.Series(array.ravel()).infer_objects()


def infer_task(y: Any) -> Task:
    """Text, booleans, categories and whole numbers that look like codes are classes.

    Whole numbers look like codes when there are at most 10 different ones, or when they form a
    nearly unbroken run whose counts do not rise to a peak and fall away, as a quantity's do.
    """
    target = as_series(y).dropna()
    kind = kind_of(target)
    if kind != "number":
        return "regression" if kind in ("date", "duration") else "classification"
    values, counts = np.unique(target.to_numpy(dtype=np.float64), return_counts=True)
    if (values != np.round(values)).any():
        return "regression"
    if len(values) <= _FEW_CLASSES:
        return "classification"
    if len(values) > _MOST_CLASSES or counts.mean() < 4 or np.ptp(values) >= 1.5 * len(values):
        return "regression"
    if counts.max() <= 1.5 * counts.min():
        return "classification" if values[0] in (0, 1) else "regression"
    # Neighbouring values of a quantity are about equally common. Neighbouring codes are not.
    sizes = np.log(counts) - np.log(counts).mean()
    is_smooth = sizes[1:] @ sizes[:-1] > 0.6 * (sizes @ sizes)
    has_code_range = values[0] in (0, 1) and (len(values) <= 30 or counts.min() >= 5)
    return "classification" if has_code_range and not is_smooth else "regression"


def check_is_quantity(y: pd.Series) -> None:
    """Refuse to guess about whole numbers that recur at irregular steps, as status codes do."""
    if kind_of(y) != "number":
        return
    values, counts = np.unique(y.to_numpy(dtype=np.float64), return_counts=True)
    if (values != np.round(values)).any() or len(values) > 200 or np.median(counts) < 5:
        return
    # The rare values in the tail of a count are far apart too.
    steps = np.diff(values[counts >= 3])
    if len(steps) > 4 and steps.max() >= 4 * steps.min() and np.mean(steps > steps.min()) >= 0.25:
        raise DataError(
            f"The target {y.name!r} holds {len(values)} whole numbers that recur at irregular "
            "steps, so they could be codes or a quantity. Say which with --task classification or "
            "--task regression."
        )


def merge_spellings(y: pd.Series, case: LabelCase | None = None) -> tuple[pd.Series, list[str]]:
    """Give slips of case or outer spaces their label's commonest spelling, with notes."""
    codes, labels = factorize(y)
    if not any(isinstance(label, str) for label in labels):
        plain = pd.Series(pd.Index(labels).take(codes), name=y.name)
        return integers_if_whole(plain) if plain.dtype.kind == "f" else plain, []
    texts = [str(label).strip() for label in labels]
    counts = pd.Series(np.bincount(codes, minlength=len(labels))).groupby(texts, sort=False).sum()
    keys = dict(zip(texts, texts if case == "keep" else map(folded, labels), strict=True))
    spelling: dict[str, str] = {}
    notes = []
    for text in counts.sort_values(ascending=False, kind="stable").index:
        if (kept := spelling.setdefault(keys[text], text)) == text:
            continue
        if case is None and not _is_slip(keys[text], counts[text] / (counts[text] + counts[kept])):
            raise DataError(
                f"The target {y.name!r} has the labels {kept!r} and {text!r}, which differ only in "
                "letter case. Say whether they are two classes or one with --label-case keep or "
                "--label-case merge."
            )
        notes.append(f"Read the label {text!r} as {kept!r}.")
    merged = pd.Index([spelling[keys[text]] for text in texts]).take(codes)
    return pd.Series(merged, name=y.name), notes


def _is_slip(word: str, share: float) -> bool:
    """Case carries meaning in short codes and in runs of letters: genotypes, credit ratings."""
    is_word = sum(map(str.isalpha, word)) >= 3 and not re.fullmatch(r"((.)\2+)+", word)
    return word in ("yes", "no", "true", "false") or (is_word and share < 0.1)


def match_spellings(
    y: pd.Series, training: pd.Series, name: str, case: LabelCase | None = None
) -> tuple[pd.Series, list[str]]:
    """Spell test labels as the training labels are spelled, with a note on those that are new."""

    def key(label: object) -> str:
        return as_text(label).strip() if case == "keep" else folded(label)

    known = {key(label): label for label in training.unique().tolist()}
    codes, labels = factorize(y)
    unseen = [label for label in labels if key(label) not in known]
    is_numeric = not isinstance(training.iloc[0], str)
    if len(unseen) == len(labels) or (is_numeric and any(isinstance(u, str) for u in unseen)):
        how_many = "none" if len(unseen) == len(labels) else "only some"
        raise DataError(
            f"The labels in {name} match {how_many} of the training labels: it has {unseen[:10]}, "
            f"and training has {list(known.values())[:10]}. Spell them alike in both files."
        )
    known |= {key(label): label if is_numeric else as_text(label) for label in unseen}
    matched = pd.Series(pd.Index([known[key(label)] for label in labels]).take(codes), name=y.name)
    n_unseen = int((~matched.isin(training.unique())).sum())
    note = f"{n_unseen:,} rows of {name} have labels that training lacks, such as {unseen[:5]}."
    return matched, [note] if unseen else []


def find_label(label: object, labels: Iterable[Any], role: str) -> Any:
    """The one of `labels` that `label` spells: "1" finds 1, and letter case is ignored."""
    labels = list(labels)
    if isinstance(label, str) and label in labels:
        return label
    by_text = {folded(each): each for each in labels}
    text = folded(label)
    for spelling in (text, text.removesuffix(".0")):
        if spelling in by_text:
            return by_text[spelling]
    raise OptionError(unknown_name(role, label, by_text.values()))
