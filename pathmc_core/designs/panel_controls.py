"""What a panel's own rows call for holding equal, beyond straight lines in the confounders.

Each block of columns is tested within units and periods. The bar is low, since a needless block only costs a little
precision, and a missing one biases the effect.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from pathmc_core.designs.cases import SAMPLE_ROWS, Cases, codes
from pathmc_core.designs.shapes import ROWS_PER_TERM, Shapes
from pathmc_core.designs.timing import Timing
from pathmc_core.stats.arrays import Floats, Ints, Mask
from pathmc_core.stats.curves import spline
from pathmc_core.stats.groups import changes_within, demeaned
from pathmc_core.stats.partialling import Controls, Regression
from pathmc_core.thresholds import PANEL_CONTROL_P

MOST_LAGS = 3
# Units' courses are told apart by their traits only if there are so many to learn that from.
LEAST_UNITS = 20
SWEEPS = 30


def p_value_of(block: Floats, cases: Cases, groupings: Mapping[str, Ints], rows: Mask, held: Floats) -> float | None:
    """Bonferroni's, for the block's columns adding to the outcome's regression in these rows. None if they cannot."""
    some = cases.take(rows)
    columns = np.hstack([some.covariates, some.held, held[rows]])
    controls = Controls.of(columns, some.weights, [codes(groups[rows]) for groups in groupings.values()])
    regression = Regression(controls, block[rows], some.y, some.clusters)
    if not regression.rank or regression.residual_df < 1:
        return None
    found = regression.estimates()
    return min(min(found[at].p_value for at in range(len(found.values))) * regression.rank, 1.0)


def neighbours(cases: Cases, step: int) -> Ints:
    """For each row, its unit's row so many periods later, or -1. With several rows in a period, none has one."""
    cells = pd.Index(cases.units * (cases.periods.max() + abs(step) + 1) + cases.periods)
    return cells.get_indexer(cells + step) if cells.is_unique else np.full(len(cases), -1)


def with_carry_over(cases: Cases, groupings: Mapping[str, Ints]) -> Cases:
    """An earlier treatment that still acts confounds today's, wherever one period's follows from the last."""
    treatment = cases.treatment_columns
    for lag in range(1, MOST_LAGS + 1):
        before = neighbours(cases, -lag)
        known = before >= 0
        p_value = p_value_of(treatment[before], cases, groupings, known, treatment) if known.mean() > 0.5 else None
        if p_value is None or p_value > PANEL_CONTROL_P:
            break
        # A first row gets the value to expect from its own, so that what remains unknown is unrelated to that.
        own = demeaned(treatment, list(groupings.values()), cases.weights)
        earlier = own[before] * known[:, None]
        persistence = (own * earlier).sum(axis=0) / ((own[known] ** 2).sum(axis=0) + 1e-300)
        cases = cases.holding(np.where(known[:, None], treatment[before], treatment - (1 - persistence) * own))
    return cases


def with_curves(timing: Timing) -> Timing:
    """With the curves and products of the confounders that the untreated rows show."""
    cases = timing.cases
    some = timing.cases.take(~timing.treated)
    if not cases.sources:
        return timing
    shapes = Shapes(some, {"unit": codes(some.units), "period": codes(some.periods)}, some.held[:, :0])
    terms = shapes.for_outcome(shapes.of_interest)[0]
    return replace(timing, cases=cases.holding(shapes.columns(terms, cases.covariates)))


def with_courses(timing: Timing) -> Timing:
    """With what makes the untreated units' courses differ: their size, or a curve in a trait that never changes."""
    cases = timing.cases
    untreated = ~timing.treated
    groupings = {"unit": cases.units, "period": cases.periods}
    last = untreated & (cases.periods == cases.periods[untreated].max())
    units = len(pd.unique(cases.units[last]))
    for block in _courses(cases, untreated) if units >= LEAST_UNITS else ():
        if block.shape[1] * ROWS_PER_TERM <= units:
            p_value = p_value_of(block, cases, groupings, untreated, block[:, :0])
            cases = cases.holding(block) if p_value is not None and p_value < PANEL_CONTROL_P else cases
    return replace(timing, cases=cases)


def _courses(cases: Cases, untreated: Mask) -> Iterator[Floats]:
    if cases.y.min() >= 0:
        yield _in_proportion(cases, untreated)[:, None]
    along = (cases.periods - cases.periods.mean())[:, None]
    for column in cases.covariates.T:
        if len(pd.unique(column[:SAMPLE_ROWS])) > 2 and not changes_within(cases.units, column).any():
            yield np.column_stack([column, spline(column, 2)(column)]) * along


def _in_proportion(cases: Cases, untreated: Mask) -> Floats:
    """Each unit's size times each period's factor, by iterative proportional fitting.

    Beside additive levels, this is Tukey's one degree of freedom: it matters if units grow by shares, not by amounts.
    """
    weights = cases.weights * untreated
    expected = np.ones(len(cases))
    for groups in (cases.units, cases.periods) * SWEEPS:
        seen, so_far = (np.bincount(groups, weights * each) for each in (cases.y, expected))
        expected *= (seen / (so_far + 1e-300))[groups]
    return expected
