"""One expression language for `:=`, data formulas and filters, relative values and policy rules."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from pathmc_core.errors import Span, listed, unknown
from pathmc_core.spec.operators import ATOM, CHOICE, COMPARISON, FUNCTIONS, OPERATORS, POWER, SIGN
from pathmc_core.spec.tokens import mistake, quote_name, value_text

MAX_DEPTH = 100
MAX_NODES = 20_000
TOO_DEEP = f"This formula is nested more than {MAX_DEPTH} deep. Split it up, or write a long sum as sum(a, b, ...)."


def _binary(operator: str, reflected: bool = False) -> Callable[[Expression, object], Apply]:
    def build(self: Expression, other: object) -> Apply:
        operands = (self, as_expression(other))
        return Apply(operator, operands[::-1] if reflected else operands)

    return build


def _unary(operator: str) -> Callable[[Expression], Apply]:
    return lambda self: Apply(operator, (self,))


class Expression:
    """A formula as a tree. Python's operators build larger ones, `==` included: equal trees have equal `str`."""

    depth = size = 1
    # Makes NumPy hand `np.float64(2) * expression` over to the reflected methods.
    __array_ufunc__ = None

    __add__, __radd__ = _binary("+"), _binary("+", reflected=True)
    __sub__, __rsub__ = _binary("-"), _binary("-", reflected=True)
    __mul__, __rmul__ = _binary("*"), _binary("*", reflected=True)
    __truediv__, __rtruediv__ = _binary("/"), _binary("/", reflected=True)
    __pow__, __rpow__ = _binary("**"), _binary("**", reflected=True)
    __and__, __rand__ = _binary("and"), _binary("and", reflected=True)
    __or__, __ror__ = _binary("or"), _binary("or", reflected=True)
    __lt__, __le__, __gt__, __ge__ = _binary("<"), _binary("<="), _binary(">"), _binary(">=")
    __eq__, __ne__ = _binary("=="), _binary("!=")  # type: ignore[assignment]
    __neg__, __invert__, __abs__ = _unary("neg"), _unary("not"), _unary("abs")
    __hash__ = object.__hash__

    def __pos__(self) -> Expression:
        return self

    def __bool__(self) -> bool:
        raise mistake(
            "A rule has no value until it is run, so Python's if, and, or and not cannot use it. "
            "Write where(condition, a, b), and join conditions with &, | and ~.",
            Span(),
        )

    def __str__(self) -> str:
        return expression_text(self)


@dataclass(frozen=True, eq=False)
class Constant(Expression):
    value: float | str


@dataclass(frozen=True, eq=False)
class Reference(Expression):
    """The value of a variable or a label, `lag` periods ago."""

    name: str
    lag: int = 0


@dataclass(frozen=True, eq=False)
class Apply(Expression):
    operator: str
    operands: tuple[Expression, ...]
    depth: int = field(init=False, repr=False)
    size: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.operator not in OPERATORS:
            raise mistake(unknown("function", self.operator, FUNCTIONS), Span())
        arity = OPERATORS[self.operator].arity
        count = len(self.operands)
        if count != (arity or max(count, 1)):
            wanted = {None: "one or more values", 1: "one value"}.get(arity, f"{arity} values")
            raise mistake(f"{self.operator} takes {wanted}, but was given {count}.", Span())
        object.__setattr__(self, "depth", 1 + max(operand.depth for operand in self.operands))
        object.__setattr__(self, "size", 1 + sum(operand.size for operand in self.operands))
        if self.depth > MAX_DEPTH:
            raise mistake(TOO_DEEP, Span())
        if self.size > MAX_NODES:
            raise mistake(f"This formula has more than {MAX_NODES:,} parts. Split it up.", Span())


def as_expression(value: object) -> Expression:
    """An expression as it is; a number or a category's text as a constant."""
    if isinstance(value, Expression):
        return value
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, str):
        return Constant(value)
    if isinstance(value, Real) and math.isfinite(value):
        return Constant(float(value))
    raise mistake(f"A rule cannot use {value!r:.60}. Use a finite number, a text, current(...) or where(...).", Span())


def _reference(name: str, lag: int) -> Reference:
    if not isinstance(name, str) or not name:
        raise mistake('current and previous take the name of a variable, as in current("price").', Span())
    return Reference(name, lag)


def current(name: str) -> Reference:
    """The variable's value in this row or period."""
    return _reference(name, 0)


def previous(name: str) -> Reference:
    """The variable's value one period earlier."""
    return _reference(name, 1)


