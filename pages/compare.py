"""Which model variant predicts best, and how their answers differ."""

import streamlit as st

from components import comparison, session

st.title("Compare")
ready = comparison.require_variants()

if len(ready) > 1:
    outcome = comparison.pick_outcome(ready)
    with st.container(), session.showing_errors():
        comparison.show_ranking(ready, outcome)

    st.header("Does the choice change the answer?", anchor=False)
    with st.container(), session.showing_errors():
        comparison.show_overlays(ready, outcome)
