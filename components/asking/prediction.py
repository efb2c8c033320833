"""The form for a prediction."""

import streamlit as st

from components import forms, session
from components.asking import rows
from components.asking.measure import Measure, pick_measure
from components.fields import remembered
from pathmc_core.engine.round_values import few_values
from pathmc_core.engine.values import Over
from pathmc_core.model.build import Model
from pathmc_core.questions.prediction import Prediction
from pathmc_core.questions.question import Question

KEY = "prediction"
_FOLLOW_HELP = (
    "On: the chosen variables are set, and whatever they affect changes too. "
    "Off: only the outcome's own equation is read, with everything in between left as it is."
)


def prediction_form(model: Model) -> Question:
    measure = pick_measure(model, KEY)
    axes, scope, more = st.container(), st.container(), st.expander("More options")
    with more:
        intervene = remembered(st.toggle, "Follow the arrows", f"{KEY}-follow", value=True, help=_FOLLOW_HELP)
    causes = measure.causes(model, direct=not intervene)
    with axes:
        names = _pick_axes(measure, causes)
    with scope:
        others = rows.pick_others(KEY, "typical")
        total = others == "rows" and rows.pick_total(KEY)
        unit = rows.pick_unit(model, KEY)
    with more:
        grid = {name: few_values(model, name) for name in names}
        if names:
            grid[names[0]] = rows.pick_axis(model, names[0], KEY)
        settings = rows.pick_settings(model, [name for name in measure.causes(model) if name not in names], KEY)
        among = rows.pick_among(model, KEY) if others == "rows" else None
    over = Over(grid=grid, others=others, among=among, total=total)
    return measure.question(
        Prediction(outcome=measure.outcome, part=measure.part, set=settings | unit, over=over, intervene=intervene)
    )


def _pick_axes(measure: Measure, causes: list[str]) -> list[str]:
    main = session.project().main_question
    start = main.treatment if main and main.treatment in causes else next(iter(causes), "")
    x = forms.choose(
        "Along the x axis",
        [*causes, ""],
        f"{KEY}-x-{start}",
        start=start,
        words=lambda name: name or "Nothing: one number",
    )
    names = [x] if x else []
    # A rating's answers take the last place.
    for place, label in enumerate(["Colours", "Panels"][: 2 if measure.or_higher is None else 1], 1):
        rest = [name for name in causes if name not in names]
        if len(names) == place and rest and (name := forms.choose_optional(label, rest, f"{KEY}-{label}")):
            names.append(name)
    return names
