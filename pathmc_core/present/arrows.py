"""A fit's estimates, as labels for the arrows of its diagram."""

from collections.abc import Collection

from pathmc_core.errors import listed
from pathmc_core.fit.result import Fit
from pathmc_core.model.build import Model
from pathmc_core.model.terms.base import Term
from pathmc_core.model.terms.category import Category
from pathmc_core.model.terms.column import Column
from pathmc_core.present.words import interval, number
from pathmc_core.query.summary import hdi

# Parent, child and lag.
type Arrow = tuple[str, str, int]

# With more arrows than this, those from covariates go unlabelled.
MOST_LABELS = 10
_SCALES = {"logit": "log-odds", "log": "logarithms (0.1 is about 10% more)"}


def arrow_labels(fit: Fit, treatments: Collection[str] = ()) -> dict[Arrow, str]:
    """The mean and the 94% interval where one number describes an arrow, and otherwise a word for its shape."""
    dag = fit.model.dag
    arrows = [*((parent, child, 0) for parent, child in dag.arrows), *dag.lagged]
    if len(arrows) > MOST_LABELS:
        leading = {*dag.endogenous, *treatments}
        arrows = [arrow for arrow in arrows if arrow[0] in leading] or arrows[:1]
    return {arrow: label for arrow in arrows if (label := _label(fit, *arrow))}


def arrow_legend(model: Model) -> str:
    """How to read the labels."""
    sentences = ["A number is the change at an arrow's head for one more at its tail, with its 94% interval."]
    for link, scale in _SCALES.items():
        if names := [name for name, each in model.outcomes.items() if each.family and each.family.link == link]:
            sentences.append(f"Into {listed(names)}, it is in {scale}.")
    if hurdles := [name for name, each in model.outcomes.items() if "gate" in each.predictors]:
        sentences.append(f"For {listed(hurdles)}, it describes the amount when that is not zero.")
    return " ".join(sentences)


def _label(fit: Fit, parent: str, child: str, lag: int) -> str | None:
    predictor = fit.model.outcomes[child].predictors["eta"]
    terms = [term for term in predictor.terms if (parent, lag) in term.keys and not term.added]
    if not terms:
        return None
    if any(len({name for name, _ in term.keys}) > 1 for term in terms):
        return "varies"
    term = terms[0]
    if len(terms) == 1 and isinstance(category := term.factors[0], Category):
        if term.width > 1 or category.zero_sum:
            return f"{len(category.levels)} groups"
        return f"{category.labels[0]}: {_estimate(fit, predictor.text, term)}"
    if len(terms) > 1 or term.bases or term.parameters:
        return "curve"
    prefix = "" if isinstance(term.factors[0], Column) else f"{term.text.split('(')[0]}: "
    return prefix + _estimate(fit, predictor.text, term)


def _estimate(fit: Fit, predictor: str, term: Term) -> str:
    name = f"{predictor} ~ {term.names[0]}"
    if term.fixed is not None:
        return f"{term.fixed:g} (fixed)"
    if name in fit.undetermined:
        return "undetermined"
    draws = fit.parameter(name)
    low, high = hdi(draws)
    return f"{number(draws.mean(), high - low)}\n({interval(low, high)})"
