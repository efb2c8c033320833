"""The pieces of the Report page."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from components import session
from components.answer_card import show_badge
from components.faults import callback
from components.fields import saved
from components.server import workspace
from pathmc_core.present.badges import causal_badge
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.project import edits
from pathmc_core.project.guide import guided_question, main_question
from pathmc_core.project.records import Pin, Project
from pathmc_core.project.reporting import finding, project_report
from pathmc_core.project.script import script_bundle
from pathmc_core.project.tab import with_held_changes

PREVIEW_HEIGHT = 900


def downloads() -> None:
    """Each file is made when its button is pressed, from the project as it is by then."""
    project = session.project()
    space = workspace()

    def made_by[T](make: Callable[..., T]) -> Callable[[], T]:
        return lambda: make(space, with_held_changes(space.store, project.id))

    button = partial(st.download_button, on_click="ignore", icon=":material/download:")
    with st.container(horizontal=True):
        button("Download report", made_by(project_report), "report.html", "text/html", type="primary")
        words = "For a colleague who programs: the report, a script that gives its numbers, and the data that it reads."
        button("Python script and data", made_by(script_bundle), "analysis.zip", "application/zip", help=words)


def heading_fields() -> None:
    project = session.project()
    report = project.report
    saved(
        st.text_input, "Title", report.title, _setter(edits.update_report, "title"), "title", placeholder=project.name
    )
    hint = "What was asked, and what you make of the answers. This opens the report."
    saved(st.text_area, "Your notes", report.notes, _setter(edits.update_report, "notes"), "notes", placeholder=hint)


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
            st.button(label, type="primary", icon=":material/push_pin:", on_click=callback(session.pin, question))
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
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(f"**{escape_markdown(f'{index + 1}. {shown.title}')}**", width="stretch")
        for label, icon, edit, disabled in (
            ("Up", "arrow_upward", partial(edits.move_pin, to=index - 1), index == 0),
            ("Down", "arrow_downward", partial(edits.move_pin, to=index + 1), is_last),
            ("Remove", "delete", edits.remove_pin, False),
        ):
            change = callback(session.change, edit, pin.id)
            st.button(label, key=f"{label}-{pin.id}", icon=f":material/{icon}:", disabled=disabled, on_click=change)
    st.markdown(escape_markdown(" ".join(shown.sentences)))
    with st.container(horizontal=True):
        if shown.verdict:
            show_badge(causal_badge(shown.verdict))
        for mark in found.marks:
            st.badge(mark, color="orange", icon=":material/warning:")
        if len(project.variants) > 1:
            st.badge(escape_markdown(pin.variant), color="gray")
    left, right = st.columns([3, 1])
    saved(left.text_area, "Note", pin.note, _setter(edits.update_pin, "note", pin.id), f"note-{pin.id}", height=68)
    if found.unit is None:
        return
    label = escape_markdown(f"Threshold ({found.unit})" if found.unit else "Threshold")
    save = _setter(edits.update_pin, "threshold", pin.id)
    look: dict[str, Any] = {"help": explain("threshold"), "format": "%.12g", "step": 1.0, "placeholder": "Optional"}
    saved(right.number_input, label, pin.threshold, save, f"threshold-{pin.id}", value=None, **look)


def _setter(edit: Callable[..., Project], field: str, *args: str) -> Callable[[object], None]:
    return lambda value: session.change(edit, *args, **{field: value})
