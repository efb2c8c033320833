"""A nudge: two-stage least squares, with the confounders held equal whatever the shape of their influence."""

import numpy as np
from scipy import special

from pathmc_core.designs.cases import Cases, codes
from pathmc_core.designs.comparable import own_levels
from pathmc_core.designs.findings import Found, Plot, Response, Test, binned
from pathmc_core.designs.shapes import Shapes, require_answerable
from pathmc_core.errors import DataError, listed
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.estimate import Estimate
from pathmc_core.stats.groups import group_sums
from pathmc_core.stats.least_squares import chi_square, span
from pathmc_core.stats.partialling import Regression

BINS = 12


def by_instrument(cases: Cases) -> Found:
    study, weights, instruments = cases.study, cases.weights, cases.instruments
    if len(cases.treatment.levels) > 2:
        raise DataError(f"A nudge can show the effect of an amount, or of two values. '{study.treatment}' has more.")
    levels = own_levels(cases, instruments) | cases.categories
    clusters = _clusters(cases)
    shapes = Shapes(cases, levels, instruments[:, :0])
    terms = [
        *shapes.for_columns(instruments),
        *shapes.for_columns(cases.t[:, None]),
        *shapes.for_outcome(instruments)[0],
    ]
    trend = cases.periods[:, None][:, : study.time is not None and study.time not in levels]
    controls = shapes.straight.adding(np.hstack([shapes.columns(list(dict.fromkeys(terms))), trend]))
    controls = shapes.with_trees(controls, [controls.residuals(each) for each in (cases.y, cases.t, instruments[:, 0])])
    require_answerable(Regression(controls, cases.t[:, None], cases.y, clusters), cases, levels)

    first = Regression(controls, instruments, cases.t, clusters)
    moved = first.partialled @ first.coefficients
    if not first.rank or moved.std() <= 1e-9 * cases.t.std():
        raise DataError(
            f"Among rows that are alike, {listed(study.instruments)} does not move {study.treatment} at all."
        )
    second = Regression(controls, moved[:, None], cases.y, clusters)
    slope = float(second.coefficients[0])
    residuals = controls.residuals(cases.y - slope * cases.t)
    loadings = second.loadings[:, 0]
    se = float(np.linalg.norm(group_sums(loadings * second.unshrunk(residuals), clusters)))

    plain = (weights @ moved**2) / (weights @ first.residuals**2 + 1e-300) * first.residual_df
    robust = first.estimates().wald(slice(None)) if first.residuals.any() else plain
    tests = [Test("first_stage", float(min(plain, robust, 1e9) / first.rank), study.instruments)]
    if len(study.instruments) > 1 and first.rank > 1:
        tests.append(Test("overidentified", _overidentified(first, second, residuals), study.instruments))
    centres = [np.average(each, weights=weights) for each in (cases.t, cases.y)]
    return Found(
        design="instrument",
        response=Response.line(Estimate(slope, se, second.df(loadings)), weights),
        whose="moved",
        tests=tuple(tests),
        plot=Plot(
            "instrument", binned("rows", moved + centres[0], controls.residuals(cases.y) + centres[1], weights, BINS)
        ),
        n_used=len(cases),
        cluster=cases.cluster,
        within=tuple(levels),
    )


def _clusters(cases: Cases) -> Ints | None:
    """In one series, stretches of time stand in for clusters."""
    if cases.clusters is None and cases.study.time and len(periods := np.unique(cases.periods)) == len(cases):
        return codes(np.searchsorted(periods, cases.periods) // int(np.sqrt(len(cases))))
    return cases.clusters


def _overidentified(first: Regression, second: Regression, residuals: Floats) -> float:
    """The p-value of a robust score test that the instruments all give the same effect."""
    weights = first.controls.weights
    spare = first.partialled - second.partialled @ (second.loadings.T @ first.partialled)
    spare = span(spare, weights, first.columns.std(axis=0))
    scores = group_sums(spare * (weights * residuals)[:, None], first.clusters)
    return float(special.chdtrc(spare.shape[1], chi_square(scores.sum(axis=0), scores.T @ scores)))
