"""How each column is stored as numbers. Frozen at fit time, and reused for every grid and intervention."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from pathmc_core.data.levels import ordered_levels
from pathmc_core.errors import DataError, QueryError, listed, nearest
from pathmc_core.stats.arrays import Floats, Ints

type Level = float | str
type Kind = Literal["number", "labels", "date"]

DAYS_A_YEAR = 365.2425
# In a column that spans fewer days than this, the time of day matters.
FEW_DAYS = 40
_NUMERIC = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


def kind_of(column: pd.Series) -> Kind:
    if pd.api.types.is_datetime64_any_dtype(column):
        return "date"
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    return "number" if not is_category and pd.api.types.infer_dtype(column) in _NUMERIC else "labels"


def level_text(level: Any) -> str:
    """A level as people write it: 3 for 3.0, and a date without its midnight."""
    if isinstance(level, float | np.floating):
        return f"{level:.15g}"
    return str(level).removesuffix(" 00:00:00") if isinstance(level, pd.Timestamp) else str(level)


def short_text(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, with no exponent unless it is huge or tiny."""
    return level_text(float(f"{value:.{digits}g}"))


def as_numbers(column: pd.Series) -> Floats:
    """A column of numbers as floats, and a column of dates in years."""
    if kind_of(column) == "date":
        column = 1970 + (column.dt.tz_localize(None) - pd.Timestamp(0)) / pd.Timedelta(days=DAYS_A_YEAR)
    return column.to_numpy(float, na_value=np.nan)


def label_codes(column: pd.Series) -> tuple[Ints, list[Level]]:
    """Each row's position among the column's levels (-1 for a blank), and the levels in order."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy(np.intp)
        levels = list(column.cat.categories)
    else:
        levels = ordered_levels(column) if kind_of(column) == "labels" else sorted(column.dropna().unique())
        codes = pd.Index(levels).get_indexer(column)
    numeric = int | float | np.number | np.bool_
    return codes, [float(level) if isinstance(level, numeric) else level_text(level) for level in levels]


def rows_text(frame_index: Iterable[Any]) -> str:
    """Rows as a spreadsheet's user counts them, from 1."""
    labels = [label + 1 if isinstance(label, int | np.integer) else label for label in dict.fromkeys(frame_index)]
    return f"row{'s' * (len(labels) > 1)} {listed(labels, 5)}"


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind
    # For labels, categories, ratings and 0/1 columns: each level as the user knows it, and as it is stored.
    levels: tuple[Level, ...] = ()
    numbers: tuple[float, ...] = ()
    # Whether it has a coefficient for each level, so that nothing lies between two levels.
    is_category: bool = False
    low: float = 0.0
    high: float = 0.0
    sd: float = 1.0
    # The mean, or the commonest level, as stored.
    typical: float = 0.0

    @property
    def score_text(self) -> str:
        """What the mean of a rating with labels measures."""
        low, high = (f"{level_text(self.numbers[end])} = {self.levels[end]}" for end in (0, -1))
        return f"score of {self.name} ({low}, {high})"

    def encode(self, values: Iterable[Any]) -> Floats:
        """The user's values as they are stored."""
        column = values if isinstance(values, pd.Series) else pd.Series(list(values))
        if column.isna().any():
            raise QueryError(f"'{self.name}' is blank in {rows_text(column.index[column.isna()])}. Fill it in.")
        if self.kind == "labels":
            codes, distinct = pd.factorize(column)
            return np.array([self._stored(value) for value in distinct], float)[codes]
        if self.kind == "date" and kind_of(column) == "labels":
            column = pd.to_datetime(column, errors="coerce")
        numbers = as_numbers(column if kind_of(column) == "date" else pd.to_numeric(column, errors="coerce"))
        if not np.isfinite(numbers).all():
            raise QueryError(f"'{self.name}' holds numbers, so it cannot be '{_first_bad(values, numbers)}'.")
        return numbers

    def decode(self, numbers: Floats) -> Any:
        if self.kind != "labels":
            return numbers
        # The nearest level, since a linear probability simulates numbers between and beyond its two.
        midpoints = np.add(self.numbers[1:], self.numbers[:-1]) / 2
        return pd.Index(self.levels).to_numpy()[np.searchsorted(midpoints, numbers)]

    def dates(self, numbers: Floats) -> pd.DatetimeIndex:
        """Of a date's stored numbers."""
        seconds = ((numbers - 1970) * DAYS_A_YEAR * 86_400).round().astype("datetime64[s]")
        return pd.DatetimeIndex(seconds).round("D" if (self.high - self.low) * DAYS_A_YEAR > FEW_DAYS else "min")

    def _stored(self, value: Any) -> float:
        text = level_text(float(value) if isinstance(value, bool | np.bool_) else value)
        known = [level_text(level) for level in self.levels]
        if text in known:
            return self.numbers[known.index(text)]
        if text in ("0", "1") and [level.casefold() for level in known] in (["false", "true"], ["no", "yes"]):
            return self.numbers[int(text)]
        guess = nearest(text, known)
        fix = f"Did you mean '{guess}'?" if guess else f"Choose from {listed(known, 12)}."
        raise QueryError(f"'{self.name}' is never '{text}' in the fitted rows. {fix}")


def _first_bad(values: Iterable[Any], numbers: Floats) -> Any:
    return list(values)[int(np.argmin(np.isfinite(numbers)))]


def require_finite(name: str, numbers: Floats, index: pd.Index) -> None:
    if np.isinf(numbers).any():
        raise DataError(f"'{name}' is infinite in {rows_text(index[np.isinf(numbers)])}. Correct or blank those cells.")
