"""The pieces of the Report page."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec
import streamlit as st

from components import session
from components.answer_card import show_badge
from components.server import workspace
from pathmc_core.present.badges import causal_badge
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.project import edits
from pathmc_core.project.guide import guided_question, main_question
from pathmc_core.project.records import Pin, Project, digest
from pathmc_core.project.reporting import finding, project_report
from pathmc_core.project.script import script_bundle

PREVIEW_HEIGHT = 900


def downloads() -> None:
    """Each file is made when its button is pressed, from the project as it is saved by then."""
    project, space = session.project(), workspace()

    def made_by[T](make: Callable[..., T]) -> Callable[[], T]:
        return lambda: make(space, space.store.load(project.id))

    button = partial(st.download_button, on_click="ignore", icon=":material/download:")
    with st.container(horizontal=True):
        button("Download report", made_by(project_report), "report.html", "text/html", type="primary")
        words = "For a colleague who programs: the report, a script that gives its numbers, and the data that it reads."
        button("Python script and data", made_by(script_bundle), "analysis.zip", "application/zip", help=words)


def heading_fields() -> None:
    project = session.project()
    report = project.report
    _saved_field(st.text_input, "Title", "title", report.title, edits.update_report, placeholder=project.name)
    hint = "What was asked, and what you make of the answers. This opens the report."
    _saved_field(st.text_area, "Your notes", "notes", report.notes, edits.update_report, placeholder=hint)


def pinned_answers() -> None:
    pins = session.project().report.pins
    st.subheader("Answers in the report", anchor=False)
    if not pins:
        st.info("There are none yet. Press “Add to report” under any answer.", icon=":material/info:")
        _offer_main_answer()
    for index, pin in enumerate(pins):
        with st.container(border=True, key=f"pin-{index}"):
            _pin(index, pin, is_last=index == len(pins) - 1)


def _offer_main_answer() -> None:
    with session.showing_errors():
        project, fitted = session.project(), session.fitted()
        guided = guided_question(project, session.table().frame)
        if question := guided or (fitted and main_question(project, fitted.fit.model)):
            label = "Add the answer to your main question"
            st.button(label, type="primary", icon=":material/push_pin:", on_click=session.pin, args=(question,))
        else:
            session.link("guide", "Ask a question")


def preview() -> None:
    with st.spinner("Writing the report"):
        st.iframe(project_report(workspace(), session.project()), height=PREVIEW_HEIGHT, alt="The report")


def _pin(index: int, pin: Pin, is_last: bool) -> None:
    project = session.project()
    with session.progress_bar() as progress:
        found = finding(workspace(), project, pin, progress)
    shown = found.presentation
    # A button acts only on the pin that it was drawn for, so a double click cannot remove the next one too.
    key = f"{index}-{digest(msgspec.json.encode((pin.variant, pin.question)))}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{escape_markdown(f'{index + 1}. {shown.title}')}**", width="stretch")
        for label, icon, edit, disabled in (
            ("Up", "arrow_upward", partial(edits.move_pin, index=index, to=index - 1), index == 0),
            ("Down", "arrow_downward", partial(edits.move_pin, index=index, to=index + 1), is_last),
            ("Remove", "delete", partial(edits.remove_pin, index=index), False),
        ):
            change = partial(session.change, edit)
            st.button(label, key=f"{label}-{key}", icon=f":material/{icon}:", disabled=disabled, on_click=change)
    st.markdown(escape_markdown(" ".join(shown.sentences)))
    with st.container(horizontal=True):
        if shown.verdict:
            show_badge(causal_badge(shown.verdict))
        for mark in found.marks:
            st.badge(mark, color="orange", icon=":material/warning:")
        if len(project.variants) > 1:
            st.badge(escape_markdown(pin.variant), color="gray")

    def edit_pin(before: Project, **fields: Any) -> Project:
        return edits.update_pin(before, index, **fields)

    left, right = st.columns([3, 1])
    _saved_field(left.text_area, "Note", "note", pin.note, edit_pin, key, height=68)
    if found.unit is None:
        return
    label = f"Threshold ({found.unit})" if found.unit else "Threshold"
    options = {"help": explain("threshold"), "format": "%.12g", "step": 1.0, "value": None, "placeholder": "Optional"}
    _saved_field(right.number_input, escape_markdown(label), "threshold", pin.threshold, edit_pin, key, **options)


def _saved_field(
    widget: Callable[..., Any],
    label: str,
    name: str,
    saved: Any,
    edit: Callable[..., Project],
    key: str = "",
    **options: Any,
) -> None:
    """A widget that always shows what is saved, and saves what is entered."""
    key = f"report-{name}-{key}"
    st.session_state[key] = saved
    widget(label, key=key, on_change=lambda: session.change(edit, **{name: st.session_state[key]}), **options)
