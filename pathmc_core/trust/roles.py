"""What the analyst has said of the columns' roles, and has left unsaid, for a causal claim."""

from collections.abc import Iterator

from pathmc_core.data.structure import PanelSuggestion, suggest_panel
from pathmc_core.designs.diagram import asked_study, study_in
from pathmc_core.graph.identify import Identification
from pathmc_core.memo import memoised
from pathmc_core.model.build import Model
from pathmc_core.model.notice import Note
from pathmc_core.model.recipe import Study
from pathmc_core.trust.designs import nothing_adjusted, overlooked
from pathmc_core.trust.verdict import Concern


def design_study(model: Model, treatment: str, outcome: str) -> Study | None:
    return study_in(model.recipe, model.spec, model.dag, model.sample.source, treatment, outcome)


def as_a_control(model: Model, name: str) -> Note | None:
    """Why a variable that a question's model only holds equal has no causal reading."""
    study = model.recipe.study
    if study is None or name == study.treatment or name not in model.dag.exogenous:
        return None
    if name not in (*study.confounders, study.score, study.post, study.time, study.unit):
        return None
    return Note("only_a_control", name=name, treatment=study.treatment)


@memoised
def _likely_panel(model: Model) -> PanelSuggestion | None:
    return None if model.recipe.panel or model.recipe.cluster is not None else suggest_panel(model.sample.source)


def overlooked_panel(model: Model, treatment: str, outcome: str) -> PanelSuggestion | None:
    """The units or periods that the rows seem to have, where the analyst has said nothing of that."""
    found = None if asked_study(model.recipe, treatment, outcome) else _likely_panel(model)
    acting = model.dag.descendants([treatment]) | {treatment}
    return found if found and acting.isdisjoint((found.unit, found.time)) else None


def role_concerns(model: Model, treatment: str, outcome: str, found: Identification) -> Iterator[Concern]:
    study = asked_study(model.recipe, treatment, outcome)
    if study and (study.score or study.post):
        yield Concern(Note("needs_its_design", treatment=treatment, score=study.score, post=study.post), decisive=True)
    alone = found.method == "adjustment" and not found.zero_by_assumption and treatment in model.dag.exogenous
    others = model.dag.ancestors([outcome]) - model.dag.descendants([treatment])
    if alone and not (others or model.dag.lagged or model.recipe.panel or (study and study.decided == "random")):
        yield nothing_adjusted(treatment)


def panel_concerns(model: Model, treatment: str, outcome: str) -> Iterator[Concern]:
    if panel := overlooked_panel(model, treatment, outcome):
        yield overlooked(panel)
