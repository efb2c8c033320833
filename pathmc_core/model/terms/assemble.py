"""An equation's parsed terms, made into terms over the fitted rows."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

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
    column = Column(node.name, setting.lag)
    variable = setting.sample.variables.get(node.name)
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
        if not stands_for(term, "trials"):
            yield from _without_overlap(term, present, setting)


def _without_overlap(term: nodes.Term, present: set[frozenset[str]], setting: Setting) -> Iterator[Term]:
    """The term, after any margin that it needs in order to repeat nothing in `present`, to which it adds its span.

    A category that keeps all its levels also spans the term without it. So the cells of a:b span a, b and the
    intercept, and beside an intercept they are written as a, and then b within a.
    """
    made = _term(term, present, setting)
    coded = () if made.shrunk else zip(term.factors, made.factors, strict=False)
    full = [node for node, factor in coded if isinstance(factor, Category) and factor.labels == factor.levels]
    left_out = (some for count in range(1, len(full) + 1) for some in combinations(full, count))
    spanned = {_margin(_without(term, *some)) for some in left_out}
    if spanned & present:
        margin = nodes.Term(_without(term, full[-1]), span=term.span)
        yield from _without_overlap(margin, present, setting)
        present.add(_margin(margin.factors))
        yield from _without_overlap(term, present, setting)
    else:
        present.update(spanned)
        yield made


def _term(term: nodes.Term, present: set[frozenset[str]], setting: Setting) -> Term:
    factors = tuple(_factors(term, present, replace(setting, term=term_text(term))))
    fixed = 1.0 if stands_for(term, "exposure") else term.fixed
    indicator = all(_indicates(f, setting) for f in factors)
    function = first.function if isinstance(first := term.factors[0], nodes.Call) else None
    made = Term(term_text(term), factors, term.label, fixed, indicator, function=function)
    if (term.label or fixed is not None) and (made.width > 1 or made.shrunk):
        raise refusal(term, f"{made.text} has {made.width} coefficients, so one label or value cannot stand for it.")
    return made


def _without(term: nodes.Term, *left_out: nodes.Factor) -> tuple[nodes.Factor, ...]:
    return tuple(node for node in term.factors if all(node is not other for other in left_out))


def _margin(factors: tuple[nodes.Factor, ...]) -> frozenset[str]:
    """What a term is made of, with C(g) and g alike."""
    bare = (f.arguments[0] if isinstance(f, nodes.Call) and f.function == "C" else f for f in factors)
    return frozenset(map(factor_text, bare))


def _factors(term: nodes.Term, present: set[frozenset[str]], setting: Setting) -> Iterator[Factor]:
    for node in term.factors:
        rest = _margin(_without(term, node))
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
