"""Regression discontinuity: the jump in the outcome where a score crosses the cut-off.

A line is fitted on each side, with weights that fade to zero at the bandwidth. The bandwidth minimises the worst mean
squared error over all curves that bend no more than a quartic fitted to each side does, and the interval is wide
enough for that worst bias (Armstrong and Kolesár). Where the cut-off only changes the chance of treatment, the jump in
the outcome is divided by the jump in that chance.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from pathmc_core.designs.cases import Cases, codes
from pathmc_core.designs.findings import Found, Plot, Response, Test, binned, points
from pathmc_core.errors import DataError
from pathmc_core.stats.arrays import Floats, Ints, Mask
from pathmc_core.stats.estimate import HDI_PROB, Estimate
from pathmc_core.stats.groups import group_sums
from pathmc_core.stats.partialling import Controls, Regression
from pathmc_core.thresholds import LEAST_HEAP

LEAST_ROWS, LEAST_VALUES = 10, 2
# The share of each side's rows, nearest first, that the quartic sees: a long tail says nothing of the cut-off.
NEAR_SHARE = 0.95
BANDWIDTHS = 30
ROWS_PER_COVARIATE = 20
MOST_TESTED = 20
BINS = 20


@dataclass(frozen=True, eq=False)
class _Running:
    """The score less the cut-off."""

    x: Floats
    above: Mask
    weights: Floats
    clusters: Ints | None


@dataclass(frozen=True)
class _Jump:
    estimate: Estimate
    worst_bias: float
    bandwidth: float

    def widened(self) -> Estimate:
        """With a standard error that makes the usual interval cover even under the worst bias."""
        found = self.estimate
        usual = special.ndtri((1 + HDI_PROB) / 2)
        shift = min(self.worst_bias / (found.se + 1e-300), 30)
        critical = np.sqrt(special.chndtrix(HDI_PROB, 1, shift**2))
        return Estimate(found.value, float(max(found.se * critical, self.worst_bias) / usual), found.df)

    @property
    def p_value(self) -> float:
        found = self.estimate
        return Estimate(max(abs(found.value) - self.worst_bias, 0), found.se, found.df).p_value


def at_cutoff(cases: Cases) -> Found:
    study = cases.study
    running = _running(cases)
    columns = cases.all_columns()
    if columns.shape[1] * ROWS_PER_COVARIATE > len(cases):
        columns = columns[:, :0]
    sharp = len(pd.unique(cases.t == running.above)) == 1
    tests = []
    jump = _jump(running, cases.y, columns)
    if sharp:
        first_stage = 1.0 if cases.t[running.above][0] else -1.0
        effect = jump.widened()
        effect = Estimate(effect.value * first_stage, effect.se, effect.df)
    else:
        first = _jump(running, cases.t, columns, jump.bandwidth).estimate
        if abs(first.value) < 1e-9:
            raise DataError(f"'{study.treatment}' does not change where {study.score} crosses {study.cutoff:g}.")
        ratio = jump.estimate.value / first.value
        error = _jump(running, cases.y - ratio * cases.t, columns, jump.bandwidth).widened()
        effect = Estimate(ratio, error.se / abs(first.value), error.df)
        tests.append(Test("first_stage", min((first.value / (first.se + 1e-300)) ** 2, 1e9), (str(study.score),)))
    tests.append(Test("heaping", _heaping(running, jump.bandwidth), (str(study.score),)))
    if cases.sources:
        tests.append(_covariate_jumps(cases, running))
    inside = np.abs(running.x) < jump.bandwidth
    return Found(
        design="cutoff",
        response=Response.line(effect, cases.weights),
        whose="cutoff",
        tests=tuple(tests),
        plot=_plot(cases, running, jump.bandwidth),
        n_used=int(inside.sum()),
        cluster=cases.cluster,
        facts={"bandwidth": jump.bandwidth, "sharp": float(sharp)},
    )


def _running(cases: Cases) -> _Running:
    study = cases.study
    assert cases.score is not None
    x = cases.score - (study.cutoff or 0.0)
    # Rows exactly at the cut-off go with the side whose treatment they share.
    means = [cases.t[side].mean() if side.any() else np.nan for side in (x < 0, x == 0, x > 0)]
    above = x > 0 if abs(means[1] - means[0]) < abs(means[1] - means[2]) else x >= 0
    if any(side.sum() < LEAST_ROWS or len(pd.unique(x[side])) < LEAST_VALUES for side in (above, ~above)):
        raise DataError(
            f"Each side of {study.cutoff:g} needs at least {LEAST_ROWS} rows, with {LEAST_VALUES} or more values of "
            f"{study.score}. Check the cut-off."
        )
    return _Running(x, above, cases.weights, cases.clusters)


def _jump(running: _Running, y: Floats, covariates: Floats, bandwidth: float | None = None) -> _Jump:
    sides = [running.above, ~running.above]
    cleared = y
    if covariates.size:
        x = np.clip(running.x / running.x.std(), -3, 3)[:, None] ** [0, 1, 2, 3]
        smooth = Controls.of(np.hstack([x * side[:, None] for side in sides]), running.weights)
        cleared = y - covariates @ Regression(smooth, covariates, y, None).coefficients
    curvatures, variances = zip(
        *(_quartic(np.abs(running.x[s]), cleared[s], running.weights[s]) for s in sides), strict=True
    )
    bandwidth = bandwidth or _best_bandwidth(running, max(curvatures), variances)

    near = np.abs(running.x) < bandwidth
    x = running.x[near]
    above = running.above[near]
    weights = running.weights[near] * (1 - np.abs(x) / bandwidth)
    roomy = covariates.shape[1] * ROWS_PER_COVARIATE / 2 <= near.sum()
    controls = Controls.of(np.column_stack([x, x * above, covariates[near] if roomy else x]), weights / weights.mean())
    clusters = None if running.clusters is None else codes(running.clusters[near])
    regression = Regression(controls, above[:, None].astype(float), y[near], clusters)
    bias = max(curvatures) / 2 * sum(abs(regression.loadings[side, 0] @ x[side] ** 2) for side in (above, ~above))
    return _Jump(regression.estimates()[0], float(bias), bandwidth)


def _quartic(distance: Floats, y: Floats, weights: Floats) -> tuple[float, float]:
    """One side's largest second derivative, and its variance near the cut-off."""
    near = distance <= np.quantile(distance, NEAR_SHARE, method="higher")
    distance = distance[near]
    y = y[near]
    degree = int(min(4, len(pd.unique(distance)) - 1, len(distance) // 8 + 1))
    if degree < 1:
        return 0.0, float(y.var())
    curve = np.polynomial.Legendre.fit(distance, y, degree, w=np.sqrt(weights[near]))
    closest = distance <= np.median(distance)
    bends = curve.deriv(2)(np.linspace(distance.min(), np.quantile(distance, 0.75), 50))
    return float(np.abs(bends).max()), float(np.mean((y - curve(distance))[closest] ** 2))


def _best_bandwidth(running: _Running, curvature: float, variances: tuple[float, ...]) -> float:
    sides = []
    for side in (running.above, ~running.above):
        distance, at = np.unique(np.abs(running.x[side]), return_inverse=True)
        weights = running.weights[side]
        sides.append((distance, np.bincount(at, weights), np.bincount(at, weights**2), np.bincount(at).cumsum()))
    # The narrowest that leaves each side enough rows and values for a line.
    least = max(
        float(distance[np.clip(np.searchsorted(rows, LEAST_ROWS), LEAST_VALUES - 1, len(rows) - 1)])
        for distance, *_, rows in sides
    )
    options = np.geomspace(1.05 * least, 1.5 * max(distance[-1] for distance, *_ in sides), BANDWIDTHS)

    def worst_error(bandwidth: float) -> float:
        bias = variance = 0.0
        for (distance, weights, squares, _), scatter in zip(sides, variances, strict=True):
            count = np.searchsorted(distance, bandwidth)
            x = distance[:count] / bandwidth
            s0, s1, s2 = (np.sum(weights[:count] * (1 - x) * x**power) for power in range(3))
            loadings = (1 - x) * (s2 - s1 * x) / (s0 * s2 - s1**2)
            bias += curvature / 2 * bandwidth**2 * abs(np.sum(weights[:count] * loadings * x**2))
            variance += scatter * (squares[:count] @ loadings**2)
        return bias**2 + variance

    return float(min(options[::-1], key=worst_error))


def _heaping(running: _Running, bandwidth: float) -> float | None:
    """The p-value of a jump in the score's density: of a step beside a slope, among the rows nearest the cut-off."""
    gap = [running.x[~running.above].max(), running.x[running.above].min()]
    x = running.x - np.mean(gap)
    reach = min(bandwidth, *(np.quantile(np.abs(x[side]), 0.6) for side in (running.above, ~running.above)))
    near = np.abs(x) <= reach
    if near.sum() < 2 * LEAST_ROWS:
        return None
    # An even density would put these values, or for a score with few values its own grid, equally often.
    distances = np.unique(np.abs(x[near]).round(9))
    grid = distances if len(distances) < near.sum() / 10 else np.linspace(0, reach, 1000)
    if len(grid) < 2:
        return None
    contrasts = np.sign(x[near]) - x[near] * grid.sum() / (grid @ grid)
    scores = group_sums(contrasts, None if running.clusters is None else codes(running.clusters[near]))
    if abs(2 * contrasts.sum() / (contrasts @ contrasts)) < LEAST_HEAP:
        return 1.0
    return Estimate(float(scores.sum()), float(np.linalg.norm(scores)), len(scores) - 1).p_value


def _covariate_jumps(cases: Cases, running: _Running) -> Test:
    tested = list(zip(cases.sources, cases.covariates.T, strict=True))[:MOST_TESTED]
    p_value, name = min((_jump(running, column, cases.covariates[:, :0]).p_value, name) for name, column in tested)
    return Test("covariate_jump", min(p_value * len(tested), 1.0), (name,))


def _plot(cases: Cases, running: _Running, bandwidth: float) -> Plot:
    parts = []
    cutoff = float(cases.study.cutoff or 0)
    for name, side in (("below", ~running.above), ("above", running.above)):
        x = running.x[side]
        y = cases.y[side]
        weights = running.weights[side]
        shown = np.abs(x) <= 3 * bandwidth
        near = np.abs(x) < bandwidth
        line = np.polyfit(x[near], y[near], 1, w=np.sqrt(weights[near] * (1 - np.abs(x[near]) / bandwidth)))
        ends = np.array([0, x[near][np.abs(x[near]).argmax()]])
        parts += [
            binned("rows", x[shown] + cutoff, y[shown], weights[shown], BINS),
            points(name, ends + cutoff, np.polyval(line, ends)),
        ]
    return Plot("cutoff", pd.concat(parts), cutoff)
