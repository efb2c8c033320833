"""Buttons that change a model, as a new variant that is fitted at once."""

import streamlit as st

from components import session
from pathmc_core.model.recipe import Recipe
from pathmc_core.project.guide import with_variant
from pathmc_core.project.workspace import Fitted
from pathmc_core.trust.mending import mended
from pathmc_core.trust.verdict import Verdict

NEW_VARIANT = "This makes a new variant, and keeps this one to compare with."


def switch_to(name: str, recipe: Recipe) -> None:
    """A recipe that cannot be built raises, and changes nothing."""
    session.built(recipe)
    session.change(with_variant, name, recipe)
    if (fitted := session.fitted()) is None or fitted.stale:
        session.start_fit()
    st.rerun()


def offer_mend(fitted: Fitted, verdict: Verdict, key: str) -> None:
    """Where the badge is in doubt over the shapes of the model's equations."""
    effect = next((each.misshapen for each in verdict.causal.concerns if each.misshapen), None)
    if effect is None:
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        pressed = st.button("Mend the model", f"{key}-mend", type="primary", disabled=bool(fitted.stale))
        st.caption("Fit again first." if fitted.stale else f"It gets the shapes that the data call for. {NEW_VARIANT}")
    if pressed:
        with st.spinner("Mending"):
            recipe = mended(fitted.fit.model, *effect)
        if recipe == fitted.fit.model.recipe:
            st.info("No logarithm, curve or interaction helps. Look for a missing cause, or try another family.")
        else:
            switch_to(f"{fitted.variant}, mended", recipe)
