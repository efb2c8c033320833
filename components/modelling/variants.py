"""The project's named versions of the model."""

from functools import partial

import streamlit as st

from components import dialogs, session
from components.faults import callback
from components.modelling.draft import Draft, own_key, saved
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
        copy = partial(_name, "Name of the copy", unused_name(project, "Variant"), copy=True)
        st.button("Add a copy", icon=":material/content_copy:", on_click=copy)
        st.button("Rename", icon=":material/edit:", on_click=partial(_name, "New name", project.current, copy=False))
        delete = callback(session.change, edits.remove_variant, project.current)
        is_last = len(project.variants) == 1
        key = own_key("delete")
        st.button("Delete", key, "Undo brings it back.", delete, icon=":material/delete:", disabled=is_last)


@dialogs.dialog("Name the variant")
def _name(label: str, start: str, *, copy: bool) -> None:
    with st.form("variant_name", border=False):
        name = st.text_input(label, start, max_chars=edits.MAX_NAME_LENGTH)
        if st.form_submit_button("Save", type="primary"):
            if copy:
                session.change(edits.add_variant, name)
            else:
                session.change(edits.rename_variant, start, name)
            dialogs.close()
