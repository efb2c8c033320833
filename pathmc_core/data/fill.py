"""Rows for the periods that a table lacks."""

import numpy as np
import pandas as pd

from pathmc_core.data.groups import Groups, taken
from pathmc_core.data.limits import check_shape
from pathmc_core.data.panel import PanelIndex, index_panel
from pathmc_core.data.periods import clock_of
from pathmc_core.data.step import BaseStep, Outcome, checked, in_words, tidied
from pathmc_core.data.table import counted, kind_of
from pathmc_core.errors import DataError, listed


class FillPeriods(BaseStep, frozen=True, tag="fill_periods"):
    """Each unit gets every period from its first to its last, or with `whole_span` from the table's first to last.

    In the new rows, columns are 0 (`zero`), the last value (`carry`) or on a line between their neighbours
    (`interpolate`). Any other column that has one value for each unit, or for each period, gets it; the rest are blank.
    """

    time: str
    unit: str | None = None
    zero: tuple[str, ...] = ()
    carry: tuple[str, ...] = ()
    interpolate: tuple[str, ...] = ()
    whole_span: bool = False

    def describe(self) -> str:
        ways = {"0 for": self.zero, "the last value of": self.carry, "a line through": self.interpolate}
        filled = "".join(f", with {words} {listed(names)}" for words, names in ways.items() if names)
        whose = f" of each {self.unit}{' over the whole span' * self.whole_span}" * bool(self.unit)
        return f"Add a row for each missing {self.time}{whose}{filled}."

    def apply(self, frame: pd.DataFrame) -> Outcome:
        keys = [name for name in (self.unit, self.time) if name]
        chosen = [*self.zero, *self.carry, *self.interpolate]
        if len(checked(frame, [*keys, *chosen])) < len(keys) + len(chosen):
            raise DataError("A column is chosen twice. Give each one role.")
        if text := [name for name in (*self.zero, *self.interpolate) if kind_of(frame[name]) != "number"]:
            raise DataError(f"{text[0]} does not hold numbers. Carry its last value on instead.")
        index = index_panel(frame, self.unit, self.time)
        unit, period, source = self._grid(index, frame.shape[1])
        if not (added := source < 0).any():
            return frame, "none is missing"
        placed = frame[index.unit >= 0]
        owners = [(index.unit, unit, len(index.unit_labels)), (index.period, period, len(index.period_labels))]
        groups = [(Groups(old[old >= 0], np.arange(count)), new) for old, new, count in owners]
        table = {}
        blank = []
        for name, series in frame.items():
            values = taken(series, source)
            if name == self.time:
                values = taken(_times(index.period_labels, series), period)
            elif name == self.unit:
                values = taken(pd.Series(index.unit_labels).astype(series.dtype), unit)
            elif name in chosen:
                values = values.mask(added, self._filling(name, values, unit, period))
            elif (known := _owned(placed[name], groups)) is not None:
                values = values.mask(added, known)
            else:
                blank.append(name)
            table[name] = tidied(values)
        filled = pd.DataFrame(table, copy=False)
        if len(placed) < len(frame):
            filled = pd.concat([filled, frame[index.unit < 0].astype(filled.select_dtypes("category").dtypes)])
        remark = in_words(f"{counted(int(added.sum()), 'row')} added", f"blank in {listed(blank)}" * bool(blank))
        return filled.reset_index(drop=True), remark

    def _grid(self, index: PanelIndex, columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The unit and period of each row to be, and the row that holds it now, or -1."""
        rows = np.flatnonzero(index.unit >= 0)
        spans = pd.Series(index.period[rows]).groupby(index.unit[rows])
        first = spans.min().to_numpy()
        last = spans.max().to_numpy()
        if self.whole_span:
            first = np.zeros_like(first)
            last = np.full_like(last, len(index.period_labels) - 1)
        lengths = last - first + 1
        check_shape(int(lengths.sum()) + len(index.unit) - len(rows), columns)
        origins = np.cumsum(lengths) - lengths - first
        unit = np.repeat(np.arange(len(lengths)), lengths)
        source = np.full(len(unit), -1)
        source[origins[index.unit[rows]] + index.period[rows]] = rows
        return unit, np.arange(len(unit)) - origins[unit], source

    def _filling(self, name: str, values: pd.Series, unit: np.ndarray, period: np.ndarray) -> pd.Series | int:
        if name in self.zero:
            return 0
        if name in self.carry:
            return values.groupby(unit).ffill()
        known = pd.DataFrame({"value": values, "period": np.where(values.isna(), np.nan, period)}).groupby(unit)
        before, after = known.ffill(), known.bfill()
        return before.value + (after.value - before.value) * (period - before.period) / (after.period - before.period)


def _owned(series: pd.Series, groups: list[tuple[Groups, np.ndarray]]) -> pd.Series | None:
    """The column in every row to be, if it belongs to the unit or to the period.

    One row for each is no evidence of that, and nor is a mark, such as "yes", in some of its rows.
    """
    for each, new in groups:
        rows, filled = (np.bincount(at, minlength=len(each)) for at in (each.of_row, each.of_row[series.notna()]))
        if filled.max() > 1 and ((filled == rows) | (filled == 0)).all() and (own := each.value_of(series)) is not None:
            return taken(own, new)
    return None


def _times(labels: pd.Index, like: pd.Series) -> pd.Series:
    """Every period, typed as the time column. Labels made for gaps may be worded otherwise, and so need an order."""
    if kind_of(like) != "category":
        return pd.Series(labels).astype(like.dtype)
    return pd.Series(pd.Categorical(labels, labels, ordered=like.dtype.ordered or clock_of(labels) is None))
