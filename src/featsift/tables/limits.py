"""The largest tables that featsift takes."""

from featsift.errors import DataError

MAX_ROWS = 100_000_000
MAX_COLUMNS = 1_000_000
MAX_CELLS = 2_000_000_000
MAX_TEXT_BYTES = 20 * 2**30
MAX_LINE_BYTES = 32 * 2**20


def check_size(n_rows: int, n_columns: int, what: str = "The table") -> None:
    """Refuse a table past the limits, before memory is spent on it."""
    if n_rows > MAX_ROWS or n_columns > MAX_COLUMNS or n_rows * n_columns > MAX_CELLS:
        raise DataError(
            f"{what} has {n_rows:,} rows and {n_columns:,} columns. The limits are {MAX_ROWS:,} "
            f"rows, {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Use a sample of it."
        )
