"""Find where a table starts among the first rows of a file, and its column names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from featsift.tables.frames import folded, positional_names, unique_names
from featsift.tables.reading.cells import clean_text
from featsift.tables.reading.numerals import MISSING_NUMBER, looks_like_number
from featsift.tables.reading.sheets import FileOptions

Row = Sequence[str]
SAMPLE_ROWS = 100
_JUDGED_COLUMNS = 100


@dataclass(frozen=True)
class Start:
    """`first_row` is the index of the first row of data. Unnamed columns have an empty name."""

    first_row: int
    names: list[str]
    has_header: bool
    n_skipped: int

    def notes(self) -> list[str]:
        plural = "s" * (self.n_skipped > 1)
        return [f"Skipped {self.n_skipped} line{plural} above the table."] if self.n_skipped else []


def usual_width(rows: Sequence[Row]) -> tuple[int, int]:
    """The commonest number of cells in a row, and how many rows have it. Ties go to the wider."""
    return max(
        Counter(map(len, rows)).items(), key=lambda pair: (pair[1] * min(pair[0], 3), pair[0])
    )


def find_start(rows: Sequence[Row], options: FileOptions) -> Start:
    """Judge the first rows of a file, which are blank only among rows to predict for."""
    width = usual_width(rows)[0]
    n_filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    titles = [_is_title(row, n, width) for row, n in zip(rows, n_filled, strict=True)]
    first = titles.index(False) if False in titles else 0
    header = _known_header(rows, n_filled, options) if options.every_row else None
    if header is None and options.header is not False:
        header = _find_header(rows, n_filled, first, options)
    if options.every_row and (header is None or not n_filled[header]):
        header = None
        first = next((i for i in range(first) if len(rows[i]) == width), first)
    if header is None:
        return Start(first, [""] * width, False, first)
    names = [clean_text(cell) for cell in rows[header]]
    while len(names) > width and not names[-1]:
        names.pop()
    body = rows[header + 1 :]
    if len(names) == width - 1:
        # Either the rows end in a separator, or R left the column of row names unnamed.
        names = [*names, ""] if not any(row[-1].strip() for row in body) else ["", *names]
    return Start(header + 1, names, True, header)


def column_names(names: Sequence[str]) -> list[str]:
    """Unique names, with the position standing in for a missing one."""
    pairs = zip(names, positional_names(len(names)).tolist(), strict=True)
    return unique_names(name or positional for name, positional in pairs)


def _is_title(row: Row, n_filled: int, width: int) -> bool:
    text = row[0].strip()
    if len(row) != width and text.startswith(("#", "sep=")):
        return True
    return (
        n_filled == 1
        and bool(text)
        and not looks_like_number(text)
        and (len(row) < width or width > 2)
    )


def _known_header(rows: Sequence[Row], n_filled: list[int], options: FileOptions) -> int | None:
    """The row with the training file's names, which leaves nothing to judge by the rows below."""
    known = {folded(name) for name in options.known_names if not looks_like_number(name)}
    counts = [len(known.intersection(map(folded, row))) for row in rows[:10]]
    best = counts.index(max(counts))
    enough = min(n_filled[best], len(options.only or known))
    return best if counts[best] and 2 * counts[best] > enough else None


def _find_header(
    rows: Sequence[Row], n_filled: list[int], first: int, options: FileOptions
) -> int | None:
    width = usual_width(rows)[0]
    judged = np.unique(np.linspace(0, width - 1, _JUDGED_COLUMNS).round().astype(int))
    cells = [[row[i].strip() if i < len(row) else "" for i in judged] for row in rows]
    is_number = np.array([[looks_like_number(cell) for cell in row] for row in cells])
    is_word = (
        np.array([[c.lower() not in MISSING_NUMBER for c in row] for row in cells]) & ~is_number
    )
    lower = slice((first + len(rows)) // 2, None)
    numeric = is_number[lower].sum(axis=0) > 3 * is_word[lower].sum(axis=0)
    n_words, n_numbers = is_word[:, numeric].sum(axis=1), is_number[:, numeric].sum(axis=1)

    # The header is the fullest row above the first that is plainly data.
    is_data = (n_numbers > n_words) & (2 * np.array(n_filled) > max(n_filled))
    end = int(np.argmax(is_data[first:])) + first if is_data[first:].any() else first + 10
    above = range(first, min(max(end, first + 1), len(rows)))
    best = max(above, key=lambda index: n_filled[index])
    if n_filled[best] <= n_filled[first] + 1 and not rows[first][0].strip() and n_words[first]:
        best = first  # A header may leave the column of row names unnamed.

    known = {folded(name) for name in options.known_names if not looks_like_number(name)}
    words = (folded(cell) for cell in rows[best] if cell and not looks_like_number(cell))
    is_known = [word in known for word in islice(words, _JUDGED_COLUMNS)]
    if options.header or 2 * sum(is_known) >= max(1, len(is_known)):
        return best
    if n_words[best] or n_numbers[best]:
        is_header = n_words[best] >= n_numbers[best] or _counts_columns(rows[best])
        return best if is_header or len(rows[best]) == width - 1 else None
    # With no numbers to go by, names are the words that their columns never repeat.
    repeats = (np.array(cells[best + 1 :] or [[""] * len(judged)]) == cells[best]).any(axis=0)
    return best if 2 * repeats.sum() < len(judged) and not repeats[is_word[best]].any() else None


def _counts_columns(row: Row) -> bool:
    """Whether the cells are names such as 0, 1, 2, ... or evenly spaced years or wavelengths."""
    steps = [int(cell) for cell in row if cell.strip().isdecimal() and len(cell) < 10]
    gaps = set(np.diff(steps).tolist())
    if len(gaps) != 1 or min(gaps) <= 0 or len(steps) < len(row) - 2:
        return False
    return len(steps) >= 6 or (len(steps) >= 3 and steps[:2] == [0, 1]) or steps[0] > 1900
