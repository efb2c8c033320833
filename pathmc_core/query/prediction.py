"""What the outcome is expected to be."""

from collections.abc import Mapping

from pathmc_core.query.engine import Job
from pathmc_core.query.interpret import Interpretation
from pathmc_core.query.population import Population
from pathmc_core.query.subject import Subject
from pathmc_core.query.worlds import Target, World
from pathmc_core.stats.arrays import Floats


class Prediction(Interpretation, frozen=True, kw_only=True):
    # Whether the grid's variables are set, so that what they cause follows, or only read by the outcome's equation.
    intervene: bool = False

    @property
    def treatments(self) -> list[str]:
        return list(dict.fromkeys([*self.set, *(self.over.grid if self.intervene else ())]))

    def job(self, subject: Subject, target: Target, rows: Population, grid: Mapping[str, Floats]) -> Job:
        if not self.intervene:
            rows, grid = rows.holding({(name, 0): values for name, values in grid.items()}), {}
        return Job(subject.fit, target, rows, [World(self.fixed(rows, grid))])
