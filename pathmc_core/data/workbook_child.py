"""A script that lists the worksheets of the workbook on standard input, with their sizes, as JSON.

A sheet is loaded as a full rectangle, so one far-off cell in a tiny file could take all of the server's memory.
This process is the first to load it, and can be stopped.
"""

import json
import sys

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum


def main() -> None:
    book = CalamineWorkbook.from_filelike(sys.stdin.buffer)
    sheets = []
    for about in book.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=False)
            shown = about.visible == SheetVisibleEnum.Visible
            sheets.append([about.name, shown, sheet.height, sheet.width, sheet.end or (0, 0)])
    json.dump(sheets, sys.stdout)


if __name__ == "__main__":
    main()
