"""For whom the effect is largest and smallest."""

import streamlit as st

from components import session
from components.benefits import offer_moderation, question_form, show_curve, show_details

st.title("Who benefits")
st.caption("An average can hide large differences. This ranks the rows by the effect that the model expects for each.")
fitted = session.require_fit()
question = question_form(fitted.fit.model)
offer = st.container()
if answer := show_curve(fitted, question):
    with offer:
        offer_moderation(fitted, question, expanded=answer.source != "moderators")
    show_details(answer)
