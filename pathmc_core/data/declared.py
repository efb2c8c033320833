"""What a typed file declares about a column of numbers: that they count time, are IDs, or have few digits."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pathmc_core.data.table import counted

_STATA_EPOCH, _SPSS_EPOCH = np.datetime64("1960-01-01", "us"), np.datetime64("1582-10-14", "us")
_FIRST_DAY, _END = np.datetime64("0001-01-01", "us"), np.datetime64("10000-01-01", "us")
_SECOND, _DAY = 10**6, 86_400 * 10**6
# Stata's formats, by the letter after %t. What follows that letter only says how the value is shown.
_MICROSECONDS = {"c": 1_000, "C": 1_000, "d": _DAY}
_IN_A_YEAR = {"h": 2, "q": 4, "m": 12, "w": 52}
_STATA_FORMAT = re.compile(r"%-?(?:t([cCdhqmw])|(d))")
_SPSS_DATE = re.compile(r"([AEJS]?DATE|DATETIME|YMDHMS|QYR|MOYR|WKYR)\d")
_SPSS_DURATION = re.compile(r"[DM]?TIME\d")


def as_declared_time(counts: pd.Series, display: str) -> tuple[pd.Series, list[str]] | None:
    """Dates or durations, with remarks, if that is what an SPSS or Stata display format says the numbers are."""
    stata = _STATA_FORMAT.match(display)
    if counts.dtype.kind not in "if" or not (stata or _SPSS_DATE.match(display) or _SPSS_DURATION.match(display)):
        return None
    values = counts.to_numpy(dtype=float)
    if stata is None:
        times = _elapsed(values * _SECOND)
        if _SPSS_DURATION.match(display):
            return pd.Series(times), []
        dates = _SPSS_EPOCH + times
    elif (unit := stata[1] or stata[2]) in _MICROSECONDS:
        dates = _STATA_EPOCH + _elapsed(values * _MICROSECONDS[unit])
    else:
        # Stata's year has 52 weeks, of which the first starts on 1 January.
        years, part = np.divmod(np.floor(np.where(np.abs(values) < 10**6 / 4, values, np.nan)), _IN_A_YEAR[unit])
        months, days = (0, 7 * part) if unit == "w" else (part * 12 // _IN_A_YEAR[unit], 0 * part)
        starts = _STATA_EPOCH.astype("datetime64[M]") + (12 * years + months).astype("timedelta64[M]")
        dates = starts + _elapsed(days * _DAY)
    dates = np.where((dates >= _FIRST_DAY) & (dates < _END), dates, np.datetime64("NaT", "us"))
    lost = int((np.isnat(dates) & ~np.isnan(values)).sum())
    return pd.Series(dates), [f"{counted(lost, 'impossible date')} read as blank"] * bool(lost)


def _elapsed(microseconds: np.ndarray) -> np.ndarray:
    return np.where(np.abs(microseconds) < 2**62, np.round(microseconds), np.nan).astype("timedelta64[us]")


def as_typed_in(singles: np.ndarray) -> np.ndarray:
    """Single precision holds 0.3 as 0.300000012. The shortest decimal that it would hold so is what was typed."""
    decimals = pa.array(singles.astype(np.float32)).cast(pa.string()).cast(pa.float64()).to_numpy()
    return np.where(singles == np.round(singles), singles, decimals)


def are_long_ids(column: pa.ChunkedArray) -> bool:
    """Whole numbers of 16 digits or more, which as amounts would lose their last digits."""
    if not (pa.types.is_integer(column.type) or (pa.types.is_decimal(column.type) and column.type.scale == 0)):
        return False
    return any(abs(end or 0) >= 10**15 for end in pc.min_max(column).as_py().values())
