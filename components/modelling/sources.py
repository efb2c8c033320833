"""Other places for the text to come from: a template, lavaan or DAGitty, or an earlier version."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

import streamlit as st

from components import dialogs, session
from components.data_panel import likely_panel
from components.modelling.draft import columns, own_key, recipe
from pathmc_core.model.recipe import Panel
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits
from pathmc_core.project.records import MainQuestion, Project, digest
from pathmc_core.spec.imports import import_model
from pathmc_core.spec.templates import TEMPLATES, Role

_KEPT = "It replaces the text, which stays under Earlier versions."


def source_buttons() -> None:
    with st.container(horizontal=True):
        st.button("Template", icon=":material/dashboard:", type="tertiary", on_click=_template)
        st.button("Paste lavaan or DAGitty", icon=":material/content_paste:", type="tertiary", on_click=_paste)
        is_new = not session.variant().earlier_specs
        st.button("Earlier versions", icon=":material/history:", type="tertiary", disabled=is_new, on_click=_earlier)


def _use(text: str, treatment: str | None = None, outcome: str | None = None, **fields: Any) -> None:
    def replaced(project: Project) -> Project:
        project = edits.update_recipe(project, spec=text, **fields)
        return edits.set_main_question(project, MainQuestion(treatment, outcome)) if treatment and outcome else project

    session.change(replaced)
    dialogs.close()


@dialogs.dialog("Start from a template", width="medium")
def _template() -> None:
    name = st.selectbox("Kind of model", list(TEMPLATES), format_func=lambda key: TEMPLATES[key].title)
    template = TEMPLATES[name]
    st.caption(template.help)
    chosen = {role.key: _fill(role, columns()) for role in template.roles}
    panel = _ask_panel() if template.needs_panel else recipe().panel
    if all(chosen[role.key] or not role.least for role in template.roles) and (panel or not template.needs_panel):
        with session.showing_errors():
            text = template.text(chosen)
            st.code(text, language=None, wrap_lines=True)
            if st.button("Use this model", type="primary", help=_KEPT):
                _use(text, chosen["treatment"], chosen["outcome"], panel=panel)
    session.link("guide", "Did a date, a cut-off or a nudge decide the treatment? Ask a question")


def _fill(role: Role, names: Iterable[str]) -> Any:
    if role.most == 1:
        return st.selectbox(role.question, names, index=None, key=f"role_{role.key}", placeholder="Choose a column")
    return st.multiselect(role.question, names, key=f"role_{role.key}", placeholder="Choose columns")


def _ask_panel() -> Panel | None:
    known = recipe().panel or likely_panel() or Panel()
    names = columns()
    unit, time = (
        st.selectbox(label, names, names.index(start) if start in names else None, placeholder="Choose a column")
        for label, start in (("Whose row is it?", known.unit), ("When was it measured?", known.time))
    )
    return Panel(unit=unit, time=time) if time else None


@dialogs.dialog("Paste a lavaan model or a DAGitty graph", width="medium")
def _paste() -> None:
    pasted = st.text_area("The model, as you have it", height=180, placeholder="dag { spend -> sales }")
    if not pasted.strip():
        st.button("Read it")
        return
    with session.showing_errors():
        imported = import_model(pasted)
        st.code(imported.text, language=None, wrap_lines=True)
        for note in imported.notes:
            st.warning(escape_markdown(note), icon=":material/warning:")
        if st.button("Use this model", type="primary", help=_KEPT):
            _use(imported.text, imported.treatment, imported.outcome)


@dialogs.dialog("Earlier versions of this model", width="medium")
def _earlier() -> None:
    for earlier in session.variant().earlier_specs:
        with st.container(horizontal=True, vertical_alignment="center"):
            local = datetime.fromtimestamp(earlier.written_at, UTC) - timedelta(minutes=st.context.timezone_offset or 0)
            st.caption(f"Written {local.day} {local:%b, %H:%M}" if earlier.written_at else "The first version")
            if st.button("Restore", key=own_key(f"restore_{digest(earlier.text.encode())}"), help=_KEPT):
                _use(earlier.text)
        st.code(earlier.text, language=None, wrap_lines=True)
