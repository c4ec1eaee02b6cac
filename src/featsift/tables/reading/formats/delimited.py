"""CSV and its relatives.

Arrow reads a regular file, numbers straight into floats. What it refuses is read row by row with
the csv module, which passes over blank lines and knows the line of every fault.
"""

import csv
import re
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from featsift.errors import DataError, OptionError
from featsift.tables.limits import check_size
from featsift.tables.reading.cells import TextColumn
from featsift.tables.reading.formats.headers import (
    SAMPLE_ROWS,
    Start,
    column_names,
    find_start,
    usual_width,
)
from featsift.tables.reading.formats.streams import (
    find_encoding,
    not_text,
    open_for_arrow,
    open_text,
    read_head,
)
from featsift.tables.reading.numerals import looks_like_number
from featsift.tables.reading.sheets import FileOptions, Sheet

_SEPARATORS = "\t;|, "
_COMMON_MISSING = ["", "?", "NA", "N/A", "n/a", "NULL", "null", "#N/A", "#DIV/0!"]
# Leading zeros and integers too long for a float may be codes, so they are read as text.
_PLAIN_NUMBER = re.compile(
    r"[-+]?((0|[1-9]\d{0,14})|\d*\.\d+)([eE][-+]?\d+)?|-?inf|Infinity|nan|NaN"
)
_SAMPLE_CELLS = 100_000
_BATCH_CELLS = 2**20


@dataclass(frozen=True)
class _Text:
    """A text file and its dialect."""

    path: Path
    encoding: str
    separator: str = ","
    quote: str = '"'

    def records(self, strict: bool = True) -> Generator[tuple[int, list[str]]]:
        """Yield each non-empty row with the number of its first line."""
        with open_text(self.path, self.encoding) as file:
            # Where spaces separate, those at the ends of a line would count as cells.
            lines = (line.strip(" \r\n") + "\n" for line in file) if self.separator == " " else file
            reader = csv.reader(
                lines, delimiter=self.separator, quotechar=self.quote, skipinitialspace=True
            )
            line = 1
            try:
                for row in reader:
                    if row:
                        yield line, row
                    line = reader.line_num + 1
            except csv.Error as error:
                if strict:
                    raise DataError(
                        f"{self.path}, line {line}: {error}. Look for a quote that is not closed."
                    ) from error

    def sample(self) -> list[tuple[int, list[str]]]:
        rows, n_cells = [], 0
        with closing(self.records(strict=False)) as records:
            for line, row in records:
                if not _is_blank(row):
                    rows.append((line, row))
                    n_cells += len(row)
                if len(rows) == SAMPLE_ROWS or (n_cells > _SAMPLE_CELLS and len(rows) >= 8):
                    break
        return rows


def read_delimited(path: Path, options: FileOptions) -> Sheet:
    head = read_head(path)
    encoding = find_encoding(path, head, options.encoding)
    try:
        return _read(path, head, encoding, options)
    except UnicodeDecodeError as error:
        if options.encoding or not head.isascii():
            raise
        # The first lines were plain ASCII, which tells nothing about the encoding of the rest.
        return _read(path, head, find_encoding(path, error.object, None), options)


