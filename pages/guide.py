"""Start from a question: five answers write the model, fit it and give the effect."""

import streamlit as st

from components import session
from components.guide import landing, questions

st.title("Ask a question")
columns = list(session.require_table().frame.columns)

asking, answering = st.columns([2, 3], gap="medium")
with asking:
    questions(columns)
with answering:
    landing()
