"""Which row holds the column names, and which rows round it are titles or units."""

from dataclasses import dataclass
from itertools import count

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from pathmc_core.data.cells import MISSING, tidy_text
from pathmc_core.data.dates import parse_dates
from pathmc_core.data.grid import HEAD_ROWS
from pathmc_core.data.numbers import matching, parse_numbers
from pathmc_core.data.options import AmbiguousFileError, Choice, ReadOptions
from pathmc_core.errors import DataError

_UNIT = (
    r"(?i)^(\(.*\)|\[.*\]|[-=_ ]+|(in |per )?(\p{Sc}|%|#|°[cf]?|[kmµ]?(g|m|l|s|w|wh|pa|mol)[23²³]?|cm|t|h|hrs?|min|lbs?"
    r"|ft|mph|ppm|mmhg|usd|eur|gbp|chf|pcs|stk|units?|count|number|percent|dollars|euros?|thousands|millions|years?"
    r"|months|weeks|days|hours|minutes|seconds|points|people|text|date|[ymd]{2,4}([-/.][ymd]{2,4})+)(/\pL+\d?)?)$"
)
_REMARK = r"(?i)^(#|//|sep=|.*:$)"


@dataclass(frozen=True)
class Header:
    """`row` counts from 1, or is 0 if there are no names. `units` are the rows below it that describe the columns."""

    row: int
    cells: list[str]
    units: list[int]


class _Head:
    """The first rows, with each cell marked as filled, as a value (a number or a date), or as a word."""

    def __init__(self, rows: list[list[str]]) -> None:
        width = max(map(len, rows), default=0)
        flat = tidy_text(pa.array([cell for row in rows for cell in row + [""] * (width - len(row))], pa.string()))
        distinct = flat.fill_null("").dictionary_encode()
        texts, codes = distinct.dictionary, distinct.indices.to_numpy().reshape(len(rows), width)
        number = parse_numbers(texts).found
        value = number.copy()
        value[~number] = parse_dates(texts.filter(~number)).found
        self.text = np.array(texts.to_pylist(), dtype=object)[codes]
        self.filled = self.text != ""
        self.value = value[codes]
        self.word = self.filled & ~self.value & ~matching(texts, MISSING)[codes]
        self.unit = matching(texts, _UNIT)[codes]
        self.remark = matching(texts, _REMARK)[codes]
        self.fill = self.filled.sum(axis=1)
        # Titles are a minority even in a short file, because they fill few columns.
        self.valued = self.value.any(axis=0) & (2 * self.value.sum(axis=0) >= self.word.sum(axis=0))

    def is_data(self, row: int) -> bool:
        return bool(self.value[row, self.valued].sum() >= max(1, self.word[row, self.valued].sum()))

    def is_units(self, row: int) -> bool:
        words = self.word[row] & self.valued
        bracketed = all(cell[0] in "([-=" for cell in self.text[row] if cell) and self.unit[row].sum() == self.fill[row]
        known = words.any() and 2 * self.unit[row, words].sum() > words.sum()
        return bool(self.fill[row] and not self.value[row, self.valued].any() and (bracketed or known))

    def is_periods(self, row: int) -> bool:
        """Names such as 2019, 2020, 2021 over columns that hold something else."""
        columns = self.valued & self.value[row]
        names = self.text[row, columns].tolist()
        if len(names) < 2 or len(set(names)) < len(names):
            return False
        as_period = r"^((19|20)\d\d|\d+[-/]\d+[-/]\d+|\pL+ \d{4})$"
        below = pa.array(self.text[row + 1 :, columns].ravel(), pa.string())
        return bool(matching(pa.array(names), as_period).all() and 2 * matching(below, as_period).sum() < len(below))

    def preview(self, row: int) -> str:
        return ", ".join(cell for cell in self.text[row] if cell)[:70]


def find_header(rows: list[list[str]], options: ReadOptions) -> Header:
    head = _Head(rows)
    if not head.fill.any():
        raise DataError("The file is empty. Choose a file with a row of column names and rows of data below it.")
    number = _names_row(head, options) + 1 if options.header_row is None else options.header_row
    if not 0 <= number <= len(rows):
        raise DataError(f"The names cannot be in row {number}. Choose a row from 1 to {min(len(rows), HEAD_ROWS)}.")
    if number == 0:
        return Header(0, [], [])
    below = range(number, min(number + 2, len(rows)))
    units = [row + 1 for row in below if head.is_units(row) and not head.is_data(number)]
    if len(below) == 2 and '{"ImportId"' in "".join(rows[number + 1]):
        units = [number + 1, number + 2]  # a Qualtrics export: the questions, then their IDs
    return Header(number, head.text[number - 1, : len(rows[number - 1])].tolist(), units)


def _names_row(head: _Head, options: ReadOptions) -> int:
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
    if rivals and '{"ImportId"' not in "".join(head.text[above[-1]]):
        raise _ask(head, options, "More than one row could hold the column names.", [fullest[0], *rivals[:4]], False)
    return fullest[0]


def _could_be_names(head: _Head, row: int, first: int) -> bool:
    repeats = (head.text[row] == head.text[first]).all()
    return bool(head.word[row, head.valued].all() and not head.is_units(row) and not repeats)


def _title_block(head: _Head, wide: list[int]) -> int:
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


def _ask(head: _Head, options: ReadOptions, cause: str, rows: list[int], or_none: bool) -> AmbiguousFileError:
    choices = [Choice(f"Row {row + 1}: {head.preview(row)}", replace(options, header_row=row + 1)) for row in rows]
    nameless = [Choice("None: the file starts with data", replace(options, header_row=0))] if or_none else []
    return AmbiguousFileError(f"{cause} Which row is the header?", [*nameless, *choices])


def column_names(cells: list[str]) -> tuple[list[str], list[str]]:
    """Distinct, non-empty names, and a remark for each that had to be made up."""
    written = [" ".join(cell.split()) for cell in cells]
    taken, names, remarks = set(written), [], []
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