def _read(path: Path, head: bytes, encoding: str, options: FileOptions) -> Sheet:
    opening = head.decode(encoding, errors="replace")
    if len(re.findall(r"[\0-\x08\x0e-\x1a]", opening[:4096])) > 0.02 * len(opening[:4096]) + 1:
        raise not_text(path)
    if opening.lstrip("\ufeff \r\n").startswith(("{", "[{", "[\n", "<!", "<?xml", "<html")):
        raise DataError(f"{path} holds JSON, XML or HTML, not a table. Save it as CSV.")
    text, sample = _find_dialect(path, encoding, opening, options.separator)
    start = find_start([row for _, row in sample], options)
    body = sample[start.first_row :]
    if not body:
        raise DataError(f"{path} has a header but no rows.")
    first_line, width = body[0][0], len(start.names)
    check_size(1, width, str(path))

    def to_sheet(table: pa.Table, lines: list[int] | None) -> Sheet:
        check_size(table.num_rows, width, str(path))
        # Converting column by column frees memory as it goes, but slows a wide frame down.
        frame = table.to_pandas(
            self_destruct=True, split_blocks=width < 100 < table.num_rows // 100
        )
        frame.columns = pd.Index(column_names(start.names))

        def locate(row: int) -> str:
            later = (line for line, _ in text.records() if line >= first_line)
            return f"{path}, line {lines[row] if lines else next(islice(later, row, None), '?')}"

        sheet = Sheet(frame, locate, start.has_header, notes=start.notes())
        _check_quotes_close(sheet, text)
        return sheet

    sheet = None
    if text.separator != " " and f"{text.separator} {text.quote}" not in opening:
        numeric = _plain_columns([row for _, row in body], width, options)
        # Allowing for line breaks in cells slows Arrow's threads, so it waits for a sign of one.
        multiline = text.quote in opening and any("\n" in "".join(row) for _, row in body)
        for floats in (numeric, set()) if numeric else (numeric,):
            with suppress(pa.ArrowInvalid):
                sheet = to_sheet(_read_regular(text, first_line, width, floats, multiline), None)
            if sheet and not (floats and _has_decimal_commas(sheet, options)):
                break
    sheet = sheet or to_sheet(*_read_row_by_row(text, first_line, start))
    if encoding != "utf-8" and not options.encoding:
        sheet.notes.append(f"Read {path.name} as {encoding}; --encoding names another.")
    return sheet


def _find_dialect(
    path: Path, encoding: str, opening: str, given: str | None
) -> tuple[_Text, list[tuple[int, list[str]]]]:
    """Choose the separator that splits the first rows evenly and into the cleanest cells."""
    separators = [each for each in _SEPARATORS if each in opening] or [","]
    if given:
        separators = ["\t" if given in ("\\t", "tab") else given]
        if len(separators[0]) != 1 or not separators[0].isascii() or separators[0] in "\"'\r\n\0":
            raise OptionError(f"The separator must be one character such as ';', not {given!r}.")
    single_quoted = re.search(r"(?m)(^|[,;\t])'[^'\n]*'([,;\t]|\r?$)", opening[:4096])
    quote = "'" if single_quoted and '"' not in opening else '"'
    texts = [_Text(path, encoding, separator, quote) for separator in separators]
    samples = [(text, sample) for text in texts if (sample := text.sample())]
    if not samples and len(opening) > csv.field_size_limit():
        raise DataError(f"{path} starts with a cell of over {csv.field_size_limit():,} characters.")
    if not samples:
        raise DataError(f"{path} is empty.")
    return max(samples, key=lambda pair: _merit(pair[0].separator, [row for _, row in pair[1]]))


def _merit(separator: str, rows: list[list[str]]) -> tuple[bool, bool, float]:
    width, count = usual_width(rows)
    last = [cell.strip() for row in rows[-5:] for cell in row[:200]]
    # A comma between digits may be a decimal mark, so other separators win a tie with it.
    clean = sum(looks_like_number(cell) or not re.search("[\t;|,]", cell) for cell in last)
    return (
        width > 1 and 2 * count > len(rows),
        width > 1 and separator != " ",
        count / len(rows) + clean / len(last) / 2,
    )


