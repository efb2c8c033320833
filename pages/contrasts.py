"""What changes when a variable is set to one value in place of another."""

import streamlit as st

from components import session
from components.answer_card import show_answer
from components.asking.change import contrast_form

st.title("Contrasts")
st.caption("How the outcome differs when you change one thing: from one value to another, or by a step in every row.")

fitted = session.require_fit()
form, result = st.columns([3, 7], gap="medium")
with form:
    questions = contrast_form(fitted.fit.model, views=result)
with result:
    for position, question in enumerate(questions):
        show_answer(fitted, question, f"contrast-{position}", ask_threshold=True)
