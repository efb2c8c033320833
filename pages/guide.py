"""Start from a question: five answers write the model, fit it and give the effect."""

import streamlit as st

from components import session
from components.guide import landing, questions

st.title("Ask a question")
frame = session.require_table().frame

asking, answering = st.columns([2, 3], gap="medium")
with asking:
    questions(frame)
with answering:
    landing()
