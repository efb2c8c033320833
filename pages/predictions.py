"""What the outcome is expected to be, along one, two or three variables."""

import streamlit as st

from components import session
from components.answer_card import show_answer
from components.asking.prediction import prediction_form

st.title("Predictions")
st.caption("What the model expects the outcome to be, on average, at values that you choose.")

fitted = session.require_fit()
form, result = st.columns([3, 7], gap="medium")
with form:
    question = prediction_form(fitted.fit.model)
with result:
    show_answer(fitted, question, "prediction", ask_threshold=True)
