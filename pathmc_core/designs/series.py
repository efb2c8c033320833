"""One series: an interrupted time series, or an amount followed over time.

The regression has a trend, the seasons that the data show, and AR(1) errors whose autocorrelation is integrated out.
The treatment is then moved to made-up dates. Where those give larger effects than chance allows, the series is rougher
than the model, and the interval is widened to match.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pathmc_core.designs.cases import Cases, codes
from pathmc_core.designs.findings import Found, Plot, Response, Test, points
from pathmc_core.errors import DataError
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.autocorrelation import Ar1Fit, fit_ar1, whitened
from pathmc_core.stats.estimate import Estimates, Mixture
from pathmc_core.stats.groups import demeaned, group_sums
from pathmc_core.stats.partialling import Controls, Regression
from pathmc_core.stats.regression import basis_of, span, unexplained

LEAST_PERIODS = 8
# In periods: quarters, working days, weekdays, months, hours, weeks of the year, hours of the week, days of the year.
SEASONS = (4, 5, 6, 7, 12, 24, 365.25 / 7, 168, 365.25)
HARMONICS = (1, 2, 3, 6, 12)
# The chi-square that an optional block must bring: so much to begin with, and so much for each column.
BLOCK_PRICE, COLUMN_PRICE = 4.0, 2.5
PERIODS_PER_COLUMN = 4
PLACEBOS = 40
# Made-up dates overlap, so their z-scores have a root mean square of up to this by chance alone.
USUAL_ROUGHNESS = 1.15
# The z-score, beyond what made-up dates give, from which the trend is taken to change at the start.
BEND_Z = 3.0
MOST_POINTS = 400


@dataclass(frozen=True, eq=False)
class Series:
    """By period, in order."""

    periods: Ints
    y: Floats
    treatment: Floats
    covariates: Floats


def follow_series(cases: Cases, treated_arm: int | None) -> Found:
    """`treated_arm` is the one that is taken up for good, if there is such a one."""
    series = _by_period(cases)
    if treated_arm == 0:
        series = replace(series, treatment=1 - series.treatment)
    held, seasons = _held_equal(series, carries_over=not cases.treatment.levels)
    if (
        len(series.y) - held.shape[1] - series.treatment.shape[1] < 3
        or _rank(held, series.treatment) < series.treatment.shape[1]
    ):
        raise DataError(
            f"Over these {len(series.y):,} periods, '{cases.study.treatment}' cannot be told from the trend and the "
            "confounders. Add periods, or leave out a confounder."
        )
    columns, facts = series.treatment, {"season": max(seasons, default=0), "periods": len(series.y)}
    if treated_arm is not None and (bend := _bend(series, held)) is not None:
        columns, facts["bent"] = np.hstack([columns, bend]), 1
    fit = fit_ar1(np.hstack([columns, held]), series.y, series.periods)
    made_up = _made_up(series, is_step=treated_arm is not None)
    roughness = _roughness(series, columns, held, fit, made_up, bent="bent" in facts)
    effects = _effects(series, columns, held, fit)
    effects = replace(effects, covariance=effects.covariance * max((roughness or 0) / USUAL_ROUGHNESS, 1) ** 2)

    count, levels = series.treatment.shape[1], cases.treatment.levels
    expected = series.y - columns @ effects.values
    if treated_arm is not None:
        response = Response.on_treated(effects[0], float(series.y[series.treatment[:, 0] == 1].mean()), treated_arm)
        start = cases.calendar.period_labels[series.periods[series.treatment[:, 0].argmax()]]
    else:
        response = (
            Response.of_arms(effects.mapped(np.eye(count + 1, count, -1)), False)
            if levels
            else Response.line(effects[0], cases.weights)
        )
        start, expected = None, expected + (0 if levels else columns.mean(axis=0) @ effects.values)
    return Found(
        design="series",
        response=response,
        whose="all" if treated_arm is None else "treated",
        tests=(Test("placebo_dates", roughness),),
        plot=_plot(cases, series, expected, start),
        n_used=len(cases),
        untreated=None if treated_arm is None else 1 - treated_arm,
        facts=facts | {"autocorrelation": fit.autocorrelation},
    )


def _by_period(cases: Cases) -> Series:
    """Several rows of a period are averaged, each less its unit's level."""
    periods, places = np.unique(cases.periods, return_inverse=True)
    columns = np.column_stack([cases.y, cases.all_columns()])
    if np.ptp(cases.units):
        # A unit's level is measured beside the others in its own periods, so that units coming and going move nothing.
        units, shared = codes(cases.units), np.zeros_like(columns)
        for _ in range(20):
            own = columns - shared - demeaned(columns - shared, [units], cases.weights)
            shared = columns - own - demeaned(columns - own, [places], cases.weights)
        columns = shared + cases.weights @ own / cases.weights.sum()
    both = np.hstack([columns, cases.treatment_columns])
    means = group_sums(both * cases.weights[:, None], places) / np.bincount(places, cases.weights)[:, None]
    return Series(periods, means[:, 0], means[:, columns.shape[1] :].round(12), means[:, 1 : columns.shape[1]])


