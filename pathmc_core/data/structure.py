"""Columns that say whose row it is, or when."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathmc_core.data.kinds import is_code, is_whole, name_suggests_trait, name_suggests_unit, name_words
from pathmc_core.data.periods import clock_of
from pathmc_core.data.table import kind_of

_TIME = r"\b(year|yr|quarter|qtr|month|week|day|date|time|period|wave|round|visit|jahr|monat|datum)\b|^t$"
_NOT_TIME = r"\b(of|per|birth|born|since|on|spent|last|next|first)\b"
_MOST_CANDIDATES = 6


@dataclass(frozen=True)
class PanelSuggestion:
    """A single series has no unit; groups without an order have no time."""

    unit: str | None
    time: str | None
    units: int
    periods: int

    def describe(self) -> str:
        if self.unit and self.time:
            return f"The rows look like {self.units:,} units ({self.unit}) over {self.periods:,} periods ({self.time})."
        if self.unit:
            return f"The rows look like {self.units:,} groups ({self.unit}), with several rows in each."
        return f"The rows look like one series over {self.periods:,} periods ({self.time})."


def looks_like_time(series: pd.Series) -> bool:
    words = name_words(series.name)
    return kind_of(series) == "date" or bool(re.search(_TIME, words) and not re.search(_NOT_TIME, words))


def suggest_panel(frame: pd.DataFrame) -> PanelSuggestion | None:
    """The likeliest unit and time columns, if rows seem to repeat."""
    times = _time_columns(frame)
    units = _unit_columns(frame)
    for unit, (named, who, count) in units.items():
        for time, (when, periods) in times.items():
            known = (who >= 0) & (when >= 0)
            # Among many possible pairs, a few rows are all different by chance.
            dense = known.sum() >= 0.5 * count * periods
            if unit != time and (named or dense) and pd.Index(who[known] * periods + when[known]).is_unique:
                return PanelSuggestion(unit, time, count, periods)
    for time, (_, periods) in times.items():
        if periods == len(frame) >= 8:
            return PanelSuggestion(None, time, 1, periods)
    groups = [(count, unit) for unit, (named, _, count) in units.items() if named and count >= 8]
    return PanelSuggestion(max(groups)[1], None, max(groups)[0], 0) if groups else None


def _time_columns(frame: pd.DataFrame) -> dict[str, tuple[np.ndarray, int]]:
    """Each row's code and the number of periods, for columns whose values fill most of a regular calendar."""
    found: dict[str, tuple[np.ndarray, int]] = {}
    for name, series in frame.items():
        if len(found) < _MOST_CANDIDATES and looks_like_time(series):
            codes, distinct = pd.factorize(series)
            if 1 < len(distinct) <= 100_000:
                clock = clock_of(pd.Index(distinct.tolist()))
                if len(distinct) >= 0.5 * clock.length if clock else kind_of(series) == "category":
                    found[name] = (codes, len(distinct))
    return found


def _names_units(series: pd.Series) -> bool:
    """Two units are too few for a code to matter in a model, but they do make a panel."""
    if is_code(series):
        return not name_suggests_trait(series.name)
    return name_suggests_unit(series.name) and (
        kind_of(series) == "category" or (is_whole(series) and series.nunique() == 2)
    )


def _unit_columns(frame: pd.DataFrame) -> dict[str, tuple[bool, np.ndarray, int]]:
    """Whether each is named like a unit, its codes and their number; the named ones first."""
    named = {name: _names_units(series) for name, series in frame.items()}
    found: dict[str, tuple[bool, np.ndarray, int]] = {}
    for name in sorted(frame.columns, key=lambda name: not named[name]):
        series = frame[name]
        if len(found) < _MOST_CANDIDATES and (kind_of(series) == "category" or named[name]):
            codes, distinct = pd.factorize(series)
            if 1 < len(distinct) <= (codes >= 0).sum() / 1.5 and not re.search(_TIME, name_words(name)):
                found[name] = (named[name], codes, len(distinct))
    return found
