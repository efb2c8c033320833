"""How last month's file was read, carried over to this month's as far as it still holds."""

import codecs
from contextlib import suppress
from itertools import islice, zip_longest

from msgspec.structs import replace

from pathmc_core.data.grid import Grid
from pathmc_core.data.options import AmbiguousFileError, AmbiguousRowsError, Choice, ReadOptions, chosen
from pathmc_core.data.read import has_grid, read_grid, read_table
from pathmc_core.data.table import counted
from pathmc_core.errors import DataError


def carried_over(old: bytes, before: ReadOptions, new: bytes, answers: ReadOptions) -> ReadOptions:
    """`answers` are about the new file and come first. What is dropped, the reader decides or asks afresh."""
    given = chosen(answers) | {"types": before.types | answers.types}
    if old == new:
        return replace(before, **given)
    options = replace(before, sheet=None, header_row=None, first_row=None, last_row=None, keep_rows=(), drop_rows=())
    if before.encoding and (_is_unicode(old) or _is_unicode(new)):
        options = replace(options, encoding=None)
    options = replace(options, **given)
    has_place = before.sheet or before.header_row is not None or before.first_row or before.last_row
    if not (has_place and has_grid(old) and has_grid(new)):
        return options
    try:
        then, receipt = read_grid(old, before)
    except DataError:
        return options
    if before.sheet and not options.sheet:
        options = replace(options, sheet=_same_sheet(then, receipt.sheets, new, replace(options, sheet=before.sheet)))
    if answers.header_row is not None or (before.header_row, before.first_row, before.last_row) == (None,) * 3:
        return options
    return _with_rows(then, before, new, options)


def _is_unicode(data: bytes) -> bool:
    with suppress(UnicodeDecodeError):
        return data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or not data.decode().isascii()
    return False


def _same_sheet(then: Grid, sheets: tuple[str, ...], new: bytes, options: ReadOptions) -> str | None:
    """None if the new rows may be elsewhere: another sheet has been filled, or this one has not changed."""
    with suppress(DataError):
        now, receipt = read_grid(new, options)
        if receipt.sheets and set(receipt.sheets) <= set(sheets) and not _are_same(then, now, slice(None), slice(None)):
            return options.sheet
    return None


def _with_rows(then: Grid, before: ReadOptions, new: bytes, options: ReadOptions) -> ReadOptions:
    now = read_grid(new, options)[0]
    header = before.header_row
    if header and not (header := _same_names(then, header, now)):
        return options
    moved = (header or 0) - (before.header_row or 0)
    first = options.first_row or (before.first_row and before.first_row + moved)
    placed = replace(options, header_row=header, first_row=first)
    below = sum(1 for _ in then.rows()) - before.last_row if before.last_row and not options.last_row else 0
    if below <= 0:
        return placed
    try:
        read_table(new, options=placed)
    except AmbiguousFileError as error:
        if table := next(
            (c.options for c in error.choices if c.options.last_row and c.options.header_row == header), None
        ):
            repeats = _are_same(then, now, slice(before.header_row, before.last_row), slice(header, table.last_row))
            return options if repeats else table
    end = sum(1 for _ in now.rows())
    raise AmbiguousRowsError(
        f"The old table ended {counted(below, 'row')} before its file did. Where does the new one end?",
        [
            Choice(f"Likewise, at row {end - below:,}", replace(placed, last_row=end - below)),
            Choice(f"With the file, at row {end:,}", replace(placed, last_row=end)),
        ][end - below <= (header or 0) :],
    )


def _same_names(then: Grid, row: int, now: Grid) -> int | None:
    """The row of the new file with most of the old names. Of tables under the same names, the same one in turn."""
    above = [_names(cells) for cells in islice(then.rows(), row)]
    if len(above) < row or not (names := above[-1]):
        return None
    same = (number for number, cells in enumerate(now.rows(), 1) if _names(cells) == names)
    if found := next(islice(same, above.count(names) - 1, None), None):
        return found
    shared = [len(names & _names(cells)) if _names(cells) != names else 0 for cells in now.head]
    return shared.index(max(shared)) + 1 if 2 * max(shared, default=0) > len(names) else None


def _names(cells: list[str]) -> set[str]:
    return {cell.strip() for cell in cells} - {""}


def _are_same(then: Grid, now: Grid, old: slice, new: slice) -> bool:
    pairs = zip_longest(islice(then.rows(), old.start, old.stop), islice(now.rows(), new.start, new.stop))
    return all(a == b for a, b in pairs)
