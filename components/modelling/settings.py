"""How the model is fitted, and its equations as mathematics."""

from collections.abc import Callable

import streamlit as st

from components import session
from components.modelling.draft import Draft, choose, recipe, saved
from pathmc_core.fit.run import MOST_DRAWS
from pathmc_core.present.equations import equations_latex
from pathmc_core.present.glossary import explain
from pathmc_core.project import edits

_SAMPLERS = {"auto": "Automatic: the quickest that is sound", "nuts": "Always NUTS (slower)"}
# Each field's label, limits, step and word in the glossary.
_NUMBERS = {
    "draws": ("Draws", 20, MOST_DRAWS, 500, "draw"),
    "chains": ("Chains", 1, 16, 1, "chain"),
    "seed": ("Seed", 0, 2**31, 1, "seed"),
}


def fit_settings(_: Draft) -> None:
    settings = session.variant().settings
    *places, last = st.columns([1, 1, 1, 2])
    for place, (field, (label, least, most, step, term)) in zip(places, _NUMBERS.items(), strict=True):
        value = getattr(settings, field)
        with place:
            look = {"min_value": min(least, value), "max_value": max(most, value), "step": step, "help": explain(term)}
            saved(st.number_input, label, value, _setter(field), field, **look)
    with last:
        saved(
            st.selectbox,
            "Sampler",
            settings.sampler,
            _setter("sampler"),
            "sampler",
            options=list(_SAMPLERS),
            format_func=_SAMPLERS.get,
            help=f"{explain('sampler')} NUTS: {explain('NUTS').lower()}",
        )
    saved(
        st.checkbox,
        "Widen intervals to the scatter in the data (robust)",
        recipe().robust,
        lambda on: choose(robust=on),
        "robust",
        help="Allows for rows that scatter more than the family expects, or more in one group than in another, and in "
        "a single series for neighbouring periods being alike. Clusters and weights widen intervals either way.",
    )


def _setter(field: str) -> Callable[[object], None]:
    return lambda value: session.change(edits.update_settings, **{field: value})


def show_equations(draft: Draft) -> None:
    if draft.model is None:
        st.caption("The equations appear once the model has no mistakes.")
        return
    st.caption("The model as a statistician would write it. Each outcome has its own coefficients; bold marks several.")
    for display in equations_latex(draft.model):
        st.latex(display, width="content")
