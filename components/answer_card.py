"""An answer on a page: its sentence, badges, figures and table, a CSV and "Add to report"."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components import session
from components.faults import callback
from components.forms import pick_threshold
from components.mending import offer_mend
from pathmc_core.data.export import to_csv_bytes
from pathmc_core.model.notice import Note
from pathmc_core.present.badges import Badge, badges
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.present.notes import NextStep, next_steps, say
from pathmc_core.present.presentation import Presentation, Remark, present
from pathmc_core.present.report import template_text
from pathmc_core.present.scales import scale_of
from pathmc_core.present.tables import readable
from pathmc_core.present.theme import PLOT_CONFIG
from pathmc_core.project.reporting import stale_notices
from pathmc_core.project.workspace import Fitted
from pathmc_core.questions.described import Described
from pathmc_core.questions.question import Answer, Question
from pathmc_core.questions.registry import question_to_json
from pathmc_core.trust.verdict import Flag, Verdict

_BADGE_LOOKS: dict[str, tuple[Any, str]] = {
    "yes": ("green", ":material/check_circle:"),
    "no": ("orange", ":material/warning:"),
    "neutral": ("gray", ":material/info:"),
}
HELPFUL_PAGES: dict[NextStep, tuple[str, str]] = {
    "design": ("guide", "Ask a question"),
    "diagram_tests": ("credibility", "Can it be believed"),
    "predictive_check": ("diagnostics", "Diagnostics"),
    "priors": ("model", "Model"),
    "policy": ("policies", "Policies"),
}
_SAVE_SCRIPT = (
    template_text("save_figure.js")
    + """
