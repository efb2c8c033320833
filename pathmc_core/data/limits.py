"""How large a table may be."""

from pathmc_core.errors import DataError

MAX_BYTES = 500 * 10**6
MAX_UNPACKED_BYTES = 2_000 * 10**6
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 250_000_000
# A sheet is held cell by cell as Python objects while it is read.
MAX_SHEET_CELLS = 20_000_000


def check_bytes(size: int, *, unpacked: bool = False) -> None:
    most, verb = (MAX_UNPACKED_BYTES, "unpacks to") if unpacked else (MAX_BYTES, "is")
    if size > most:
        raise DataError(f"The file {verb} more than {most // 10**6:,} MB. Keep only the rows and columns you need.")


def check_shape(rows: int, columns: int, most_cells: int = MAX_CELLS) -> None:
    for count, most, what in [
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, most_cells, "cells"),
    ]:
        if count > most:
            raise DataError(
                f"The table has {count:,} {what}, and the limit is {most:,}. Keep only the rows and columns you need."
            )
