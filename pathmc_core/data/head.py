"""A few rows of a grid, with each cell marked by what it looks like."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from pathmc_core.data.cells import MISSING, tidy_text
from pathmc_core.data.dates import parse_dates
from pathmc_core.data.numbers import FLAG, matching, parse_numbers

_UNIT = (
    r"(?i)^(\(.*\)|\[.*\]|[-=_ ]+|(in |per )?(\p{Sc}|%|#|°[cf]?|[kmµ]?(g|m|l|s|w|wh|pa|mol)[23²³]?|cm|t|h|hrs?|min|lbs?"
    r"|ft|mph|ppm|mmhg|usd|eur|gbp|chf|pcs|stk|units?|count|number|percent|dollars|euros?|thousands|millions|years?"
    r"|months|weeks|days|hours|minutes|seconds|points|people|text|date|[ymd]{2,4}([-/.][ymd]{2,4})+)(/\pL+\d?)?)$"
)
_REMARK = r"(?i)^(#|//|sep=|.*:$)"
_PERIOD = r"^((19|20)\d\d|\d+[-/]\d+[-/]\d+|\pL+ \d{4})$"


class Head:
    """Rows by columns. A value is a number or a date; a word is anything else that does not stand for a blank."""

    def __init__(self, rows: list[list[str]]) -> None:
        width = max(map(len, rows), default=0)
        flat = tidy_text(pa.array([cell for row in rows for cell in row + [""] * (width - len(row))], pa.string()))
        distinct = flat.fill_null("").dictionary_encode()
        self._texts = distinct.dictionary
        # Equal texts have equal codes.
        self.codes = distinct.indices.to_numpy().reshape(len(rows), width)
        number = parse_numbers(self._texts).found | matching(self._texts, rf"^\d+[.,]\d+({FLAG})$")
        value = number | matching(self._texts, r"^\d{4}-\d\d-\d\d$")
        # Setting up the parser of dates takes longer than reading a small file.
        if (unknown := ~value & matching(self._texts, r"\d\d")).any():
            value[unknown] = parse_dates(self._texts.filter(unknown)).found
        self.text = np.array(self._texts.to_pylist(), dtype=object)[self.codes]
        self.filled = self.text != ""
        self.number = number[self.codes]
        self.value = value[self.codes]
        self.word = self.filled & ~self.value & ~self.matching(MISSING)
        self.remark = self.matching(_REMARK)
        self.fill = self.filled.sum(axis=1)
        self.valued = self.valued_in(slice(None))

    def matching(self, pattern: str) -> np.ndarray:
        return matching(self._texts, pattern)[self.codes]

    def valued_in(self, rows: slice) -> np.ndarray:
        """The columns of values. Titles are a minority even in a short file, because they fill few columns."""
        values = self.value[rows].sum(axis=0)
        return (values > 0) & (2 * values >= self.word[rows].sum(axis=0))

    @cached_property
    def period(self) -> np.ndarray:
        return self.matching(_PERIOD)

    @cached_property
    def _unit(self) -> np.ndarray:
        return self.matching(_UNIT)

    def is_data(self, row: int) -> bool:
        return bool(self.value[row, self.valued].sum() >= max(1, self.word[row, self.valued].sum()))

    def is_units(self, row: int) -> bool:
        if not self.fill[row] or self.value[row, self.valued].any():
            return False
        words = self.word[row] & self.valued
        unit = self._unit[row]
        bracketed = all(cell[0] in "([-=" for cell in self.text[row] if cell) and unit.sum() == self.fill[row]
        return bool(bracketed or 2 * unit[words].sum() > words.sum())

    def is_periods(self, row: int) -> bool:
        """Names such as 2019, 2020, 2021 over columns that hold something else."""
        columns = self.valued & self.value[row]
        names = self.text[row, columns].tolist()
        if len(names) < 2 or len(set(names)) < len(names):
            return False
        below = self.period[row + 1 :, columns]
        return bool(self.period[row, columns].all() and 2 * below.sum() < below.size)

    def preview(self, row: int) -> str:
        return preview(self.text[row].tolist())


def preview(cells: list[str]) -> str:
    return ", ".join(filter(None, cells))[:70]
