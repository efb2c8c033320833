"""A synthetic control for each of a few treated units, with an interval from placebos on the untreated ones.

Across the untreated units, a ridge regression predicts the mean of the later periods from the earlier ones. Its
prediction for a treated unit is a weighted sum of the untreated units, which is the synthetic control. Leaving each
untreated unit out in turn shows how far such a prediction misses where there is no effect.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from pathmc_core.designs.cases import codes
from pathmc_core.designs.findings import Found, Plot, Response, Test, points
from pathmc_core.designs.timing import Timing
from pathmc_core.errors import QueryError
from pathmc_core.stats.arrays import Floats, Ints, Mask
from pathmc_core.stats.estimate import Estimate
from pathmc_core.stats.partialling import Controls, Regression

LEAST_DONORS = 2
# An untreated unit with fewer of the periods is not used.
LEAST_SEEN = 0.7
MOST_CELLS = 50_000_000
# The ridge is averaged over these penalties, as shares of the largest eigenvalue. The last leaves a plain
# difference-in-differences.
PENALTIES = np.r_[np.logspace(-4, 1, 21), 1e9]
LOG_PRIOR = np.log(np.r_[np.ones(21), 5.0])
# Successive steps share a period, so each is worth less than one independent value.
STEP_WORTH = 0.7
# The least variance of the units' log variances that is assumed, however alike they look.
LEAST_UNLIKE = 0.03
SHARED_SWINGS = 2
LEAST_PERIODS_TO_TEST = 3
SWEEPS = 10


@dataclass(frozen=True, eq=False)
class _Control:
    """One treated unit against its synthetic control."""

    # Of the untreated units, adding up to 1.
    weights: Floats
    # By period.
    course: Floats
    gap: float
    # Of the unit's own miss, and of each untreated unit's.
    variance: float
    donor_variances: Floats
    df: float


def synthetic_control(timing: Timing) -> Found:
    cases, treated = timing.cases, timing.treated
    units = codes(cases.units)
    (periods, places) = np.unique(cases.periods, return_inverse=True)
    means, sizes = _cells(units, places, _less_confounders(timing, units, places), cases.weights)
    starts = np.full(len(means), len(periods))
    np.minimum.at(starts, units[treated], places[treated])
    is_treated = starts < len(periods)
    is_donor = np.bincount(units, np.isfinite(timing.since)) == 0
    is_donor &= (sizes > 0).mean(axis=1) >= LEAST_SEEN
    if is_donor.sum() < LEAST_DONORS:
        raise QueryError(
            f"A synthetic control needs at least {LEAST_DONORS} values of {cases.study.unit} that are never treated, "
            "and that are seen in most periods."
        )
    donors = _filled(means[is_donor])
    order = np.arange(len(periods))
    seen = [
        (means[at], sizes[at] * (order < starts[at]), sizes[at] * (order >= starts[at]))
        for at in np.flatnonzero(is_treated)
    ]
    controls = [_control(donors, own, before > 0, after) for own, before, after in seen]
    shares = np.array([after.sum() for *_, after in seen])
    effect = _average(controls, shares / shares.sum())

    labels = cases.calendar.period_labels[periods]
    courses = np.array(
        [[own, np.where(np.isnan(own), np.nan, each.course)] for (own, *_), each in zip(seen, controls, strict=True)]
    )
    present = shares[:, None, None] * ~np.isnan(courses)
    shown = (present * np.nan_to_num(courses)).sum(axis=0) / np.where(present.any(axis=0), present.sum(axis=0), np.nan)
    return Found(
        design="synthetic",
        response=Response.on_treated(
            effect, float(np.average(cases.y[treated], weights=cases.weights[treated])), timing.treated_arm
        ),
        whose="treated",
        tests=(Test("fit_before", _test_before(donors, [(own, before) for own, before, _ in seen])),),
        plot=Plot(
            "course",
            pd.concat([points("seen", labels, shown[0]), points("expected", labels, shown[1])]).dropna(),
            labels[starts.min()],
        ),
        n_used=int((is_treated | is_donor)[units].sum()),
        cluster=cases.study.unit,
        within=(str(cases.study.unit), str(cases.study.time)),
        untreated=1 - timing.treated_arm,
        facts={"treated_units": int(is_treated.sum()), "untreated_units": int(is_donor.sum())},
        notices=timing.notices,
    )


def _less_confounders(timing: Timing, units: Ints, periods: Ints) -> Floats:
    """The outcome less the confounders' part, as a two-way regression on the untreated rows finds it."""
    cases = timing.cases
    rows = ~timing.treated
    columns = cases.changing_columns()
    if not columns.size:
        return cases.y
    controls = Controls.of(columns[rows, :0], cases.weights[rows], [codes(units[rows]), codes(periods[rows])])
    return (
        cases.y
        - (columns - columns.mean(axis=0)) @ Regression(controls, columns[rows], cases.y[rows], None).coefficients
    )


