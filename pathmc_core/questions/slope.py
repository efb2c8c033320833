"""How fast the outcome changes as a variable is nudged."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar

import numpy as np

from pathmc_core.engine.carry_over import Walk, carried
from pathmc_core.engine.jobs import Job, Measure
from pathmc_core.engine.population import Population, variable_of
from pathmc_core.engine.subject import Subject
from pathmc_core.engine.worlds import Target, World
from pathmc_core.errors import QueryError, unknown
from pathmc_core.model.build import Model
from pathmc_core.questions.contrast import Baseline, Varying
from pathmc_core.stats.arrays import Floats
from pathmc_core.trust.yardsticks import Units

# Whether the outcome's change, and whether the variable's, is relative.
SLOPES = {"dydx": (False, False), "eyex": (True, True), "eydx": (True, False), "dyex": (False, True)}
# In standard deviations of the variable.
STEP = 1e-4
# Where simulated counts or events pass a nudge on. In standard deviations, or as a share of each value.
WIDE_STEP, WIDE_SHARE = 0.2, 0.05


class Slope(Varying, tag="slope", frozen=True, kw_only=True):
    slope: str = "dydx"
    eps: float | None = None

    follows_periods: ClassVar[bool] = True

    def units(self, model: Model) -> Units:
        variable = variable_of(model, self.variable)
        (relative_outcome, relative_variable) = SLOPES[self.slope]
        if relative_outcome or not variable.sd or self.variable in model.dag.latent:
            return Units(None)
        if relative_variable:
            return Units(1.0, max(abs(variable.low), abs(variable.high), variable.sd) / variable.sd)
        # Along a logarithm, the outcome may rise by all that it has between a variable's smallest values.
        return Units(1 / variable.sd, 1 / (min(variable.sd, variable.low) if variable.low > 0 else variable.sd))

    def job(self, subject: Subject, target: Target, rows: Population, grid: Mapping[str, Floats]) -> Job:
        variable = variable_of(subject.model, self.variable)
        if self.slope not in SLOPES:
            raise QueryError(unknown("kind of slope", self.slope, SLOPES))
        if variable.is_category:
            raise QueryError(f"'{self.variable}' has categories, so it has no slope. Compare two of its values.")
        if self.eps is not None and not 0 < self.eps < np.inf:
            raise QueryError("eps is the size of the nudge, so it must be above zero.")
        fixed = self.fixed(rows, grid)
        if self.variable in subject.dag.latent and self.variable not in fixed:
            raise QueryError(
                f"'{self.variable}' is latent, so it has no observed values. Say at which value to take the slope."
            )
        at = fixed[self.variable] if self.variable in fixed else rows.require((self.variable, 0))
        half = np.full(len(at), (self.eps or STEP * variable.sd) / 2)
        if variable.low > 0 and self.eps is None:
            # A skewed positive variable has values far smaller than its spread, where a logarithm bends fast.
            half = np.where(at > 0, np.minimum(half, 1e-3 * at), half)
        # A variable that is never negative is not nudged below zero.
        low = np.where((variable.low >= 0) & (at >= 0) & (at <= half), at, at - half)
        worlds = [World(fixed | {self.variable: values}) for values in (low, at + half)]
        relative_outcome, relative_variable = SLOPES[self.slope]
        if relative_outcome and self.over.total:
            raise QueryError(
                "Percentage changes cannot be added up. For totals, ask for the change per unit or per 1%."
            )
        safe = Baseline("Ask for the plain slope, the change per unit.")
        measure = (
            Measure(lambda a, b: (b - a) / safe((a + b) / 2), False)
            if relative_outcome
            else Measure(lambda a, b: b - a)
        )
        return Job(subject.fit, target, rows, worlds, measure, (at if relative_variable else 1.0) / (at + half - low))

    def carried_job(self, subject: Subject, target: Target, rows: Population, grid: Mapping[str, Floats]) -> Job:
        """A row answers to earlier rows' nudges as well as to its own, so all are nudged by one amount or one share."""
        job, fixed = self.job(subject, target, rows, grid), self.fixed(rows, grid)
        variable = variable_of(subject.model, self.variable)
        relative = SLOPES[self.slope][1]
        at = fixed[self.variable] if self.variable in fixed else rows.require((self.variable, 0))

        def nudged(step: float) -> Job:
            # A variable that is never negative is not nudged below zero.
            down = 0.0 if not relative and variable.low >= 0 and 0 <= at.min() <= step / 2 else step / 2
            sides = (at + shift * (at if relative else 1.0) for shift in (-down, step - down))
            return carried(replace(job, worlds=[World(fixed | {self.variable: s}) for s in sides], factor=1 / step))

        fine = min(STEP * variable.sd, 1e-3 * variable.low if variable.low > 0 else np.inf)
        found = nudged(STEP if relative else self.eps or fine)
        if isinstance(found, Walk) and found.jumps and self.eps is None:
            return nudged(WIDE_SHARE if relative else WIDE_STEP * variable.sd)
        return found
