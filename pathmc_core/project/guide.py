"""From the answers to five plain questions to a model, and from a model to its main answer."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, count

import numpy as np
import pandas as pd
from msgspec import structs

from pathmc_core.data.structure import looks_like_code
from pathmc_core.errors import DataError, ModelError, QueryError, listed
from pathmc_core.graph.dag import Dag
from pathmc_core.model.build import Model
from pathmc_core.model.pooling import MOST_UNITS
from pathmc_core.model.recipe import Panel, Pooling, Recipe
from pathmc_core.model.suggest import beyond_the_model, suggest_in_spec
from pathmc_core.model.variables import as_numbers, kind_of, label_codes
from pathmc_core.project import edits
from pathmc_core.project.records import MainQuestion, Project
from pathmc_core.query.arms import Arms
from pathmc_core.query.choices import curve_values, starting_values
from pathmc_core.query.contrast import Contrast
from pathmc_core.query.did.effect import BeforeAndAfter
from pathmc_core.query.did.timing import timing_of
from pathmc_core.query.population import variable_of
from pathmc_core.query.prediction import Prediction
from pathmc_core.query.question import Over, Question
from pathmc_core.query.slope import Slope
from pathmc_core.query.verdict import not_gaussian
from pathmc_core.spec.inspect import calls, mentions, quote_name
from pathmc_core.spec.nodes import Name
from pathmc_core.spec.parser import parse_spec
from pathmc_core.spec.splice import apply_edits
from pathmc_core.spec.templates import spec_from_roles

# Whole numbers with so few values, each in so many rows, may be codes. As categories they are right either way.
MOST_CODES, LEAST_ROWS_A_CODE = 6, 10
MOST_PERIOD_EFFECTS = 400
SWEEPS = 30
# What R, pandas and spreadsheets call the row names that they write beside the data.
_ROW_NAMES = re.compile(r"row.?(names?|numbers?|id|no)?|index|id|column_1|unnamed: 0|\.\.\.1|#", re.IGNORECASE)
_CONTROLS = "controls"


@dataclass(frozen=True)
class Roles:
    treatment: str
    outcome: str
    confounders: tuple[str, ...] = ()
    mediators: tuple[str, ...] = ()
    panel: Panel | None = None


def askable(frame: pd.DataFrame) -> list[str]:
    """The columns that can be a cause or an effect: not the rows' own names."""
    return [name for name in frame.columns if not (_ROW_NAMES.fullmatch(name) and frame[name].is_unique)]


def with_control(project: Project, treatment: str, control: float | str) -> Project:
    return edits.update(project, drafts=project.drafts | {_CONTROLS: [treatment, control]})


def compared_values(project: Project, model: Model, name: str) -> tuple[float | str, float | str]:
    """Where a comparison starts: from the control that the analyst chose, if there is one."""
    low, high = starting_values(model, name)
    for level in variable_of(model, name).levels:
        if project.drafts.get(_CONTROLS) == [name, level] and level != low:
            return level, low
    return low, high


def main_question(project: Project, model: Model) -> Question | None:
    """None if the project has none, or the model has no path for it."""
    main, dag = project.main_question, model.dag
    if main is None or main.outcome not in dag.endogenous or main.treatment not in dag.ancestors([main.outcome]):
        return None
    has_levels = variable_of(model, main.treatment).levels
    return main_effect(model, main, compared_values(project, model, main.treatment)[0] if has_levels else None)


def with_question(project: Project, roles: Roles, frame: pd.DataFrame) -> Project:
    """Makes the question's model the current variant. A model that is already written is never replaced."""
    current = project.variant().recipe
    recipe = recipe_for(roles, frame, current)
    project = edits.update(project, main_question=MainQuestion(roles.treatment, roles.outcome))
    if same := [name for name, variant in project.variants.items() if variant.recipe == recipe]:
        return edits.select_variant(project, same[0])
    if current.spec.strip():
        stem = f"Effect of {roles.treatment} on {roles.outcome}"[: edits.MAX_NAME_LENGTH - 10]
        project = edits.add_variant(project, unused_name(project, stem))
    return edits.update_recipe(project, **structs.asdict(recipe))


