"""A model's equations, typeset."""

import re
from collections.abc import Iterator
from itertools import count

from pathmc_core.model.build import Model
from pathmc_core.model.outcome import Outcome
from pathmc_core.model.predictor import Predictor
from pathmc_core.model.terms.base import Term
from pathmc_core.present.escape import escape_latex

TERMS_A_LINE = 4

# Each family's distribution, and the left side of its linear predictor.
_FAMILIES = {
    "gaussian": (r"\operatorname{Normal}(\mu, \sigma)", r"\mu"),
    "studentt": (r"\operatorname{StudentT}(\nu, \mu, \sigma)", r"\mu"),
    "bernoulli": (r"\operatorname{Bernoulli}(p)", r"\operatorname{logit} p"),
    "binomial": (r"\operatorname{Binomial}(n, p)", r"\operatorname{logit} p"),
    "poisson": (r"\operatorname{Poisson}(\mu)", r"\log \mu"),
    "negbinomial": (r"\operatorname{NegativeBinomial}(\mu, \alpha)", r"\log \mu"),
    "gamma": (r"\operatorname{Gamma}(\text{mean } \mu, \text{shape})", r"\log \mu"),
    "lognormal": (r"\operatorname{LogNormal}(\mu, \sigma)", r"\mu"),
    "hurdle_gamma": (r"\operatorname{HurdleGamma}(p, \mu, \text{shape})", r"\log \mu"),
    "ordinal": (r"\operatorname{OrderedLogistic}(\eta, \text{cutpoints})", r"\eta"),
}


def equations_latex(model: Model) -> list[str]:
    """One display for each outcome, in causal order, then one for the `~~` pairs and `:=` lines."""
    displays = [list(_outcome_lines(outcome, model)) for outcome in model.outcomes.values()]
    displays.append(list(_other_lines(model)))
    return [r"\begin{aligned}" + r" \\ ".join(lines) + r"\end{aligned}" for lines in displays if lines]


def _text(words: object) -> str:
    return rf"\text{{{escape_latex(words)}}}"


def _outcome_lines(outcome: Outcome, model: Model) -> Iterator[str]:
    name, family = _text(outcome.name), outcome.family
    if family is None:
        yield rf"{name} &= {_sum(outcome.predictors['eta'], r'\beta')} \quad {_text('[deterministic]')}"
        return
    distribution, left = _FAMILIES.get(family.name, (rf"{_text(family.name)}(\eta)", r"\eta"))
    if event := model.event(outcome.name):
        distribution += rf", \quad {left if family.link == 'identity' else 'p'} = P({name} = {_text(event)})"
    if outcome.trials:
        distribution += rf", \quad n = {_text(outcome.trials[0])}"
    gate = outcome.predictors.get("gate")
    yield rf"{name} &\sim {distribution}" + (rf", \quad p = P({name} > 0)" if gate else "")
    yield f"{left} &= {_sum(outcome.predictors['eta'], r'\beta')}"
    if gate:
        yield rf"\operatorname{{logit}} p &= {_sum(gate, r'\gamma')}"


def _sum(predictor: Predictor, letter: str) -> str:
    numbers = count(1)
    parts = [_term(term, letter, numbers) for term in predictor.terms]
    for effect in predictor.units:
        unit = _text(effect.unit[0])
        parts.append(rf"v_{{{unit}}} \, {_text(effect.slope[0])}" if effect.slope else f"u_{{{unit}}}")
    lines = (" + ".join(parts[at : at + TERMS_A_LINE]) for at in range(0, len(parts), TERMS_A_LINE))
    return r" \\ &\quad + ".join(lines).replace("+ {-}", "- ")


def _term(term: Term, letter: str, numbers: Iterator[int]) -> str:
    if not term.factors:
        return f"{letter}_0"
    words = _text(re.sub(r"`([^`]*)`", r"\1", term.text))
    if term.fixed is not None:
        return rf"{'{-}' * (term.fixed < 0)}{abs(term.fixed):g} \, {words}"
    if term.shrunk:
        return words
    if term.label:
        return rf"\textit{{{escape_latex(term.label)}}} \cdot {words}"
    symbol = rf"\boldsymbol{letter}" if term.width > 1 else letter
    return rf"{symbol}_{{{next(numbers)}}} \, {words}"


def _other_lines(model: Model) -> Iterator[str]:
    for pair in model.dag.covariances:
        left, right = (rf"\varepsilon_{{{_text(name)}}}" for name in pair)
        note = rf" \quad {_text('[not fitted]')}" if pair in model.plan.unfitted else ""
        yield rf"\operatorname{{corr}}({left}, {right}) &\ne 0{note}"
    for definition in model.spec.definitions:
        formula = model.spec.text[definition.span.start : definition.span.end].partition(":=")[2]
        yield rf"{_text(definition.name)} &\equiv {_text(' '.join(formula.split()))}"
