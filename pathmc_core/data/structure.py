"""Columns that say whose row it is, or when."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathmc_core.data.periods import clock_of
from pathmc_core.data.table import kind_of

_UNITS = (
    "unit|store|shop|branch|firm|company|customer|client|user|account|person|individual|subject|participant|respondent"
    "|patient|employee|student|teacher|state|country|county|province|region|district|city|village|site|clinic"
    "|hospital|route|market|geo|plant|farm|product|brand|team|cluster|entity"
)
_NUMBERED = f"{_UNITS}|school|class|household|family|group|item|order|case"
_ID = rf"^id\b|\b(id|identifier|uuid)$|^([spu]id|seqn|nr|{_UNITS})$|^({_NUMBERED}) ?(id|no|nr|num|number|code|key)$"
_CODE = (
    r"(?<!of )\b(code|zip|zipcode|postcode|plz|fips|statefips?|sku|naics|sic|isco)$"
    r"|^(race|ethnicity|religion|marital( status)?|industry|occupation|department|category|segment|channel|arm"
    r"|month of year|day of week|weekday|dow)$"
)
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


def name_words(name: object) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))).casefold()


def _is_whole(series: pd.Series) -> bool:
    return kind_of(series) == "number" and bool((series.dropna() % 1 == 0).all())


def looks_like_code(series: pd.Series) -> bool:
    """Whether numbers are IDs or codes, not amounts. Values alone cannot show it, so the name has to."""
    words = name_words(series.name)
    if not (re.search(f"{_ID}|{_CODE}", words) and _is_whole(series) and series.min() >= 0 and series.nunique() > 2):
        return False
    return not (re.fullmatch(_UNITS, words) and _spread_like_amounts(series))


def looks_like_time(series: pd.Series) -> bool:
    words = name_words(series.name)
    return kind_of(series) == "date" or bool(re.search(_TIME, words) and not re.search(_NOT_TIME, words))


def _spread_like_amounts(series: pd.Series) -> bool:
    """A bare name such as `hospital` or `teacher` may also count stays or staff."""
    rows = series.value_counts().sort_index()
    first, second, third = rows.iloc[:3]
    tails_off = first > second > third and first > rows.sum() / 2 and rows.index[0] <= 1
    # Units are numbered from 1 or with several digits, or else each has many rows or the same number of them.
    scattered = 1 < rows.index[0] < 100 and rows.mean() < 8 and rows.nunique() > 1
    return bool(tails_off or scattered)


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
    return looks_like_code(series) or (_is_whole(series) and series.nunique() == 2)


def _unit_columns(frame: pd.DataFrame) -> dict[str, tuple[bool, np.ndarray, int]]:
    """Whether each is named like a unit, its codes and their number; the named ones first."""
    named = {name: bool(re.search(_ID, name_words(name))) for name in frame.columns}
    found: dict[str, tuple[bool, np.ndarray, int]] = {}
    for name in sorted(frame.columns, key=lambda name: not named[name]):
        series = frame[name]
        if len(found) < _MOST_CANDIDATES and (kind_of(series) == "category" or (named[name] and _names_units(series))):
            codes, distinct = pd.factorize(series)
            if 1 < len(distinct) <= (codes >= 0).sum() / 1.5 and not re.search(_TIME, name_words(name)):
                found[name] = (named[name], codes, len(distinct))
    return found