def unused_name(project: Project, stem: str) -> str:
    names = chain([stem], (f"{stem} {number}" for number in count(2)))
    return next(name for name in names if name not in project.variants)


def recipe_for(roles: Roles, frame: pd.DataFrame, earlier: Recipe | None = None) -> Recipe:
    """The weights and the named cluster of an `earlier` recipe describe the rows, so they carry over."""
    _check(roles, frame)
    roles, pooling, remarks = _allow_for_groups(roles, frame)
    treatment = frame[roles.treatment]
    coded = {name for name in (roles.treatment, *roles.confounders) if _may_be_codes(frame[name])}
    # The treatment's own equation only draws its causes: the effect is the same without it.
    is_binary, is_amount = treatment.nunique() == 2, kind_of(treatment) == "number" and not looks_like_code(treatment)
    modelled = roles.panel is None and roles.treatment not in coded and (is_binary or is_amount)
    text = spec_from_roles(roles.treatment, roles.outcome, roles.confounders, roles.mediators, model_treatment=modelled)
    text = _as_categories(text, coded) + "".join(f"# {' '.join(remark.split())}\n" for remark in remarks)
    spec = parse_spec(text)
    families = {name: suggest_in_spec(frame, name, spec) or "gaussian" for name in (*roles.mediators, roles.outcome)}
    if modelled and roles.confounders:
        families[roles.treatment] = "bernoulli" if is_binary else "gaussian"
    earlier = earlier or Recipe()
    cluster = earlier.cluster if isinstance(earlier.cluster, str) else None
    return Recipe(
        spec=text, families=families, panel=roles.panel, pooling=pooling, cluster=cluster, weights=earlier.weights
    )


def roles_in(dag: Dag, main: MainQuestion, panel: Panel | None) -> Roles:
    """The answers that a diagram gives to the questions."""
    ends = {main.treatment, main.outcome}
    before = dag.ancestors([main.outcome]) - ends - dag.latent
    after = dag.descendants([main.treatment])
    confounders = (name for name in dag.order if name in (before - after) & set(dag.parents(main.outcome)))
    mediators = (name for name in dag.order if name in before & after)
    return Roles(main.treatment, main.outcome, tuple(confounders), tuple(mediators), panel)


def main_effect(model: Model, main: MainQuestion, control: float | str | None = None) -> Question:
    """The total effect: of one more for an amount, and otherwise of each other value against the `control`."""
    between = model.dag.descendants([main.treatment]) & model.dag.ancestors([main.outcome]) - {main.treatment}
    # One regression gives the total without resting on the shapes of the mediators' equations.
    adjusted = main.treatment if len(between) > 1 and between & set(not_gaussian(model)) else None
    levels = variable_of(model, main.treatment).levels
    if not levels:
        return Slope(outcome=main.outcome, variable=main.treatment, adjusted_for=adjusted)
    if _starts_in_turn(model, main.treatment):
        return BeforeAndAfter(outcome=main.outcome, treatment=main.treatment)
    control = levels[0] if control is None else control
    other = next(level for level in levels if level != control)
    contrast = Contrast(outcome=main.outcome, variable=main.treatment, values=(control, other), adjusted_for=adjusted)
    return contrast if len(levels) == 2 else Arms(contrast=contrast)


def main_curve(model: Model, main: MainQuestion) -> Prediction | None:
    """The outcome along the treatment, if that may bend: an average slope would hide a peak."""
    terms = (term for equation in model.spec.equations for term in equation.terms)
    bends = (call for term in terms for call in calls(term) if call.function in ("hsgp", "square"))
    if not any(call.arguments == (Name(main.treatment),) for call in bends):
        return None
    along = Over(grid={main.treatment: curve_values(model, main.treatment)})
    return Prediction(outcome=main.outcome, over=along, intervene=True)


