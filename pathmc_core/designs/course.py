"""A series' own course: its trend, and the seasons and curves that are worth holding equal."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.autocorrelation import fit_series
from pathmc_core.stats.least_squares import basis_of, span, unexplained
from pathmc_core.thresholds import SERIES_BLOCK_PRICE, SERIES_COLUMN_PRICE

# In periods: quarters, working days, weekdays, months, hours, weeks of the year, hours of the week, days of the year.
SEASONS = (4, 5, 6, 7, 12, 24, 365.25 / 7, 168, 365.25)
HARMONICS = (1, 2, 3, 6, 12)
LEAST_CYCLES = 1.5
PERIODS_PER_COLUMN = 3
# Beside a column's own spread, less than this is too little of it to learn from.
LEAST_LEFT = 1e-3


@dataclass(frozen=True, eq=False)
class Series:
    """By period, in order."""

    periods: Ints
    y: Floats
    treatment: Floats
    covariates: Floats


def is_told_apart(columns: Floats, held: Floats) -> bool:
    """Whether each of the columns adds something to the others and to `held`."""
    ones = np.ones(len(held))
    rest = unexplained(columns, span(held, ones), ones) / (columns.std(axis=0) + 1e-300)
    return bool(np.linalg.eigvalsh(rest.T @ rest / len(rest))[0] > LEAST_LEFT**2)


def held_equal(series: Series, carries_over: bool) -> tuple[Floats, float]:
    """A trend and the confounders, then whichever optional blocks are worth their price. Also the longest season."""
    ones = np.ones(len(series.y))
    longest = 0.0
    held = basis_of(np.column_stack([series.periods, series.covariates]), ones)
    blocks = [*_blocks(series, carries_over)]
    while True:
        base = basis_of(np.hstack([series.treatment, held]), ones)
        room = min(len(ones) // PERIODS_PER_COLUMN + 4, len(ones) - 4) - base.shape[1]
        blocks = [(season, block) for season, block in blocks if block.shape[1] <= room]
        gains = _gains(series, base, [block for _, block in blocks]) if blocks else np.zeros(1)
        if gains.max() <= 0:
            return held, longest
        season, block = blocks.pop(int(gains.argmax()))
        if is_told_apart(series.treatment, wider := basis_of(np.hstack([held, block]), ones)):
            held = wider
            longest = max(longest, season)


def _gains(series: Series, base: Floats, blocks: list[Floats]) -> Floats:
    """Each block's likelihood ratio less its price, with the errors lingering as they seem to without it."""
    ones = np.ones(len(series.y))
    lingering = fit_series(base[:, ::-1], series.y, series.periods).likeliest
    basis = span(lingering.whitened(base, series.periods), ones)
    rest = unexplained(lingering.whitened(series.y[:, None], series.periods)[:, 0], basis, ones)
    gains = []
    for block in (lingering.whitened(each, series.periods) for each in blocks):
        added = span(unexplained(block, basis, ones), ones, block.std(axis=0) * 100)
        left = unexplained(rest, added, ones)
        width = added.shape[1]
        ratio = (rest @ rest + 1e-300) / (left @ left + 1e-12 * rest @ rest + 1e-300)
        gains.append(
            (len(ones) - basis.shape[1] - width / 2) * np.log(ratio) - SERIES_BLOCK_PRICE - SERIES_COLUMN_PRICE * width
        )
    return np.array(gains)


def _blocks(series: Series, carries_over: bool) -> Iterator[tuple[float, Floats]]:
    """Each with its season's length, or 0."""
    periods = series.periods - series.periods[0]
    for season in (season for season in SEASONS if LEAST_CYCLES * season <= periods[-1] + 1):
        for count in sorted({min(count, int(season // 2)) for count in HARMONICS}):
            angles = 2 * np.pi * periods[:, None] * np.arange(1, count + 1) / season
            waves = np.hstack([np.sin(angles), np.cos(angles)])
            yield season, waves[:, waves.std(axis=0) > 1e-6]
    yield 0, ((periods - periods.mean()) ** 2)[:, None]
    for column in series.covariates.T:
        if len(np.unique(column)) > 4:
            yield 0, np.column_stack([(column - column.mean()) ** 2, np.abs(column - np.median(column))])
    for count in (1, 3) if carries_over else ():
        earlier = (np.maximum(np.arange(len(periods)) - lag, 0) for lag in range(1, count + 1))
        yield 0, np.hstack([series.treatment[at] for at in earlier])
