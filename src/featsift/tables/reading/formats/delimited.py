"""CSV and its relatives.

Arrow reads a regular file, numbers straight into floats. What it refuses is read row by row with
the csv module, which passes over blank lines and knows the line of every fault.
"""

import csv
import re
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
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
from featsift.tables.reading.guards import unguarded
from featsift.tables.reading.numerals import (
    MISSING,
    is_past_floats,
    looks_like_number,
    proven_mark,
    to_frame,
)
from featsift.tables.reading.reshaping import name_key
from featsift.tables.reading.sheets import FileOptions, Format, Sheet

_SEPARATORS = "\t;|, "
_COMMON_MISSING = ["", "?", "NA", "N/A", "n/a", "NULL", "null", "#N/A", "#DIV/0!"]
# Leading zeros and integers too long for a float may be codes, so they are read as text.
_PLAIN_NUMBER = re.compile(
    r"[-+]?((0|[1-9]\d{0,14})|\d*\.\d+)([eE][-+]?\d+)?|-?inf|Infinity|nan|NaN"
)
# Stands for the separator of a file with one column.
_NO_SEPARATOR = "\x1f"
_SAMPLE_CELLS = 100_000
_BATCH_CELLS = 2**20


@dataclass(frozen=True)
class _Text:
    """A text file and its dialect."""

    path: Path
    encoding: str
    separator: str = ","
    quote: str = '"'

    every_row: bool = False

    def is_kept(self, row: list[str]) -> bool:
        has_cells = len(row) > 1 or self.separator == _NO_SEPARATOR
        return not _is_blank(row) or (self.every_row and has_cells)

    def records(
        self, strict: bool = False, quiet: bool = False
    ) -> Generator[tuple[int, list[str]]]:
        """Yield each row with the number of its first line. `quiet` ends at a fault."""
        with open_text(self.path, self.encoding) as file:
            # Where spaces separate, those at the ends of a line would count as cells.
            lines = (line.strip(" \r\n") + "\n" for line in file) if self.separator == " " else file
            reader = csv.reader(
                lines,
                delimiter=self.separator,
                quotechar=self.quote,
                skipinitialspace=True,
                strict=strict,
            )
            line, gap = 1, 0
            try:
                for row in reader:
                    if row:
                        # In a single column, an empty line between two others is a missing value.
                        if gap and self.every_row and self.separator == _NO_SEPARATOR:
                            yield from ((empty, [""]) for empty in range(gap, line))
                        yield line, row
                        gap = reader.line_num + 1
                    line = reader.line_num + 1
            except csv.Error as error:
                if not quiet:
                    raise DataError(
                        f"{self.path}, line {line}: a quote is not closed, or a cell is too long "
                        f"({error}). Close or remove the quote."
                    ) from error

    def sample(self) -> list[tuple[int, list[str]]]:
        rows, n_cells = [], 0
        with closing(self.records(quiet=True)) as records:
            for line, row in records:
                if self.is_kept(row):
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
    text, sample = _find_dialect(path, encoding, opening, options)
    start = find_start([row for _, row in sample], options)
    body = sample[start.first_row :]
    if not body:
        raise DataError(f"{path} has a header but no rows.")
    first_line, width = body[0][0], len(start.names)
    check_size(1, width, str(path))

    names = pd.Index(column_names(unguarded(pd.Series(start.names, dtype=str)).tolist()))

    def to_sheet(table: pa.Table, lines: list[int] | None) -> Sheet:
        check_size(table.num_rows, width, str(path))
        # Converting column by column frees memory as it goes, but slows a wide frame down.
        frame = to_frame(
            table, self_destruct=True, split_blocks=width < 100 < table.num_rows // 100
        )
        frame.columns = names

        def locate(row: int) -> str:
            later = (line for line, _ in text.records() if line >= first_line)
            return f"{path}, line {lines[row] if lines else next(islice(later, row, None), '?')}"

        sheet = Sheet(frame, locate, start.has_header, notes=start.notes())
        sheet.separator = None if text.separator == _NO_SEPARATOR else text.separator
        return sheet

    sheet = None
    if (
        text.separator not in (" ", _NO_SEPARATOR)
        and f"{text.separator} {text.quote}" not in opening
    ):
        codes = _code_columns(names, start.has_header, options)
        types = _plain_columns([row for _, row in body], width, codes, options)
        # Allowing for line breaks in cells slows Arrow's threads, so it waits for a sign of one.
        multiline = text.quote in opening and any("\n" in "".join(row) for _, row in body)
        for numeric in (types, {}) if types else (types,):
            with suppress(pa.ArrowInvalid):
                sheet = to_sheet(_read_regular(text, first_line, width, numeric, multiline), None)
            has_floats = pa.float64() in numeric.values()
            if sheet and not (has_floats and _has_decimal_commas(sheet, options)):
                sheet.decimal = "." if has_floats else None
                break
    sheet = sheet or to_sheet(*_read_row_by_row(text, first_line, start))
    _finish_text(sheet, text)
    if encoding != "utf-8" and not options.encoding:
        sheet.notes.append(f"Read {path.name} as {encoding}; --encoding names another.")
    return sheet


