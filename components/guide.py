"""The answer to the main question, on the page Ask a question."""

import pandas as pd
import streamlit as st
from msgspec.structs import replace

from components import session
from components.answer_card import show_answer
from components.diagnostics import show_misfits
from components.fields import recalled, saved
from components.forms import choose
from components.modelling.status import show_rows
from pathmc_core.engine.population import variable_of
from pathmc_core.present.escape import escape_markdown, isolated
from pathmc_core.present.glossary import explain
from pathmc_core.present.words import value_text
from pathmc_core.project.guide import compared_values, guided_question, main_question, main_study, with_control
from pathmc_core.project.records import MainQuestion
from pathmc_core.questions.contrast import Contrast
from pathmc_core.questions.find_effect import EffectAnswer, FindEffect
from pathmc_core.questions.usual import usual_curve

_ROWS = {"all": "All rows", "treated": "The treated rows", "comparable": "The rows that can be compared"}


def landing(frame: pd.DataFrame) -> None:
    """By its design if the current variant was written from the question, and otherwise by the model as typed."""
    project = session.project()
    main = project.main_question
    if main is None or not session.variant().recipe.spec.strip():
        st.info("Answer the questions and press Find the effect. The answer appears here.", icon=":material/info:")
        return
    if question := guided_question(project, frame):
        _by_design(question)
    elif not _as_typed(main):
        return
    study = main_study(project, frame)
    _next_steps(has_mediators=bool(study and study.mediators))


def _by_design(question: FindEffect) -> None:
    study = question.study
    options = st.container(horizontal=True)
    key = f"guide_rows_{session.variant().id}"
    asked = replace(question, study=replace(study, rows=recalled(key, "all")))
    answer = show_answer(None, asked, "guide_effect", ask_threshold=True)
    if isinstance(answer, EffectAnswer) and isinstance(answer.asked, Contrast):
        with options:
            if study.treatment not in (study.score, study.post):
                _pick_control(study.treatment, answer.variables[study.treatment].levels, answer.asked.values[0])
            if answer.found.design in ("comparable", "within"):
                words = "The effect on those who got it can differ from the effect that it would have on everyone."
                choose("Average over", list(_ROWS), key, words=_ROWS.__getitem__, help=words)
    session.fit_meanwhile()


def _as_typed(main: MainQuestion) -> bool:
    """Returns whether the model has an answer."""
    fitted = session.require_fit()
    model = fitted.fit.model
    if (question := main_question(session.project(), model)) is None:
        st.info(escape_markdown(f"The model has no same-period path from {main.treatment} to {main.outcome}."))
        session.link("model", "Go to Model")
        return False
    st.caption("This is the answer of the model as it was typed. Find the effect gives one that assumes no shapes.")
    if levels := variable_of(model, main.treatment).levels:
        _pick_control(main.treatment, levels, compared_values(session.project(), model, main.treatment)[0])
    doubts = st.container()
    show_answer(fitted, question, "guide_effect", ask_threshold=True)
    if curve := usual_curve(model, main.treatment, main.outcome):
        st.caption(escape_markdown(f"That is an average. The effect of {main.treatment} follows this curve."))
        show_answer(fitted, curve, "guide_curve")
    with doubts, session.showing_errors():
        show_misfits(fitted, [main.outcome])
    show_rows(model)
    if model.dag.lagged:
        session.link("policies", "Compare ways of acting over time")
    return True


def _pick_control(treatment: str, levels: tuple[float | str, ...], now: object) -> None:
    """The choice is saved, so that every page starts from the same comparison."""
    if set(levels) == {0, 1}:
        return
    saved(
        st.selectbox,
        "Which group is the baseline?",
        now,
        lambda control: session.change(with_control, treatment, control),
        f"guide_control_{treatment}",
        options=list(levels),
        format_func=lambda level: isolated(value_text(level)),
        help=explain("control"),
    )


def _next_steps(has_mediators: bool) -> None:
    st.subheader("Next", anchor=False)
    with st.container(gap=None):
        session.link("credibility", "Test whether the effect can be believed")
        if has_mediators:
            session.link("paths", "See how much of it passes through what lies between")
        session.link("benefits", "See who benefits most")
        session.link("model", "See and change the model")
        session.link("diagnostics", "Check that the model suits the data")
        session.link("report", "Download the report")
