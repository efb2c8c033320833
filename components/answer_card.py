"""An answer on a page: its sentence, badges, figures and table, a CSV and "Add to report"."""

from typing import Any

import streamlit as st

from components import session
from pathmc_core.data.export import to_csv_bytes
from pathmc_core.model.notice import Notice
from pathmc_core.present.badges import badges
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.present.presentation import Presentation, present
from pathmc_core.present.theme import PLOT_CONFIG
from pathmc_core.project.workspace import Fitted
from pathmc_core.query.question import Answer, Question, Verdict
from pathmc_core.query.registry import question_to_json

_BADGE_LOOKS: dict[str, tuple[Any, str]] = {
    "yes": ("green", ":material/check_circle:"),
    "no": ("orange", ":material/warning:"),
    "neutral": ("gray", ":material/info:"),
}


def show_answer(fitted: Fitted, question: Question, key: str, *, threshold: float | None = None) -> Answer | None:
    """Answer the question and show it, or show why it cannot be answered. `key` is unique on the page."""
    with st.container(border=True, key=f"{key}-card"), session.showing_errors():
        answer = session.answer(fitted, question)
        presentation = present(answer, threshold)
        stale = [Notice(f"This answer is from {fitted.stale}.", "warning")] if fitted.stale else []
        _show_body(presentation, key, stale)
        with st.container(horizontal=True, vertical_alignment="center"):
            pin_button(fitted, question, key, threshold=threshold)
            _csv_button(presentation, key)
        return answer
    return None


def show_presentation(presentation: Presentation, key: str) -> None:
    """The same card for something that is not a question, and so cannot be added to the report."""
    with st.container(border=True, key=f"{key}-card"):
        _show_body(presentation, key, [])
        _csv_button(presentation, key)


def show_figure(figure: Any, key: str) -> None:
    st.plotly_chart(figure, key=key, config=PLOT_CONFIG)


def show_badges(verdict: Verdict) -> None:
    """The four badges, with their reasons and the assumptions a click away."""
    shown = badges(verdict)
    with st.container(horizontal=True, vertical_alignment="center"):
        for badge in shown:
            colour, icon = _BADGE_LOOKS[badge.tone]
            st.badge(badge.label, color=colour, icon=icon, help=escape_markdown(f"{badge.meaning}\n{badge.reason}"))
        with st.popover("Why?", type="tertiary"):
            for badge in shown:
                st.markdown(f"**{badge.label}.** {escape_markdown(badge.reason)}")
            if verdict.assumptions:
                st.markdown("**This assumes:**\n" + "".join(f"\n- {escape_markdown(a)}" for a in verdict.assumptions))


def pin_button(fitted: Fitted, question: Question, key: str, *, threshold: float | None = None) -> None:
    asked = (fitted.variant, question_to_json(question), threshold)
    pinned = any((pin.variant, pin.question, pin.threshold) == asked for pin in session.project().report.pins)
    st.button(
        "In the report" if pinned else "Add to report",
        key=f"{key}-pin",
        icon=":material/check:" if pinned else ":material/push_pin:",
        type="primary",
        disabled=pinned,
        on_click=session.pin,
        args=(question,),
        kwargs={"variant": fitted.variant, "threshold": threshold},
    )


def _show_body(presentation: Presentation, key: str, more_notices: list[Notice]) -> None:
    notices = [*more_notices, *presentation.notices]
    st.subheader(escape_markdown(presentation.title), anchor=False)
    for position, sentence in enumerate(presentation.sentences):
        text = escape_markdown(sentence)
        st.markdown(text if position else f"**{text}**")
    if presentation.verdict:
        show_badges(presentation.verdict)
    for notice in notices:
        if notice.level == "warning":
            st.warning(escape_markdown(notice.text), icon=":material/warning:")
    if presentation.diagram:
        st.graphviz_chart(presentation.diagram)
    for position, figure in enumerate(presentation.figures):
        show_figure(figure, f"{key}-figure-{position}")
    if remarks := [notice.text for notice in notices if notice.level == "info"]:
        st.caption(escape_markdown(" ".join(remarks)), help=explain("band") if presentation.figures else None)
    if presentation.table is not None:
        with st.expander("The numbers as a table", expanded=presentation.table_first or not presentation.figures):
            st.dataframe(presentation.table, hide_index=not any(presentation.table.index.names), key=f"{key}-table")


def _csv_button(presentation: Presentation, key: str) -> None:
    if (table := presentation.table) is not None:
        st.download_button(
            "Download CSV",
            lambda: to_csv_bytes(table),
            file_name="answer.csv",
            mime="text/csv",
            key=f"{key}-csv",
            icon=":material/download:",
            on_click="ignore",
        )
