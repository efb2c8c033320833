"""A coefficient under a log or logit link, in the terms in which an analyst can state a belief about it."""

from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite, log, log10
from typing import Literal

import numpy as np
from scipy import special

from pathmc_core.engine.population import fitted_rows
from pathmc_core.errors import ModelError, listed
from pathmc_core.model.build import Model
from pathmc_core.model.catalog import Quantity, priors_on_scale
from pathmc_core.model.priors import frozen, prior_between
from pathmc_core.model.recipe import Prior
from pathmc_core.model.terms.base import Term
from pathmc_core.model.terms.column import Log
from pathmc_core.present.words import LEVEL, number, percent, value_text
from pathmc_core.stats.arrays import Floats
from pathmc_core.stats.estimate import HDI_PROB

type Kind = Literal["change", "odds", "level", "chance"]

# For each kind: what is entered, what must hold of it, and the maps to and from the link's scale.
_KINDS: dict[Kind, tuple[str, str, Callable[..., Floats], Callable[..., Floats]]] = {
    "change": ("% change", "above -100%", lambda v: np.log1p(v / 100), lambda b: 100 * np.expm1(b)),
    "odds": ("odds ratio", "above 0", np.log, np.exp),
    "level": ("value", "above 0", np.log, np.exp),
    "chance": ("% chance", "between 0% and 100%", lambda v: special.logit(v / 100), lambda b: 100 * special.expit(b)),
}
# A range wider than this on the link's scale, a factor of 20,000, says nothing that is worth reading.
VAGUE = 10.0


