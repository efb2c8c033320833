"""Which design suits a study, by how its treatment was decided and what its rows are."""

from dataclasses import replace

import numpy as np
import pandas as pd
from msgspec import structs

from pathmc_core.designs.assignment import completed
from pathmc_core.designs.cases import Cases, codes, read_cases
from pathmc_core.designs.comparable import compare_rows
from pathmc_core.designs.cutoff import at_cutoff
from pathmc_core.designs.did import difference_in_differences
from pathmc_core.designs.findings import Found, Test
from pathmc_core.designs.instrument import by_instrument
from pathmc_core.designs.panel_controls import with_courses, with_curves
from pathmc_core.designs.series import LEAST_PERIODS, follow_series
from pathmc_core.designs.synthetic import LEAST_DONORS, synthetic_control
from pathmc_core.designs.timing import Timing, adopted_arm, timing_of
from pathmc_core.designs.two_groups import group_by_period
from pathmc_core.errors import QueryError
from pathmc_core.model.build import with_text_names
from pathmc_core.model.counts import a_row_a_person
from pathmc_core.model.recipe import Study
from pathmc_core.model.variables import label_codes
from pathmc_core.stats.groups import changes_within
from pathmc_core.thresholds import ENOUGH_BEFORE, ENOUGH_DONORS, FEW_TREATED


def cases_of(study: Study, frame: pd.DataFrame) -> Cases:
    return read_cases(*settled(study, frame))


def settled(study: Study, frame: pd.DataFrame) -> tuple[Study, pd.DataFrame]:
    """The study with all that it left to the data, and the table with a row for each person."""
    roles = {study.treatment, study.outcome, *study.confounders, *study.mediators, *study.instruments}
    roles |= {name for name in (study.unit, study.time, study.weights, study.cluster, study.score, study.post) if name}
    frame = a_row_a_person(with_text_names(frame), study.counts, roles)
    study = completed(study, frame)
    if study.post and study.treatment != study.post and not study.unit:
        study = structs.replace(study, unit=study.treatment)
    return study, frame


def estimate(cases: Cases) -> Found:
    study = cases.study
    if study.instruments:
        return by_instrument(cases)
    if study.score:
        return at_cutoff(cases)
    if study.time is None or not np.ptp(cases.periods):
        return compare_rows(cases)
    treated_arm = adopted_arm(cases)
    if not changes_within(codes(cases.periods), cases.t).any():
        return _all_at_once(cases, treated_arm)
    if treated_arm is None:
        return compare_rows(cases)
    return _before_and_after(timing_of(cases, treated_arm))


def _all_at_once(cases: Cases, treated_arm: int | None) -> Found:
    """Every row of a period has the same treatment, so only the course of time can show its effect."""
    if len(pd.unique(cases.periods)) >= LEAST_PERIODS:
        return follow_series(cases, treated_arm)
    found = compare_rows(cases)
    return replace(found, tests=(Test("no_comparison", len(pd.unique(cases.periods))), *found.tests))


def _before_and_after(timing: Timing) -> Found:
    cases = timing.cases
    starting = np.isfinite(timing.since)
    clusters = cases.units if cases.clusters is None else cases.clusters
    treated, never = (len(pd.unique(clusters[rows])) for rows in (timing.treated, ~starting))
    if treated == 1 and cases.study.cluster not in (None, cases.study.unit):
        timing = _by_cluster(timing)
    if treated == 1 and never == 1:
        return group_by_period(timing)
    before = len(pd.unique(cases.periods[cases.periods < cases.periods[timing.treated].min()]))
    few = treated <= FEW_TREATED and never >= ENOUGH_DONORS and before >= ENOUGH_BEFORE
    if (few and cases.study.cluster in (None, cases.study.unit)) or (treated == 1 and never >= LEAST_DONORS):
        return synthetic_control(with_curves(timing))
    if treated == 1 and not never:
        raise QueryError(
            f"No {cases.study.unit} stays untreated, so there is nothing to compare with. Add some that do."
        )
    return difference_in_differences(with_courses(with_curves(timing)))


def _by_cluster(timing: Timing) -> Timing:
    """Where the treated units all lie in one cluster, clusters are what is compared."""
    cases = timing.cases
    units, labels = label_codes(cases.table[cases.study.cluster])
    calendar = replace(cases.calendar, units=units, unit_labels=labels)
    study = structs.replace(cases.study, unit=cases.study.cluster)
    return replace(timing, cases=replace(cases, calendar=calendar, study=study))
