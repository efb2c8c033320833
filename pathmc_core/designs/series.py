"""One series: an interrupted time series, or an amount followed over time.

The regression has a trend, the seasons that the data show, and errors whose lingering is integrated out. The treatment
is then moved to made-up dates. Where those give larger effects than chance allows, the series is rougher than the
model, and the interval is widened to match.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from pathmc_core.designs.cases import Cases, codes
from pathmc_core.designs.course import Series, held_equal, is_told_apart
from pathmc_core.designs.findings import STEP, Found, Plot, Response, Test, points, row_average
from pathmc_core.errors import DataError
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.autocorrelation import SeriesFit, fit_series
from pathmc_core.stats.curves import curve_shares, spline
from pathmc_core.stats.estimate import Mixture
from pathmc_core.stats.groups import crossed_effects, group_means
from pathmc_core.stats.least_squares import span, unexplained
from pathmc_core.thresholds import BEND_PRICE, USUAL_ROUGHNESS

LEAST_PERIODS, LEAST_DF = 8, 3
PLACEBOS, LEAST_PLACEBOS = 40, 5
PERIODS_PER_BEND = 15
MOST_POINTS = 400


@dataclass(frozen=True, eq=False)
class _Fitted:
    """A regression of the series on some columns of interest, then on what is held equal."""

    series: Series
    columns: Floats
    held: Floats
    fit: SeriesFit

    @classmethod
    def of(cls, series: Series, columns: Floats, held: Floats) -> "_Fitted":
        return cls(series, columns, held, fit_series(np.hstack([columns, held]), series.y, series.periods))

    def cleared(self, columns: Floats, of_interest: bool = True) -> Floats:
        """Whitened, and less what the regression explains."""
        ones = np.ones(len(columns))
        whiten = self.fit.likeliest.whitened
        design = np.hstack([self.columns, self.held]) if of_interest else self.held
        return unexplained(whiten(columns, self.series.periods), span(whiten(design, self.series.periods), ones), ones)

    def noise(self) -> tuple[Floats, Floats]:
        """The whitened residuals and their variances. Scatter often grows with a series, so that is judged nearby."""
        rest = self.cleared(self.series.y[:, None])[:, 0]
        squares = pd.Series(rest**2).rolling(max(len(rest) // 3, 24), center=True, min_periods=1).mean()
        return rest, squares.to_numpy() * len(rest) / self.fit.coefficients.df

    def roughness(self, tested: Floats, beside: Floats | None = None) -> float | None:
        """The root mean square of the z-scores of columns that are added singly, or each with its own of `beside`."""
        (rest, variances), columns = self.noise(), self.cleared(tested)
        if beside is not None:
            others = self.cleared(beside)
            columns -= others * (others * columns).sum(axis=0) / ((others**2).sum(axis=0) + 1e-9)
        columns = columns[:, (columns**2).sum(axis=0) > 1e-6 * tested.var(axis=0)]
        squares = (rest @ columns) ** 2 / (variances @ columns**2 + 1e-300)
        return float(np.sqrt(squares.mean())) if len(squares) >= LEAST_PLACEBOS else None

    def effects(self, count: int, roughness: float | None) -> Mixture:
        """The first coefficients, widened where the series is rough, or scatters most where they are decided."""
        found = self.fit.coefficients.mapped(np.eye(count, len(self.fit.coefficients.values)))
        variances = self.noise()[1]
        loadings = self.cleared(self.columns[:, :1], of_interest=False)[:, 0] ** 2
        uneven = float(variances @ loadings / (variances.mean() * loadings.sum() + 1e-300))
        factor = max(uneven, 1.0) * max((roughness or 0.0) / USUAL_ROUGHNESS, 1.0) ** 2
        return Mixture.over(found.shares, found.each_values, found.each_covariance * factor, found.df)


def follow_series(cases: Cases, treated_arm: int | None) -> Found:
    """`treated_arm` is the one that is taken up for good, if there is such a one."""
    series = _by_period(cases)
    levels = cases.treatment.levels
    if treated_arm == 0:
        series = replace(series, treatment=1 - series.treatment)
    (held, season) = held_equal(series, carries_over=not levels)
    count = series.treatment.shape[1]
    if len(series.y) - held.shape[1] - count < LEAST_DF or not is_told_apart(series.treatment, held):
        raise DataError(
            f"Over these {len(series.y):,} periods, '{cases.study.treatment}' cannot be told from the trend and the "
            "confounders. Add periods, or leave out a confounder."
        )
    fitted = _Fitted.of(series, series.treatment, held)
    made_up = _made_up(series, is_step=treated_arm is not None)
    roughness = fitted.roughness(made_up)
    effects = fitted.effects(count, roughness)
    facts = {"season": season, "periods": len(series.y), "bent": 0.0}
    course = series.treatment @ effects.values
    if treated_arm is not None and (bend := _bend(fitted, made_up)):
        bent, share = bend
        rough = bent.roughness(made_up, _ramp(series, made_up))
        effects = Mixture.of_mixtures([effects, bent.effects(1, rough)], [1 - share, share])
        roughness = rough if share > 0.5 else roughness
        course = (1 - share) * course + share * bent.columns @ bent.fit.coefficients.values[:2]
        facts["bent"] = share

    if treated_arm is not None:
        treated = series.treatment[:, 0] == 1
        response = Response.on_treated(effects[0], float(series.y[treated].mean()), treated_arm)
        plot = _plot(cases, series, np.where(treated, series.y - course, np.nan), int(treated.argmax()))
    elif levels:
        response = Response.of_arms(effects.mapped(np.eye(count + 1, count, -1)), has_level=False)
        plot = _plot(cases, series, series.y - course, None)
    else:
        response, course, facts["curved"] = _along_an_amount(cases, fitted, made_up)
        plot = _plot(cases, series, series.y - course + course.mean(), None)
    return Found(
        design="series",
        response=response,
        whose="all" if treated_arm is None else "treated",
        tests=(Test("placebo_dates", roughness),),
        plot=plot,
        n_used=len(cases),
        untreated=None if treated_arm is None else 1 - treated_arm,
        facts=facts,
    )


def _along_an_amount(cases: Cases, line: _Fitted, made_up: Floats) -> tuple[Response, Floats, float]:
    """The average over a line and ever freer curves, its course, and the curves' share in it."""
    series = line.series
    amount = line.series.treatment[:, 0]
    bends = spline(amount, int(line.fit.coefficients.df // PERIODS_PER_BEND))

    def columns(values: Floats) -> Floats:
        return np.column_stack([values, bends(values)])

    def loadings(values: Floats) -> Floats:
        return np.array([row_average(column, cases.weights) for column in columns(values).T])

    own = columns(amount)
    widths = [each for each in sorted({1, 2, own.shape[1]}) if each <= own.shape[1]]
    widths = [each for each in widths if is_told_apart(own[:, :each], line.held)]
    fits = [line if each == 1 else _Fitted.of(series, own[:, :each], line.held) for each in widths]
    effects = (fit.effects(each, fit.roughness(made_up)) for fit, each in zip(fits, widths, strict=True))
    parts = [found.mapped(np.eye(own.shape[1], len(found.values))) for found in effects]
    step = STEP * amount.std()
    slope = (loadings(cases.t + step) - loadings(cases.t)) / step
    chi_squares = [0.0, *(part.wald(slice(1, each)) for part, each in zip(parts[1:], widths[1:], strict=True))]
    shares = curve_shares(parts, chi_squares, [each - 1 for each in widths], slope)
    averaged = Mixture.of_mixtures(parts, shares)
    return Response(averaged, loadings), own @ averaged.values, float(1 - shares[0])


def _by_period(cases: Cases) -> Series:
    """Several rows of a period are averaged, each less its unit's level, so that units may come and go."""
    periods, places = np.unique(cases.periods, return_inverse=True)
    columns = np.column_stack([cases.y, cases.all_columns()])
    if np.ptp(cases.units):
        units = codes(cases.units)
        levels = crossed_effects(columns, units, int(units.max()) + 1, places)[units]
        columns = columns - levels + levels.mean(axis=0)
    means = group_means(columns, places, cases.weights)
    treatment = np.empty((len(periods), cases.treatment_columns.shape[1]))
    treatment[places] = cases.treatment_columns
    # A confounder that never changes within a unit has left only rounding behind.
    moving = means[:, 1:].std(axis=0) > 1e-7 * cases.all_columns().std(axis=0)
    return Series(periods, means[:, 0], treatment, means[:, 1:][:, moving])


def _made_up(series: Series, is_step: bool) -> Floats:
    """(periods, placebos): the treatment, moved in time."""
    count = len(series.y)
    margin = max(len(series.y) // 10, 2)
    places = np.unique(np.linspace(margin, count - margin, PLACEBOS).astype(int))
    if is_step:
        return (np.arange(count)[:, None] >= places).astype(float)
    return np.column_stack([np.roll(series.treatment[:, 0], place) for place in places])


def _ramp(series: Series, steps: Floats) -> Floats:
    """A change of trend that averages zero over each step, so that the step's coefficient stays the average effect."""
    return steps * (series.periods[:, None] - series.periods @ steps / steps.sum(axis=0))


def _bend(level: _Fitted, made_up: Floats) -> tuple[_Fitted, float] | None:
    """The fit with a change of trend at the start, and its share, by how far that stands out from made-up ones."""
    series = level.series
    columns = np.hstack([series.treatment, _ramp(series, series.treatment)])
    if level.fit.coefficients.df <= LEAST_DF or not is_told_apart(columns, level.held):
        return None
    bent = _Fitted.of(series, columns, level.held)
    found = bent.fit.coefficients
    # The chance that the change has the other sign, over all the ways in which the errors may linger.
    z_scores = found.each_values[:, 1] * np.sign(found.values[1]) / np.sqrt(found.each_covariance[:, 1, 1])
    z = special.ndtri(max(float(found.shares @ special.stdtr(found.df, -z_scores)), 1e-300))
    usual = max(bent.roughness(_ramp(series, made_up), made_up) or 1.0, 1.0)
    return bent, float(special.expit(((z / usual) ** 2 - BEND_PRICE) / 2))


def _plot(cases: Cases, series: Series, expected: Floats, start: int | None) -> Plot:
    at = np.unique(np.linspace(0, len(expected) - 1, MOST_POINTS).astype(int))
    labels = cases.calendar.period_labels[series.periods]
    lines = pd.concat([points("seen", labels[at], series.y[at]), points("expected", labels[at], expected[at])])
    return Plot("course", lines.dropna(), None if start is None else labels[start])
