"""The project's named versions of the model."""

import streamlit as st

from components import session
from components.modelling.draft import Draft, saved
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits
from pathmc_core.project.guide import unused_name


def variant_settings(_: Draft) -> None:
    project = session.project()
    st.caption("Keep several versions of the model side by side, each with its own fit, and compare them.")
    left, right = st.columns(2)
    with left:
        saved(
            st.radio,
            "The variant that you are working on",
            project.current,
            lambda name: session.change(edits.select_variant, name),
            "variant",
            options=list(project.variants),
            format_func=escape_markdown,
        )
        if len(project.variants) > 1:
            session.link("compare", "Compare the variants")
    with right, st.container(horizontal=True):
        if st.button("Add a copy", icon=":material/content_copy:"):
            _name("Name of the copy", unused_name(project, "Variant"), copy=True)
        if st.button("Rename", icon=":material/edit:"):
            _name("New name", project.current, copy=False)
        if st.button("Delete", icon=":material/delete:", disabled=len(project.variants) == 1):
            _delete(project.current)


@st.dialog("Name the variant")
def _name(label: str, start: str, *, copy: bool) -> None:
    with st.form("variant_name", border=False):
        name = st.text_input(label, start, max_chars=edits.MAX_NAME_LENGTH)
        if st.form_submit_button("Save", type="primary"):
            with session.showing_errors():
                if copy:
                    session.change(edits.add_variant, name)
                else:
                    session.change(edits.rename_variant, start, name)
                st.rerun()


@st.dialog("Delete the variant?")
def _delete(name: str) -> None:
    st.markdown(f"**{escape_markdown(name)}** will be deleted with its fit and its earlier versions, for good.")
    if st.button("Delete for good", type="primary"):
        with session.showing_errors():
            session.change(edits.remove_variant, name)
            st.rerun()
