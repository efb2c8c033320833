"""Which `:=` values multiply coefficients along a path on which a product is no effect."""

from collections.abc import Iterator, Mapping
from itertools import product

from pathmc_core.fit.result import Fit
from pathmc_core.model.node import Node
from pathmc_core.model.notice import Note
from pathmc_core.model.terms.base import Term
from pathmc_core.model.terms.category import Category
from pathmc_core.model.terms.column import Column
from pathmc_core.spec.expression import Apply, Expression, references, walk

# A labelled term, with the outcome in whose equation it stands.
type Place = tuple[Node, Term]


def product_faults(fit: Fit) -> dict[str, Note]:
    """For each such name, what lies on its path. A value that builds on one is marked too."""
    places: dict[str, list[Place]] = {}
    for outcome in fit.model.nodes.values():
        for term in (term for term in outcome.terms if term.label):
            places.setdefault(term.label or "", []).append((outcome, term))
    chained = set()
    faults = {}
    for definition in fit.model.spec.definitions:
        name, expression = definition.name, definition.expression
        places[name] = _places_in(expression, places)
        if _multiplies_a_chain(expression, places) or any(each.name in chained for each in references(expression)):
            chained.add(name)
            if fault := next((fault for place in places[name] for fault in _faults(*place, places[name])), None):
                faults[name] = fault
    return faults


def _places_in(expression: Expression, places: Mapping[str, list[Place]]) -> list[Place]:
    return list(dict.fromkeys(place for each in references(expression) for place in places.get(each.name, ())))


def _multiplies_a_chain(expression: Expression, places: Mapping[str, list[Place]]) -> bool:
    products = (node for node in walk(expression) if isinstance(node, Apply) and node.operator == "*")
    pairs = (pair for node in products for pair in product(*(_places_in(side, places) for side in node.operands)))
    return any(_leads_to(a, b) or _leads_to(b, a) for a, b in pairs)


def _leads_to(first: Place, second: Place) -> bool:
    return any(name == first[0].name for name, _ in second[1].keys)


def _faults(outcome: Node, labelled: Term, used: list[Place]) -> Iterator[Note]:
    """An interaction that the value uses is allowed for: that gives a conditional effect, or the index of one."""
    if outcome.family.link != "identity":
        yield Note("link_on_path", outcome=outcome.name, link=outcome.family.link)
    for term in (term for term in outcome.main.terms if labelled.keys and term.keys >= labelled.keys):
        if len({name for name, _ in term.keys}) > 1 and not any(term is other for _, other in used):
            yield Note("interaction_on_path", term=term.text)
        elif not all(isinstance(factor, Column | Category) for factor in term.factors):
            yield Note("transform_on_path", term=term.text)
