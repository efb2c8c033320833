"""One period of a scenario, written once for NumPy arrays and for PyTensor variables."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pathmc_core.decisions.policy.scenario import Scenario
from pathmc_core.model.families.base import Family, State
from pathmc_core.model.node import Node
from pathmc_core.model.ops import HISTORY, Array, Key
from pathmc_core.model.predictor import Bound
from pathmc_core.model.walk import Visit, walk
from pathmc_core.spec.expression import Apply, Constant, Expression, Reference, evaluate
from pathmc_core.stats.arrays import Floats

# In place of a lag: marks one of the rule's numbers.
_NUMBER = -2

# Whatever a step reads, by a key, a parameter's name or a place in an equation.
type Slots = dict[Any, Array]
type Draw = Callable[[str, Family, State], Array]


@dataclass(frozen=True, eq=False)
class Step:
    scenario: Scenario
    # By outcome and role. Terms that read nothing simulated are worked out already, for every period and unit.
    predictors: Mapping[str, Mapping[str, Bound]]
    # The rule with its numbers taken out, so that other numbers need no other kernel.
    rule: Expression | None
    rule_numbers: tuple[float, ...]

    @property
    def bounds(self) -> list[Bound]:
        return [bound for roles in self.predictors.values() for bound in roles.values()]

    def numbers(self, draws: slice) -> dict[Hashable, Floats]:
        """All that is known before the run, each as (draws, periods, units, width) or broadcastable to that."""
        return dict(self._numbers({name: value[draws] for name, value in self.scenario.fit.params.items()}))

    def _numbers(self, params: Mapping[str, Floats]) -> Iterator[tuple[Hashable, Floats]]:
        scenario = self.scenario
        moving = [term for bound in self.bounds for term, _ in bound.moving]
        extras = [name for each in scenario.equations.values() if each for name in each.extras.values()]
        for name in (*extras, *(parameter.name for term in moving for parameter in term.parameters)):
            yield name, params[name][:, None, None]
        for bound in self.bounds:
            coefficients = params[bound.name]
            yield (bound.name, None), (coefficients @ bound.design.T).reshape(-1, *scenario.timeline.shape, 1)
            for term, at in bound.moving:
                yield (bound.name, term.text), coefficients[:, None, None, at]
            for effect in bound.units:
                yield effect.name, params[effect.name][:, None, scenario.known[effect.unit][0].astype(np.intp), None]
        for key, table in scenario.known.items():
            yield key, table[None, :, :, None]
        for position, number in enumerate(self.rule_numbers):
            yield (str(position), _NUMBER), np.full((1, 1, 1, 1), number)

    def advance(self, slots: Slots, draw: Draw, xp: Any = np) -> None:
        """Add this period's values to the numbers and the earlier values."""
        visits = (self._visit(name, node, xp) for name, node in self.scenario.equations.items())
        for visit, state in walk(visits, slots, slots):
            name, family = visit.node.name, visit.node.family
            slots[visit.slot] = draw(name, family, state) if name in self.scenario.noisy else family.mean(state)

    def _visit(self, name: str, node: Node | None, xp: Any) -> Visit:
        if node:
            return Visit(
                node, {role: partial(_predictor, each) for role, each in self.predictors[name].items()}, (name, 0)
            )
        rule = self.rule
        assert rule is not None
        return Visit.computed(name, lambda values, _: evaluate(rule, lambda *key: values[key], xp) * np.float64(1))

    def carry(self, slots: Slots) -> dict[Key, Array]:
        """The earlier values, as the next period sees them."""
        return {(name, lag): slots[name, lag - 1] for name, lag in self.scenario.carried}


def _predictor(bound: Bound, values: Mapping[Any, Array], params: Mapping[Any, Array]) -> Array:
    total = params[bound.name, None]
    for effect in bound.units:
        total = total + params[effect.name] * effect.multiplier(values)
    for term, _ in bound.moving:
        total = total + term.contribution(values, params, params[bound.name, term.text])
    return total


def make_step(scenario: Scenario) -> Step:
    values = {key: table.ravel() for key, table in scenario.known.items()}
    varying = {key for key in scenario.keys if key[0] in scenario.equations or key[1] == HISTORY}
    rows = int(np.prod(scenario.timeline.shape))
    predictors = {
        name: {role: predictor.bind(values, rows, varying) for role, predictor in outcome.predictors.items()}
        for name, outcome in scenario.equations.items()
        if outcome
    }
    numbers: list[float] = []
    rule = None if scenario.rule is None else _without_numbers(scenario.rule, numbers)
    return Step(scenario, predictors, rule, tuple(numbers))


def _without_numbers(expression: Expression, numbers: list[float]) -> Expression:
    if isinstance(expression, Constant):
        numbers.append(float(expression.value))
        return Reference(str(len(numbers) - 1), _NUMBER)
    if isinstance(expression, Apply):
        return replace(expression, operands=tuple(_without_numbers(each, numbers) for each in expression.operands))
    return expression
