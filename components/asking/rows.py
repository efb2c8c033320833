"""Whom a question is about, what is held still, and the values along an axis."""

from collections.abc import Sequence
from typing import Literal

import streamlit as st

from components import forms
from components.fields import remembered
from components.offered_values import condition, own_effect_units
from pathmc_core.engine.population import variable_of
from pathmc_core.engine.round_values import curve_values, rounded, span
from pathmc_core.engine.values import Formula, Value
from pathmc_core.model.build import Model
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.present.words import value_text

type Others = Literal["rows", "typical"]

OTHERS: dict[Others, str] = {"typical": "Hold at typical values", "rows": "Average over my rows"}
COMPARISONS = {">=": "is at least", "<=": "is at most", "==": "is", "!=": "is not"}


def pick_others(key: str, start: Others) -> Others:
    return remembered(
        st.radio,
        "The other variables",
        options=list(OTHERS),
        index=list(OTHERS).index(start),
        format_func=OTHERS.__getitem__,
        key=f"{key}-others",
        help=f"Typical: {explain('typical row')} Averaging leaves each row's other values as they are.",
    )


def pick_total(key: str) -> bool:
    words = "Adds the outcome up over the rows that the model uses, with what lags and adstock carry over."
    return remembered(st.checkbox, "Total, not average", f"{key}-total", help=words)


def pick_among(model: Model, key: str) -> Formula | None:
    options = [name for name in model.sample.variables if (name, 0) in model.sample.values]
    if (name := forms.choose_optional("Only the rows where", options, f"{key}-among")) is None:
        return None
    operators = list(COMPARISONS)[2:] if variable_of(model, name).levels else list(COMPARISONS)
    operator = forms.choose("Condition", operators, f"{key}-among-{name}", words=COMPARISONS.__getitem__)
    return condition(name, operator, forms.pick_value(model, name, f"{key}-among", "Value"))


def pick_settings(model: Model, options: Sequence[str], key: str) -> dict[str, Value]:
    words = f"Sets them for every row. Holding a mediator gives a controlled direct effect. {explain('mediator')}"
    names = forms.choose_several("Set other variables", options, f"{key}-set", help=words)
    return {name: forms.pick_setting(model, name, f"{key}-set-{name}") for name in names}


def pick_unit(model: Model, key: str) -> dict[str, Value]:
    """One known unit, as a setting; or nothing, for the average over the units."""
    if model.unit is None or not (units := own_effect_units(model)):
        return {}
    chosen = forms.choose(
        f"Which {model.unit}",
        ["", *units],
        f"{key}-unit",
        words=lambda unit: value_text(unit) or "Averaged over all",
        help=explain("unit"),
    )
    return {} if chosen == "" else {model.unit: chosen}


def pick_axis(model: Model, name: str, key: str) -> tuple[float | str, ...]:
    """The variable's levels or its range in the data; or a range of the analyst's own."""
    variable = variable_of(model, name)
    label = escape_markdown(f"Choose the range of {name}")
    if variable.levels or not remembered(st.checkbox, label, f"{key}-range-{name}", help=explain("extrapolation")):
        return curve_values(model, name)
    left, right = st.columns(2)
    with left:
        low = forms.pick_amount(model, name, f"{key}-low-{name}", "Lowest", rounded(model, name, variable.low))
    with right:
        high = forms.pick_amount(model, name, f"{key}-high-{name}", "Highest", rounded(model, name, variable.high))
    return span(model, name, low, high)
