"""How fast the outcome changes as a variable is nudged."""

import streamlit as st

from components import session
from components.answer_card import show_answer
from components.asking.change import slope_form

st.title("Slopes")
st.caption("How much the outcome changes for a small step in a number, on average or along any variable.")

fitted = session.require_fit()
form, result = st.columns([3, 7], gap="medium")
with form:
    question = slope_form(fitted.fit.model, views=result)
with result:
    show_answer(fitted, question, "slope", ask_threshold=True)
