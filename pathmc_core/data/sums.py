"""Whether a row of numbers holds the sums or the means of others, and the chance of such a match by accident.

In one column, that chance is the width of the match over the spread of what a row of data might have held. A last row
of 3,417 below thirty that add up to 3,417 has a chance near one in a million; 12 below 5 and 7 has one in twenty.
"""

from collections.abc import Callable, Iterator
from functools import partial
from math import comb
from typing import Any

import numpy as np

# A chance at which a match is beyond doubt, and one at which it is worth a question.
CERTAIN, DOUBTFUL = 1e-4, 1e-2
NO_MATCH = np.inf
# A column that matches this easily is no evidence, however many there are: a rating of 3 is near any mean rating.
_EASY = 0.2
_MOST_DECIMALS = 9
_LARGEST_GROUP = 500


def sum_chance(stated: np.ndarray, body: np.ndarray) -> float:
    """`body` is rows by columns, with NaN for blanks. Rates and years do not add up, so not every column need agree."""
    stated, body = _comparable(stated, body)
    total = np.nansum(body, axis=0)
    terms = np.count_nonzero(np.nan_to_num(body), axis=0)
    gap = np.abs(stated - total)
    step = _step(stated[None])
    # Each term was rounded, and two standard deviations of what that adds up to are allowed.
    rounding = np.clip(0.6 * _step(body[:200]) * np.sqrt(terms), 2e-3 * np.abs(total), 0.02 * np.abs(total))
    agrees = (gap <= step / 2 + rounding) & (terms > 1) & (stated != 0)
    if not agrees.any():
        return NO_MATCH
    compared = int(np.count_nonzero(stated))
    stated = stated[agrees]
    body = body[:, agrees]
    width = np.maximum(2 * gap, step)[agrees]
    spread = np.maximum(np.abs(stated - np.nanmean(body, axis=0)), np.nanstd(body, axis=0))
    towering = np.nanmax(np.abs(body), axis=0) / np.abs(stated)
    chance = _joint(
        width / np.maximum(spread, width) * np.where(towering < 1, towering / terms[agrees], 1), stated, body
    )
    chance = min(1.0, chance * min(comb(compared, len(stated)), 10**100))
    return chance if 2 * len(stated) >= compared or chance <= DOUBTFUL else NO_MATCH


def statistic_chance(stated: np.ndarray, body: np.ndarray) -> float:
    """Of the other figures that spreadsheets put below a table."""
    if len(body) < 3 or not (known := (~np.isnan(body)).sum(axis=0) > 2).any():
        return NO_MATCH
    statistics: tuple[Callable[..., Any], ...] = (
        np.nanmedian,
        np.nanmin,
        np.nanmax,
        np.nanstd,
        partial(np.nanstd, ddof=1),
    )
    return min(mean_chance(stated[known], body[:, known], 0.6, statistic) for statistic in statistics)


def mean_chance(
    stated: np.ndarray, body: np.ndarray, share: float, of: Callable[..., np.ndarray] = np.nanmean
) -> float:
    """`share` of the columns must agree, to the digits that the row shows."""
    stated, body = _comparable(stated, body)
    gap = np.abs(stated - of(body, axis=0))
    step = _step(stated[None])
    spread = np.nanstd(body, axis=0)
    agrees = gap <= 0.501 * step + 1e-9 * np.abs(stated)
    if not (agrees & (spread > 0)).any() or agrees.mean() < share:
        return NO_MATCH
    return _joint((step / np.maximum(spread, step))[agrees], stated[agrees], body[:, agrees])


def subtotal_rows(values: np.ndarray, rows: np.ndarray) -> Iterator[int]:
    """Going through `rows`, the position of each whose value is the sum of those since the last such row."""
    start = spare = 0
    while len(window := np.nan_to_num(values[rows[start : start + _LARGEST_GROUP]])) > 1:
        matches = (np.abs(2 * window - np.cumsum(window)) <= 1e-9 * window) & (window > 0)
        matches &= np.minimum.accumulate(window) >= 0
        several = matches & (np.cumsum(window > 0) > 2)
        # A group of one row repeats it. That is believed only as often as larger groups add up.
        spare += 1 if several.any() else -1
        if not matches.any() or spare < -1:
            return
        start += int(several.argmax() if several.any() else matches.argmax()) + 1
        yield start - 1


def _comparable(stated: np.ndarray, body: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    known = ~np.isnan(stated) & ~np.isnan(body).all(axis=0)
    return stated[known], body[:, known]


def _step(table: np.ndarray) -> np.ndarray:
    """For each column, the value of its last written digit."""
    scaled = np.nan_to_num(table)[None] * 10.0 ** np.arange(_MOST_DECIMALS)[:, None, None]
    unfinished = (np.abs(scaled - np.round(scaled)) > 1e-13 * np.abs(scaled)).any(axis=1)
    return 10.0 ** -unfinished.sum(axis=0).astype(float)


def _joint(chances: np.ndarray, stated: np.ndarray, body: np.ndarray) -> float:
    """A value that some row of data has too is no evidence."""
    return float(np.prod(chances[(chances < _EASY) & ~(body == stated).any(axis=0)]))
