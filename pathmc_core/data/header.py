"""Which row holds the column names, and what they are."""

import re
from dataclasses import dataclass
from itertools import count, islice, takewhile

import numpy as np
from msgspec.structs import replace

from pathmc_core.data.descriptions import find_descriptions
from pathmc_core.data.grid import COMMENT, HEAD_ROWS, Grid
from pathmc_core.data.head import Head
from pathmc_core.data.limits import MAX_ROWS
from pathmc_core.data.options import AmbiguousRowsError, Choice, ReadOptions
from pathmc_core.errors import DataError


@dataclass(frozen=True)
class Header:
    """`row` counts from 1, or is 0 if there are no names. `descriptions` are the rows between it and the data."""

    row: int
    cells: list[str]
    descriptions: list[int]


def find_header(grid: Grid, options: ReadOptions) -> Header:
    rows = grid.head
    head = Head(grid.head)
    offset = 0
    if not head.fill.any():
        raise DataError("The file is empty. Choose a file with a row of column names and rows of data below it.")
    if (number := options.header_row) is None:
        head = _without_comments(rows) or head
        number = _first_names(head, _names_row(head, options)) + 1
    if number == 0:
        return Header(0, [], [])
    if HEAD_ROWS // 2 < number <= MAX_ROWS:
        offset = number - 1
        rows = list(islice(grid.rows(), offset, offset + HEAD_ROWS))
    if not 0 <= (names := number - 1 - offset) < len(rows):
        raise DataError(f"The names cannot be in row {number}: the file has no such row.")
    head = Head(rows) if offset else head
    if options.first_row:
        descriptions = list(range(number + 1, min(options.first_row, offset + len(rows) + 1)))
    else:
        descriptions = find_descriptions(head, names + 1, offset, options)
    cells = head.text[names, : len(rows[names])].tolist()
    if number + 1 in descriptions and number + 1 not in options.keep_rows:
        cells = _joined(cells, head.text[names + 1].tolist())
    return Header(number, cells, descriptions)


def _without_comments(rows: list[list[str]]) -> Head | None:
    """The head with its opening comments blank, unless the names can only be among them, as "# of visits" is."""
    opening = list(takewhile(lambda row: not any(row) or re.match(COMMENT, row[0]), rows))
    if not (comments := sum(map(any, opening))) or len(opening) == len(rows):
        return None
    head = Head([*([""] * len(row) for row in opening), *rows[len(opening) :]])
    first = len(opening)
    has_names = head.is_periods(first) or not head.is_data(first)
    return head if head.fill.any() and has_names and (comments > 1 or head.valued.any()) else None


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """A name over several columns, such as a question over its items, is joined to the name of each below it."""
    names = []
    over = ""
    continues = [not name and bool(part) for name, part in zip(upper, lower, strict=False)] + [False]
    for position, name in enumerate(upper):
        over = name or over
        shared = continues[position] or (name and continues[position + 1])
        names.append(": ".join(filter(None, [over, lower[position]])) if shared else name)
    return names


def _names_row(head: Head, options: ReadOptions) -> int:
    usual = np.median(head.fill[head.fill >= min(2, head.fill.max())])
    # The names may leave one column out, as they do over an index.
    all_but_one = (head.fill == usual - 1) & (head.fill > 0) & ((usual > 2) | ~head.filled[:, 0])
    wide = np.flatnonzero((2 * head.fill > usual) | all_but_one).tolist()
    wide = wide[_title_block(head, wide) :] or wide
    above: list[int] = []
    for row in wide:
        if head.is_periods(row) and not (above and head.word[above[-1], head.valued].all()):
            return row
        if head.is_data(row):
            break
        above.append(row)
    else:
        # With nothing but text, the names are the first row that is as full as the rest.
        return next((row for row in wide if head.fill[row] >= usual - (not head.filled[row, 0])), wide[0])
    if not above:
        narrow = [row for row in range(wide[0]) if head.fill[row] > 1 or (row == wide[0] - 1 and head.fill[row])]
        raise _ask(head, options, "The file seems to have no row of column names.", [*narrow[-2:], wide[0]], True)
    fullest = [row for row in above if head.fill[row] >= head.fill[above].max() - (not head.filled[row, 0])]
    rivals = [row for row in fullest[1:] if _could_be_names(head, row, fullest[0])]
    # Names are much shorter than what describes them.
    if rivals and len("".join(head.text[rivals].flat)) <= 2 * len("".join(head.text[fullest[0]])):
        raise _ask(head, options, "More than one row could hold the column names.", [fullest[0], *rivals[:4]], False)
    return fullest[0] - _is_lower_half(head, fullest[0])


