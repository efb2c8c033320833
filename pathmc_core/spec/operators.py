"""The operators and functions of expressions: how each is computed, typed and read aloud."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any

# How tightly each kind of operator holds its operands.
CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)


@dataclass(frozen=True)
class Operator:
    """`compute` takes the array module, then the operands. An arity of None means one or more."""

    compute: Callable[..., Any]
    arity: int | None
    words: str
    binding: int = ATOM
    # Arithmetic counts true as 1, where NumPy would add two truths to one.
    arithmetic: bool = True


def _arithmetic(function: Callable[[Any, Any], Any], words: str, binding: int) -> Operator:
    return Operator(lambda xp, a, b: function(a, b), 2, words, binding)


def _comparison(function: str, words: str) -> Operator:
    return Operator(lambda xp, a, b: getattr(xp, function)(a, b), 2, words, COMPARISON, arithmetic=False)


FUNCTIONS = {
    "log": Operator(lambda xp, a: xp.log(a), 1, "the logarithm of {}"),
    "exp": Operator(lambda xp, a: xp.exp(a), 1, "the exponential of {}"),
    "sqrt": Operator(lambda xp, a: xp.sqrt(a), 1, "the square root of {}"),
    "abs": Operator(lambda xp, a: xp.abs(a), 1, "the absolute value of {}"),
    "min": Operator(lambda xp, *values: reduce(xp.minimum, values), None, "the least of {}"),
    "max": Operator(lambda xp, *values: reduce(xp.maximum, values), None, "the greatest of {}"),
    "mean": Operator(lambda xp, *values: reduce(operator.add, values) / len(values), None, "the mean of {}"),
    "sum": Operator(lambda xp, *values: reduce(operator.add, values), None, "the sum of {}"),
    "where": Operator(
        lambda xp, c, a, b: xp.where(xp.not_equal(c, 0), a, b), 3, "if {}, {}, otherwise {}", arithmetic=False
    ),
}

OPERATORS = {
    "+": _arithmetic(operator.add, "{} plus {}", SUM),
    "-": _arithmetic(operator.sub, "{} minus {}", SUM),
    "*": _arithmetic(operator.mul, "{} times {}", PRODUCT),
    "/": _arithmetic(operator.truediv, "{} divided by {}", PRODUCT),
    "**": _arithmetic(operator.pow, "{} to the power {}", POWER),
    "neg": Operator(lambda xp, a: -a, 1, "minus {}", SIGN),
    "<": _comparison("less", "{} is below {}"),
    "<=": _comparison("less_equal", "{} is at most {}"),
    ">": _comparison("greater", "{} is above {}"),
    ">=": _comparison("greater_equal", "{} is at least {}"),
    "==": _comparison("equal", "{} is {}"),
    "!=": _comparison("not_equal", "{} is not {}"),
    "and": Operator(lambda xp, a, b: xp.not_equal(a, 0) & xp.not_equal(b, 0), 2, "{} and {}", AND),
    "or": Operator(lambda xp, a, b: xp.not_equal(a, 0) | xp.not_equal(b, 0), 2, "{} or {}", OR),
    "not": Operator(lambda xp, a: xp.equal(a, 0), 1, "it is not true that {}", NOT),
    **FUNCTIONS,
}
