"""Rows that are compared with others like them: across the table, or within their unit and period."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pathmc_core.designs.amounts import follow_amount
from pathmc_core.designs.arms import compare_arms
from pathmc_core.designs.cases import MOST_INDICATORS, Cases, codes
from pathmc_core.designs.findings import Design, Found, Test
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import changes_within, demeaned
from pathmc_core.stats.partialling import Controls, Regression

LEAST_UNITS_FOR_LEAD = 10


def own_levels(cases: Cases, moving: Floats) -> dict[str, Ints]:
    """Units and periods get levels of their own, unless those would leave nothing of `moving` to compare."""
    study, found = cases.study, dict[str, Ints]()
    for name, groups in ((study.unit, cases.units), (study.time, cases.periods)):
        if (
            name
            and np.ptp(groups)
            and demeaned(moving, [*found.values(), codes(groups)], cases.weights).any(axis=0).all()
        ):
            found[name] = codes(groups)
    return found


def compare_rows(cases: Cases) -> Found:
    study = cases.study
    levels = own_levels(cases, cases.treatment_columns)
    found, residuals = (compare_arms if cases.treatment.levels else follow_amount)(cases, levels | cases.categories)
    tests = [*_lone_cluster(cases)]
    for name, groups in (levels | cases.categories).items():
        if name != study.time:
            still = ~changes_within(groups, cases.t)[groups]
            tests.append(Test("unchanging", float(np.average(still, weights=cases.weights)), (name,)))
    if study.unit in levels and study.time:
        tests += _lead(replace(cases, y=residuals), levels)
    design: Design = "within" if study.unit in levels else "comparable"
    return replace(found, design=design, within=(*levels, *cases.categories), tests=(*found.tests, *tests))


def _lone_cluster(cases: Cases) -> Iterator[Test]:
    """An arm that one cluster alone has cannot be told from that cluster."""
    if cases.clusters is None or not cases.treatment.levels or changes_within(cases.clusters, cases.t).any():
        return
    if pd.Series(cases.clusters).groupby(cases.t).nunique().min() < 2:
        yield Test("lone_cluster", None, (str(cases.cluster),))


def _lead(cases: Cases, levels: dict[str, Ints]) -> Iterator[Test]:
    """Wooldridge's test: next period's treatment cannot affect this period's outcome, so should not predict it."""
    cells = pd.Index(cases.units * (cases.periods.max() + 2) + cases.periods)
    if not cells.is_unique or len(cases.treatment.levels) > MOST_INDICATORS:
        return
    before, after = cells.get_indexer(cells - 1), cells.get_indexer(cells + 1)
    kept = (before >= 0) & (after >= 0)
    if len(pd.unique(cases.units[kept])) < LEAST_UNITS_FOR_LEAD:
        return
    some, treatment = cases.take(kept), cases.treatment_columns
    held = np.hstack([some.covariates, treatment[kept], treatment[before[kept]]])
    controls = Controls.of(held, some.weights, [codes(groups[kept]) for groups in (levels | cases.categories).values()])
    regression = Regression(controls, treatment[after[kept]], some.y, some.clusters)
    if regression.rank and regression.residual_df > 0:
        found = regression.estimates()
        yield Test("lead", min(min(found[at].p_value for at in range(len(found.values))) * regression.rank, 1.0))
