"""Start from a question: six answers give the effect, and write a model to explore."""

import streamlit as st

from components import session
from components.guide import landing
from components.guide_form import questions

st.title("Ask a question")
frame = session.require_table().frame

asking, answering = st.columns([2, 3], gap="medium")
with asking:
    questions(frame)
with answering:
    landing(frame)