def _starts_in_turn(model: Model, treatment: str) -> bool:
    """Whether units take up the treatment for good, at different times. Fixed effects would compare them wrongly."""
    try:
        timing = timing_of(model, treatment)
    except QueryError:
        return False
    treated = model.sample.values[treatment, 0] == model.sample.variables[treatment].numbers[1]
    starts = pd.unique((timing.periods - timing.since)[timing.usable & treated])
    return not model.dag.lagged and bool((treated == (timing.since >= 0)).all()) and len(starts) > 1


def _check(roles: Roles, frame: pd.DataFrame) -> None:
    for name in (roles.outcome, *roles.mediators):
        if reason := beyond_the_model(frame, name):
            raise DataError(reason)
    panel = roles.panel or Panel()
    if twice := {roles.treatment, roles.outcome, *roles.mediators} & {panel.unit, panel.time}:
        raise ModelError(f"{listed(sorted(twice))} says whose row it is or when, so it can have no other role.")


def _may_be_codes(column: pd.Series) -> bool:
    if kind_of(column) != "number":
        return False
    counts = column.value_counts()
    return 2 < len(counts) <= MOST_CODES and counts.min() >= LEAST_ROWS_A_CODE and all(counts.index % 1 == 0)


def _as_categories(text: str, names: set[str]) -> str:
    terms = (term for equation in parse_spec(text).equations for term in equation.terms)
    found = (name for term in terms for name, _ in mentions(term) if name.name in names)
    return apply_edits(text, [(name.span, f"C({quote_name(name.name)})") for name in found])


def _allow_for_groups(roles: Roles, frame: pd.DataFrame) -> tuple[Roles, Pooling | None, list[str]]:
    """Units and periods get levels of their own, unless those would leave nothing of the treatment to compare."""
    unit, time = (roles.panel.unit, roles.panel.time) if roles.panel else (None, None)
    if unit is None:
        if time is None or time in roles.confounders or kind_of(frame[time]) == "labels":
            return roles, None, []
        remark = f"{time} stands for a trend that might move both."
        return replace(roles, confounders=(*roles.confounders, time)), None, [remark]
    used = [roles.treatment, roles.outcome, *roles.confounders, *roles.mediators, unit, *filter(None, [time])]
    rows, groups, remarks = frame[list(dict.fromkeys(used))].dropna(), list[str](), []
    for name in filter(None, (unit, time if time and rows[time].nunique() <= MOST_PERIOD_EFFECTS else None)):
        if _is_absorbed(rows, roles.treatment, [*groups, name]):
            remarks.append(f"{roles.treatment} goes with the {name}, so each {name} cannot have a level of its own.")
        else:
            groups.append(name)
            remarks.append(f"Each {name} has a level of its own (see Groups and weights).")
    absorbed = [name for name in roles.confounders if groups and _is_absorbed(rows, name, groups)]
    remarks += [f"Those levels already account for {listed(absorbed)}."] * bool(absorbed)
    roles = replace(roles, confounders=tuple(name for name in roles.confounders if name not in absorbed))
    if unit not in groups:
        return roles, Pooling(intercept="none", periods=True) if groups else None, remarks
    if rows[unit].nunique() > MOST_UNITS:
        return roles, Pooling(intercept="none", periods=time in groups, within=True), remarks
    return roles, Pooling(intercept="fixed", periods=time in groups), remarks


def _is_absorbed(rows: pd.DataFrame, name: str, groups: Sequence[str]) -> bool:
    """Whether levels for these groups explain the column exactly."""
    values = label_codes(rows[name])[0].astype(float) if kind_of(rows[name]) == "labels" else as_numbers(rows[name])
    rest, codes = values, [pd.factorize(rows[group])[0] for group in groups]
    for each in codes * (SWEEPS if len(codes) > 1 else 1):
        rest = rest - (np.bincount(each, rest) / np.bincount(each))[each]
    return len(rows) > 0 and bool(rest.std() <= 1e-4 * values.std())