def _is_lower_half(head: Head, row: int) -> bool:
    """Whether the row above names the columns that this one leaves out, or tells apart those that it names alike."""
    if row == 0 or head.fill[row - 1] < 2 or head.remark[row - 1, 0]:
        return False
    upper = head.text[row - 1].tolist()
    lower = head.text[row].tolist()
    if len(set(lower)) < len(set(_joined(upper, lower))) == len(lower) and head.word[row].all():
        return True
    nameless = ~head.filled[row] & head.filled[row + 1 :].any(axis=0)
    return bool(nameless.any() and head.word[row - 1, nameless].all())


def _first_names(head: Head, row: int) -> int:
    """The names of a narrower table above the one whose names are in `row`, if there is one."""
    for earlier in range(row - 4):
        rest, wide = slice(earlier + 1, earlier + 4), slice(earlier, earlier + 4)
        named = not head.value[earlier].any() and (head.word[earlier] & head.value[rest].all(axis=0)).any()
        if named and head.fill[wide].min() > 1 and not head.remark[wide, 0].any():
            return earlier if not head.fill[earlier:row].all() else row
    return row


def _could_be_names(head: Head, row: int, first: int) -> bool:
    repeats = (head.text[row] == head.text[first]).all()
    return bool(head.word[row, head.valued].all() and not head.is_units(row) and not repeats)


def _title_block(head: Head, wide: list[int]) -> int:
    """How many of the wide rows are notes such as "Exported:, 2024-05-01", or are cut off from names by a blank row."""
    for position, row in reversed(list(enumerate(wide[:12]))):
        if position and row + 1 < len(head.fill) and head.valued.any():
            names = head.word[row, head.valued].all() and head.is_data(row + 1) and not head.is_units(row)
            widest = head.fill[wide[:position]].max()
            tabular = widest > 2 and any(map(head.is_data, wide[:position]))
            set_off = widest == head.fill[row] and position <= 3 and not head.fill[row - 1] and not tabular
            if names and (widest < head.fill[row] or set_off):
                return position
    return next((i for i, row in enumerate(wide) if not (head.remark[row, 0] and head.fill[row] <= 2)), 0)


def _ask(head: Head, options: ReadOptions, cause: str, rows: list[int], or_none: bool) -> AmbiguousRowsError:
    choices = [Choice(f"Row {row + 1}: {head.preview(row)}", replace(options, header_row=row + 1)) for row in rows]
    nameless = [Choice("None: the file starts with data", replace(options, header_row=0))] if or_none else []
    return AmbiguousRowsError(f"{cause} Which row is the header?", [*nameless, *choices])


def column_names(cells: list[str]) -> tuple[list[str], list[str]]:
    """Distinct, non-empty names, and a remark for each that had to be made up."""
    written = [" ".join(cell.split()) for cell in cells]
    taken = set(written)
    names = []
    remarks = []
    for position, name in enumerate(written, 1):
        if not name or name in written[: position - 1]:
            stem, start = (name, 2) if name else ("column", position)
            made = next(made for number in count(start) if (made := f"{stem}_{number}") not in taken)
            remarks.append(f"Column {position} has {'a repeated' if name else 'no'} name, and is called {made}.")
            taken.add(made)
            names.append(made)
        else:
            names.append(name)
    return names, remarks
