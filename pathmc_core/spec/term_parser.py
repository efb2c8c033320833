"""Tokens to one term of an equation: a product of factors, with its label or fixed coefficient."""

from itertools import combinations

from pathmc_core.errors import Span, SpecError
from pathmc_core.spec.factor_parser import read_factor
from pathmc_core.spec.functions import TERM_FUNCTIONS
from pathmc_core.spec.inspect import factor_text, term_text
from pathmc_core.spec.nodes import Call, Factor, Name, Term
from pathmc_core.spec.tokens import Cursor, Token, mistake, value_text


def read_term(cursor: Cursor, text: str) -> Term:
    """The next term. An intercept is a term of no factors, fixed at 1 to keep it and at 0 to drop it."""
    first = cursor.peek()
    sign = -1.0 if cursor.accept("-") else 1.0
    label = None
    fixed = None
    if cursor.peek().word == "(":
        raise mistake(
            "Brackets cannot group terms. Write each term out. For a random effect such as (1 | store), "
            "name the unit column of a panel instead.",
            cursor.peek().span,
        )
    if cursor.peek().kind == "number" and cursor.peek(1).kind != "name":
        fixed = sign * cursor.number()
        if not cursor.accept("*"):
            return _intercept(fixed, cursor.since(first))
    elif cursor.peek().is_name and cursor.peek(1).word == "*":
        label = cursor.take().value
        cursor.take()
    if cursor.peek().kind == "number" and cursor.peek(1).kind != "name" and (label or fixed is not None):
        raise _number_after_star(cursor, first, label)
    factors = _read_product(cursor, text)
    term = Term(factors, label, fixed, cursor.since(first))
    if cursor.peek().word in ("*", "^", "**"):
        raise _arithmetic(cursor, text, first, term)
    if sign < 0 and fixed is None:
        raise mistake(
            f"A term cannot be subtracted. Add it with +, and its coefficient may come out negative; "
            f"to fix that at -1, write -1*{term_text(term)}.",
            first.span,
            "+",
        )
    _check(term)
    return term


def _intercept(number: float, span: Span) -> Term:
    if number not in (1, 0, -1):
        raise mistake("A number alone must be 1 (an intercept) or 0 (none). To fix a coefficient, write 0.5*x.", span)
    return Term((), fixed=float(number == 1), span=span)


def _read_product(cursor: Cursor, text: str) -> tuple[Factor, ...]:
    factors = [read_factor(cursor, text)]
    while cursor.accept(":"):
        factors.append(read_factor(cursor, text))
    return tuple(factors)


def _number_after_star(cursor: Cursor, first: Token, label: str | None) -> SpecError:
    number = cursor.number()
    if number == 1 or label is None:
        return mistake("An intercept cannot be labelled or fixed. Write 1, or 0 for none.", cursor.since(first), "1")
    fix = f"{value_text(-number if first.word == '-' else number)}*{factor_text(Name(label))}"
    return mistake(f"A fixed coefficient goes before its variable: {fix}.", cursor.since(first), fix)


def _arithmetic(cursor: Cursor, text: str, first: Token, term: Term) -> SpecError:
    """The error for `x^2`, `log(x)*z` or `x*z*w`."""
    if cursor.accept("^", "**"):
        squared = cursor.take().value == "2"
        base = term.factors[-1]
        fix = f"square({factor_text(base)})" if squared else None
        advice = f"Write {fix}." if fix else f"For a curve of any shape, write hsgp({factor_text(base)})."
        return mistake(f"Terms have no powers. {advice}", Span(base.span.start, cursor.since(first).end), fix)
    parts = [*([factor_text(Name(term.label))] if term.label else []), term_text(term)]
    while cursor.accept("*"):
        parts.append(term_text(Term(_read_product(cursor, text))))
    message = "A * only attaches a label or a number to a term. An interaction is written with a colon"
    if len(parts) > 4 or term.fixed is not None:
        return mistake(f"{message}.", cursor.since(first))
    fix = " + ".join(":".join(some) for size in range(len(parts)) for some in combinations(parts, size + 1))
    return mistake(f"{message}: {fix}.", cursor.since(first), fix)


def _check(term: Term) -> None:
    if term.label == "NA":
        raise mistake("Coefficients are free unless fixed, so NA* is not needed.", term.span, term_text(term))
    if len(set(term.factors)) < len(term.factors):
        fix = f"square({factor_text(term.factors[0])})" if len(term.factors) == 2 else None
        raise mistake("A variable cannot interact with itself. Use square(...).", term.span, fix)
    for call in (factor for factor in term.factors if isinstance(factor, Call)):
        function = TERM_FUNCTIONS[call.function]
        if function.role == "alone" and len(term.factors) > 1:
            raise mistake(f"{call.function}(...) cannot be in an interaction. Make it a term of its own.", term.span)
        if not function.labelled and (term.label is not None or term.fixed is not None):
            raise mistake(
                f"{call.function}(...) has no single coefficient to label or fix. Remove what stands before the *.",
                term.span,
                term_text(term),
            )
