"""A grid of text to a typed table: names, rows of data, then each column's type."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from msgspec.structs import replace

from pathmc_core.data.cells import Cells
from pathmc_core.data.columns import ColumnReader
from pathmc_core.data.grid import Grid
from pathmc_core.data.header import Header, column_names, find_header
from pathmc_core.data.options import AmbiguousRowsError, Choice, ReadOptions
from pathmc_core.data.other_rows import fill_of, find_other_rows
from pathmc_core.data.respelling import respelled
from pathmc_core.data.stacked import ask_which_table
from pathmc_core.data.table import LeftOut, Receipt, Table, numbered
from pathmc_core.data.totals import find_summaries
from pathmc_core.errors import DataError

NO_ROWS = "The file has column names but no rows of data. Choose a file with at least one row below the names."


@dataclass(frozen=True)
class _Rows:
    """The rows of data, with each one's number in the file."""

    columns: list[Cells]
    numbers: np.ndarray
    left_out: tuple[LeftOut, ...]


def table_from_grid(grid: Grid, given: ReadOptions, receipt: Receipt) -> Table:
    """`given` holds the analyst's own choices, and `receipt` what is known of the file so far."""
    header = find_header(grid, given)
    body = grid.body(header.row)
    rows = _data_rows(body.columns, header, given)
    written = header.cells
    remarks = list[str]()
    if body.lengths is not None:
        lengths = body.lengths[rows.numbers - header.row - 1]
        written, remarks = _mend_ragged(rows, lengths, header, given)
    written = written + [""] * (len(rows.columns) - len(written))
    used = [(name, cells) for name, cells in zip(written, rows.columns, strict=True) if name or cells.filled.any()]
    if not used:
        raise DataError(NO_ROWS)
    names, renamed = column_names([name for name, _ in used])
    columns, changes = respelled({name: c for name, (_, c) in zip(names, used, strict=True)}, rows.numbers, given)
    # Whoever separates cells with commas writes decimal points, unless the file shows otherwise.
    reader = ColumnReader(columns, given, rows.numbers, "point" if receipt.decided.separator == "," else None)
    typed = {name: reader.read(name) for name in names}
    above = islice(grid.head if header.row <= len(grid.head) else grid.rows(), max(header.row - 1, 0))
    titles = tuple(number for number, row in enumerate(above, 1) if "".join(row).strip())
    receipt = replace(
        receipt,
        rows=len(rows.numbers),
        decided=replace(receipt.decided, header_row=header.row, decimal=reader.decimal, date_order=reader.date_order),
        columns=tuple(replace(n, remarks=(*changes.get(n.name, ()), *n.remarks)) for _, n in typed.values()),
        left_out=(LeftOut("above the column names", titles),) * bool(titles) + rows.left_out,
        remarks=(*remarks, *(renamed if header.row else [])),
    )
    return Table(pd.DataFrame({name: values for name, (values, _) in typed.items()}, copy=False), receipt)


def _scan(columns: list[pa.ChunkedArray]) -> list[Cells]:
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(Cells, columns))


def _data_rows(texts: list[pa.ChunkedArray], header: Header, given: ReadOptions) -> _Rows:
    if not texts or not len(texts[0]):
        raise DataError(NO_ROWS)
    first = max(header.row + 1, given.first_row or 0)
    end = header.row + 1 + len(texts[0])
    numbers = np.arange(first, min(end, end if given.last_row is None else given.last_row + 1))
    if not len(numbers):
        raise DataError(f"No row lies between the first and the last. Choose from rows {header.row + 1} to {end - 1}.")
    outside = {"above the first row": range(header.row + 1, first), "below the last row": range(numbers[-1] + 1, end)}
    columns = _scan([text.slice(first - header.row - 1, len(numbers)) for text in texts])
    fill = fill_of(columns)
    reasons = {"left out by you": given.drop_rows, "units or descriptions of the columns": header.descriptions}
    masks = {reason: np.isin(numbers, rows) for reason, rows in reasons.items() if rows}
    if given.last_row is None:
        ask_which_table(columns, fill, numbers, header, given)
    masks |= find_other_rows(columns, header.cells, fill)
    data = ~np.any(list(masks.values()), axis=0)
    masks["a total or other summary"] = find_summaries(columns, data, numbers, given)
    keep = np.ones(len(numbers), dtype=bool)
    left_out = []
    for reason, mask in masks.items():
        if mask.any() and (dropped := mask & keep & ~np.isin(numbers, given.keep_rows)).any():
            left_out.append(LeftOut(reason, tuple(numbers[dropped].tolist())))
            keep &= ~dropped
    if not keep.any():
        raise DataError(NO_ROWS)
    if left_out:
        columns = _scan([cells.text.filter(keep) for cells in columns])
        numbers = numbers[keep]
    left_out += [LeftOut(reason, tuple(rows)) for reason, rows in outside.items() if rows]
    return _Rows(columns, numbers, tuple(left_out))


def _mend_ragged(rows: _Rows, lengths: np.ndarray, header: Header, given: ReadOptions) -> tuple[list[str], list[str]]:
    """The names, and remarks. A row with too many cells has probably slipped, so it is never read as it stands."""
    width = len(header.cells) or int(np.median(lengths))
    beyond = np.any([cells.filled for cells in rows.columns[width:]] or [lengths < 0], axis=0)
    if beyond.any() and (lengths == width + 1).all() and _are_row_names(rows.columns[0]):
        return ["", *header.cells], []
    # A row that ends in a blank can have slipped too, unless most rows end in a separator.
    beyond |= lengths > max(width, np.median(lengths))
    beyond &= ~np.isin(rows.numbers, given.keep_rows)
    if beyond.any():
        long = tuple(rows.numbers[beyond].tolist())
        raise AmbiguousRowsError(
            f"There are more cells than the {width} column names in {numbered(long)}, as happens when a value holds "
            "the separator and is not in quotes. Mend the file, or choose what to do with such rows.",
            [
                Choice("Leave them out", replace(given, drop_rows=(*given.drop_rows, *long))),
                Choice(
                    "Keep them, with the extra cells in new columns",
                    replace(given, keep_rows=(*given.keep_rows, *long)),
                ),
            ],
        )
    short = tuple(rows.numbers[lengths < width - (header.cells[-1:] == [""])].tolist())
    return header.cells, [f"Cells are missing at the end of {numbered(short)}, and were read as blank."] * bool(short)


def _are_row_names(cells: Cells) -> bool:
    """R writes a name for each row and none for that column."""
    if cells.plain is not None:
        return cells.plain.dtype.kind == "i" and bool((np.diff(cells.plain) == 1).all())
    return len(cells.values) == len(cells.text) and cells.numbers is None and cells.dates is None
