"""An equation's parsed terms, made into terms over the fitted rows."""

from collections.abc import Iterator
from dataclasses import replace

from pathmc_core.model.terms import MAKERS
from pathmc_core.model.terms.base import Factor, Setting, Term, option, refusal
from pathmc_core.model.terms.category import Category, categorise
from pathmc_core.model.terms.column import Column
from pathmc_core.spec import nodes
from pathmc_core.spec.inspect import factor_text, term_text, variables

INTERCEPT = "1"


def make_factor(node: nodes.Factor, setting: Setting) -> Factor:
    if isinstance(node, nodes.Call):
        return MAKERS[node.function](node, setting)
    column, variable = Column(node.name, setting.lag), setting.sample.variables.get(node.name)
    if variable is None or variable.kind != "labels" or not variable.is_category:
        return column
    return categorise(column, node.name, nodes.Call("C", (node,), span=node.span), setting)


def stands_for(term: nodes.Term, function: str) -> bool:
    first = term.factors[0]
    return isinstance(first, nodes.Call) and first.function == function


def make_terms(equation: nodes.Equation, setting: Setting) -> Iterator[Term]:
    present = {_margin(term.factors) for term in equation.terms if term.fixed is None}
    if equation.intercept:
        present.add(frozenset())
        yield Term(INTERCEPT, indicator=True)
    for term in equation.terms:
        if stands_for(term, "trials"):
            continue
        factors = tuple(_factors(term, present, replace(setting, term=term_text(term))))
        if len(factors) == 1 and isinstance(factors[0], Category):
            present.add(frozenset())
        fixed = 1.0 if stands_for(term, "exposure") else term.fixed
        made = Term(term_text(term), factors, term.label, fixed, all(_indicates(f, setting) for f in factors))
        if (term.label or fixed is not None) and (made.width > 1 or made.shrunk):
            raise refusal(
                term, f"{made.text} has {made.width} coefficients, so one label or value cannot stand for it."
            )
        yield made


def _margin(factors: tuple[nodes.Factor, ...]) -> frozenset[str]:
    """What a term is made of, with C(g) and g alike."""
    bare = (f.arguments[0] if isinstance(f, nodes.Call) and f.function == "C" else f for f in factors)
    return frozenset(map(factor_text, bare))


def _factors(term: nodes.Term, present: set[frozenset[str]], setting: Setting) -> Iterator[Factor]:
    for node in term.factors:
        rest = _margin(tuple(other for other in term.factors if other is not node))
        # As in R: a category leaves out a level only if the term without it is in the equation too.
        yield make_factor(node, replace(setting, contrasts=rest in present or bool(term.label or term.fixed)))
        if isinstance(node, nodes.Call) and (by := option(node, "by")):
            yield make_factor(nodes.Call("C", (by,), span=node.span), replace(setting, contrasts=False))


def _indicates(factor: Factor, setting: Setting) -> bool:
    if isinstance(factor, Column):
        variable = setting.sample.variables.get(factor.name)
        return variable is not None and len(variable.levels) == 2
    return isinstance(factor, Category)


def trials_of(equation: nodes.Equation) -> tuple[str, int] | None:
    return next((variables(term)[0] for term in equation.terms if stands_for(term, "trials")), None)
