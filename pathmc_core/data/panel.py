"""Whose row each row is, and when: the index that lags follow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pathmc_core.data.levels import ordered_levels
from pathmc_core.data.periods import Clock, clock_of
from pathmc_core.errors import DataError, listed, unknown

MAX_PERIODS = 5_000_000


@dataclass(frozen=True, eq=False)
class PanelIndex:
    """Codes into `unit_labels` and `period_labels` for each row; both are -1 where its unit or time is blank."""

    unit: np.ndarray
    unit_labels: pd.Index
    period: np.ndarray
    period_labels: pd.Index

    @cached_property
    def _cells(self) -> np.ndarray:
        """One number for each unit-period, and a different negative one for each row that has none."""
        cells = self.unit * len(self.period_labels) + self.period
        return np.where(self.unit < 0, -1 - np.arange(len(cells)), cells)

    def earlier(self, k: int) -> np.ndarray:
        """For each row, the position of its unit's row `k` periods before, or -1."""
        period = self.period - k
        exists = (self.unit >= 0) & (period >= 0) & (period < len(self.period_labels))
        return np.where(exists, pd.Index(self._cells).get_indexer(pd.Index(self._cells - k)), -1)


def index_panel(frame: pd.DataFrame, unit: str | None, time: str) -> PanelIndex:
    """Index rows given in any order. With no `unit`, the table is a single series."""
    for name in (time,) if unit is None else (unit, time):
        if name not in frame.columns:
            raise DataError(unknown("column", name, frame.columns))
    if unit == time:
        raise DataError(f"'{time}' cannot be both the unit and the time. Choose a different column for one of them.")
    units = pd.Series("all", index=frame.index, dtype="category") if unit is None else frame[unit]
    known = (units.notna() & frame[time].notna()).to_numpy()
    if not known.any():
        raise DataError(f"No row has a value for {listed(repr(name) for name in (unit, time) if name is not None)}.")
    unit_labels = pd.Index(ordered_levels(units[known]))
    periods, period_labels = number_periods(frame[time][known], time)
    unit_codes, period_codes = np.full((2, len(frame)), -1, dtype=np.int64)
    unit_codes[known] = unit_labels.get_indexer(pd.Index(units[known]))
    period_codes[known] = periods
    index = PanelIndex(unit_codes, unit_labels, period_codes, period_labels)
    _refuse_duplicates(index, unit, time)
    return index


def number_periods(times: pd.Series, name: str) -> tuple[np.ndarray, pd.Index]:
    """Each time's place on a regular calendar, and the label of every period of that calendar."""
    if isinstance(times.dtype, pd.CategoricalDtype) and times.dtype.ordered:
        codes = times.cat.codes.to_numpy(dtype=np.int64)
        return codes - codes.min(), times.cat.categories[codes.min() : codes.max() + 1]
    codes, found = pd.factorize(times)
    distinct = pd.Index(found.tolist()) if isinstance(found, pd.CategoricalIndex) else found
    clock = clock_of(distinct)
    if clock is None:
        raise DataError(
            f"The order of the periods in '{name}' is not evident ({listed(distinct, 5)}). Make it an ordered "
            "category, as the step 'Order the levels' on the Data page does, or use dates or numbers."
        )
    if clock.length > min(MAX_PERIODS, max(10_000, 100 * len(distinct))):
        raise DataError(
            f"The times in '{name}' have no regular step: {len(distinct):,} times would be spread over "
            f"{clock.length:,} periods. Use a column that counts periods, such as the day, the week or the wave."
        )
    return clock.periods[codes], _period_labels(clock, distinct)


def _period_labels(clock: Clock, seen: pd.Index) -> pd.Index:
    """The data's own label for each period that occurs, and the clock's for each gap."""
    gaps = np.setdiff1d(np.arange(clock.length), clock.periods)
    labels = seen
    if len(gaps):
        made = pd.Index(clock.label(clock.ticks.min() + gaps * clock.step))
        if isinstance(seen, pd.DatetimeIndex) and seen.tz:
            labels = seen.tz_localize(None)
        labels = labels.append(made.astype(labels.dtype))
    return labels[np.unique(np.concatenate([clock.periods, gaps]), return_index=True)[1]]


def _refuse_duplicates(index: PanelIndex, unit: str | None, time: str) -> None:
    repeated = np.flatnonzero(pd.Index(index._cells).duplicated())
    if not len(repeated):
        return
    row = repeated[0]
    when = f"{time} {index.period_labels[index.period[row]]}".removesuffix(" 00:00:00")
    who = "" if unit is None else f"{unit} {index.unit_labels[index.unit[row]]} at "
    fix = "Name the column that tells units apart" if unit is None else "Check the unit and time columns"
    raise DataError(
        f"There is more than one row for {who}{when} ({len(repeated):,} duplicate rows in all). A panel has one row "
        f"for each unit and period. {fix}, or remove or combine the duplicates."
    )
