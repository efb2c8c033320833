"""Difference-in-differences on the panel of a model, with the other causes in its equations as controls."""

from dataclasses import replace

import networkx as nx
import pandas as pd
from msgspec import structs

from pathmc_core.designs.cases import read_cases
from pathmc_core.designs.did import difference_in_differences
from pathmc_core.designs.timing import timing_of
from pathmc_core.errors import QueryError
from pathmc_core.fit.settings import Progress
from pathmc_core.model.build import Model
from pathmc_core.model.ops import Key
from pathmc_core.model.recipe import Study
from pathmc_core.query.credibility.rows import all_rows, as_written
from pathmc_core.query.find_effect import EffectAnswer, effect_answer
from pathmc_core.query.population import key_text
from pathmc_core.query.question import Question
from pathmc_core.query.registry import answers
from pathmc_core.query.subject import Subject


class BeforeAndAfter(Question, frozen=True, kw_only=True):
    outcome: str
    treatment: str


@answers(BeforeAndAfter)
def answer_before_and_after(subject: Subject, question: BeforeAndAfter, _: Progress | None = None) -> EffectAnswer:
    model, outcome, treatment = subject.model, question.outcome, question.treatment
    model.dag.require([outcome, treatment])
    if outcome == treatment or outcome in model.dag.latent:
        raise QueryError("Choose a measured outcome that is not the treatment itself.")
    panel, variable = model.recipe.panel, model.sample.variables.get(treatment)
    if not (panel and panel.unit and panel.time):
        raise QueryError(
            "Before and after needs to know whose row each row is, and when. Name the unit and the period columns."
        )
    if variable is None or len(variable.levels) != 2:
        raise QueryError(
            f"'{treatment}' must have two values, such as 0 before a unit is treated and 1 from then on. "
            "Make such a column on the Data page."
        )
    if outcome in model.outcomes and model.outcomes[outcome].trials:
        raise QueryError(f"'{outcome}' counts successes out of trials. Make their share a column, and ask about that.")
    study = Study(
        treatment=treatment,
        outcome=outcome,
        unit=panel.unit,
        time=panel.time,
        weights=model.recipe.weights,
        cluster=model.plan.needs.cluster,
        decided="date",
    )
    cases = read_cases(study, model.sample.source)
    # The controls are the model's own terms, so only its rows have them.
    places = pd.Index(model.sample.rows).get_indexer(cases.rows)
    cases, keys, rows = cases.take(places >= 0), _controls(model, treatment, outcome), all_rows(model)
    parts = as_written(model, rows, outcome, keys)
    sources = tuple(key_text(min(read)) for read, columns in parts for _ in range(columns.shape[1]))
    study = structs.replace(study, confounders=tuple(map(key_text, keys)))
    cases = replace(cases, study=study, covariates=rows.stacked(parts)[places[places >= 0]], sources=sources)
    return effect_answer(question, cases, difference_in_differences(timing_of(cases, 1)))


def _controls(model: Model, treatment: str, outcome: str) -> list[Key]:
    """What the outcome's and the mediators' equations read, but for all that the treatment moves, now or later."""
    moved, panel = {treatment, *nx.descendants(model.dag.over_time, treatment)}, model.recipe.panel
    equations = (moved & model.dag.ancestors([outcome]) - {treatment} | {outcome}) & model.outcomes.keys()
    read = {key for name in equations for key in model.outcomes[name].keys if key in model.sample.values}
    barred = {*moved, outcome, model.unit, panel and panel.time}
    return sorted(key for key in read if key[0] not in barred and key[1] >= 0)
