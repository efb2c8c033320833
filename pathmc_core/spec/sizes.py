"""The trials or the exposure of an outcome, read from the text and written to it."""

from pathmc_core.spec.inspect import calls, variables
from pathmc_core.spec.nodes import Spec, Term
from pathmc_core.spec.parser import parse_spec
from pathmc_core.spec.splice import apply_edits, deletions
from pathmc_core.spec.statements import read_statements
from pathmc_core.spec.tokens import quote_name


def size_of(spec: Spec, outcome: str, function: str) -> str | None:
    """The column inside an outcome's `trials()` or `exposure()`."""
    term = _size_term(spec, outcome, function)
    return variables(term)[0][0] if term else None


def set_size(text: str, outcome: str, function: str, column: str | None) -> str:
    """Add, change or, with no column, remove it. Comments and layout are kept."""
    old = _size_term(parse_spec(text), outcome, function)
    new = f"{function}({quote_name(column)})" if column else ""
    lines = [line for line in read_statements(text).equations if (line.outcome, line.part) == (outcome, "mean")]
    if old is None:
        return f"{text[: lines[-1].span.end]} + {new}{text[lines[-1].span.end :]}" if new and lines else text
    line = next(line for line in lines if old in line.terms)
    if new or len(lines) == len(line.terms) == 1:
        return apply_edits(text, [(old.span, new or "1")])
    return apply_edits(text, deletions(text, line.span, [term.span for term in line.terms], {old.span}))


def _size_term(spec: Spec, outcome: str, function: str) -> Term | None:
    own = (equation for equation in spec.equations if (equation.outcome, equation.part) == (outcome, "mean"))
    terms = (term for equation in own for term in equation.terms)
    return next((term for term in terms if any(call.function == function for call in calls(term))), None)
