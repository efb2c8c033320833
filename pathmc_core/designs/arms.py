"""The mean outcome under each arm of a treatment, from rows that can be compared: a doubly robust estimator.

A regression with the curves and products that the data call for, and with cross-fitted trees for what those miss,
predicts every row under every arm. Its residuals are then averaged with inverse propensity weights and added
(augmented inverse propensity weighting), which mends a wrong regression wherever the propensities are right.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from pathmc_core.designs.cases import SAMPLE_ROWS, Cases
from pathmc_core.designs.counterparts import who_lacks
from pathmc_core.designs.findings import Found, Plot, Response, Test, points
from pathmc_core.designs.shapes import Shapes, require_answerable, require_noise
from pathmc_core.errors import DataError
from pathmc_core.model.variables import level_text
from pathmc_core.stats.arrays import Floats, Ints, Mask
from pathmc_core.stats.estimate import Estimates
from pathmc_core.stats.groups import changes_within, group_sums
from pathmc_core.stats.learners import boosted, propensity
from pathmc_core.stats.least_squares import span
from pathmc_core.stats.partialling import Controls, Regression
from pathmc_core.thresholds import LEAST_TO_WEIGHT, NO_COUNTERPART

BINS = 20


def compare_arms(cases: Cases, groupings: Mapping[str, Ints]) -> tuple[Found, Floats]:
    """Also returns the outcome's residuals."""
    indicators = cases.treatment_columns
    count = len(cases.treatment.levels)
    if (sizes := np.bincount(cases.t.astype(np.intp), minlength=count)).min() < 2:
        raise DataError(
            f"'{cases.study.treatment}' is {level_text(cases.treatment.levels[sizes.argmin()])} in fewer than two of "
            "the rows used, which is too few to compare. Merge that value with another, or leave it out."
        )
    shapes = Shapes(cases, groupings, indicators)
    require_answerable(Regression(shapes.straight, indicators, cases.y, cases.clusters), cases, groupings)
    for_outcome, moderators = shapes.for_outcome(indicators)
    terms = list(dict.fromkeys([*shapes.for_columns(indicators), *for_outcome]))
    bent = shapes.columns(terms)
    assignments = _assignments(cases)
    propensities = _propensities(shapes, bent, assignments)
    controls = shapes.straight.adding(bent)
    moderating = shapes.columns([term for term, _ in moderators])
    moderated = [arm for _, arm in moderators]

    def arm_columns(arms: Floats) -> Floats:
        return np.hstack([np.broadcast_to(arms, indicators.shape), moderating * arms[:, moderated]])

    regression = Regression(controls, arm_columns(indicators), cases.y, cases.clusters)
    if Regression(controls, indicators, cases.y, cases.clusters).rank < count - 1:
        # The treatment is a function of the confounders. The overlap test says so, beside the straight-line estimate.
        controls = shapes.straight
        moderating = moderating[:, :0]
        moderated = []
        regression = Regression(controls, indicators, cases.y, cases.clusters)
    require_noise(regression, cases)
    each_arm = np.eye(count)[:, 1:]
    settings = [arm_columns(arm[None]) for arm in each_arm]
    table = np.hstack([cases.covariates, indicators])
    if (
        cases.sources
        and (trees := boosted(table, regression.residuals, cases.weights, shapes.folds, list(each_arm))) is not None
    ):
        regression = replace(regression, columns=np.column_stack([regression.columns, trees[0]]))
        settings = [np.column_stack([columns, found]) for columns, found in zip(settings, trees[1:], strict=True)]

    wanted = _wanted_arms(cases)
    target = cases.weights * wanted[cases.t.astype(np.intp)]
    floors = NO_COUNTERPART * (cases.weights @ propensities) / cases.weights.sum()
    odds = (propensities @ wanted)[:, None] / np.maximum(propensities, floors)
    # Rows of the wanted arms need no counterpart in their own arm, if there is only one such.
    lacking = (propensities < floors)[:, ~wanted if wanted.sum() == 1 else slice(None)].any(axis=1)
    tests = [_overlap(cases, lacking, target)] if cases.sources else []
    if cases.study.rows == "comparable":
        target = target * ~lacking
        odds = odds * ~lacking[:, None]
        if np.bincount(cases.t[~lacking].astype(np.intp), minlength=count).min() < 2:
            raise DataError(f"Next to no rows have a counterpart under each value of '{cases.study.treatment}'.")
    first = next(iter(groupings.values()), None)
    weighting = _weighting(cases, odds if assignments >= LEAST_TO_WEIGHT else None, target, first)

    plot = _overlap_plot(cases, propensities) if cases.sources else None
    if cases.study.decided == "random" and cases.sources:
        balance, plot = _balance(cases, groupings)
        tests.append(balance)
    found = Found(
        design="comparable",
        response=Response.of_arms(_means(regression, settings, target / target.sum(), weighting)),
        whose=cases.study.rows,
        tests=tuple(tests),
        plot=plot,
        n_used=len(cases),
        cluster=cases.cluster,
        facts={"weighted": float(assignments >= LEAST_TO_WEIGHT)},
    )
    return found, regression.residuals


