"""Five questions from menus, and the answer that they lead to."""

from typing import Any

import pandas as pd
import streamlit as st

from components import session
from components.answer_card import show_answer
from components.data_panel import likely_panel
from components.diagnostics import show_misfits
from components.forms import choose
from components.modelling.status import show_rows
from pathmc_core.errors import PathError
from pathmc_core.model.build import Model, read_diagram
from pathmc_core.model.recipe import Panel
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.present.words import value_text
from pathmc_core.project.guide import (
    Roles,
    askable,
    compared_values,
    main_curve,
    main_question,
    roles_in,
    with_control,
    with_question,
)
from pathmc_core.project.records import MainQuestion
from pathmc_core.query.did.effect import BeforeAndAfter
from pathmc_core.query.population import variable_of

_NO_ROLES = Roles("", "")
_STAGGERED = (
    "Units start at different times, so this is a difference-in-differences. Prefer it to the Contrasts page, which "
    "also uses units that are already treated as controls."
)


def questions(frame: pd.DataFrame) -> None:
    columns, offered = list(frame.columns), askable(frame)
    start = _current_roles(columns)
    # The menus start again from the model whenever that gives other answers.
    key = f"guide_{hash(start)}"
    treatment = _one("1. What do you want to change?", offered, start.treatment, f"{key}_x", explain("treatment"))
    outcome = _one("2. What should it affect?", offered, start.outcome, f"{key}_y", explain("outcome"))
    others = [name for name in offered if name not in (treatment, outcome)]
    before = f"{explain('confounder')} Choose only what was settled before the change, never what follows from it."
    confounders = _several("3. What might influence both?", others, start.confounders, f"{key}_before", before)
    others = [name for name in others if name not in confounders]
    mediators = _several("4. What lies in between?", others, start.mediators, f"{key}_between", explain("mediator"))
    panel = _repeats(columns, f"{key}_rows")
    if st.button("Find the effect", type="primary", icon=":material/play_arrow:", disabled=not (treatment and outcome)):
        with session.showing_errors():
            roles = Roles(treatment or "", outcome or "", confounders, mediators, panel)
            with st.spinner("Fitting"):
                session.change(with_question, roles, frame)
                session.start_fit()
            st.rerun()
    if session.variant().recipe.spec.strip():
        st.caption("Your present model is kept: other answers make a new variant of it.", help=explain("variant"))


def _current_roles(columns: list[str]) -> Roles:
    main, recipe = session.project().main_question, session.variant().recipe
    if main is None:
        return _NO_ROLES
    try:
        return roles_in(read_diagram(recipe, columns)[1], main, recipe.panel)
    except PathError:
        return Roles(main.treatment, main.outcome)


def _one(label: str, options: list[str], start: str | None, key: str, explanation: str) -> str | None:
    index = options.index(start) if start in options else None
    return st.selectbox(
        label, options, index, key=key, help=explanation, placeholder="Choose a column", persist_state="session"
    )


def _several(label: str, options: list[str], start: tuple[str, ...], key: str, explanation: str) -> tuple[str, ...]:
    default = [name for name in start if name in options]
    look: dict[str, Any] = {"help": explanation, "placeholder": "Nothing, or choose columns", "wrap": True}
    return tuple(st.multiselect(label, options, default, key=key, persist_state="session", **look))


def _repeats(columns: list[str], key: str) -> Panel | None:
    known, found = session.variant().recipe.panel, likely_panel()
    start = known or (found and Panel(unit=found.unit, time=found.time)) or Panel()
    key = f"{key}_{start}"
    repeats = st.radio(
        "5. Do rows repeat?",
        [False, True],
        int(start != Panel()),
        lambda yes: "Yes, for the same units or over time" if yes else "No, each row stands alone",
        key=key,
        help="Rows of one store or person are alike. Ignoring that gives wrong and overconfident answers.",
        persist_state="session",
    )
    if found and not known:
        st.caption(escape_markdown(found.describe()))
    if not repeats:
        return None
    left, right = st.columns(2)
    with left:
        unit = _optional("Whose row is it?", columns, start.unit, f"{key}_unit", explain("unit"))
    with right:
        time = _optional("When?", columns, start.time, f"{key}_time", "The column with the date or the period.")
    return Panel(unit=unit, time=time) if unit or time else None


def _optional(label: str, columns: list[str], start: str | None, key: str, explanation: str) -> str | None:
    return choose(label, ["", *columns], key, start=start, words=lambda name: name or "None", help=explanation) or None


def landing() -> None:
    """The main question's answer from the current model."""
    main = session.project().main_question
    if main is None or not session.variant().recipe.spec.strip():
        st.info("Answer the questions and press Find the effect. The answer appears here.", icon=":material/info:")
        return
    fitted = session.require_fit()
    model = fitted.fit.model
    if (question := main_question(session.project(), model)) is None:
        st.info(escape_markdown(f"The model has no same-period path from {main.treatment} to {main.outcome}."))
        session.link("model", "Go to Model")
        return
    if isinstance(question, BeforeAndAfter):
        st.caption(_STAGGERED, help=explain("difference in differences"))
    else:
        _pick_control(model, main.treatment)
    doubts = st.container()
    show_answer(fitted, question, "guide_effect", ask_threshold=True)
    if curve := main_curve(model, main):
        st.caption(escape_markdown(f"That is an average. The effect of {main.treatment} follows this curve."))
        show_answer(fitted, curve, "guide_curve")
    # A difference-in-differences does not use the fitted equation's shape.
    with doubts, session.showing_errors():
        if not isinstance(question, BeforeAndAfter):
            show_misfits(fitted, [main.outcome])
    _assumption(model, main)
    if model.n_incomplete or not isinstance(question, BeforeAndAfter):
        show_rows(model)
    _next_steps(model, main)


def _pick_control(model: Model, treatment: str) -> None:
    """The choice is saved, so that every page starts from the same comparison."""
    levels = variable_of(model, treatment).levels
    if not levels or set(levels) == {0, 1}:
        return
    now = compared_values(session.project(), model, treatment)[0]
    label, key = "Which group is the baseline?", f"guide_control_{treatment}"
    if (control := choose(label, levels, key, start=now, words=value_text, help=explain("control"))) != now:
        session.change(with_control, treatment, control)
        st.rerun()


def _assumption(model: Model, main: MainQuestion) -> None:
    if not roles_in(model.dag, main, None).confounders and not model.recipe.panel and not model.dag.covariances:
        words = f"Nothing is named that influences both, so this holds only if {main.treatment} was as good as random."
        st.warning(escape_markdown(words), icon=":material/warning:")


def _next_steps(model: Model, main: MainQuestion) -> None:
    st.subheader("Next", anchor=False)
    with st.container(gap=None):
        session.link("diagnostics", "Check that the model suits the data")
        session.link("credibility", "Test whether the effect can be believed")
        if roles_in(model.dag, main, None).mediators:
            session.link("paths", "See how much of it passes through what lies between")
        session.link("benefits", "See who benefits most")
        if model.dag.lagged:
            session.link("policies", "Compare ways of acting over time")
        session.link("model", "See and change the model that was written")
        session.link("report", "Download the report")
