"""Excel and OpenDocument workbooks: one sheet as a grid of text."""

import datetime
import io
import re
import zipfile
from itertools import islice

from msgspec.structs import replace
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from pathmc_core.data.grid import HEAD_ROWS, Body, Grid, body_of
from pathmc_core.data.limits import MAX_SHEET_CELLS, check_bytes, check_shape
from pathmc_core.data.numbers import number_text
from pathmc_core.data.options import AmbiguousFileError, Choice, ReadOptions
from pathmc_core.errors import DataError, unknown

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')


def read_workbook(data: bytes, options: ReadOptions) -> tuple[Grid, ReadOptions, tuple[str, ...]]:
    """The chosen sheet's grid, the options with the sheet filled in, and the names of all sheets."""
    try:
        if data.startswith(b"PK"):
            _check_archive(data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = tuple(sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet)
        if options.sheet is not None and options.sheet not in names:
            raise DataError(unknown("sheet", options.sheet, names))
        merges = b"opendocument" not in data[:200]
        sheet = book.get_sheet_by_name(options.sheet or _only_table(book, options), load_merged_cells=merges)
        check_shape(sheet.total_height, sheet.total_width, MAX_SHEET_CELLS)
        rows = sheet.to_python(skip_empty_area=False)
        # A label merged down several rows holds for each of them.
        for (top, left), (bottom, _) in sheet.merged_cell_ranges if merges else []:
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row) and isinstance(rows[top][left], str | datetime.date):
                    row[left] = rows[top][left]
    except DataError:
        raise
    except Exception as error:  # calamine, zipfile and zlib each have errors of their own
        raise DataError(
            "The file is not a workbook that can be opened: it is damaged, protected by a password, or another "
            "kind of archive. Open it in your spreadsheet program and save it again as .xlsx or CSV."
        ) from error

    def body(first: int) -> Body:
        return Body(body_of(([_text(cell) for cell in row] for row in islice(rows, first, None)), len(rows[0])).columns)

    head = [[_text(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    return Grid(head, body), replace(options, sheet=sheet.name), names


def _check_archive(data: bytes) -> None:
    """A sheet is loaded as a full rectangle, so one far-off cell in a tiny file could take all the memory."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if "xl/workbook.bin" in archive.namelist():
            raise DataError("Binary workbooks (.xlsb) cannot be read. Save the file as .xlsx or CSV.")
        check_bytes(sum(entry.file_size for entry in archive.infolist()), unpacked=True)
        for name in archive.namelist():
            if "worksheets/" not in name:
                continue
            rows = columns = 0
            with archive.open(name) as part:
                tail = b""
                while block := part.read(2**22):
                    if cells := _FILLED_CELL.findall(tail + block):
                        rows = max(rows, *(int(row) for row in {row for _, row in cells}))
                        columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
                        check_shape(rows, columns, MAX_SHEET_CELLS)
                    tail = block[-200:]


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _only_table(book: CalamineWorkbook, options: ReadOptions) -> str:
    shown = [
        s for s in book.sheets_metadata if (s.typ, s.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    ]
    sheets = [book.get_sheet_by_name(sheet.name, load_merged_cells=False) for sheet in shown]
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
    return cell.isoformat() if isinstance(cell, datetime.date) else str(cell)