def _rank(held: Floats, columns: Floats) -> int:
    ones = np.ones(len(held))
    return span(unexplained(columns, held, ones), ones, columns.std(axis=0) * 100).shape[1]


def _held_equal(series: Series, carries_over: bool) -> tuple[Floats, list[float]]:
    """A trend and the confounders, then whichever optional blocks are worth their price. Also the seasons taken."""
    ones = np.ones(len(series.y))
    held, seasons = basis_of(np.column_stack([series.periods, series.covariates]), ones), list[float]()
    blocks = list(_optional_blocks(series, carries_over))
    while held.shape[1] + series.treatment.shape[1] + 3 < len(ones):
        base = np.hstack([series.treatment, held])
        # A season that is still missing hides among the errors, so the block is judged at several autocorrelations.
        guess = fit_ar1(basis_of(base, ones), series.y, series.periods).autocorrelation
        room = len(ones) // PERIODS_PER_COLUMN + 4 - base.shape[1]
        fitting = [
            (season, block)
            for season, block in blocks
            if block.shape[1] <= room and _rank(basis_of(np.hstack([held, block]), ones), series.treatment)
        ]
        gains = _gains(series, base, [block for _, block in fitting], guess)
        if not fitting or gains.max() <= 0:
            break
        season, block = fitting[int(gains.argmax())]
        held, seasons = basis_of(np.hstack([held, block]), ones), [*seasons, season]
    return held, seasons


def _gains(series: Series, base: Floats, blocks: list[Floats], autocorrelation: float) -> Floats:
    ones = np.ones(len(series.y))
    basis = span(whitened(base, series.periods, autocorrelation), ones)
    rest = unexplained(whitened(series.y[:, None], series.periods, autocorrelation)[:, 0], basis, ones)
    gains = []
    for block in (whitened(each, series.periods, autocorrelation) for each in blocks):
        added = span(unexplained(block, basis, ones), ones, block.std(axis=0) * 100)
        left, width = unexplained(rest, added, ones), added.shape[1]
        df = len(ones) - basis.shape[1] - width / 2
        gains.append(
            df * np.log((rest @ rest + 1e-300) / (left @ left + 1e-12 * rest @ rest + 1e-300))
            - BLOCK_PRICE
            - COLUMN_PRICE * width
        )
    return np.array(gains)


