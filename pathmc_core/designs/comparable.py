"""Rows that are compared with others like them: across the table, or within their unit and period."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from pathmc_core.designs.amounts import follow_amount
from pathmc_core.designs.arms import compare_arms
from pathmc_core.designs.cases import MOST_INDICATORS, Cases, codes
from pathmc_core.designs.findings import Design, Found, Test
from pathmc_core.designs.panel_controls import neighbours, p_value_of, with_carry_over
from pathmc_core.stats.arrays import Floats, Ints
from pathmc_core.stats.groups import changes_within, demeaned

LEAST_UNITS_FOR_LEAD = 10


def own_levels(cases: Cases, moving: Floats) -> dict[str, Ints]:
    """Units and periods get levels of their own, unless those would leave nothing of `moving` to compare."""
    study = cases.study
    found = dict[str, Ints]()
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
    groupings = levels | cases.categories
    over_time = study.unit in levels and study.time and len(cases.treatment.levels) <= MOST_INDICATORS
    cases = with_carry_over(cases, groupings) if over_time else cases
    found, residuals = (compare_arms if cases.treatment.levels else follow_amount)(cases, groupings)
    tests = [*_lone_cluster(cases)]
    for name, groups in groupings.items():
        if name != study.time:
            still = ~changes_within(groups, cases.t)[groups]
            tests.append(Test("unchanging", float(np.average(still, weights=cases.weights)), (name,)))
    if over_time:
        tests += _lead(replace(cases, y=residuals), groupings)
    design: Design = "within" if study.unit in levels else "comparable"
    facts = found.facts | {"carries_over": float(bool(cases.held.size))}
    return replace(found, design=design, within=tuple(groupings), tests=(*found.tests, *tests), facts=facts)


def _lone_cluster(cases: Cases) -> Iterator[Test]:
    """An arm that one cluster alone has cannot be told from that cluster."""
    if cases.clusters is None or not cases.treatment.levels or changes_within(cases.clusters, cases.t).any():
        return
    if pd.Series(cases.clusters).groupby(cases.t).nunique().min() < 2:
        yield Test("lone_cluster", None, (str(cases.cluster),))


def _lead(cases: Cases, groupings: dict[str, Ints]) -> Iterator[Test]:
    """Wooldridge's test: next period's treatment cannot affect this period's outcome, so should not predict it."""
    before, after = neighbours(cases, -1), neighbours(cases, 1)
    kept = (before >= 0) & (after >= 0)
    treatment = cases.treatment_columns
    if len(pd.unique(cases.units[kept])) >= LEAST_UNITS_FOR_LEAD:
        p_value = p_value_of(treatment[after], cases, groupings, kept, np.hstack([treatment, treatment[before]]))
        yield from [Test("lead", p_value)] * (p_value is not None)
