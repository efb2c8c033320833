"""Rules in the shape that menus can build, and the thresholds that can be swept."""

from dataclasses import dataclass, replace
from functools import reduce

from pathmc_core.model.ops import Key
from pathmc_core.spec.expression import Apply, Constant, Expression, Reference, walk, where

COMPARISONS = (">", ">=", "<", "<=", "==", "!=")
JOINS = ("and", "or")


@dataclass(frozen=True)
class Condition:
    reads: Key
    comparison: str
    threshold: float

    def expression(self) -> Expression:
        return Apply(self.comparison, (Reference(*self.reads), Constant(self.threshold)))


@dataclass(frozen=True)
class Branch:
    conditions: tuple[Condition, ...]
    value: float
    join: str = "and"

    def test(self) -> Expression:
        return reduce(lambda a, b: Apply(self.join, (a, b)), (each.expression() for each in self.conditions))


@dataclass(frozen=True)
class Menu:
    """The first branch whose conditions hold decides. Without branches, the value is always `otherwise`."""

    branches: tuple[Branch, ...]
    otherwise: float

    def rule(self) -> Expression:
        rule: Expression = Constant(self.otherwise)
        for branch in reversed(self.branches):
            rule = where(branch.test(), branch.value, rule)
        return rule


def as_menu(rule: Expression) -> Menu | None:
    """None for a rule that menus cannot show."""
    branches = []
    while isinstance(rule, Apply) and rule.operator == "where":
        test, then, rule = rule.operands
        join = "or" if isinstance(test, Apply) and test.operator == "or" else "and"
        conditions = [_condition(part) for part in _joined(test, join)]
        value = _number(then)
        if None in conditions or value is None:
            return None
        branches.append(Branch(tuple(filter(None, conditions)), value, join))
    otherwise = _number(rule)
    return None if otherwise is None else Menu(tuple(branches), otherwise)


def _number(node: Expression) -> float | None:
    return float(node.value) if isinstance(node, Constant) and not isinstance(node.value, str) else None


def _joined(test: Expression, join: str) -> list[Expression]:
    if isinstance(test, Apply) and test.operator == join:
        return [part for operand in test.operands for part in _joined(operand, join)]
    return [test]


def _condition(node: Expression) -> Condition | None:
    if not isinstance(node, Apply) or node.operator not in COMPARISONS:
        return None
    read = node.operands[0]
    threshold = _number(node.operands[1])
    if not isinstance(read, Reference) or threshold is None:
        return None
    return Condition((read.name, read.lag), node.operator, threshold)


@dataclass(frozen=True, eq=False)
class Threshold:
    comparison: Expression
    measured: Expression
    number: Constant


def thresholds(rule: Expression) -> list[Threshold]:
    """Each place where something is tested for being above or below a number, in the order written."""
    found = []
    for node in walk(rule):
        if isinstance(node, Apply) and node.operator in COMPARISONS[:4]:
            measured, number = sorted(node.operands, key=lambda operand: isinstance(operand, Constant))
            if isinstance(number, Constant) and not isinstance(measured, Constant):
                found.append(Threshold(node, measured, number))
    return found


def with_threshold(rule: Expression, threshold: Threshold, value: float) -> Expression:
    if rule is threshold.number:
        return Constant(value)
    if isinstance(rule, Apply):
        return replace(rule, operands=tuple(with_threshold(each, threshold, value) for each in rule.operands))
    return rule
