"""Dates as people write them, under each order of day, month and year."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pathmc_core.data.levels import MONTH_RANKS, WEEKDAY_RANKS
from pathmc_core.data.numbers import among, matching
from pathmc_core.data.options import DateOrder
from pathmc_core.data.periods import clock_of

# Two-digit years up to this one are in the 2000s.
LAST_SHORT_YEAR = 40
_NAT = np.datetime64("NaT", "us")
_PART = r"\d{1,4}|\pL{3,10}"
_BETWEEN = r"(?:st|nd|rd|th|er)?(?: of | de |[-/., 年月]+)"
_DATE = (
    rf"^(?:(?:{'|'.join(WEEKDAY_RANKS)})[.,]* )?"
    rf"(?P<a>{_PART})(?P<mark>{_BETWEEN})(?:(?P<b>{_PART}){_BETWEEN})?(?P<c>\d{{1,4}})[.日]?"
    r"(?:(?:t|,? | at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[ap])?\.?m?\.?"
    r" ?(?:z|utc|gmt)?(?:(?P<offset>[-+]\d\d):?(?P<offset_minute>\d\d)?)?)?$"
)


@dataclass(frozen=True)
class Dates:
    """Each text's date under each order, NaT where it is none. A text such as 3 May 2024 is the same under all."""

    readings: dict[DateOrder, np.ndarray]
    dotted: bool
    remarks: tuple[str, ...]

    @property
    def found(self) -> np.ndarray:
        return np.any([~np.isnat(dates) for dates in self.readings.values()], axis=0)

    @property
    def orders(self) -> list[DateOrder]:
        """The orders that read the most texts: 13/01/2024 rules out the month coming first."""
        counts = {order: (~np.isnat(dates)).sum() for order, dates in self.readings.items()}
        return [order for order, count in counts.items() if count == max(counts.values())]

    def differ(self, orders: list[DateOrder]) -> np.ndarray:
        """Where the choice among these orders matters."""
        ticks = np.array([self.readings[order].astype(np.int64) for order in orders])
        return (ticks != ticks[0]).any(axis=0)

    def evenly_spaced(self) -> DateOrder | None:
        """The one order under which the dates fill a regular calendar, such as the first of every month."""
        filled = {}
        for order in self.orders:
            days = pd.DatetimeIndex(self.readings[order]).dropna().normalize().unique()
            clock = clock_of(days) if len(days) >= 4 else None
            filled[order] = len(days) / clock.length if clock else 0
        best, *others = sorted(filled, key=filled.__getitem__, reverse=True)
        return best if filled[best] >= 0.75 and all(filled[other] < 0.4 for other in others) else None


def parse_dates(texts: pa.Array) -> Dates:
    parts = pc.extract_regex(
        pc.replace_substring_regex(pc.utf8_lower(texts), r"^(\d\d)(\pL{3})(\d{4})", r"\1 \2 \3"), _DATE
    )
    field = {name: pc.struct_field(parts, name) for name in parts.type.names}
    a, b, c = (_numbers(field[name]) for name in "abc")
    month_a, month_b = _months(field["a"]), _months(field["b"])
    long_a, long_c, short_c = (
        matching(field["a"], r"^\d{4}$"),
        matching(field["c"], "^.{4}$"),
        matching(field["c"], "^..$"),
    )
    dotted, dashed = among(field["mark"], ["."]), among(field["mark"], ["-"])
    padded = matching(field["a"], "^..$") & matching(field["b"], "^..$")
    # 1.2.10 is a version, and 1 2 10 is three numbers.
    short_c &= (month_a > 0) | (month_b > 0) | among(field["mark"], ["/", "-"]) | (dotted & padded)
    year_c = np.select([long_c, short_c], [c, _full_year(c)], np.nan)
    month_alone = among(field["b"], [""]) & long_c & ((month_a > 0) | among(field["mark"], ["/"]))
    settled = [long_a, month_alone, month_a > 0, month_b > 0]
    years = [a, c, year_c, year_c]
    months = [np.fmax(b, month_b), np.fmax(a, month_a), month_a, month_b]
    days = [c, np.ones(len(c)), b, a]
    year_a = np.where(short_c & padded, _full_year(a), np.nan)
    by_order: dict[DateOrder, tuple[np.ndarray, ...]] = {"dmy": (year_c, b, a), "mdy": (year_c, a, b)}
    if (dashed & short_c & padded).any():
        by_order["ymd"] = (year_a, b, c)
    clock, in_utc = _time_of_day(field)
    readings = {
        order: _calendar(*(np.select(settled, *pair) for pair in zip((years, months, days), rest, strict=True))) + clock
        for order, rest in by_order.items()
    }
    remarks = {
        f"two-digit years read as {1901 + LAST_SHORT_YEAR} to {2000 + LAST_SHORT_YEAR}": (short_c & ~long_a).any(),
        "times in several zones converted to UTC": in_utc,
    }
    return Dates(readings, bool(dotted.any()), tuple(remark for remark, holds in remarks.items() if holds))


def dates_from_numbers(numbers: np.ndarray) -> np.ndarray:
    """20240131, a year, or a spreadsheet's count of days."""
    packed = _calendar(numbers // 10_000, numbers // 100 % 100, numbers % 100)
    years = _calendar(np.where(numbers % 1 == 0, numbers, np.nan), np.ones(len(numbers)), np.ones(len(numbers)))
    days = np.where((numbers > 10_000) & (numbers < 80_000), numbers, np.nan)
    counted = np.datetime64("1899-12-30", "us") + np.round(days * 86_400).astype("timedelta64[s]")
    return np.fmax(np.fmax(packed, years), counted)


def _numbers(texts: pa.Array) -> np.ndarray:
    numeric = pc.if_else(pc.match_substring_regex(texts, r"^[-+]?\d"), texts, None)
    return numeric.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _months(texts: pa.Array) -> np.ndarray:
    which = pc.index_in(texts, pa.array(list(MONTH_RANKS), texts.type))
    return pa.array(MONTH_RANKS.values(), pa.float64()).take(which).to_numpy(zero_copy_only=False) + 1


def _full_year(short: np.ndarray) -> np.ndarray:
    return short + np.where(short <= LAST_SHORT_YEAR, 2000, 1900)


def _calendar(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    valid = ((year >= 1500) & (year <= 2500) | (year == 9999)) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    dates = months + np.where(valid, day - 1, 0).astype(np.int64).astype("timedelta64[D]")
    return np.where(valid & (dates.astype("datetime64[M]") == months), dates.astype("datetime64[us]"), _NAT)


def _time_of_day(field: dict[str, pa.Array]) -> tuple[np.ndarray, bool]:
    """The clock time as written; in UTC where zones differ, unless that would only move midnights off their day."""
    names = ("hour", "minute", "second", "offset", "offset_minute")
    hour, minute, second, offset, offset_minute = (np.nan_to_num(_numbers(field[name])) for name in names)
    hour = np.select([among(field["half"], ["a"]), among(field["half"], ["p"])], [hour % 12, hour % 12 + 12], hour)
    seconds = np.where((hour <= 24) & (minute < 60) & (second < 61), hour * 3600 + minute * 60 + second, np.nan)
    ahead = offset * 3600 + np.copysign(offset_minute, offset) * 60
    timed = matching(field["hour"], ".")
    in_utc = len(np.unique(ahead[timed])) > 1 and len(np.unique(seconds[timed])) > 1
    return np.round((seconds - in_utc * ahead) * 1e6).astype("timedelta64[us]"), in_utc
