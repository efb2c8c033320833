"""What the outcome is expected to be."""

from collections.abc import Mapping
from typing import ClassVar

from pathmc_core.engine.jobs import Job
from pathmc_core.engine.population import Population
from pathmc_core.engine.subject import Subject
from pathmc_core.engine.worlds import Target, World
from pathmc_core.questions.interpret import Interpretation
from pathmc_core.stats.arrays import Floats


class Prediction(Interpretation, tag="prediction", frozen=True, kw_only=True):
    # Whether the grid's variables are set, so that what they cause follows, or only read by the outcome's equation.
    intervene: bool = False

    follows_periods: ClassVar[bool] = True

    @property
    def treatments(self) -> list[str]:
        return list(dict.fromkeys([*self.set, *(self.over.grid if self.intervene else ())]))

    def job(self, subject: Subject, target: Target, rows: Population, grid: Mapping[str, Floats]) -> Job:
        if self.intervene:
            return Job(subject.fit, target, rows, [World(self.fixed(rows, grid))])
        rows = rows.holding({(name, 0): values for name, values in grid.items()})
        fixed = {name: values for name, values in self.fixed(rows, {}).items() if name not in grid}
        return Job(subject.fit, target, rows, [World(fixed, kept=frozenset(grid))])
