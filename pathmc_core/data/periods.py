"""Distinct times to regular steps: numbers by their common step, dates by the calendar, labels by what they say."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pathmc_core.data.levels import MONTH_RANKS, WEEKDAY_RANKS, scale_ranks

_DAY = np.timedelta64(1, "D")
_YEAR = r"(?P<year>(?:1[89]|2[01])\d\d)"
_PARTS_OF_YEAR = {"q": 4, "h": 2, "s": 2, "m": 12, "": 12}
_YEAR_AND_PART = [
    re.compile(rf"(?:fy ?)?{_YEAR}[-/._ ]*(?P<mark>[qhsmw]?)(?P<part>\d\d?)"),
    re.compile(rf"(?P<mark>[qhsmw]?)(?P<part>\d\d?)[-/._ ]+(?:fy ?)?{_YEAR}"),
    re.compile(r"(?P<mark>[qh])(?P<part>\d)[-/ ']*(?:fy ?)?(?P<year>(?:19|20)?\d\d)"),
    re.compile(rf"(?P<part>[^\W\d]+)[-/._ ']*(?:{_YEAR}|(?P<short>[0-3]\d))"),
    re.compile(rf"{_YEAR}[-/._ ]*(?P<part>[^\W\d]+)"),
]


@dataclass(frozen=True)
class Clock:
    """A whole number for each distinct time, and the way from any such numbers back to labels."""

    ticks: np.ndarray
    label: Callable[[np.ndarray], Any]

    @property
    def step(self) -> int:
        return int(np.gcd.reduce(self.ticks - self.ticks.min())) or 1

    @property
    def periods(self) -> np.ndarray:
        return (self.ticks - self.ticks.min()) // self.step

    @property
    def length(self) -> int:
        return int(self.periods.max()) + 1


def clock_of(times: pd.Index) -> Clock | None:
    """The clock of distinct, non-blank times, or None where their order is not evident."""
    if isinstance(times, pd.PeriodIndex):
        return Clock(times.asi8, lambda ticks: pd.PeriodIndex.from_ordinals(ticks, freq=times.freq))
    if isinstance(times, pd.TimedeltaIndex):
        return Clock(times.to_numpy().astype(np.int64), lambda ticks: ticks.astype(times.to_numpy().dtype))
    if times.inferred_type in ("datetime64", "datetime", "date"):
        return _date_clock(pd.DatetimeIndex(times))
    if times.inferred_type in ("integer", "floating", "mixed-integer-float", "boolean"):
        return _number_clock(times.to_numpy(dtype=float))
    return _label_clock([str(time).strip() for time in times])


def _number_clock(numbers: np.ndarray) -> Clock | None:
    if not (np.abs(numbers) < 2**53).all():
        return None
    if (numbers == np.round(numbers)).all():
        whole = numbers.astype(np.int64)
        return _packed_calendar(whole) or Clock(whole, lambda ticks: ticks)
    # Fractions of a year, such as twelfths, are usually stored rounded.
    for parts, slack in [(2, 0), (4, 0), (5, 0), (10, 0), (12, 0.05), (100, 0), (52, 0.03), (1000, 0), (10**6, 0)]:
        if np.abs(numbers * parts - np.round(numbers * parts)).max() <= slack + 1e-6:
            break
    if np.abs(numbers * parts).max() >= 2**63:
        return None
    return Clock(np.round(numbers * parts).astype(np.int64), lambda ticks: ticks / parts)


def _packed_calendar(whole: np.ndarray) -> Clock | None:
    """20240131, 202401 and 20241 count days, months or weeks, and quarters: 202501 follows 202412."""
    if whole.min() >= 18000101 and whole.max() <= 21991231:
        dates = pd.to_datetime(whole.astype(str), format="%Y%m%d", errors="coerce")
        if not dates.hasnans:
            days = _date_clock(dates)
            return Clock(days.ticks, lambda ticks: pd.DatetimeIndex(days.label(ticks)).strftime("%Y%m%d").astype(int))
    for base, per_year in [(100, 12), (100, 53), (10, 4)]:
        year, part = np.divmod(whole, base)
        if 1800 <= year.min() < year.max() < 2200 and part.min() >= 1 and part.max() <= per_year:
            return _year_clock(year, part, per_year, lambda year, part, base=base: year * base + part)  # type: ignore[misc]
    return None


def _year_clock(year: np.ndarray, part: np.ndarray, per_year: int, name: Callable[[int, int], Any]) -> Clock:
    """Numbered parts of years. With 53, they are weeks, and a year has a 53rd only if the data shows one."""
    years = np.arange(year.min(), year.max() + 1)
    lengths = np.full(len(years), per_year) if per_year < 53 else 52 + np.isin(years, year[part == 53])
    starts = np.cumsum(lengths) - lengths

    def label(ticks: np.ndarray) -> list[Any]:
        which = np.searchsorted(starts, ticks, side="right") - 1
        return [name(int(years[i]), int(tick - starts[i]) + 1) for i, tick in zip(which, ticks, strict=True)]

    return Clock(starts[year - years[0]] + part - 1, label)


def _date_clock(dates: pd.DatetimeIndex) -> Clock:
    local = dates.tz_localize(None)
    if not local.normalize().is_unique:
        instants = (dates.tz_convert(None) if dates.tz else dates).to_numpy()
        return Clock(instants.astype(np.int64), lambda ticks: ticks.astype(instants.dtype))
    days = local.to_numpy().astype("datetime64[D]")
    by_day = Clock(days.astype(np.int64), lambda ticks: ticks.astype("datetime64[D]"))
    months = days.astype("datetime64[M]")
    closest = int(np.diff(np.sort(by_day.ticks)).min()) if len(days) > 1 else 1
    same_day = local.is_month_end.all() or local.day.nunique() == 1
    if len(np.unique(months)) == len(days) and (same_day or (closest >= 20 and closest != by_day.step)):
        return Clock(months.astype(np.int64), lambda ticks: _day_in(ticks.astype("datetime64[M]"), local))
    if by_day.step > 1:
        return by_day
    weeks = np.round((by_day.ticks - by_day.ticks.min()) / 7).astype(np.int64)
    if (
        closest >= 5
        and len(np.unique(weeks)) == len(days)
        and local.day_of_week.value_counts(normalize=True).max() > 0.7
    ):
        return Clock(weeks, lambda ticks: days.min() + 7 * ticks * _DAY)  # weekly, with a few days moved by holidays
    return _working_days(days, set(local.day_of_week)) or by_day


def _day_in(months: np.ndarray, like: pd.DatetimeIndex) -> np.ndarray:
    day = 31 if like.is_month_end.all() else like.day.max()
    return np.minimum(
        months.astype("datetime64[D]") + (day - 1) * _DAY,
        (months + np.timedelta64(1, "M")).astype("datetime64[D]") - _DAY,
    )


def _working_days(days: np.ndarray, weekdays: set[int]) -> Clock | None:
    """Saturday and Sunday if neither occurs, or days of the week that never occur in three weeks, are no gaps."""
    if weekdays <= set(range(5)):
        weekdays = set(range(5))
    elif len(weekdays) < 5 or np.ptp(days) < 21 * _DAY:
        return None
    mask = [day in weekdays for day in range(7)]
    first = days.min()
    return Clock(np.busday_count(first, days, mask), lambda ticks: np.busday_offset(first, ticks, weekmask=mask))


def _label_clock(labels: list[str]) -> Clock | None:
    if all(re.match(r"\d{4}-\d\d-\d\d", label) for label in labels):
        dates = pd.to_datetime(labels, format="ISO8601", errors="coerce", utc=True)
        return None if dates.hasnans else _date_clock(dates.tz_localize(None))
    return _year_labels(labels) or _counted_labels(labels) or _named_labels(labels)


def _year_labels(labels: list[str]) -> Clock | None:
    """2024-Q1, Q1 2024, 2024-03, 2024-W07, Mar 2024, and seasons such as 2019/20."""
    seasons = [re.fullmatch(rf"{_YEAR}[-/–](\d\d)?(\d\d)", label) for label in labels]
    if all(season and (int(season[1]) + 1) % 100 == int(season[3]) for season in seasons):
        return Clock(np.array([int(label[:4]) for label in labels]), lambda ticks: [f"{t}/{t + 1}" for t in ticks])
    for pattern in _YEAR_AND_PART:
        found = [match.groupdict() for label in labels if (match := pattern.fullmatch(label.casefold()))]
        if len(found) < len(labels) or len({parts.get("mark") for parts in found}) > 1:
            continue
        mark = found[0].get("mark", "")
        year = np.array([int(parts["year"] or parts["short"]) for parts in found])
        part = np.array(
            [int(p["part"]) if p["part"].isdecimal() else MONTH_RANKS.get(p["part"], -1) + 1 for p in found]
        )
        per_year = 53 if mark == "w" or (not mark and part.max() > 12) else _PARTS_OF_YEAR[mark]
        if not mark and part.max() <= 4 and np.ptp(year) and all(len(parts["part"]) == 1 for parts in found):
            per_year = int(part.max())  # 2024-1 .. 2024-4 are quarters
        if part.min() >= 1 and part.max() <= per_year:
            return _year_clock(year, part, per_year, f"{{}}-{mark.upper()}{{:0{1 + (per_year > 4)}}}".format)
    return None


def _counted_labels(labels: list[str]) -> Clock | None:
    """The same words round one number: week 7, T3, 12."""
    found = [match for label in labels if (match := re.fullmatch(r"(\D*?)((?:^-)?\d{1,15})(\D*)", label))]
    if len(found) < len(labels) or len({(m[1].casefold().strip(), m[3].casefold().strip()) for m in found}) > 1:
        return None
    before, after = found[0][1], found[0][3]
    counts = np.array([int(match[2]) for match in found])
    clock = _packed_calendar(counts) or Clock(counts, lambda ticks: ticks)
    return Clock(clock.ticks, lambda ticks: [f"{before}{count}{after}" for count in clock.label(ticks)])


def _named_labels(labels: list[str]) -> Clock | None:
    """Before and after, or an unbroken run of months or weekdays (Nov, Dec, Jan could be read two ways)."""
    calendar = scale_ranks(labels, [MONTH_RANKS, WEEKDAY_RANKS])
    if calendar and max(calendar) - min(calendar) < len(calendar):
        return Clock(np.array(calendar), lambda ticks: ticks)
    if ranks := scale_ranks(labels):
        return Clock(np.unique(ranks, return_inverse=True)[1], lambda ticks: ticks)
    return None
