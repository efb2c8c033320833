"""How a value depends on the noise of recomputed variables, which decides what must be integrated."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from operator import add, mul

from pathmc_core.model.ops import Key
from pathmc_core.model.predictor import Predictor
from pathmc_core.model.terms.base import Factor
from pathmc_core.spec.expression import Apply, Expression, Reference


@dataclass(frozen=True)
class Dependence:
    sources: frozenset[Hashable] = frozenset()
    # Sources in which the value is no straight line, so that their mean will not do.
    bent: frozenset[Hashable] = frozenset()
    # Sources that are multiplied by others.
    crossed: frozenset[Hashable] = frozenset()

    def __add__(self, other: "Dependence") -> "Dependence":
        return Dependence(self.sources | other.sources, self.bent | other.bent, self.crossed | other.crossed)

    def __mul__(self, other: "Dependence") -> "Dependence":
        both = self + other
        crossed = both.sources if self.sources and other.sources else both.crossed
        return Dependence(both.sources, both.bent | (self.sources & other.sources), crossed)

    def curved(self) -> "Dependence":
        return Dependence(self.sources, self.sources, self.crossed)


def total(parts: Iterable[Dependence]) -> Dependence:
    return reduce(add, parts, Dependence())


def of_predictor(predictor: Predictor, read: Mapping[Key, Dependence]) -> Dependence:
    def of_factor(factor: Factor) -> Dependence:
        inner = total(read[key] for key in factor.keys)
        return inner if factor.affine else inner.curved()

    terms = [reduce(mul, map(of_factor, term.factors), Dependence()) for term in predictor.terms]
    return total([*terms, *(read[effect.slope] for effect in predictor.units if effect.slope)])


def of_expression(expression: Expression, read: Mapping[Key, Dependence]) -> Dependence:
    if not isinstance(expression, Apply):
        return read[expression.name, expression.lag] if isinstance(expression, Reference) else Dependence()
    operands = [of_expression(operand, read) for operand in expression.operands]
    if expression.operator in ("*", "/"):
        return operands[0] * (operands[1] if expression.operator == "*" else operands[1].curved())
    return total(operands) if expression.operator in ("+", "-", "neg", "sum", "mean") else total(operands).curved()
