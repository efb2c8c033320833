"""The forms for a contrast and for a slope."""

from collections.abc import Sequence
from typing import Any

import streamlit as st
from msgspec.structs import replace
from streamlit.delta_generator import DeltaGenerator

from components import forms, session
from components.asking import rows
from components.asking.measure import Measure, pick_measure
from components.fields import remembered
from components.offered_values import groupings
from pathmc_core.designs.diagram import asked_study
from pathmc_core.engine.population import variable_of
from pathmc_core.engine.values import Over
from pathmc_core.model.build import Model
from pathmc_core.present.glossary import explain
from pathmc_core.questions.arms import Arms
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.design_estimator import by_design
from pathmc_core.questions.estimators import BothEstimators
from pathmc_core.questions.question import Question
from pathmc_core.questions.slope import Slope

ARMS, OVERALL, SUBGROUPS = "Every arm", "Overall", "By subgroup"
ALONG, EACH_ROW, BOTH = "Along a variable", "Row by row", "Two estimators"
# The population's version first, then the average of each row's own.
COMPARISONS = {
    "Difference": ("diff",),
    "Ratio": ("ratio_of_means", "ratio"),
    "Percentage change (lift)": ("lift_of_means", "lift"),
}
SLOPES = {
    "dydx": "Change per unit",
    "eyex": "% change per 1% (elasticity)",
    "eydx": "% change per unit",
    "dyex": "Change per 1%",
}
DESIGN, STRUCTURAL, ADJUSTED = "Shape-free, as on Ask a question", "Structural model", "Regression adjustment"


def contrast_form(model: Model, views: DeltaGenerator) -> list[Question]:
    """One question, or two where a ratio has two meanings. The choice of view is drawn in `views`."""
    key = "contrast"
    measure = pick_measure(model, key)
    variable = forms.pick_variable(model, measure.outcome, f"{key}-variable", options=measure.causes(model))
    others = [name for name in measure.causes(model) if name != variable]
    levels = variable_of(model, variable).levels
    view = _pick_view(views, measure, key, has_arms=len(levels) > 2, along=others)
    if view == ARMS:
        control = forms.pick_value(model, variable, f"{key}-control", "Control", levels[0])
        values: Any = (control, next(level for level in levels if level != control))
    else:
        values = forms.pick_values(model, variable, key)
    words = f"Ratio: {explain('ratio')} Lift: {explain('lift')}"
    kinds = COMPARISONS[forms.choose("Show as", list(COMPARISONS), f"{key}-comparison", help=words)]
    fields = _pick_fields(model, measure, variable, view, key, others, can_total=True)
    if view == EACH_ROW:
        kinds = kinds[-1:]
    elif fields["over"].total or fields["over"].others == "typical":
        kinds = kinds[:1]
    contrasts = [Contrast(values=values, comparison=kind, **fields) for kind in kinds]
    return _questions(model, contrasts, measure, view, key)


def slope_form(model: Model, views: DeltaGenerator) -> Question:
    key = "slope"
    measure = pick_measure(model, key)
    numbers = [name for name in measure.causes(model) if not variable_of(model, name).levels]
    if not numbers:
        empty = "A slope needs a cause that is a number with many values. For categories, compare two values."
        with views:
            session.stop(empty, "contrasts", "Go to Contrasts")
    variable = forms.pick_variable(model, measure.outcome, f"{key}-variable", options=numbers)
    along = list(dict.fromkeys([variable, *measure.causes(model)]))
    view = _pick_view(views, measure, key, has_arms=False, along=along)
    words = f"Slope: {explain('slope')} Elasticity: {explain('elasticity')}"
    kind = forms.choose("Kind of slope", list(SLOPES), f"{key}-kind", words=SLOPES.__getitem__, help=words)
    fields = _pick_fields(model, measure, variable, view, key, along, can_total=kind.startswith("dy"))
    return _questions(model, [Slope(slope=kind, **fields)], measure, view, key)[0]


def _questions(
    model: Model, asked: Sequence[Contrast | Slope], measure: Measure, view: str, key: str
) -> list[Question]:
    """For the chosen estimator. A model that was written from this very question starts from its design."""
    if view == BOTH:
        return [BothEstimators(of=each) for each in asked]

    def whole(each: Contrast | Slope) -> Question:
        return Arms(contrast=each) if view == ARMS and isinstance(each, Contrast) else measure.question(each)

    first = whole(asked[0])
    designed = by_design(model, first) if isinstance(first, Contrast | Slope | Arms) else None
    options = [*[DESIGN] * bool(designed), STRUCTURAL, *[ADJUSTED] * (not measure.is_formula)]
    start = DESIGN if designed and asked_study(model.recipe, asked[0].variable, measure.outcome) else STRUCTURAL
    words = " ".join(
        f"{term.capitalize()}: {explain(term)}" for term in ("shape-free", "structural", "regression adjustment")
    )
    chosen = forms.choose("Estimator", options, f"{key}-estimator-{start}", start=start, help=words)
    if designed and chosen == DESIGN:
        return [designed]
    return [whole(replace(each, adjusted_for=each.variable if chosen == ADJUSTED else None)) for each in asked]


def _pick_view(views: DeltaGenerator, measure: Measure, key: str, *, has_arms: bool, along: Sequence[str]) -> str:
    is_one = measure.or_higher is None
    offered = {
        ARMS: has_arms and is_one,
        OVERALL: True,
        SUBGROUPS: True,
        ALONG: bool(along),
        EACH_ROW: is_one,
        BOTH: is_one and not measure.is_formula,
    }
    options = [view for view, shown in offered.items() if shown]
    return remembered(
        views.segmented_control,
        "View",
        options=options,
        default=options[0],
        required=True,
        key=f"{key}-view-{'-'.join(options)}",
        label_visibility="collapsed",
    )


def _pick_fields(
    model: Model, measure: Measure, variable: str, view: str, key: str, settable: list[str], *, can_total: bool
) -> dict[str, Any]:
    """What contrasts and slopes have in common."""
    others: rows.Others = "rows"
    by = None
    grid = {}
    if view == SUBGROUPS:
        columns = [name for name in groupings(model) if name not in (variable, *measure.names)]
        by = forms.choose("Subgroups of", columns or [variable], f"{key}-by", help=explain("subgroup"))
    if view == ALONG:
        name = forms.choose("Along", settable, f"{key}-along-{variable}")
        grid = {name: rows.pick_axis(model, name, key)}
        others = rows.pick_others(key, "rows")
    total = can_total and others == "rows" and view != EACH_ROW and rows.pick_total(key)
    with st.expander("More options"):
        settings = rows.pick_settings(model, [name for name in settable if name not in grid], key)
        among = rows.pick_among(model, key) if others == "rows" else None
    return {
        "outcome": measure.outcome,
        "part": measure.part,
        "variable": variable,
        "set": settings,
        "over": Over(grid=grid, others=others, by=by, among=among, total=total, each_row=view == EACH_ROW),
    }
