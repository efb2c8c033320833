"""The least page that uses the editor and the session, for the tests of those."""

import streamlit as st

from components import session
from components.editor import save_typing, spec_editor
from components.fields import saved
from pathmc_core.errors import SpecError
from pathmc_core.present.escape import escape_latex, escape_markdown, escape_plotly
from pathmc_core.project import edits
from pathmc_core.questions.parameter import Parameter

st.title("Probe")
file = st.file_uploader("File")
with st.container(), session.showing_errors():
    if file and st.button("Take"):
        session.upload(file.name, file.getvalue())
columns = session.require_table().frame.columns
save_typing()
problems = ()
with st.container(), session.showing_errors():
    try:
        session.model()
    except SpecError as error:
        problems = error.problems
spec_editor(columns, problems)
st.button("Replace", on_click=session.change, args=(edits.update_recipe,), kwargs={"spec": "y ~ region"})
st.button("Add variant", on_click=session.change, args=(edits.add_variant, "Second"))
saved(st.checkbox, "Live", session.project().live_fit, lambda on: session.change(edits.update, live_fit=on), "live")
with st.container(key="notes"):
    for line in session.project().report.notes.splitlines():
        st.markdown(escape_markdown(line))
if title := session.project().report.title:
    st.plotly_chart({"data": [{"y": [1]}], "layout": {"title": {"text": escape_plotly(title)}}})
    st.latex(rf"\text{{{escape_latex(title)}}}")
fitted = session.require_fit()
st.text(f"Fitted: {fitted.fit.model.recipe.spec}")
if "b" in fitted.fit.named:
    st.text(f"b is {session.answer(fitted, Parameter(name='b')).draws.mean():.0f}")
    st.button("Pin", on_click=session.pin, args=(Parameter(name="b"),))
