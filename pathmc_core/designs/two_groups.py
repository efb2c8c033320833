"""Two groups before and after, with different rows in each period: a regression on group by period.

Rows are independent, but a whole group can have a good or a bad period. Where there are enough periods to see that,
the scatter of the gap between the groups goes into the interval.
"""

import numpy as np
import pandas as pd

from pathmc_core.designs.cases import codes
from pathmc_core.designs.findings import Found, Plot, Response, Test, points
from pathmc_core.designs.shapes import Shapes
from pathmc_core.designs.timing import Timing
from pathmc_core.errors import QueryError
from pathmc_core.stats.arrays import Floats, Ints, Mask
from pathmc_core.stats.autocorrelation import fit_series
from pathmc_core.stats.estimate import Estimate
from pathmc_core.stats.partialling import Controls, Regression

# With so many periods, the gap's autocorrelation can be estimated.
LONG = 12


def group_by_period(timing: Timing) -> Found:
    group = np.isfinite(timing.since)
    periods = timing.cases.periods
    shared = np.isin(periods, np.intersect1d(periods[group], periods[~group]))
    cases = timing.cases.take(shared)
    group = group[shared]
    treated = timing.treated[shared]
    study = cases.study
    if not treated.any() or not (group & ~treated).any():
        raise QueryError(
            f"Both groups must be seen in the same periods, both before and after {study.treatment} starts."
        )
    periods, places = np.unique(cases.periods, return_inverse=True)
    after = np.bincount(places, treated) > 0
    cells = 2 * places + group

    y = cases.y
    variances = np.zeros(2 * len(periods))
    if len(cases) > 2 * cells.max() + 2:
        y, variances = _adjusted(
            Shapes(cases, {str(study.unit): codes(cells), **cases.categories}, np.zeros((len(y), 0))), cells
        )
    sizes = np.bincount(cells, cases.weights)
    means = (np.bincount(cells, cases.weights * y) / sizes).reshape(-1, 2)
    gaps = means[:, 1] - means[:, 0]
    errors = variances.reshape(-1, 2).sum(axis=1)
    shares = sizes[1::2]
    loadings = shares * (after / shares[after].sum() - ~after / shares[~after].sum())
    rows_df = np.inf if not errors.any() else float(np.bincount(cells).min() * len(periods))
    effect = _contrast(gaps, errors, loadings, after, periods, rows_df)
    if effect is None:
        raise QueryError("One row for each group before and after gives no measure of chance. Add rows or periods.")

    labels = cases.calendar.period_labels[periods]
    expected = means[after, 0] + np.average(gaps[~after], weights=shares[~after])
    last = np.flatnonzero(~after)[-1:]
    lines = [points("seen", labels, means[:, 1]), points("untreated", labels, means[:, 0])]
    lines.append(points("expected", labels[np.r_[last, np.flatnonzero(after)]], np.r_[means[last, 1], expected]))
    return Found(
        design="two_groups",
        response=Response.on_treated(
            effect, float(np.average(cases.y[treated], weights=cases.weights[treated])), timing.treated_arm
        ),
        whose="treated",
        tests=(Test("pre_trend", _drift(gaps[~after], errors[~after], periods[~after], rows_df)),),
        plot=Plot("course", pd.concat(lines), labels[after][0] if len(periods) > 2 else None),
        n_used=len(cases),
        within=(str(study.unit), str(study.time)),
        untreated=1 - timing.treated_arm,
        facts={"periods": len(periods)},
        notices=timing.notices,
    )


def _adjusted(shapes: Shapes, cells: Ints) -> tuple[Floats, Floats]:
    """The outcome less the confounders' part, and the variance of each cell's mean of that."""
    cases = shapes.cases
    weights = shapes.cases.weights
    columns = np.hstack([cases.all_columns(), shapes.columns(shapes.for_outcome(shapes.of_interest)[0])])
    regression = Regression(Controls.of(columns[:, :0], weights, [cells]), columns, cases.y, None)
    totals = np.bincount(cells, weights)
    y = cases.y - (columns - weights @ columns / weights.sum()) @ regression.coefficients
    return y, np.bincount(cells, (weights * regression.errors) ** 2) / totals**2


def _contrast(gaps: Floats, errors: Floats, loadings: Floats, after: Mask, periods: Ints, df: float) -> Estimate | None:
    """`errors` are the gaps' variances from the luck of the rows. What they scatter beyond that is added."""
    found = Estimate(float(loadings @ gaps), float(np.sqrt(loadings**2 @ errors)), df)
    # An effect may grow or fade, so the later periods count only where the earlier ones are too few.
    phases = [~after] if (~after).sum() > 3 else [~after, after]
    spare = sum(int(phase.sum()) - 1 for phase in phases)
    if not spare:
        return found if errors.any() else None
    scatter = sum(((gaps[phase] - gaps[phase].mean()) ** 2).sum() for phase in phases) / spare
    excess = max(scatter - errors[np.any(phases, axis=0)].mean(), 0) * (loadings @ loadings)
    if len(gaps) >= LONG and excess > found.se**2:
        return fit_series(np.column_stack([after, np.ones(len(gaps))]), gaps, periods).coefficients[0]
    total = float(found.se**2 + excess)
    return Estimate(
        found.value,
        float(np.sqrt(total)),
        max(1 / ((float(excess) / (total + 1e-300)) ** 2 / spare + 1 / df + 1e-9), 1),
    )


def _drift(gaps: Floats, errors: Floats, periods: Ints, df: float) -> float | None:
    """The p-value of a slope in the gap before the start."""
    if len(gaps) < 3 - errors.any():
        return None
    along = periods - periods.mean()
    loadings = along / (along @ along)
    slope = float(loadings @ gaps)
    sampling = loadings**2 @ errors
    scatter = np.sum((gaps - gaps.mean() - slope * along) ** 2) / max(len(gaps) - 2, 1) / (along @ along)
    return Estimate(
        slope, float(np.sqrt(max(sampling, scatter))), len(gaps) - 2 if scatter > 2 * sampling else df
    ).p_value
