"""What changes when a variable is set to one value in place of another."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from pathmc_core.engine.jobs import Job, Measure
from pathmc_core.engine.population import Population, variable_of
from pathmc_core.engine.subject import Subject
from pathmc_core.engine.values import Value
from pathmc_core.engine.worlds import Target, World
from pathmc_core.errors import QueryError, listed, unknown
from pathmc_core.model.build import Model
from pathmc_core.model.notice import Note, Notice
from pathmc_core.model.ops import Array
from pathmc_core.questions.interpret import Interpretation
from pathmc_core.stats.arrays import Floats
from pathmc_core.trust.judge import Reach
from pathmc_core.trust.yardsticks import Units


@dataclass
class Baseline:
    """Passes on divisors as long as all that it has seen lie on one side of zero."""

    advice: str
    signs: set[bool] = field(default_factory=set)

    def __call__(self, values: Array) -> Array:
        low, high = values.min(), values.max()
        self.signs |= {bool(low > 0), bool(high >= 0)}
        if len(self.signs) > 1:
            raise QueryError(
                f"The baseline can be zero, or on either side of it, so a ratio has no meaning. {self.advice}"
            )
        return values


# Each takes the two means and a guard for the divisor, and says whether it is applied after averaging.
COMPARISONS: dict[str, tuple[Callable[[Array, Array, Baseline], Array], bool]] = {
    "diff": (lambda low, high, _: high - low, True),
    "ratio": (lambda low, high, safe: high / safe(low), False),
    "lift": (lambda low, high, safe: high / safe(low) - 1, False),
    "ratio_of_means": (lambda low, high, safe: high / safe(low), True),
    "lift_of_means": (lambda low, high, safe: high / safe(low) - 1, True),
}


def default_values(model: Model, name: str) -> tuple[Value, Value]:
    """A two-level variable's levels, and otherwise 0 and 1."""
    variable = variable_of(model, name)
    if len(variable.levels) == 2:
        return variable.levels[0], variable.levels[1]
    if variable.kind == "labels":
        raise QueryError(f"Say which two values of '{name}' to compare. It has {listed(variable.levels)}.")
    return 0.0, 1.0


class Varying(Interpretation, frozen=True, kw_only=True):
    """A question about changing one variable."""

    variable: str

    @property
    def treatments(self) -> list[str]:
        return list(dict.fromkeys([self.variable, *self.set, *self.over.grid]))

    def held_mediators(self, subject: Subject, target: Target) -> tuple[str, ...]:
        dag = subject.dag
        between = dag.descendants([self.variable] if self.variable in dag.graph else []) & dag.ancestors(
            target.outcomes(subject.model)
        )
        return tuple(name for name in self.treatments[1:] if name in between)

    def notices(self, subject: Subject, target: Target) -> list[Notice]:
        held = self.held_mediators(subject, target)
        return [Notice(Note("controlled_direct", mediators=held))] if held else []


class Contrast(Varying, tag="contrast", frozen=True, kw_only=True):
    values: tuple[Value, Value]
    comparison: str = "diff"

    follows_periods: ClassVar[bool] = True

    def reach(self, model: Model) -> Reach:
        return Reach({**super().reach(model).values, self.variable: self.values}, [self.values])

    def units(self, model: Model) -> Units:
        return Units() if self.comparison == "diff" else Units(None)

    def job(self, subject: Subject, target: Target, rows: Population, grid: Mapping[str, Floats]) -> Job:
        if self.comparison not in COMPARISONS:
            raise QueryError(unknown("comparison", self.comparison, COMPARISONS))
        if self.variable in self.set or self.variable in grid:
            raise QueryError(f"'{self.variable}' is what is compared, so it cannot also be held at a value.")
        compute, of_averages = COMPARISONS[self.comparison]
        if self.over.total and not of_averages:
            raise QueryError(f"Ratios cannot be added up. For totals, ask for {self.comparison}_of_means.")
        safe = Baseline("Ask for the difference" + ("." if of_averages else ", or for the ratio of the averages."))
        fixed = self.fixed(rows, grid)
        worlds = [World(fixed | {self.variable: rows.stored(self.variable, value)}) for value in self.values]
        return Job(subject.fit, target, rows, worlds, Measure(lambda low, high: compute(low, high, safe), of_averages))
