"""What a question is put to: the structural fit, or the one regression that adjusts for a treatment's confounders."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from msgspec import structs

from pathmc_core.errors import QueryError, unknown
from pathmc_core.fit.result import Fit
from pathmc_core.fit.run import fit_model
from pathmc_core.fit.settings import Progress
from pathmc_core.graph.adjustment import optimal_adjustment_set
from pathmc_core.graph.dag import Dag
from pathmc_core.graph.identify import identify
from pathmc_core.model.build import Model, build_model
from pathmc_core.model.terms.assemble import stands_for
from pathmc_core.spec.inspect import quote_name, term_key, term_text, variables
from pathmc_core.spec.nodes import Equation, Name, Term


@dataclass(frozen=True, eq=False)
class Adjustment:
    treatment: str
    outcome: str
    adjusted_for: tuple[str, ...]
    # The structural model that justifies it, and the regression itself.
    parent: Model
    model: Model


@dataclass(frozen=True, eq=False)
class Subject:
    fit: Fit
    adjustment: Adjustment | None = None
    # Rows to ask about in place of the fitted ones.
    newdata: pd.DataFrame | None = None

    @property
    def model(self) -> Model:
        return self.fit.model

    @property
    def dag(self) -> Dag:
        """The diagram by which claims are judged."""
        return (self.adjustment.parent if self.adjustment else self.model).dag


def adjusted_subject(fit: Fit, treatment: str, outcome: str, progress: Progress | None = None) -> Subject:
    adjustment = make_adjustment(fit.model, treatment, outcome)
    return Subject(fit_model(adjustment.model, fit.settings, progress=progress), adjustment)


def make_adjustment(model: Model, treatment: str, outcome: str) -> Adjustment:
    dag = model.dag
    dag.require([treatment])
    if outcome not in dag.endogenous:
        raise QueryError(
            f"An adjustment model needs one modelled outcome. {unknown('outcome', outcome, dag.endogenous)}"
        )
    if treatment == outcome or outcome not in dag.descendants([treatment]):
        raise QueryError(f"No chain of arrows leads from {treatment} to {outcome}, so there is no effect to estimate.")
    names = None if dag.latent & {treatment, outcome} else optimal_adjustment_set(dag, treatment, outcome)
    if names is None:
        found = identify(dag, [treatment], outcome)
        raise QueryError(
            f"No set of measured variables is enough to adjust for. {found.reason} {found.to_measure}".strip()
        )
    lines = [
        _line(equation, model, treatment, names) for equation in model.spec.equations if equation.outcome == outcome
    ]
    pooling = model.recipe.pooling
    recipe = structs.replace(
        model.recipe,
        spec="\n".join(lines),
        families={outcome: model.plan.families[outcome]},
        latent=(),
        priors={},
        pooling=pooling
        and structs.replace(pooling, slopes=tuple(s for s in pooling.slopes if s in {treatment, *names})),
    )
    # The same rows, so that the two estimators differ only in method. Lags need the rows before them too.
    frame = model.sample.source if dag.lagged else model.frame
    return Adjustment(treatment, outcome, tuple(sorted(names)), model, build_model(recipe, frame))


def _line(equation: Equation, model: Model, treatment: str, names: set[str]) -> str:
    left = quote_name(equation.outcome)
    if equation.part == "gate" and not equation.terms:
        return f"gate({left}) ~ 1"
    terms = {term_key(term): term for term in _kept_terms(equation, model, treatment, {treatment, *names})}.values()
    alone = {variables(term)[0] for term in terms if len(term.factors) == 1}
    lone = [name for name in (treatment, *sorted(names)) if (name, 0) not in alone]
    coded = {
        name for name, variable in model.sample.variables.items() if variable.is_category and variable.kind != "labels"
    }
    added = [
        name if name not in model.dag.graph else f"C({quote_name(name)})" if name in coded else quote_name(name)
        for name in lone
    ]
    texts = dict.fromkeys([*added, *map(term_text, terms)])
    return f"{left if equation.part == 'mean' else f'gate({left})'} ~ {' + '.join(texts)}"


def _kept_terms(equation: Equation, model: Model, treatment: str, kept: set[str]) -> Iterator[Term]:
    """The outcome's and its mediators' terms in what is kept. A mediator's interactions pass to the treatment."""
    mediators = model.dag.descendants([treatment]) & model.dag.ancestors([equation.outcome]) - {
        treatment,
        equation.outcome,
    }
    inherited = [term for each in model.spec.equations if each.outcome in mediators for term in each.terms]
    inherited = [term for term in inherited if not (stands_for(term, "exposure") or stands_for(term, "trials"))]
    for term in (*equation.terms, *inherited):
        swapped = (Name(treatment) if isinstance(f, Name) and f.name in mediators else f for f in term.factors)
        candidate = Term(tuple(dict.fromkeys(swapped))) if len(term.factors) > 1 else term
        if all(lag or name in kept for name, lag in variables(candidate)):
            yield candidate
