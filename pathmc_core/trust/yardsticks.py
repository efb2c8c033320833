"""What the data say that an answer can be, and what in a model may carry it beyond that."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pathmc_core.engine.worlds import Target
from pathmc_core.model.build import Model
from pathmc_core.model.tails import long_tailed, raw_amounts
from pathmc_core.spec.expression import evaluate, references
from pathmc_core.spec.inspect import factor_text, variables
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import HDI_PROB
from pathmc_core.trust.plausibility import Suspects, Yardstick, require_plausible

# In the widths of its range in the data, how far out a value is when a refusal blames it.
BLAMED_STRETCH = 2.0


@dataclass(frozen=True)
class Units:
    """How many of the answer's units one of the outcome's makes, typically and at most. None if it has none."""

    typical: float | None = 1.0
    most: float = 1.0


@dataclass(frozen=True, eq=False)
class Plausible:
    """Passes on draws of the target, unless they are no answer."""

    model: Model
    target: Target
    # Each variable that the question reads or sets, with its values there.
    asked: Sequence[tuple[str, Floats]] = ()
    units: Units = Units()
    over_time: bool = False

    def __call__(self, draws: Floats) -> Floats:
        require_plausible(draws, self._yardstick, HDI_PROB, self.target.name or str(self.target.expression), self._why)
        return draws

    @cached_property
    def _exponentials(self) -> list[str]:
        outcomes = self.model.nodes
        upstream = outcomes if self.over_time else self.model.dag.ancestors(self.target.outcomes(self.model))
        return [name for name, each in outcomes.items() if name in upstream and each.family.link == "log"]

    @cached_property
    def _stretches(self) -> Mapping[str, float]:
        """How many times its range in the data each variable spans. A straight line would grow as much."""
        found: dict[str, float] = {}
        for name, values in self.asked:
            seen = self.model.sample.variables.get(name)
            if seen and seen.kind != "labels" and seen.high > seen.low and values.dtype != object:
                span = max(np.nanmax(values), seen.high) - min(np.nanmin(values), seen.low)
                found[name] = max(found.get(name, 1.0), float(span) / (seen.high - seen.low))
        return found

    @cached_property
    def _yardstick(self) -> Yardstick:
        if self.units.typical is None or (seen := self._seen()) is None:
            return Yardstick()
        spread, largest = seen
        if not self._exponentials:
            return Yardstick(spread * self.units.typical)
        stretch = max(self._stretches.values(), default=1.0)
        return Yardstick(spread * self.units.typical, largest * self.units.most * stretch)

    def _seen(self) -> tuple[float, float] | None:
        """The target's standard deviation and largest size in the data, if it is measured."""
        sample = self.model.sample
        target = self.target
        if (aspect := target.aspect(self.model)) and aspect.is_chance:
            return 0.5, 1.0
        if not all((each.name, each.lag) in sample.values for each in references(target.expression)):
            return None
        if target.name:
            variable = sample.variables[target.name]
            return variable.sd, max(abs(variable.low), abs(variable.high))
        with np.errstate(all="ignore"):
            values = evaluate(
                target.expression, lambda name, lag: sample.variables[name].decode(sample.values[name, lag])
            )
        values = np.asarray(values, float)[np.isfinite(values)]
        return (float(values.std()), float(np.abs(values).max())) if values.any() else None

    def _why(self) -> Suspects:
        model, names = self.model, self._exponentials
        raw = [variables(each)[0] for name in names for each in raw_amounts(model.spec, name, model.sample)]
        return Suspects(
            tuple(names),
            _once(factor_text(each) for name in names for each in long_tailed(model.spec, name, model.sample)),
            _once(name for name, lag in raw if self.over_time and lag and name in names),
            _once(name for name, stretch in self._stretches.items() if stretch > BLAMED_STRETCH),
        )


def _once(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))
