"""A panel laid out as periods by units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pathmc_core.data.panel import PanelIndex
from pathmc_core.errors import QueryError, unknown
from pathmc_core.memo import memoised
from pathmc_core.model.build import Model
from pathmc_core.model.variables import as_numbers, level_text
from pathmc_core.stats.arrays import Floats, Ints

REDUCTIONS = {"sum": "total", "mean": "average", "last": "final"}
MOST_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Timeline:
    model: Model
    panel: PanelIndex
    # The panel's codes of the units that are simulated.
    codes: Ints

    @property
    def periods(self) -> pd.Index:
        return self.panel.period_labels

    @property
    def units(self) -> pd.Index:
        return self.panel.unit_labels[self.codes]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.periods), len(self.codes)

    @property
    def time(self) -> str:
        assert self.model.recipe.panel is not None
        return str(self.model.recipe.panel.time)

    @property
    def unit(self) -> str:
        return self.model.unit or "series"

    @cached_property
    def period_texts(self) -> list[str]:
        return [level_text(period) for period in self.periods]

    @cached_property
    def unit_texts(self) -> list[str]:
        return [level_text(unit) for unit in self.units]

    @cached_property
    def weights(self) -> Floats:
        """Each unit's share of the population: the mean weight of its rows."""
        sample = self.model.sample
        owners = self.panel.unit[sample.rows]
        means = np.bincount(owners, sample.weights)[self.codes] / np.bincount(owners)[self.codes]
        return means / means.sum()

    @cached_property
    def table(self) -> Callable[[str], Floats]:
        """What was observed of a variable, as (periods, units); NaN where nothing was. Shared: never alter it."""
        return cache(self._table)

    def _table(self, name: str) -> Floats:
        if len(self.periods) * len(self.panel.unit_labels) > MOST_CELLS:
            raise QueryError(
                f"{len(self.panel.unit_labels):,} units over {len(self.periods):,} periods are too many to simulate: "
                f"units times periods can be at most {MOST_CELLS:,}. Keep fewer units, or use longer periods."
            )
        sample = self.model.sample
        known = self.panel.unit >= 0
        # A time that only the periods' own terms read is stored as codes, but a rule reads it as it is written.
        is_stored = name in sample.variables and name != self.model.plan.needs.spare_time
        column = sample.whole(name) if is_stored else as_numbers(sample.source[name])
        table = np.full((len(self.periods), len(self.panel.unit_labels)), np.nan)
        table[self.panel.period[known], self.panel.unit[known]] = column[known]
        if name in (self.time, self.model.unit):
            # These are known even where a row is missing.
            table[:] = np.fmax.reduce(table, axis=int(name == self.time), keepdims=True)
        return table[:, self.codes]

    def first_values(self, name: str) -> Floats:
        """Each unit's earliest measurement."""
        table = self.table(name)
        first = table[np.isnan(table).argmin(axis=0), np.arange(table.shape[1])]
        return np.nan_to_num(first, nan=self.model.sample.variables[name].typical)

    def keeping(self, units: NDArray[np.bool_]) -> "Timeline":
        return replace(self, codes=self.codes[units])

    def time_weights(self, reduction: str, window: Sequence[Any] | None = None) -> Floats:
        """What each period counts for in a sum, a mean or a last value, from one period to another inclusive."""
        if reduction not in REDUCTIONS:
            raise QueryError(unknown("reduction", reduction, REDUCTIONS))
        if window is not None and (isinstance(window, str) or np.shape(window) != (2,)):
            raise QueryError("A window is a pair: its first period and its last, as the time column writes them.")
        first, last = (0, len(self.periods) - 1) if window is None else map(self._position, window)
        if first > last:
            raise QueryError("The window ends before it starts. Give its first period first.")
        weights = np.zeros(len(self.periods))
        weights[last if reduction == "last" else first : last + 1] = 1
        return weights / weights.sum() if reduction == "mean" else weights

    def _position(self, period: Any) -> int:
        texts = self.period_texts
        text = level_text(pd.Timestamp(period) if isinstance(period, np.datetime64) else period)
        if text not in texts:
            raise QueryError(
                f"The window names the period {text}, but {self.time} runs from {texts[0]} to {texts[-1]}."
            )
        return texts.index(text)


@memoised
def timeline_of(model: Model) -> Timeline:
    panel = model.sample.panel
    if panel is None:
        raise QueryError(
            "A simulation over time needs a panel. Name the table's time column, and its unit column if it has one."
        )
    return Timeline(model, panel, np.unique(panel.unit[model.sample.rows]))


def shifted(table: Floats, lag: int, before: Sequence[Floats | float]) -> Floats:
    """The table `lag` periods earlier. `before` holds the periods ahead of the first, latest first."""
    earlier = [np.broadcast_to(row, (1, table.shape[1])) for row in reversed(before[:lag])]
    return np.concatenate([*earlier, table])[: len(table)]
