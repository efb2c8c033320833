"""An outcome's equation with its mediators substituted away, which is what an adjustment model regresses on.

Sums, products and squares are multiplied out, so the regression keeps the shape of the structural model. Where a
link or another transform bends a mediator's path, the treatment gets a smooth curve.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

import pandas as pd

from pathmc_core.data.kinds import is_code
from pathmc_core.model.build import Model
from pathmc_core.model.terms.assemble import stands_for
from pathmc_core.spec.functions import TERM_FUNCTIONS
from pathmc_core.spec.inspect import factor_text, term_key, term_text, variables
from pathmc_core.spec.nodes import Call, Equation, Factor, Name, Term
from pathmc_core.spec.tokens import quote_name

# A product of factors, in the order of their text, in which a factor may repeat. The empty one is a constant.
type Product = tuple[Factor, ...]


@dataclass
class ReducedForm:
    model: Model
    treatment: str
    outcome: str
    adjusted_for: frozenset[str]
    # After `spec`: the terms whose coefficients mean what they did, by part, and whether that is all of them.
    unchanged: dict[str, list[Term]] = field(default_factory=dict)
    is_same: bool = True
    _bent: bool = False
    _expanded: dict[str, list[Product]] = field(default_factory=dict)

    def spec(self) -> str:
        return "\n".join(self._line(each) for each in self.model.spec.equations if each.outcome == self.outcome)

    def _line(self, equation: Equation) -> str:
        left = quote_name(self.outcome) if equation.part == "mean" else f"gate({quote_name(self.outcome)})"
        if not equation.terms and equation.part == "gate":
            return f"{left} ~ 1"
        kept = {self.treatment, *self.adjusted_for}
        terms = [Term(self._powers(each)) for term in equation.terms for each in self._multiplied_out(term) if each]
        terms = [term for term in terms if all(lag or name in kept for name, lag in variables(term))]
        alone = {variables(term)[0] for term in terms if len(term.factors) == 1}
        # A name outside the diagram is an earlier value, which the adjustment set spells "lag(x)".
        lacking = [name for name in (self.treatment, *sorted(self.adjusted_for)) if (name, 0) not in alone]
        texts = [self._text(Term((Name(name),))) if name in self.model.dag.graph else name for name in lacking]
        unchanged = self.unchanged[equation.part] = self._unchanged(equation, kept, lacking)
        stated = {term_key(term): term for term in unchanged if self._is_stated(term)}
        texts += [_as_written(stated[key]) if (key := term_key(term)) in stated else self._text(term) for term in terms]
        is_same = not lacking and len(unchanged) == len(equation.terms)
        self.is_same &= is_same
        texts = ["0", *texts] if is_same and not equation.intercept else texts
        curve = f"hsgp({quote_name(self.treatment)}"
        values = self.model.sample.values[self.treatment, 0]
        if self._bent and not self._is_category(Name(self.treatment)) and not any(t.startswith(curve) for t in texts):
            texts += [f"{curve})"] if len(pd.unique(values)) > 2 else []
        return f"{left} ~ {' + '.join(dict.fromkeys(texts))}"

    def _unchanged(self, equation: Equation, kept: set[str], added: list[str]) -> list[Term]:
        """The terms to which no mediator, no added variable and no omitted one hands on a share of its effect."""
        dag = self.model.dag
        moved = dag.descendants([self.treatment]) - {self.treatment}
        names = {term: {name for name, lag in variables(term) if not lag} for term in equation.terms}
        mediators = dag.ancestors(set().union(*names.values()) & moved) & moved
        handing_on = [term for term, each in names.items() if each & moved]
        handing_on += [term for each in self.model.spec.equations if each.outcome in mediators for term in each.terms]
        touched = {key for term in handing_on for key in variables(term)}
        touched |= {(name, 0) for name in (*dag.ancestors(mediators), *added)}
        found = [term for term, each in names.items() if each <= kept and touched.isdisjoint(variables(term))]
        if not equation.intercept and (added or len(found) < len(names)):
            return []
        # The adjustment set vouches for the treatment's coefficient alone, once another cause is left out.
        omits = any(not each <= kept | moved for each in names.values())
        return [term for term in found if self.treatment in names[term]] if omits else found

    def _is_stated(self, term: Term) -> bool:
        """Whether the analyst said something of its coefficient: a value, an equality or a prior."""
        every = (other for each in self.model.spec.equations for other in each.terms)
        is_shared = term.label is not None and sum(other.label == term.label for other in every) > 1
        named = (name.partition(" ~ ")[2].partition("[")[0] or name for name in self.model.recipe.priors)
        return term.fixed is not None or is_shared or not {term.label, term_text(term)}.isdisjoint(named)

    def _text(self, term: Term) -> str:
        """Each variable stays what it was in the structural model, be that categories or a number."""
        (factor, *others) = term.factors
        text = term_text(term)
        variable = self.model.sample.variables.get(factor.name) if isinstance(factor, Name) and not others else None
        if variable is None or variable.kind != "number":
            return text
        if variable.is_category:
            return f"C({text})"
        return f"{quote_name(f'{variable.name}_slope')}*{text}" if is_code(self.model.frame[variable.name]) else text

    def _multiplied_out(self, term: Term) -> list[Product]:
        products = product(*(self._of_factor(factor) for factor in term.factors))
        return list(dict.fromkeys(tuple(sorted(sum(parts, ()), key=factor_text)) for parts in products))

    def _of_factor(self, factor: Factor) -> list[Product]:
        dag = self.model.dag
        moved = dag.descendants([self.treatment]) - {self.treatment}
        mediators = [name for name, lag in variables(factor) if not lag and name in moved]
        if not mediators:
            return [(factor,)]
        if isinstance(factor, Call) and factor.function == "square":
            return self._multiplied_out(Term(factor.arguments * 2))
        self._bent |= isinstance(factor, Call)
        return [each for name in mediators for each in self._of_mediator(name)]

    def _of_mediator(self, name: str) -> list[Product]:
        if name not in self._expanded:
            self._bent |= self.model.nodes[name].family.link != "identity"
            terms = [term for each in self.model.spec.equations if each.outcome == name for term in each.terms]
            self._expanded[name] = [
                (),
                *(each for term in terms for plain in _plain(term) for each in self._multiplied_out(plain)),
            ]
        return self._expanded[name]

    def _is_category(self, factor: Factor) -> bool:
        """Whether multiplying it by itself gives nothing new."""
        if isinstance(factor, Call):
            return TERM_FUNCTIONS[factor.function].role != "transform"
        variable = self.model.sample.variables.get(factor.name)
        return variable is not None and (variable.is_category or len(variable.levels) == 2)

    def _powers(self, factors: Product) -> tuple[Factor, ...]:
        found = []
        for factor, power in Counter(factors).items():
            # The binary digits of the power: x cubed is x:square(x).
            for digit in reversed(f"{1 if self._is_category(factor) else power:b}"):
                found += [factor] * int(digit)
                factor = Call("square", (factor,))  # noqa: PLW2901
        return tuple(found)


def _as_written(term: Term) -> str:
    before = quote_name(term.label) if term.label else None if term.fixed is None else repr(term.fixed)
    return f"{before}*{term_text(term)}" if before else term_text(term)


def _plain(term: Term) -> Iterator[Term]:
    """A mediator's term in a form that can be multiplied by others."""
    first = term.factors[0]
    if isinstance(first, Call) and stands_for(term, "moderation"):
        yield from (Term((first.arguments[0], moderator)) for moderator in first.arguments[1:])
    if isinstance(first, Call) and TERM_FUNCTIONS[first.function].role == "alone":
        yield from (Term((argument,)) for argument in first.arguments)
    else:
        yield term