def _find_dialect(
    path: Path, encoding: str, opening: str, options: FileOptions
) -> tuple[_Text, list[tuple[int, list[str]]]]:
    """Choose the separator that splits the first rows evenly and into the cleanest cells."""
    separators = [each for each in _SEPARATORS if each in opening] or [","]
    if given := options.separator:
        separators = ["\t" if given in ("\\t", "tab") else given]
        if len(separators[0]) != 1 or not separators[0].isascii() or separators[0] in "\"'\r\n\0":
            raise OptionError(f"The separator must be one character such as ';', not {given!r}.")
    first = opening.lstrip("\ufeff\r\n").partition("\n")[0].strip('\r"')
    if options.every_row and name_key(first) in map(name_key, options.known_names):
        separators = [_NO_SEPARATOR]
    texts = [_Text(path, encoding, each, '"', options.every_row) for each in separators]
    samples = [(text, sample) for text in texts if (sample := text.sample())]
    if not samples and len(opening) > csv.field_size_limit():
        raise DataError(f"{path} starts with a cell of over {csv.field_size_limit():,} characters.")
    if not samples:
        raise DataError(f"{path} is empty.")
    text, sample = max(samples, key=lambda pair: _merit(pair[0].separator, _rows(pair[1])))
    if "'" in opening and '"' not in opening:
        others = [(other, other.sample()) for other in (replace(each, quote="'") for each in texts)]
        others = [pair for pair in others if len(pair[1]) == len(sample)]
        for other, rows in sorted(
            others, key=lambda pair: _merit(pair[0].separator, _rows(pair[1]))
        )[-1:]:
            if _has_single_quotes(_rows(sample), _rows(rows)):
                text, sample = other, rows
    if options.every_row and usual_width(_rows(sample))[0] == 1 == len(sample[0][1]):
        text = replace(text, separator=_NO_SEPARATOR)
        sample = text.sample()
    return text, sample


def _rows(sample: list[tuple[int, list[str]]]) -> list[list[str]]:
    return [row for _, row in sample]


def _has_single_quotes(plain: list[list[str]], quoted: list[list[str]]) -> bool:
    """Apostrophes are quotes if they even the rows out, or enclose a column or the header."""
    (width, n_even), (_, n_even_quoted) = usual_width(plain), usual_width(quoted)
    if n_even != n_even_quoted:
        return n_even_quoted > n_even
    if width != usual_width(quoted)[0]:
        return usual_width(quoted)[0] == len(quoted[0])
    columns = zip(*(row for row in plain[1:] if len(row) == width), strict=True)
    for cells in (plain[0], *columns):
        filled = [cell.strip() for cell in cells if cell.strip().lower() not in MISSING]
        if filled and all(len(cell) > 1 and cell[0] == cell[-1] == "'" for cell in filled):
            return True
    return False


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


def _code_columns(names: pd.Index, has_header: bool, options: FileOptions) -> set[int]:
    """The positions of the columns to keep as text. Without a header, any could be meant."""
    wanted, width = set(map(name_key, options.as_text)), len(names)
    return {
        position
        for position, name in enumerate(names if wanted else ())
        if not has_header or wanted & {name_key(name), str(position), str(position - width)}
    }


def _plain_columns(
    rows: list[list[str]], width: int, codes: set[int], options: FileOptions
) -> dict[int, pa.DataType]:
    """The columns whose first cells Arrow can read as numbers, and as which type."""
    if options.decimal == "," or any(map(looks_like_number, options.missing)):
        return {}
    whole = [row for row in rows if len(row) == width][: max(2, _SAMPLE_CELLS // 10 // width)]
    plain = {
        position: cells
        for position, cells in enumerate(zip(*whole, strict=True))
        if position not in codes
        and all(_PLAIN_NUMBER.fullmatch(cell) or cell in _COMMON_MISSING for cell in cells)
    }
    if options.decimal or proven_mark(cell for cells in plain.values() for cell in cells):
        return dict.fromkeys(plain, pa.float64())
    # Nothing shows yet what a point means, so a late one must fail here and be judged as text.
    return {at: pa.int64() for at, cells in plain.items() if not re.search("[.ef]", "".join(cells))}


def _has_decimal_commas(sheet: Sheet, options: FileOptions) -> bool:
    """If so, 1.234 in another column may be a thousand, and must not be read as a float."""
    return any(
        TextColumn(sheet, name, options.missing).decimal_mark == ","
        for name in sheet.text_columns()
        if sheet.frame[name].str.contains(r"\d,\d|\.\d{3}\.").any()
    )


def _read_regular(
    text: _Text, first_line: int, width: int, types: dict[int, pa.DataType], multiline: bool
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
                newlines_in_values=multiline or not types,
            ),
            arrow_csv.ConvertOptions(
                column_types={
                    name: types.get(position, pa.large_string())
                    for position, name in enumerate(names)
                },
                null_values=_COMMON_MISSING,
            ),
        )
    columns = table.columns
    del table
    floats = [position for position, kind in types.items() if kind == pa.float64()]
    if rounded := {at for at in floats if is_past_floats(columns[at])}:
        del columns
        exact = {at: kind for at, kind in types.items() if at not in rounded}
        return _read_regular(text, first_line, width, exact, multiline)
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
            if line < first_line or not text.is_kept(row):
                continue
            if _is_blank(row):
                row = [""] * width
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


def _finish_text(sheet: Sheet, text: _Text) -> None:
    """Remove the guards that an export adds, and check the quotes around line breaks."""
    columns = {name: sheet.frame[name] for name in sheet.text_columns()}
    marked = {name: cells for name, cells in columns.items() if cells.str.contains("^'|\n").any()}
    # Both readers let an unclosed quote swallow the rows after it. The strict one does not.
    if any(cells.str.contains("\n", regex=False).any() for cells in marked.values()):
        for _ in text.records(strict=True):
            pass
    sheet.replace({name: unguarded(cells) for name, cells in marked.items()})


def _is_blank(row: list[str]) -> bool:
    return not any(cell.strip(" \t\x1a\xa0") for cell in row) or row[0].startswith("```")


FORMAT = Format("CSV", (".csv", ".tsv"), lambda path, head: True, read_delimited, is_freehand=True)
