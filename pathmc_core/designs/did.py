"""Difference-in-differences by imputation: the effect on units that take up a treatment, at once or in turn."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pathmc_core.designs.cases import MOST_CELLS, Cases, codes
from pathmc_core.designs.findings import Found, Plot, Response, Test
from pathmc_core.designs.timing import Timing
from pathmc_core.errors import QueryError
from pathmc_core.model.notice import Note, Notice
from pathmc_core.stats.arrays import Floats, Ints, Mask
from pathmc_core.stats.estimate import Estimate
from pathmc_core.stats.groups import changes_within
from pathmc_core.stats.imputation import LEAST_CLUSTERS, Imputation, Observations
from pathmc_core.stats.least_squares import basis_of

MOST_LEADS = 6
# Later periods are pooled with this one.
LAST_STAGE = 24
MOST_PERIODS = 2000
UNITS_PER_COURSE = 10
# With more periods, a confounder's course is a cubic.
MOST_FREE_PERIODS = 12

type _Event = tuple[str, int, float, float, float, int]


def difference_in_differences(timing: Timing) -> Found:
    cases = timing.cases
    rows = _observations(cases)
    since = timing.since
    courses, with_courses = _own_courses(cases, since)
    rows = replace(rows, controls=np.hstack([rows.controls, courses]))
    compared, notices = _comparable(cases, rows, since)
    rows = rows.take(compared)
    since = since[compared]

    treated = since >= 0
    stages = _stages(rows, np.clip(since, 0, LAST_STAGE).astype(np.intp), treated)
    fitted = Imputation(rows, treated, stages)
    effect = fitted.average(treated)
    seen = np.average(rows.y[treated], weights=rows.weights[treated])
    before, p_value = _pre_trends(rows.take(~treated), since[~treated])
    at_stage = {stage: treated & (stages == stage) for stage in np.unique(stages[treated])}
    after = [_event(fitted.average(among), rows, among, stage) for stage, among in at_stage.items()]
    events = pd.DataFrame([*before, *after], columns=["series", "x", "y", "lower", "upper", "units"])
    return Found(
        design="did",
        response=Response.on_treated(effect, float(seen), timing.treated_arm),
        whose="treated",
        tests=(Test("pre_trend", p_value), *[Test("on_and_off")] * timing.on_and_off),
        plot=Plot("events", events, -0.5),
        n_used=len(rows.y),
        cluster=cases.study.cluster or cases.study.unit,
        within=(str(cases.study.unit), str(cases.study.time)),
        own_courses=tuple(dict.fromkeys(with_courses)),
        untreated=1 - timing.treated_arm,
        facts={
            "treated_units": len(np.unique(rows.units[treated])),
            "untreated_units": len(np.unique(rows.units[np.isinf(since)])),
            "starts": len(np.unique((rows.periods - since)[treated])),
            "pooled_tail": float(since.max() > stages[treated].max()),
        },
        notices=(*timing.notices, *notices),
    )


def _observations(cases: Cases) -> Observations:
    study, units = cases.study, cases.units
    if (count := len(pd.unique(cases.periods))) > MOST_PERIODS:
        raise QueryError(f"There are {count:,} periods, and the most is {MOST_PERIODS:,}. Use longer periods.")
    clusters = units if cases.clusters is None else cases.clusters
    if changes_within(units, clusters.astype(float)).any():
        raise QueryError(f"Each {study.unit} must stay in one {study.cluster}. Cluster by {study.unit}.")
    return Observations(cases.y, cases.changing_columns(), cases.weights, units, cases.periods, clusters)


def _own_courses(cases: Cases, since: Floats) -> tuple[Floats, tuple[str, ...]]:
    """A confounder that never changes within a unit can still change its course, so it gets a slope in each period.

    That needs enough untreated units, in which it varies. Also returns the confounders that have such slopes.
    """
    periods = codes(cases.periods)
    untreated = since < 0
    last = untreated & (cases.periods == cases.periods[untreated].max())
    lasting = [j for j, column in enumerate(cases.covariates.T) if not changes_within(cases.units, column).any()]
    columns = cases.covariates[:, lasting]
    along = (cases.periods - cases.periods.mean()) / (cases.periods.std() or 1.0)
    course = np.eye(periods.max() + 1)[periods] if periods.max() < MOST_FREE_PERIODS else along[:, None] ** [1, 2, 3]
    roomy = len(lasting) * UNITS_PER_COURSE <= len(np.unique(cases.units[last]))
    if not lasting or not roomy or len(cases) * len(lasting) * course.shape[1] > MOST_CELLS:
        return columns[:, :0], ()
    if basis_of(columns[last], cases.weights[last]).shape[1] < basis_of(columns, cases.weights).shape[1]:
        return columns[:, :0], ()
    crossed = (columns - columns.mean(axis=0))[:, :, None] * course[:, None, :]
    return crossed.reshape(len(cases), -1), tuple(cases.sources[j] for j in lasting)


def _comparable(cases: Cases, rows: Observations, since: Floats) -> tuple[Mask, list[Notice]]:
    """All rows but the treated ones of periods that have too few controls."""
    unit = cases.study.unit
    cluster = cases.study.cluster or cases.study.unit
    treated = since >= 0
    alone = treated & (rows.clusters_in(rows.periods, ~treated) < LEAST_CLUSTERS)
    if not (treated & ~alone).any():
        raise QueryError(
            f"Whenever a {unit} is treated, fewer than two values of {cluster} are still untreated, so there is "
            "nothing to compare it with. Add some that are treated later, or never."
        )
    if len(np.unique(rows.clusters[treated & ~alone])) < LEAST_CLUSTERS:
        raise QueryError(
            f"Only one {cluster} is treated and can be compared, and difference-in-differences needs two. Find the "
            "effect by its design, as the page Ask a question does: that builds a synthetic control for it."
        )
    periods = list(cases.calendar.period_labels[np.unique(rows.periods[alone])])
    note = Note("periods_without_controls", periods=periods, cluster=cluster)
    return ~alone, [Notice(note, "warning")] if alone.any() else []


def _stages(rows: Observations, stages: Ints, treated: Mask) -> Ints:
    """A stage that one cluster alone reaches joins the one before, so that its noise can be measured."""
    shared = np.unique(stages[treated & (rows.clusters_in(stages, treated) >= LEAST_CLUSTERS)])
    if not len(shared):
        return np.zeros_like(stages)
    return shared[np.maximum(np.searchsorted(shared, stages, side="right") - 1, 0)]


def _event(found: Estimate, rows: Observations, among: Mask, since: int) -> _Event:
    lower, upper = found.interval()
    return "before" if since < 0 else "after", int(since), found.value, lower, upper, len(pd.unique(rows.units[among]))


def _pre_trends(rows: Observations, since: Floats) -> tuple[list[_Event], float | None]:
    """Pretend that treatment began some periods early, and estimate its effects then, on untreated rows alone."""
    is_first = rows.periods == pd.Series(rows.periods).groupby(rows.units).transform("min").to_numpy()
    usual = np.median(-since[is_first & np.isfinite(since)])
    for leads in range(int(np.clip(2 * usual // 3, 1, MOST_LEADS)), 0, -1):
        early = (since >= -leads) & ~is_first
        stages = np.where(early, -since, 0).astype(np.intp)
        tested = early & (rows.clusters_in(rows.periods, ~early) >= LEAST_CLUSTERS)
        tested &= rows.clusters_in(stages, tested) >= LEAST_CLUSTERS
        if not tested.any():
            continue
        kept = tested | ~early
        some = rows.take(kept)
        tested = tested[kept]
        stages = stages[kept]
        fitted = Imputation(some, tested, stages)
        each = np.unique(stages[tested])[::-1]
        try:
            found = [fitted.average(stages == lead) for lead in each]
            drift = fitted.average(tested)
        except QueryError:
            continue
        events = [_event(one, some, stages == lead, -lead) for one, lead in zip(found, each, strict=True)]
        # Bonferroni holds its level with few treated units, where a Wald test does not.
        # Half of it goes to the average of the leads, which is the quickest to show a steady drift.
        p_values = [min(one.p_value for one in found) * len(found), drift.p_value]
        return events, min(min(p_values) * min(len(found), 2), 1.0)
    return [], None
