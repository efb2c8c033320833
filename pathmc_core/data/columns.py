"""Columns of text to numbers, dates and categories, on the evidence of the whole table."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from msgspec.structs import replace

from pathmc_core.data.categories import to_category
from pathmc_core.data.cells import Cells
from pathmc_core.data.dates import Dates, dates_from_numbers
from pathmc_core.data.kinds import name_words
from pathmc_core.data.numbers import MEASURES, Numbers, among, matching, number_text, tidy_numbers
from pathmc_core.data.options import AmbiguousFileError, Choice, DateOrder, DecimalMark, Kind, ReadOptions
from pathmc_core.data.table import DATE_ORDERS, ColumnNote, counted
from pathmc_core.errors import DataError, listed

_CODE = r"^(0\d+|\d{16,})$"
_FEW_LEVELS = 12
# Beside other words, "day" and "month" name amounts, as in income_month.
_NAMED_AS_DATE = (
    r"(?<!\bto )\b(date|datum|fecha)\b|^\w+ at$"
    r"|^(day|week|month|quarter|period|timestamp|datetime|dob|birthda(y|te)|tag|woche|monat)"
    r"( (start|end|beginn?)(ing)?)?$"
)


@dataclass
class ColumnReader:
    """`given` is what the analyst chose; `row_numbers` say where in the file each row was."""

    columns: dict[str, Cells]
    given: ReadOptions
    row_numbers: np.ndarray
    usual_decimal: DecimalMark | None = None
    # The conventions that were used, once any column has needed one.
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None

    def read(self, name: str) -> tuple[np.ndarray | pd.Categorical, ColumnNote]:
        cells = self.columns[name]
        kind = self._kinds[name]
        if kind == "category":
            values, remarks = to_category(cells)
        elif cells.plain is not None and (kind == "date") == (cells.plain.dtype.kind == "M"):
            values = cells.plain
            remarks = _read_as_blank(cells.plain_words)
        else:
            by_value, remarks = self._numbers(name) if kind == "number" else self._dates(name)
            remarks += self._check_blanks(name, pd.isna(by_value))
            values = cells.by_row(by_value, np.nan if kind == "number" else "NaT")
        return tidy_numbers(values) if kind == "number" else values, ColumnNote(name, kind, tuple(remarks))

    @cached_property
    def _kinds(self) -> dict[str, Kind]:
        return {name: self.given.types.get(name) or likely_kind(name, cells) for name, cells in self.columns.items()}

    def _others(self, kind: Kind) -> list[Cells]:
        return [cells for name, cells in self.columns.items() if self._kinds[name] == kind]

    def _numbers(self, name: str) -> tuple[np.ndarray, list[str]]:
        cells = self.columns[name]
        numbers = cells.numbers
        if numbers is None:
            return np.full(len(cells.values), np.nan), []
        mark = _only(numbers.proven) or self.given.decimal
        if mark is None and numbers.ambiguous.any():
            mark = (None if numbers.proven else self._file_decimal) or self._ask_decimal(name, numbers)
        self.decimal = self.decimal or mark
        values = numbers.read(mark or "point")
        # Zero is the same in any unit, and spreadsheets often show a currency on some rows only.
        units = pc.unique(numbers.units.filter(numbers.found & (values != 0))).to_pylist()
        signs = [unit for unit in units if unit]
        as_fraction = name in self.given.fractions
        if as_fraction:
            values = np.where(among(numbers.units, ["%"]), np.round(values / 100, 12), values)
        if (len(signs) > 1 or ("%" in units and "" in units and not as_fraction)) and name not in self.given.types:
            mixed = listed(unit or "plain numbers" for unit in units)
            shares = replace(self.given, fractions=(*self.given.fractions, name))
            more = [Choice("Read 30% as 0.3, as a spreadsheet does", shares)] * (signs == ["%"])
            as_written = "Read the numbers as written, ignoring the signs"
            raise self._ask_kind(name, f"'{name}' mixes {mixed}.", as_written, *more)
        if self.usual_decimal == "point" and _are_lists(cells, numbers) and name not in self.given.types:
            raise self._ask_kind(name, f"'{name}' may hold lists of answers, such as 1,3.", "Read 1,3 as 1.3")
        scale = f" (12% is {0.12 if as_fraction else 12})" * ("%" in signs)
        remarks = [f"read without {listed(signs)}{scale}"] if signs else []
        return values, remarks + ["has both decimal points and decimal commas"] * (len(numbers.proven) > 1)

    @cached_property
    def _file_decimal(self) -> DecimalMark | None:
        marks: set[DecimalMark] = set()
        for cells in self._others("number"):
            if cells.plain is not None:
                marks |= {"point"} if matching(cells.text[:1000], r"\d\.\d").any() else set()
            elif cells.numbers:
                marks |= cells.numbers.proven
        return _only(marks) if marks else self.usual_decimal

    def _ask_decimal(self, name: str, numbers: Numbers) -> DecimalMark:
        value = int(numbers.ambiguous.argmax())
        raise AmbiguousFileError(
            f"Is the decimal mark a point or a comma? In '{name}', {self._cell(name, value)} can be read both ways.",
            [
                Choice(f"Decimal {mark}: it means {number_text(read[value])}", replace(self.given, decimal=mark))
                for mark, read in numbers.readings.items()
            ],
        )

    def _dates(self, name: str) -> tuple[np.ndarray, list[str]]:
        cells = self.columns[name]
        dates = cells.dates
        if dates is None:
            numbers = cells.numbers.read("point") if cells.numbers else np.full(len(cells.values), np.nan)
            return dates_from_numbers(numbers), ["numbers read as dates"]
        orders = dates.orders
        if not dates.differ(list(dates.readings)).any():
            return dates.readings[orders[0]], list(dates.remarks)
        if self.given.date_order in orders:
            orders = [self.given.date_order]
        order = self._settle(name, dates) if dates.differ(orders).any() else orders[0]
        self.date_order = self.date_order or order
        return dates.readings[order], [f"read with the {DATE_ORDERS[order]}", *dates.remarks]

    def _settle(self, name: str, dates: Dates) -> DateOrder:
        others = [cells.dates for cells in self._others("date") if cells.plain is None and cells.dates]
        shown = _only({other.orders[0] for other in others if len(other.orders) == 1})
        order = shown or dates.evenly_spaced() or ("dmy" if dates.dotted else None)
        if order in dates.orders:
            return order
        value = int(dates.differ(dates.orders).argmax())
        days = {order: pd.Timestamp(dates.readings[order][value]) for order in dates.orders}
        raise AmbiguousFileError(
            f"Does the day or the month come first in '{name}'? {self._cell(name, value)} is ambiguous.",
            [
                Choice(f"{DATE_ORDERS[order].capitalize()}: {day:%d %B %Y}", replace(self.given, date_order=order))
                for order, day in days.items()
                if day is not pd.NaT
            ],
        )

    def _check_blanks(self, name: str, unread: np.ndarray) -> list[str]:
        """Say which words became blanks. Only the analyst can let that happen to a word that may mean something."""
        cells = self.columns[name]
        kind = self._kinds[name]
        strays = unread & ~cells.missing
        if kind == "number" and among(cells.values, ["1"]).any() and not among(cells.values, ["0"]).any():
            strays |= matching(cells.values, "(?i)^(none|nil)$")  # in a count that starts at 1, it may mean 0
        if strays.any():
            first = self._cell(name, int(strays.argmax()))
            count = int(cells.counts[strays].sum())
            if unread.all():
                raise DataError(f"'{name}' cannot be read as {kind}s: it holds values such as {first}.")
            if name not in self.given.types and not self.given.blank_strays:
                cause = f"'{name}' holds {kind}s, except for {counted(count, 'cell')}, such as {first}."
                every = Choice("Leave such cells blank in every column", replace(self.given, blank_strays=True))
                raise self._ask_kind(name, cause, f"Read it as {kind}s and leave those cells blank", every)
        return _read_as_blank(cells.values.filter(unread).to_pylist(), int(cells.counts[unread].sum()))

    def _ask_kind(self, name: str, cause: str, convert: str, *more: Choice) -> AmbiguousFileError:
        answers = {convert: self._kinds[name], "Keep it as text, with each value a category": "category"}
        choices = [
            Choice(label, replace(self.given, types={**self.given.types, name: k})) for label, k in answers.items()
        ]
        return AmbiguousFileError(f"{cause} How should it be read?", [*choices, *more])

    def _cell(self, name: str, value: int) -> str:
        cells = self.columns[name]
        row = self.row_numbers[cells.by_row(np.arange(len(cells.values)) == value, False).argmax()]
        return f"'{cells.values[value].as_py()[:60]}' in row {row}"


def likely_kind(name: str, cells: Cells) -> Kind:
    if cells.plain is not None:
        return "date" if cells.plain.dtype.kind == "M" or _numbers_are_dates(name, cells.plain) else "number"
    if cells.numbers and _mostly(cells, cells.numbers.found) and not _are_labels(cells, cells.numbers):
        return "number"
    if cells.dates and _mostly(cells, cells.dates.found):
        return "date"
    return "category" if len(cells.values) else "number"


def _mostly(cells: Cells, found: np.ndarray) -> bool:
    other = ~found & ~cells.missing
    return bool(cells.counts[found].sum() >= cells.counts[other].sum() or found.sum() > max(other.sum(), _FEW_LEVELS))


def _are_labels(cells: Cells, numbers: Numbers) -> bool:
    """Codes such as 007, and short lists of answers such as 1, 2, 3+ or 5 kg, 10 kg."""
    if matching(cells.values, _CODE).any() and not numbers.proven:
        return True
    other = ~numbers.found & ~cells.missing
    open_ended = matching(cells.values, r"^([<>≤≥]=? ?\d+|\d+ ?(\+|-\d+|or (more|less|fewer)))$")
    banded = other.any() and open_ended[other].all() and not numbers.proven and cells.counts[other].min() > 1
    return len(cells.values) <= _FEW_LEVELS and bool(banded or among(numbers.units, MEASURES).any())


def _are_lists(cells: Cells, numbers: Numbers) -> bool:
    """Single digits in rising order, as a question with several ticks gives them."""
    values = numbers.readings["comma"]
    rising = (values % 1 == 0) | (values % 1 * 10 > values // 1 + 0.5)
    return numbers.proven == {"comma"} and bool((matching(cells.values, r"^\d(,\d)?$") & rising | cells.missing).all())


def _numbers_are_dates(name: str, numbers: np.ndarray) -> bool:
    if not re.search(_NAMED_AS_DATE, name_words(name)):
        return False
    distinct = pd.unique(numbers[~np.isnan(numbers)])
    return bool(distinct.min() > 20_000 and not np.isnat(dates_from_numbers(distinct)).any())


def _read_as_blank(words: list[str], count: int | None = None) -> list[str]:
    cells = f" ({counted(count, 'cell')})" if count else ""
    return [f"{listed((repr(word[:30]) for word in words), 5)} read as blank{cells}"] if words else []


def _only[T](items: set[T]) -> T | None:
    return next(iter(items)) if len(items) == 1 else None