def where(condition: object, then: object, otherwise: object) -> Apply:
    """`then` where the condition holds, `otherwise` elsewhere."""
    return Apply("where", tuple(map(as_expression, (condition, then, otherwise))))


def walk(expression: Expression) -> Iterator[Expression]:
    """Every node, parents first and left to right."""
    waiting = [expression]
    while waiting:
        yield (node := waiting.pop())
        if isinstance(node, Apply):
            waiting.extend(reversed(node.operands))


def references(expression: Expression) -> tuple[Reference, ...]:
    """What the expression reads, once each, in the order written."""
    return tuple({(node.name, node.lag): node for node in walk(expression) if isinstance(node, Reference)}.values())


def evaluate(expression: Expression, lookup: Callable[[str, int], Any], xp: Any = np) -> Any:
    """The value, given `lookup(name, lag)`. Conditions give booleans; log(-1) and 1/0 give NaN and infinity."""
    if isinstance(expression, Constant):
        return expression.value if isinstance(expression.value, str) else np.float64(expression.value)
    if isinstance(expression, Reference):
        return lookup(expression.name, expression.lag)
    assert isinstance(expression, Apply)
    operator = OPERATORS[expression.operator]
    values = [evaluate(operand, lookup, xp) for operand in expression.operands]
    try:
        with np.errstate(all="ignore"):
            return operator.compute(xp, *(map(_as_number, values) if operator.arithmetic else values))
    except (TypeError, NotImplementedError) as error:
        message = (
            f"{expression_text(expression)} mixes numbers with something that is not a number. "
            'Compare text with text, as in region == "North", and calculate with numbers only.'
        )
        raise mistake(message, Span()) from error


def _as_number(value: Any) -> Any:
    return value if str(getattr(value, "dtype", "")) == "float64" else value * np.float64(1)


def expression_text(expression: Expression) -> str:
    """The text that parses back to this expression."""
    if isinstance(expression, Constant):
        return value_text(expression.value)
    if isinstance(expression, Reference):
        name = quote_name(expression.name)
        return {0: name, 1: f"previous({name})"}.get(expression.lag, f"previous({name}, {expression.lag})")
    assert isinstance(expression, Apply)
    if expression.operator in FUNCTIONS:
        return f"{expression.operator}({', '.join(map(expression_text, expression.operands))})"
    parts = _bracketed(expression, expression_text)
    if len(parts) == 2:
        return f" {expression.operator} ".join(parts)
    return ("-" if expression.operator == "neg" else "not ") + parts[0]


def expression_words(expression: Expression) -> str:
    """The expression read aloud: "if previous stress is above 0.5, 1, otherwise 0"."""
    if isinstance(expression, Constant):
        return value_text(expression.value)
    if isinstance(expression, Reference):
        name = expression.name
        return {0: name, 1: f"previous {name}"}.get(expression.lag, f"{name} {expression.lag} periods ago")
    assert isinstance(expression, Apply)
    operator = OPERATORS[expression.operator]
    parts = _bracketed(expression, expression_words, spoken=True)
    return operator.words.format(*(parts if operator.arity else [listed(parts, len(parts))]))


def _binding(expression: Expression, spoken: bool) -> int:
    if isinstance(expression, Apply):
        if spoken and expression.operator in FUNCTIONS:
            return CHOICE if expression.operator == "where" else COMPARISON + 1
        return OPERATORS[expression.operator].binding
    negative = isinstance(expression, Constant) and value_text(expression.value).startswith("-")
    return SIGN if negative else ATOM


def _bracketed(expression: Apply, write: Callable[[Expression], str], spoken: bool = False) -> list[str]:
    """Each operand written out, in brackets where it would otherwise be read differently."""
    own = OPERATORS[expression.operator].binding
    count = len(expression.operands)
    if expression.operator == "where":
        least = [CHOICE + 1, CHOICE + 1, CHOICE]
    elif expression.operator == "neg":
        # "-2" is one constant, so the negation of the constant 2 keeps its brackets.
        least = [ATOM + 1 if isinstance(expression.operands[0], Constant) else SIGN]
    elif count == 2 and own != ATOM:
        least = [own + (own in (POWER, COMPARISON)), SIGN if own == POWER else own + 1]
    else:
        least = [min(own, SIGN)] * count
    return [
        write(operand) if _binding(operand, spoken) >= needed else f"({write(operand)})"
        for operand, needed in zip(expression.operands, least, strict=True)
    ]