def _optional_blocks(series: Series, carries_over: bool) -> Iterator[tuple[float, Floats]]:
    """Each with its season's length, or 0."""
    periods = series.periods - series.periods[0]
    for season in (season for season in SEASONS if 1.5 * season <= periods[-1] + 1):
        for count in sorted({min(count, int(season // 2)) for count in HARMONICS}):
            angles = 2 * np.pi * periods[:, None] * np.arange(1, count + 1) / season
            waves = np.hstack([np.sin(angles), np.cos(angles)])
            yield season, waves[:, waves.std(axis=0) > 1e-6]
    yield 0, ((periods - periods.mean()) ** 2)[:, None]
    for column in series.covariates.T:
        if len(np.unique(column)) > 4:
            yield 0, np.column_stack([(column - column.mean()) ** 2, np.abs(column - np.median(column))])
    for lags in (1, 3) if carries_over else ():
        yield (
            0,
            np.hstack([series.treatment[np.maximum(np.arange(len(periods)) - lag, 0)] for lag in range(1, lags + 1)]),
        )


def _ramp(series: Series, step: Floats) -> Floats:
    """A change of trend that averages zero over the step, so that the step's coefficient stays the average effect."""
    return step * (series.periods[:, None] - series.periods @ step / step.sum(axis=0))


def _made_up(series: Series, is_step: bool) -> Floats:
    """(periods, placebos): the treatment, moved in time."""
    count = len(series.y)
    places = np.unique(np.linspace(max(count // 10, 2), count - max(count // 10, 2), PLACEBOS).astype(int))
    if is_step:
        return (np.arange(count)[:, None] >= places).astype(float)
    return np.column_stack([np.roll(series.treatment[:, 0], place) for place in places])


def _z_scores(series: Series, design: Floats, fit: Ar1Fit, tested: Floats, beside: Floats | None = None) -> Floats:
    """Of each tested column, added to the design on its own or with its column of `beside`."""
    ones = np.ones(len(series.y))

    def cleared(columns: Floats) -> Floats:
        return unexplained(whitened(columns, series.periods, fit.autocorrelation), basis, ones)

    basis = span(whitened(design, series.periods, fit.autocorrelation), ones)
    rest, columns = cleared(series.y[:, None])[:, 0], cleared(tested)
    if beside is not None:
        others = cleared(beside)
        columns -= others * (others * columns).sum(axis=0) / ((others**2).sum(axis=0) + 1e-9)
    sizes = (columns**2).sum(axis=0)
    usable = sizes > 1e-6 * tested.var(axis=0)
    return (rest @ columns)[usable] / np.sqrt(_local_variances(rest, fit.df) @ columns[:, usable] ** 2 + 1e-300)


def _local_variances(rest: Floats, df: int) -> Floats:
    """Scatter often grows with a series, so each period's is judged by the third of the series around it."""
    squares = pd.Series(rest**2).rolling(max(len(rest) // 3, 24), center=True, min_periods=1).mean().to_numpy()
    return squares * len(rest) / df


def _root_mean_square(scores: Floats) -> float | None:
    return float(np.sqrt(np.mean(scores**2))) if len(scores) >= 5 else None


def _bend(series: Series, held: Floats) -> Floats | None:
    """A change of trend at the start, if it stands out from those at made-up dates."""
    ramp, steps = _ramp(series, series.treatment), _made_up(series, is_step=True)
    design = np.hstack([ramp, series.treatment, held])
    if len(series.y) - design.shape[1] < 4 or _rank(held, design[:, :2]) < 2:
        return None
    fit = fit_ar1(design, series.y, series.periods)
    usual = _root_mean_square(_z_scores(series, design, fit, _ramp(series, steps), steps)) or 1.0
    found = _effects(series, design[:, :2], held, fit)[0]
    return ramp if abs(found.value) > BEND_Z * max(usual, 1) * found.se else None


def _roughness(series: Series, columns: Floats, held: Floats, fit: Ar1Fit, made_up: Floats, bent: bool) -> float | None:
    beside = _ramp(series, made_up) if bent else None
    return _root_mean_square(_z_scores(series, np.hstack([columns, held]), fit, made_up, beside))


def _effects(series: Series, columns: Floats, held: Floats, fit: Ar1Fit) -> Estimates:
    """The coefficients of `columns`, which come first in the fit, over all autocorrelations."""
    count, ones = columns.shape[1], np.ones(len(series.y))
    found = Mixture.over(fit.probabilities, fit.coefficients[:, :count], fit.covariances[:, :count, :count], fit.df)
    y, tested, others = (
        whitened(each, series.periods, fit.autocorrelation) for each in (series.y[:, None], columns, held)
    )
    regression = Regression(Controls.of(others, ones), tested, y[:, 0], None)
    variances, loadings = _local_variances(regression.residuals, fit.df), regression.loadings[:, 0] ** 2
    uneven = variances @ loadings / (variances.mean() * loadings.sum() + 1e-300)
    return replace(found, covariance=found.covariance * max(float(uneven), 1.0))


def _plot(cases: Cases, series: Series, expected: Floats, start: object) -> Plot:
    at = np.unique(np.linspace(0, len(expected) - 1, MOST_POINTS).astype(int))
    labels = cases.calendar.period_labels[series.periods[at]]
    differs = np.ones(len(at), bool) if start is None else series.treatment[at, 0] == 1
    lines = [points("seen", labels, series.y[at]), points("expected", labels[differs], expected[at][differs])]
    return Plot("course", pd.concat(lines), start)
