"""Difference-in-differences from menus."""

import streamlit as st

from components import session
from components.did import pick_study, show_study

st.title("Before and after")
st.caption(
    "Some units took up a treatment and others did not, or did so later. This compares how the treated ones changed "
    "with how the others changed over the same periods (difference-in-differences)."
)
table = session.require_table()
with session.showing_errors():
    show_study(pick_study(table.frame))
