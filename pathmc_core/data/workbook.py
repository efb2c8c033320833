"""Excel and OpenDocument workbooks: one sheet as a grid of text."""

import datetime
import io
import zipfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec.structs import replace
from python_calamine import CalamineWorkbook

from pathmc_core.data.child import run_child
from pathmc_core.data.grid import HEAD_ROWS, Body, Grid, body_of
from pathmc_core.data.limits import MAX_SHEET_CELLS, MAX_UNPACKED_BYTES, check_bytes, check_shape
from pathmc_core.data.numbers import number_text
from pathmc_core.data.options import AmbiguousFileError, Choice, ReadOptions
from pathmc_core.data.respelling import duration_text
from pathmc_core.errors import DataError, unknown

_CHILD = Path(__file__).with_name("workbook_child.py")
_CELL_BYTES = 40


class _Sheet(NamedTuple):
    name: str
    visible: bool
    height: int
    width: int
    last_cell: tuple[int, int]


def read_workbook(data: bytes, options: ReadOptions) -> tuple[Grid, ReadOptions, tuple[str, ...]]:
    """The chosen sheet's grid, the options with the sheet filled in, and the names of the sheets that hold rows."""
    try:
        sheets = _sheets(data)
        name = _only_table(list(sheets.values()), options) if options.sheet is None else options.sheet
        if name not in sheets:
            raise DataError(unknown("sheet", name, sheets))
        last_row, last_column = sheets[name].last_cell
        check_shape(last_row + 1, last_column + 1, MAX_SHEET_CELLS)
        merges = b"opendocument" not in data[:200]
        sheet = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_name(name, load_merged_cells=merges)
        rows = sheet.to_python(skip_empty_area=False)
        # A cell merged down several rows holds for each of them.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else []:
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row):
                    row[left] = rows[top][left]
    except DataError:
        raise
    except MemoryError as error:
        raise DataError(
            f"A sheet is too large to open: the limit is {MAX_SHEET_CELLS:,} cells, counted up to the last filled one. "
            "Copy the table alone into a new workbook, or save it as CSV."
        ) from error
    except Exception as error:  # calamine, zipfile and zlib each have errors of their own
        raise DataError(
            "The file is not a workbook that can be opened: it is damaged, far too large, protected by a password, "
            "or another kind of archive. Open it in your spreadsheet program and save it again as .xlsx or CSV."
        ) from error

    def texts(first: int = 0) -> Iterator[list[str]]:
        return ([_text(cell) for cell in row] for row in islice(rows, first, None))

    grid = Grid(
        list(islice(texts(), HEAD_ROWS)), texts, lambda first: Body(body_of(texts(first), len(rows[0])).columns)
    )
    return grid, replace(options, sheet=name), tuple(s.name for s in sheets.values() if s.height > 1 or s.name == name)


def _sheets(data: bytes) -> dict[str, _Sheet]:
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if "xl/workbook.bin" in archive.namelist():
                raise DataError("Binary workbooks (.xlsb) cannot be read. Save the file as .xlsx or CSV.")
            check_bytes(sum(entry.file_size for entry in archive.infolist()), unpacked=True)
    most_bytes = min(MAX_UNPACKED_BYTES, _CELL_BYTES * MAX_SHEET_CELLS + 50 * len(data))
    listed = msgspec.json.decode(run_child(_CHILD, data, most_bytes), type=list[_Sheet])
    return {sheet.name: sheet for sheet in listed}


def _only_table(every: list[_Sheet], options: ReadOptions) -> str:
    sheets = [sheet for sheet in every if sheet.visible]
    tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or [s for s in sheets if s.height]
    if len(tables) > 1:
        raise AmbiguousFileError(
            "The workbook has several sheets. Which one holds the data?",
            [Choice(f"{s.name} ({s.height:,} rows)", replace(options, sheet=s.name)) for s in tables],
        )
    return (tables or sheets)[0].name


def _text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        text = number_text(cell)
        # A fourth decimal keeps a true number, 1.234, from looking like a thousand and more.
        return text + "0" if text[-4:-3] == "." and "e" not in text else text
    # A time that passes 24 hours in a cell formatted as a clock arrives as a day in January 1900.
    if isinstance(cell, datetime.datetime) and (cell.year, cell.month) == (1900, 1):
        cell -= datetime.datetime(1899, 12, 31)
    if isinstance(cell, datetime.timedelta):
        return duration_text(cell)
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
