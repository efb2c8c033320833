"""The prior editor: one parameter at a time, with a picture of what its prior implies."""

from functools import partial

import streamlit as st

from components.answer_card import show_figure, show_presentation
from components.modelling.draft import Draft, choose, own_key, recipe, saved
from pathmc_core.errors import listed
from pathmc_core.model.catalog import Quantity, quantities
from pathmc_core.model.priors import DISTRIBUTIONS, check_prior, distributions_for
from pathmc_core.model.recipe import Prior
from pathmc_core.present.checks.predictive import prior_predictive_presentation
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.present.prior_curve import prior_figure, prior_sentence, rounded_prior, similar_prior
from pathmc_core.query.choices import outcomes

_SHAPES = {
    "normal": "Bell-shaped (normal)",
    "studentt": "Bell-shaped with long tails (Student t)",
    "halfnormal": "Positive, most likely small (half-normal)",
    "exponential": "Positive, falling away (exponential)",
    "gamma": "Positive, with a peak (gamma)",
    "lognormal": "Positive, with a long tail (lognormal)",
    "beta": "From 0 to 1 (beta)",
    "uniform": "Even between two limits (uniform)",
}
_ARGUMENTS = {
    "mu": "Centre (mu)",
    "sigma": "Spread (sigma)",
    "nu": "Tails (nu)",
    "lam": "Rate (lam)",
    "alpha": "alpha",
    "beta": "beta",
    "lower": "Lowest",
    "upper": "Highest",
}


def prior_settings(draft: Draft) -> None:
    st.caption(f"A prior: {explain('prior').lower()} The defaults are weak and follow your data's units.")
    if draft.model is None:
        st.caption("Priors can be set once the model has no mistakes.")
    else:
        settable = {each.name: each for each in quantities(draft.model) if each.prior}
        _editor(dict(sorted(settable.items(), key=lambda item: item[1].kind != "coefficient")))
    if recipe().priors:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.caption(escape_markdown(f"You have set the priors of {listed(recipe().priors)}."), width="content")
            st.button("Use the defaults for all", type="tertiary", on_click=choose, kwargs={"priors": {}})
    if draft.model and st.toggle("Show the data that these priors expect", help=explain("prior predictive check")):
        outcome = st.selectbox("For the outcome", outcomes(draft.model), key=own_key("prior_outcome"))
        show_presentation(prior_predictive_presentation(draft.model, outcome), "prior_predictive")


def _editor(settable: dict[str, Quantity]) -> None:
    if not settable:
        return
    left, right = st.columns(2)
    with left:
        name = st.selectbox(
            "Prior of",
            list(settable),
            key=own_key("prior_of"),
            format_func=lambda each: each + f" ({settable[each].label})" * bool(settable[each].label),
        )
        quantity = settable[name]
        assert quantity.prior is not None
        current = quantity.prior if _others(quantity) != recipe().priors else rounded_prior(quantity.prior)
        _shape_and_size(quantity, current)
        if _others(quantity) != recipe().priors:
            st.button("Use the default", on_click=choose, kwargs={"priors": _others(quantity)})
    with right:
        show_figure(prior_figure(quantity, current), "prior_figure")
        st.caption(escape_markdown(prior_sentence(quantity, current)))


def _shape_and_size(quantity: Quantity, current: Prior) -> None:
    saved(
        st.selectbox,
        "Shape",
        current.distribution,
        lambda shape: _set(quantity, similar_prior(current, shape)),
        f"prior_{quantity.name}",
        options=distributions_for(quantity.support),
        format_func=_SHAPES.get,
    )
    arguments = DISTRIBUTIONS[current.distribution].arguments
    for place, argument in zip(st.columns(len(arguments)), arguments, strict=True):
        with place:
            value, save = float(current.arguments[argument]), partial(_set_argument, quantity, current, argument)
            label = _ARGUMENTS[argument] + " of the log" * (current.distribution == "lognormal")
            saved(st.number_input, label, value, save, f"prior_{quantity.name}_{argument}", format="%.5g", step=0.1)


def _set_argument(quantity: Quantity, current: Prior, argument: str, value: float) -> None:
    _set(quantity, Prior(current.distribution, current.arguments | {argument: value}))


def _set(quantity: Quantity, chosen: Prior) -> None:
    check_prior(quantity.name, chosen, quantity.support)
    choose(priors=_others(quantity) | {quantity.label or quantity.name: chosen})


def _others(quantity: Quantity) -> dict[str, Prior]:
    return {name: each for name, each in recipe().priors.items() if name not in (quantity.name, quantity.label)}
