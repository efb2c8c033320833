"""What repeated rows do for a causal claim, and what they do not."""

from collections.abc import Iterator
from itertools import permutations

import pandas as pd

from pathmc_core.designs.timing import adoption
from pathmc_core.memo import memoised
from pathmc_core.model.build import Model
from pathmc_core.model.notice import Note
from pathmc_core.stats.groups import changes_within
from pathmc_core.thresholds import LEAST_ADOPTERS
from pathmc_core.trust.side_rows import all_rows, compares_within
from pathmc_core.trust.verdict import Concern

MOST_GROUPINGS = 4


@memoised
def repeat_concerns(model: Model, treatment: str, outcome: str) -> tuple[Concern, ...]:
    if (treatment, 0) not in model.sample.values or outcome not in model.dag.graph:
        return ()
    upstream = model.dag.ancestors([outcome])
    readers = [name for name, each in model.nodes.items() if name in upstream and (treatment, 0) in each.keys]
    if not readers:
        return ()
    found = [*_about_units(model, treatment, readers)]
    if len(model.sample.variables[treatment].levels) == 2:
        found += [concern for name in readers for concern in _about_adoption(model, treatment, name)][:1]
    return tuple(found)


def _about_units(model: Model, treatment: str, readers: list[str]) -> Iterator[Concern]:
    rows = all_rows(model)
    unit = model.unit or model.plan.needs.cluster
    groups = rows.clusters if rows.units is None else rows.units
    if unit is None or groups is None or not groups.any():
        return
    received = rows.values[treatment, 0]
    changes = changes_within(groups, received)
    if not changes.any():
        counts = pd.Series(groups).groupby(received).nunique()
        if len(counts) == 2 and counts.min() == 1:
            yield Concern(Note("lone_cluster", unit=unit, treatment=treatment), decisive=True)
        else:
            yield Concern(Note("between_units", unit=unit, treatment=treatment, units=len(changes)))
    elif all(compares_within(model, name) for name in readers):
        yield Concern(
            Note("within_units", unit=unit, treatment=treatment, changing=int(changes.sum()), units=len(changes))
        )


def _about_adoption(model: Model, treatment: str, outcome: str) -> Iterator[Concern]:
    sample = model.sample
    treated = sample.values[treatment, 0] == sample.variables[treatment].numbers[1]
    for unit, time in _two_ways(model, treatment, outcome):
        units = pd.factorize(sample.values[unit, 0])[0]
        declared = model.recipe.panel and model.recipe.panel.time == time
        periods = sample.panel.period[sample.rows] if declared and sample.panel else sample.values[time, 0]
        found = adoption(units, pd.factorize(periods, sort=True)[0], treated * 1.0)
        if found is None or not (declared or found.adopters >= LEAST_ADOPTERS):
            continue
        if found.starts > 1:
            yield Concern(Note("staggered_starts", treatment=treatment, unit=unit, time=time), decisive=True)
        else:
            yield Concern(Note("parallel_trends", treatment=treatment, outcome=outcome, unit=unit))


def _two_ways(model: Model, treatment: str, outcome: str) -> Iterator[tuple[str, str]]:
    """Pairs of columns that have an effect for each value and may be a unit and a period, named as such or not."""
    predictor = model.nodes[outcome].main
    variables = model.sample.variables
    alone = {name for term in predictor.terms if len(term.keys) == 1 for name, _ in term.keys}
    alone &= {name for name, lag in model.sample.values if lag == 0} - {treatment}
    coded = sorted((name for name in alone if variables[name].levels), key=lambda n: (-len(variables[n].levels), n))
    time = model.recipe.panel.time if model.recipe.panel else None
    if model.unit and (predictor.units or compares_within(model, outcome)):
        coded.insert(0, model.unit)
    for unit, period in permutations(list(dict.fromkeys(coded))[:MOST_GROUPINGS], 2):
        if period == time or (time is None and min(len(variables[name].levels) for name in (unit, period)) > 2):
            yield unit, period
