"""Runs that are subtracted, and what they must share for that."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from pathmc_core.decisions.policy.scenario import Scenario
from pathmc_core.decisions.policy.simulate import make_runner, monte_carlo_error, reduced
from pathmc_core.engine.population import key_text
from pathmc_core.errors import QueryError, listed
from pathmc_core.stats.arrays import Floats


@dataclass(frozen=True, eq=False)
class Combination:
    """Runs, each with its sign. It keeps them all, so that a later contrast is checked against every one."""

    parts: tuple[tuple[int, Scenario], ...]

    @property
    def first(self) -> Scenario:
        return self.parts[0][1]

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(name for name in self.first.variables if all(name in run.variables for _, run in self.parts))

    def __sub__(self, other: "Combination") -> "Combination":
        for (_, left), (_, right) in product(self.parts, other.parts):
            if difference := next(_differences(left, right), None):
                raise QueryError(
                    f"These results cannot be paired: they differ in {difference}. Run both with the same."
                )
        return Combination((*self.parts, *((-sign, run) for sign, run in other.parts)))

    def error(self, variable: str, weights: Floats | None = None) -> Floats:
        """The Monte Carlo error in each draw, for each period or for their weighted sum.

        No simulation is stored: the runs are repeated on the same noise, and differenced one simulation at a time.
        """

        def reduce(*averages: Floats) -> list[Floats]:
            signed = zip(self.parts, averages, strict=True)
            paths = np.sum([sign * each[:, run.variables.index(variable)] for (sign, run), each in signed], axis=0)
            return [monte_carlo_error(paths if weights is None else weights @ paths)]

        return reduced([make_runner(run) for _, run in self.parts], reduce)[0]


def _differences(left: Scenario, right: Scenario) -> Iterator[str]:
    ours = left.timeline
    theirs = right.timeline
    if ours.period_texts != theirs.period_texts:
        yield "their horizon"
    if ours.unit_texts != theirs.unit_texts or not np.array_equal(ours.weights, theirs.weights):
        yield "their population of units"
    if names := _unequal(left.inputs, right.inputs):
        yield f"their exogenous inputs ({listed(names)})"
    if left.fit is not right.fit and (
        left.fit.model.key != right.fit.model.key or _unequal(left.fit.params, right.fit.params)
    ):
        yield "their posterior"
    if names := sorted(left.fixed.keys() ^ right.fixed.keys()) or _unequal(left.fixed, right.fixed):
        yield f"their fixed interventions ({listed(names)})"
    if left.seed != right.seed:
        yield f"their random seed ({left.seed} and {right.seed})"
    if left.simulations != right.simulations:
        yield f"their simulation count ({left.simulations} and {right.simulations})"
    if keys := _unequal(left.start, right.start):
        yield f"the initial value of {listed(key[0] if key[1] == 1 else key_text(key) for key in keys)}"


def _unequal[K](left: Mapping[K, Floats], right: Mapping[K, Floats]) -> list[K]:
    """Among the keys that both have."""
    return [key for key in left if key in right and not np.array_equal(left[key], right[key], equal_nan=True)]
