"""An equation as it is simulated: with an effect for every period, and two labels as a column of 0 and 1."""

from dataclasses import replace

import numpy as np

from pathmc_core.decisions.policy.contract import is_period_effect
from pathmc_core.decisions.policy.labels import has_two_labels
from pathmc_core.decisions.policy.timeline import Timeline
from pathmc_core.model.build import Model
from pathmc_core.model.node import Node
from pathmc_core.model.terms.base import Factor, Term
from pathmc_core.model.terms.category import Category
from pathmc_core.model.terms.column import Column

# The name under which a period's position is read. No model can name a column so.
PERIOD = "\nperiod"


def as_simulated(outcome: Node, timeline: Timeline) -> Node:
    """The same equation, in which a period without an effect of its own has that of the nearest fitted one."""

    def extended(term: Term) -> Term:
        factors = (
            _extended(f, timeline) if is_period_effect(f, timeline.time) else _plain(f, timeline.model)
            for f in term.factors
        )
        return replace(term, factors=tuple(factors))

    predictors = {
        role: replace(predictor, terms=tuple(map(extended, predictor.terms)))
        for role, predictor in outcome.predictors.items()
    }
    return replace(outcome, predictors=predictors)


def _plain(factor: Factor, model: Model) -> Factor:
    """An indicator that equals its own column is that column, which the kernel can compile."""
    if isinstance(factor, Category) and np.array_equal(factor.coding, factor.numbers[:, None]):
        return factor.inner if all(has_two_labels(model.sample.variables[name]) for name, _ in factor.keys) else factor
    return factor


def _extended(factor: Factor, timeline: Timeline) -> Category:
    assert isinstance(factor, Category)
    sample = timeline.model.sample
    every = np.arange(float(len(timeline.periods)))
    fitted, rows = np.unique(timeline.panel.period[sample.rows], return_index=True)
    nearest = rows[np.searchsorted((fitted[1:] + fitted[:-1]) / 2, every)]
    coding = factor.value({(timeline.time, 0): sample.values[timeline.time, 0][nearest]}, {})
    return replace(factor, inner=Column(PERIOD), numbers=every, coding=coding)