@dataclass(frozen=True)
class PriorScale:
    """A slope is a % change or an odds ratio for a `step` of its term. An intercept is a value or a chance."""

    kind: Kind
    # The mean or the event that is modelled, and the change or the rows that the number is about.
    subject: str
    condition: str
    # The subject's average in the data.
    typical: float
    step: float = 1.0

    @property
    def unit(self) -> str:
        return _KINDS[self.kind][0]

    @property
    def title(self) -> str:
        opening = {"change": "% change in", "odds": "Odds ratio", "level": "Average of", "chance": "% chance"}
        return f"{opening[self.kind]} {self.subject}, {self.condition}"

    def shown(self, coefficients: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return _KINDS[self.kind][3](coefficients * self.step)

    def ends(self, chosen: Prior) -> tuple[float, float] | None:
        """Of the middle 94%, as shown; None if it allows nearly anything."""
        ends = np.array(frozen(chosen).interval(HDI_PROB))
        if np.abs(ends * self.step).max() > 30 * VAGUE:
            return None
        low, high = map(float, self.shown(ends))
        return low, high

    def prior(self, distribution: str, low: float, high: float) -> Prior:
        """The prior on the coefficient whose middle 94% is shown as this range."""
        _, allowed, stored, _ = _KINDS[self.kind]
        with np.errstate(all="ignore"):
            ends = [float(stored(np.float64(end))) / self.step for end in (low, high)]
        if not all(map(isfinite, ends)):
            raise ModelError(f"Both ends of the {self.unit} must be {allowed}.")
        if ends[0] >= ends[1]:
            raise ModelError("The low end must be below the high end.")
        return prior_between(distribution, ends[0], ends[1], HDI_PROB)

    def is_vague(self, chosen: Prior) -> bool:
        return self.ends(chosen) is None or np.ptp(frozen(chosen).interval(HDI_PROB)) * self.step > VAGUE

    def sentence(self, chosen: Prior) -> str:
        """The range, and what it would do to the outcome."""
        if (ends := self.ends(chosen)) is None or self.is_vague(chosen):
            return f"This allows nearly any {self.unit}, and leaves it to the data."
        low, high = map(number, ends)
        shifts = np.array(frozen(chosen).interval(HDI_PROB)) * self.step
        opening = f"Before seeing the data, this gives a {LEVEL} chance that, {self.condition},"
        if self.kind == "change":
            moved = " to ".join(map(number, self.typical * np.exp(shifts)))
            return (
                f"{opening} {self.subject} changes by {low}% to {high}%. "
                f"Its average of {number(self.typical)} would become {moved}."
            )
        if self.kind == "odds":
            moved = " to ".join(map(percent, special.expit(special.logit(self.typical) + shifts)))
            return (
                f"{opening} the odds {self.subject} are multiplied by {low} to {high}. "
                f"The average chance of {percent(self.typical)} would become {moved}."
            )
        if self.kind == "level":
            return f"{opening} {self.subject} averages {low} to {high}."
        return f"{opening} the chance {self.subject} is {low}% to {high}%."


def prior_scale(model: Model, quantity: Quantity) -> PriorScale | None:
    """None where the parameter is in the data's own units already, or is no coefficient."""
    for name, outcome in model.nodes.items():
        for role, predictor in outcome.predictors.items():
            if predictor.text != quantity.predictor or not quantity.term:
                continue
            if (link := outcome.family.links[role]) == "identity":
                return None
            is_log = link == "log"
            (subject, typical) = _subject(model, name, role)
            if quantity.term.factors:
                step, condition = _step(model, quantity, predictor.terms)
                return PriorScale("change" if is_log else "odds", subject, condition, typical, step)
            per = "".join(f", per unit of {t.text}" for t in predictor.terms if t.function == "exposure")
            condition = f"with every number at 0 and every category at its baseline{per}"
            return PriorScale("level" if is_log else "chance", subject, condition, typical)
    return None


def link_remark(model: Model, quantity: Quantity) -> str | None:
    """For a spread that is measured on a link's scale: how to read it."""
    for name, outcome in model.nodes.items():
        own = outcome.family.link != "identity" and quantity.name in priors_on_scale(model, name)
        if own and quantity.name != outcome.extras.get("shape"):
            if outcome.family.link == "log":
                return f"It is on the scale of the logarithm of {name}: 0.1 is about 10%, and 0.7 a doubling."
            return f"It is on the scale of the log-odds of {name}: 0.7 doubles the odds."
    return None


def _subject(model: Model, name: str, role: str) -> tuple[str, float]:
    """What the predictor is the link of, and its average in the data."""
    node = model.nodes[name]
    rows = fitted_rows(model)
    part = node.family.part_behind(role)
    aspect = node.family.aspect(part)
    event = model.event(name)
    seen = aspect.observed(rows.values[name, 0], rows.values[node.trials] if node.trials else None)
    known = ~np.isnan(seen)
    typical = float(np.average(seen[known], weights=rows.by_trials(name, part).weights[known]))
    return f"that {name} is {event}" if event else aspect.words.format(name), typical


def _step(model: Model, quantity: Quantity, terms: tuple[Term, ...]) -> tuple[float, str]:
    """A round change in the term that is of about its own spread, and its words."""
    term = quantity.term
    values = model.sample.values
    assert term is not None
    text = quantity.name.removeprefix(f"{quantity.predictor} ~ ")
    others = [other for other in terms if other is not term and not other.added and other.keys & term.keys]
    held = f", apart from what comes through {listed(other.text for other in others)}" if others else ""
    if term.indicator and len(term.factors) == 1:
        variable = model.sample.variables[min(term.keys)[0]]
        if term.bases:
            return 1.0, f"for {text}{' against its baseline' * (term.width < len(variable.levels))}{held}"
        low, high = map(value_text, variable.levels)
        return variable.numbers[1] - variable.numbers[0], f"when {text} goes from {low} to {high}{held}"
    if len(term.factors) == 1 and isinstance(factor := term.factors[0], Log):
        return log(1.1), f"for 10% more {factor.text}{held}"
    spread = 1.0
    if not term.parameters and not term.indicator and term.keys <= values.keys():
        spread = float(term.columns(values, {}).sum(axis=-1).std()) or 1.0
    step = 10.0 ** np.floor(log10(spread) + 0.3)
    return step, f"for a rise of {value_text(step)} in {text}{held}"