def _plain_columns(rows: list[list[str]], width: int, options: FileOptions) -> set[int]:
    """The columns whose first cells Arrow can read as floats."""
    if options.decimal == "," or any(map(looks_like_number, options.missing)):
        return set()
    whole = [row for row in rows if len(row) == width][: max(2, _SAMPLE_CELLS // 10 // width)]
    return {
        position
        for position, cells in enumerate(zip(*whole, strict=True))
        if all(_PLAIN_NUMBER.fullmatch(cell) or cell in _COMMON_MISSING for cell in cells)
    }


def _has_decimal_commas(sheet: Sheet, options: FileOptions) -> bool:
    """If so, 1.234 in another column may be a thousand, and must not be read as a float."""
    return any(
        TextColumn(sheet, name, options.missing).decimal_mark == ","
        for name in sheet.text_columns()
        if sheet.frame[name].str.contains(r"\d,\d|\.\d{3}\.").any()
    )


def _read_regular(
    text: _Text, first_line: int, width: int, floats: set[int], multiline: bool
) -> pa.Table:
    names = [str(position) for position in range(width)]
    with open_for_arrow(text.path) as stream:
        table = arrow_csv.read_csv(
            stream,
            arrow_csv.ReadOptions(
                column_names=names,
                skip_rows=first_line - 1,
                encoding=text.encoding.replace("utf-8", "utf8"),
                block_size=min(max(2**20, 4096 * width), 2**28),
            ),
            arrow_csv.ParseOptions(
                delimiter=text.separator,
                quote_char=text.quote,
                newlines_in_values=multiline or not floats,
            ),
            arrow_csv.ConvertOptions(
                column_types={
                    name: pa.float64() if position in floats else pa.large_string()
                    for position, name in enumerate(names)
                },
                null_values=_COMMON_MISSING,
            ),
        )
    columns = table.columns
    del table
    for position in floats:
        columns[position] = _integers_if_whole(columns[position])
    return pa.table(columns, names)


def _integers_if_whole(column: pa.ChunkedArray) -> pa.ChunkedArray:
    if column.null_count or not len(column) or not column[0].as_py().is_integer():
        return column
    try:
        return column.cast(pa.int64())
    except pa.ArrowInvalid:
        return column


def _read_row_by_row(text: _Text, first_line: int, start: Start) -> tuple[pa.Table, list[int]]:
    width = len(start.names)

    def rows() -> Iterator[tuple[int, list[str]]]:
        for line, row in text.records():
            if line < first_line or _is_blank(row):
                continue
            if len(row) == width - 1 and start.has_header and not start.names[-1]:
                row.append("")
            if len(row) < width or any(map(str.strip, row[width:])):
                raise DataError(
                    f"{text.path}, line {line}: expected {width} cells but found {len(row)} in "
                    f"{text.separator.join(row)[:60]!r}. The file may be truncated, or a quote or "
                    f"a {text.separator!r} may be out of place. Correct or remove the line."
                )
            yield line, row

    # A first pass that keeps nothing reports a fault before time is spent on conversion.
    lines = [line for line, _ in rows()]
    check_size(len(lines), width, str(text.path))
    remaining, batches = (row[:width] for _, row in rows()), []
    while batch := list(islice(remaining, max(1000, _BATCH_CELLS // width))):
        columns = [pa.array(cells, pa.large_string()) for cells in zip(*batch, strict=True)]
        batches.append(pa.table(columns, list(map(str, range(width)))))
    return pa.concat_tables(batches), lines


def _check_quotes_close(sheet: Sheet, text: _Text) -> None:
    """An unclosed quote swallows the rows after it, and the cell then holds whole rows."""
    width = sheet.frame.shape[1]
    for name in sheet.text_columns():
        cells = sheet.frame[name]
        cells = cells[cells.str.contains("\n", regex=False)]
        if len(cells) and width > 1:
            inner = cells.str.split("\n").str[1]
            swallowed = pc.count_substring(pa.array(inner), text.separator).to_numpy() == width - 1
            if swallowed.mean() > 0.5:
                raise DataError(
                    f"{sheet.locate(cells.index[swallowed][0])}: a quote in column {name!r} is "
                    "not closed, so the next rows run into that cell. Close or remove it."
                )


def _is_blank(row: list[str]) -> bool:
    return not any(cell.strip(" \t\x1a\xa0") for cell in row) or row[0].startswith("```")