export default function ({ parentElement }) {
  const block = () => parentElement.host.closest('[data-testid="stVerticalBlock"]');
  addSaveButtons(parentElement.querySelector(".save"), () => block().querySelector(".js-plotly-plot"));
}"""
)
_SAVE_HOLDER = '<div class="save"></div>'
_SAVE_STYLE = """.save { text-align: right; }
button { border: 0; background: none; color: var(--st-link-color); font: 0.8rem var(--st-font); cursor: pointer; }"""


def show_answer(
    fitted: Fitted | None,
    question: Question,
    key: str,
    *,
    threshold: float | None = None,
    ask_threshold: bool = False,
    pin: Question | None = None,
) -> Answer | None:
    """Answer the question and show it, or show why it cannot be answered. `key` is unique on the page.

    With `ask_threshold`, the card has its own field for the threshold. `pin` goes into the report in its place.
    """
    with st.container(border=True, key=f"{key}-card"), session.showing_errors():
        answer = session.answer(fitted, question)
        body, actions = st.container(), st.container(horizontal=True, vertical_alignment="bottom")
        if ask_threshold:
            with actions, st.container(width=230):
                # A threshold means nothing in other units, so each measure keeps its own.
                scale = scale_of(answer)
                threshold = pick_threshold(f"{key}-threshold-{answer.quantity}-{scale}", scale.unit)
        with body:
            _number_first(answer)
            presentation = present(answer, threshold)
            below_warnings = _show_body(presentation, key, stale_notices(fitted))
        if fitted and presentation.verdict:
            with below_warnings:
                offer_mend(fitted, presentation.verdict, key)
        with actions:
            pin_button(fitted, pin or question, key, threshold=threshold)
            _csv_button(presentation, key)
        return answer
    return None


def _number_first(answer: Answer) -> None:
    """While its badge is being worked out, the answer is shown without one."""
    slot = st.empty()
    if answer.verdict.causal.is_settled:
        return
    if isinstance(answer, Described):
        waiting = Flag(None, Note("being_checked"))
        unchecked = replace(answer, verdict=replace(answer.verdict, causal=waiting))
        with slot.container():
            st.markdown(f"**{escape_markdown(present(unchecked).sentences[0])}**")
            st.badge(say(waiting.note), color="gray", icon=":material/hourglass_top:")
    answer.verdict.causal.settle()
    slot.empty()


def show_presentation(presentation: Presentation, key: str) -> None:
    """The same card for something that is not a question, and so cannot be added to the report."""
    with st.container(border=True, key=f"{key}-card"):
        _show_body(presentation, key)
        _csv_button(presentation, key)


def show_figure(figure: Any, key: str) -> None:
    """A figure, with buttons that save it as PNG or SVG."""
    with st.container(gap=None):
        st.plotly_chart(figure, key=key, config=PLOT_CONFIG)
        st.components.v2.component("save_figure", html=_SAVE_HOLDER, css=_SAVE_STYLE, js=_SAVE_SCRIPT)(
            key=f"{key}-save".replace("__", "_-")
        )


def show_badges(verdict: Verdict) -> None:
    """The four badges, with their reasons and the assumptions a click away."""
    shown = badges(verdict)
    with st.container(horizontal=True, vertical_alignment="center"):
        for badge in shown:
            show_badge(badge)
        with st.popover("Why?", type="tertiary"):
            for badge in shown:
                st.markdown(f"**{badge.label}.** {escape_markdown(badge.reason)}")
            if assumed := [escape_markdown(say(note)) for note in verdict.assumed]:
                st.markdown("**This assumes:**\n" + "".join(f"\n- {text}" for text in assumed))


def show_badge(badge: Badge) -> None:
    colour, icon = _BADGE_LOOKS[badge.tone]
    st.badge(badge.label, color=colour, icon=icon, help=escape_markdown(f"{badge.meaning}\n{badge.reason}"))


def show_warning(warning: Remark) -> None:
    """With a link to each other page where its next step can be taken."""
    st.warning(escape_markdown(warning.text), icon=":material/warning:")
    for step in next_steps(warning.note) if warning.note else ():
        page, title = HELPFUL_PAGES[step]
        if not (st.context.url or "").endswith(f"/{page}"):
            session.link(page, f"Go to {title}")


def pin_button(fitted: Fitted | None, question: Question, key: str, *, threshold: float | None = None) -> None:
    variant = fitted.variant if fitted else session.project().current
    asked = (variant, question_to_json(question), threshold)
    pinned = any((pin.variant, pin.question, pin.threshold) == asked for pin in session.project().report.pins)
    st.button(
        "In the report" if pinned else "Add to report",
        key=f"{key}-pin",
        icon=":material/check:" if pinned else ":material/push_pin:",
        type="primary",
        disabled=pinned,
        on_click=callback(session.pin, question, variant=variant, threshold=threshold),
    )


def _show_body(presentation: Presentation, key: str, warnings: Sequence[Remark] = ()) -> DeltaGenerator:
    """Returns the place under its warnings."""
    st.subheader(escape_markdown(presentation.title), anchor=False)
    for position, sentence in enumerate(presentation.sentences):
        text = escape_markdown(sentence)
        st.markdown(text if position else f"**{text}**")
    if presentation.verdict:
        show_badges(presentation.verdict)
    for warning in (*warnings, *presentation.alerts):
        show_warning(warning)
    below_warnings = st.container()
    if presentation.diagram:
        # The diagram is drawn in the report's colours, which need a light ground in either theme.
        st.graphviz_chart(presentation.diagram.replace('bgcolor="transparent"', 'bgcolor="white"', 1))
    for position, figure in enumerate(presentation.figures):
        show_figure(figure, f"{key}-figure-{position}")
    if remarks := presentation.remarks:
        st.caption(escape_markdown(" ".join(remarks)), help=explain("band") if presentation.figures else None)
    if presentation.table is not None:
        with st.expander("The numbers as a table", expanded=presentation.table_first or not presentation.figures):
            table = readable(presentation.table)
            plain = dict.fromkeys(table.select_dtypes("float").columns, st.column_config.NumberColumn(format="%.15g"))
            st.dataframe(table, hide_index=True, column_config=plain, placeholder="", key=f"{key}-table")
    return below_warnings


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