def _cells(units: Ints, periods: Ints, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """(units, periods): mean outcomes, NaN where there are none, and weights."""
    shape = (units.max() + 1, periods.max() + 1)
    if shape[0] * shape[1] > MOST_CELLS:
        raise QueryError("There are too many units and periods for a synthetic control. Use longer periods.")
    totals, sizes = (
        np.bincount(units * shape[1] + periods, each, shape[0] * shape[1]).reshape(shape)
        for each in (weights * y, weights)
    )
    return np.divide(totals, sizes, out=np.full(shape, np.nan), where=sizes > 0), sizes


def _filled(donors: Floats) -> Floats:
    """Gaps are bridged in each unit's distance from the others. A period that none has stays NaN."""
    table = pd.DataFrame(donors)
    shared = table.mean()
    for _ in range(SWEEPS if np.isnan(donors).any() else 0):
        shared = table.sub((table - shared).mean(axis=1), axis=0).mean()
    return ((table - shared).interpolate(axis=1, limit_direction="both") + shared).to_numpy()


def _control(donors: Floats, own: Floats, before: Mask, after: Floats) -> _Control:
    """`after` weighs the later periods."""
    known = ~np.isnan(donors[0])
    before = before & known
    after = after * known
    if not before.any() or not after.any():
        raise QueryError("The treated and the untreated units share no periods both before and after the start.")
    everyone = np.vstack([own, donors])
    levels = everyone[:, before].mean(axis=1)
    earlier = everyone[:, before] - levels[:, None]
    later = everyone[:, after > 0] @ after[after > 0] / after.sum() - levels
    noise, noise_df = _noise(earlier)
    precision = 1 / noise[1:]
    features = earlier - precision @ earlier[1:] / precision.sum()
    roots = np.sqrt(precision)
    centre = precision @ later[1:] / precision.sum()

    # In the singular directions of the donors' earlier periods, every penalty's fit is a product.
    left, singular, right = np.linalg.svd(features[1:] * roots[:, None], full_matrices=False)
    target = (later[1:] - centre) * roots
    count = len(donors)
    penalties = PENALTIES[:, None] * (singular[0] ** 2 or 1.0)
    kept = singular**2 / (singular**2 + penalties)
    squares = np.maximum(target @ target - kept @ (left.T @ target) ** 2, 1e-300)
    evidence = -(count - 1) / 2 * np.log(squares) + np.log(1 - kept + 1e-300).sum(axis=1) / 2
    shares = special.softmax(evidence + LOG_PRIOR)

    # By penalty first, from here on.
    along = right @ features[0]
    weights = roots * ((along * singular / (singular**2 + penalties)) @ left.T)
    weights += precision / precision.sum() * (1 - weights.sum(axis=1, keepdims=True))
    gaps = later[0] - weights @ later[1:]
    # Each donor's miss when it is left out, over the size that its own place among the others would give it.
    leverages = kept @ left.T**2 + precision / precision.sum()
    placebos = (target - (kept * (left.T @ target)) @ left.T) / np.sqrt(np.maximum(1 - leverages, 1e-12))
    scales = np.maximum(np.mean(placebos**2, axis=1), squares / (count - 1))
    # What the blend misses of the unit's earlier periods, it is likely to miss later too.
    missed = (features[0] @ features[0] - along @ along) / penalties[:, 0] + (
        penalties / (singular**2 + penalties) ** 2
    ) @ along**2
    blend = shares @ weights
    gap = float(shares @ gaps)
    variance = shares @ (scales * (noise[0] + missed + (weights**2 - blend**2) @ noise[1:]) + (gaps - gap) ** 2)
    course = blend @ (donors - levels[1:, None]) + levels[0]
    return _Control(
        blend, course, gap, float(variance), shares @ scales * noise[1:], 1 / (1 / (count - 1) + 1 / noise_df)
    )


def _noise(earlier: Floats) -> tuple[Floats, float]:
    """Each unit's variance from one period to the next, beside the others', once their shared swings are taken out."""
    steps = np.diff(earlier, axis=1)
    steps = steps - steps[1:].mean(axis=0)
    if min(steps.shape) > 4 * SHARED_SWINGS:
        swings = np.linalg.svd(steps[1:] / (steps[1:].std(axis=1, keepdims=True) + 1e-300), full_matrices=False)[2][
            :SHARED_SWINGS
        ]
        steps = steps - steps @ swings.T @ swings
    variances = (steps**2).sum(axis=1)
    df = STEP_WORTH * steps.shape[1]
    if not (variances[1:] > 0).all() or not df:
        return np.ones(len(steps)), np.inf
    # Each is drawn towards the others by as much as they are alike, beyond chance (Smyth's moderated variances).
    logs = np.log(variances[1:])
    unlike = max(logs.var(ddof=1) - special.polygamma(1, df / 2), LEAST_UNLIKE)
    pooled_df = 2 / unlike
    usual = np.exp(logs.mean() + 1 / df)
    return (variances / usual * df + pooled_df) / (df + pooled_df), df + pooled_df


def _average(controls: list[_Control], shares: Floats) -> Estimate:
    """The treated units miss independently, but lean on the same untreated ones."""
    donors = shares @ np.array([each.weights * np.sqrt(each.donor_variances) for each in controls])
    variance = shares**2 @ [each.variance for each in controls] + donors @ donors
    return Estimate(
        float(shares @ [each.gap for each in controls]), float(np.sqrt(variance)), min(each.df for each in controls)
    )


def _test_before(donors: Floats, treated: list[tuple[Floats, Floats]]) -> float | None:
    """The p-value of the same estimate, pretending that treatment began a third of the earlier periods sooner."""
    controls = []
    for own, before in treated:
        places = np.flatnonzero(before * ~np.isnan(donors[0]))
        if len(places) >= LEAST_PERIODS_TO_TEST:
            held_out = np.arange(len(own)) >= places[-max(len(places) // 3, 1)]
            controls.append(_control(donors, own, (before > 0) & ~held_out, before * held_out))
    return _average(controls, np.full(len(controls), 1 / len(controls))).p_value if controls else None