def _overlap(cases: Cases, lacking: Mask, target: Floats) -> Test:
    names = tuple(dict.fromkeys(cases.sources))
    head = slice(SAMPLE_ROWS)
    columns = {name: cases.table[name].iloc[cases.rows[head]] for name in names if lacking.any()}
    return Test(
        "overlap", float(target @ lacking / target.sum()), names, who_lacks(columns, lacking[head], target[head])
    )


def _assignments(cases: Cases) -> int:
    """How many times the treatment was decided: once for a whole cluster in which it never changes."""
    if cases.clusters is None:
        return len(cases)
    changes = changes_within(cases.clusters, cases.t)
    return int((~changes).sum() + changes[cases.clusters].sum())


def _wanted_arms(cases: Cases) -> Mask:
    """The arms over whose rows the effect is averaged."""
    study = cases.study
    arms = np.arange(len(cases.treatment.levels))
    control = 0 if study.control is None else cases.treatment.encode([study.control])[0]
    return (arms != control) | (study.rows != "treated")


def _propensities(shapes: Shapes, bent: Floats, assignments: int) -> Floats:
    """(rows, arms)"""
    cases = shapes.cases
    count = len(shapes.cases.treatment.levels)
    columns = np.hstack([cases.covariates, bent])
    basis = span(columns - cases.weights @ columns / cases.weights.sum(), cases.weights, columns.std(axis=0))
    weights = cases.weights * assignments / cases.weights.sum()
    arms = range(count == 2, count)
    propensities = np.column_stack(
        [propensity(basis, cases.covariates, cases.t == a, weights, shapes.folds) for a in arms]
    )
    return (
        np.column_stack([1 - propensities, propensities])
        if count == 2
        else propensities / propensities.sum(axis=1, keepdims=True)
    )


def _weighting(cases: Cases, odds: Floats | None, target: Floats, groups: Ints | None) -> Floats | None:
    """(rows, arms): weights with which each arm's rows stand for the target; within each group, if there are any."""
    if odds is None and groups is None:
        return None
    own = cases.t[:, None] == np.arange(len(cases.treatment.levels))
    weights = own * cases.weights[:, None] * (1.0 if odds is None else odds + 1e-12)
    if groups is not None:
        totals = group_sums(weights, groups)
        shares = np.bincount(groups, target) * (totals > 0).all(axis=1)
        if not shares.any():
            return None
        weights *= (shares[:, None] / np.where(totals > 0, totals, 1))[groups]
    return weights / weights.sum(axis=0)


def _means(regression: Regression, settings: list[Floats], target: Floats, weighting: Floats | None) -> Estimates:
    """`settings` has the regression's columns under each arm, and `target` adds up to 1."""
    weights = regression.controls.weights[:, None]
    moves = np.column_stack([target @ (columns - regression.columns) for columns in settings])
    loadings = target[:, None] + regression.loadings @ moves
    if weighting is not None:
        extra = (weighting - target[:, None]) / weights
        loadings += weights * (
            regression.controls.residuals(extra) - regression.partialled @ (regression.loadings.T @ extra)
        )
    means = regression.y @ loadings
    fitted = regression.y - regression.residuals
    predicted = np.column_stack(
        [fitted + (columns - regression.columns) @ regression.coefficients for columns in settings]
    )
    # The noise of the outcomes, and then the luck of which rows were drawn.
    scores = loadings * regression.errors[:, None] + target[:, None] * (predicted - target @ predicted)
    scores = group_sums(scores, regression.clusters)
    df = min(regression.df(each - loadings[:, 0]) for each in loadings.T[1:])
    return Estimates(means, scores.T @ scores, df)


def _overlap_plot(cases: Cases, propensities: Floats) -> Plot:
    """With two arms, both along the chance of the second; with more, each along the chance of its own."""
    parts = []
    for arm, level in enumerate(cases.treatment.levels):
        own = cases.t == arm
        along = propensities[own, 1 if propensities.shape[1] == 2 else arm]
        shares = np.histogram(along, BINS, (0, 1), weights=cases.weights[own])[0] / cases.weights[own].sum()
        parts.append(points(level_text(level), (np.arange(BINS) + 0.5) / BINS, shares))
    return Plot("overlap", pd.concat(parts, ignore_index=True))


def _balance(cases: Cases, groupings: Mapping[str, Ints]) -> tuple[Test, Plot]:
    """Whether the arms differ in any confounder by more than chance, with Šidák's correction."""
    some = cases.take(slice(SAMPLE_ROWS))
    controls = Controls.of(
        some.covariates[:, :0], some.weights, [pd.factorize(g[: len(some)])[0] for g in groupings.values()]
    )
    gaps = []
    for name, column in zip(some.sources, some.covariates.T, strict=True):
        found = Regression(controls, some.treatment_columns, column / (column.std() or 1.0), some.clusters).estimates()
        gaps += [(name, found[arm]) for arm in range(len(found.values))]
    worst = dict(sorted(gaps, key=lambda pair: -pair[1].p_value))
    name = min(worst, key=lambda name: worst[name].p_value)
    p_value = float(-special.expm1(len(gaps) * special.log1p(-min(worst[name].p_value, 1 - 1e-12))))
    lower, upper = np.array([gap.interval() for gap in worst.values()]).T
    shown = points("", list(worst), [gap.value for gap in worst.values()], lower=lower, upper=upper)
    return Test("balance", p_value, (name,)), Plot("balance", shown.iloc[::-1].head(BINS))
