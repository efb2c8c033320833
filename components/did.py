"""The menus and the answer on the page "Before and after"."""

import pandas as pd
import streamlit as st

from components import session
from components.answer_card import show_answer
from components.forms import choose
from pathmc_core.present.escape import escape_markdown
from pathmc_core.present.glossary import explain
from pathmc_core.project.studies import add_study, studies
from pathmc_core.query.did.effect import BeforeAndAfter
from pathmc_core.query.did.template import Candidates, Study, candidates


@st.cache_data(max_entries=16, show_spinner=False)
def _candidates(data_key: str, _frame: pd.DataFrame) -> Candidates:
    return candidates(_frame)


def _first_choice(offered: Candidates) -> Study:
    """The latest study, or else a guess from the main question, the model's panel and the table."""
    project = session.project()
    if known := [study for study in studies(project) if study.treatment in offered.treatments]:
        return known[-1]
    main, panel = project.main_question, project.variant().recipe.panel
    unit, time = (panel and panel.unit) or offered.unit, (panel and panel.time) or offered.time
    return Study(main.outcome if main else "", main.treatment if main else "", unit or "", time or "")


def pick_study(frame: pd.DataFrame) -> Study:
    offered, columns = _candidates(session.project().required_data().key, frame), list(frame.columns)
    if not offered.treatments or not offered.outcomes or len(columns) < 4:
        session.stop(
            "This needs four columns: a unit such as a store, a period, a number to explain, and a treatment that is "
            "0 until the unit is treated and 1 from then on.",
            "data",
            "Go to Data",
        )
    start, places = _first_choice(offered), st.columns(4)
    with places[0]:
        outcome = choose("Outcome", offered.outcomes, "did-outcome", start=start.outcome, help=explain("outcome"))
    with places[1]:
        meaning = "A column with two values: 0 until a unit is treated, and 1 from then on."
        treatment = choose("Treatment", offered.treatments, "did-treatment", start=start.treatment, help=meaning)
    rest = [name for name in columns if name not in (outcome, treatment)]
    with places[2]:
        unit = choose("Unit", rest, "did-unit", start=start.unit, help=explain("unit"))
    rest.remove(unit)
    with places[3]:
        time = choose("Period", rest, "did-time", start=start.time, help="The year, month or wave of each row.")
    rest.remove(time)
    controls = st.multiselect(
        "Controls",
        rest,
        [name for name in start.controls if name in rest],
        key="did-controls",
        help="Other causes of the outcome that change over time, and that the treatment does not affect.",
        placeholder="Optional",
        persist_state="session",
    )
    return Study(outcome, treatment, unit, time, tuple(controls))


def show_study(study: Study) -> None:
    """The answer if this study has a fresh fit, and otherwise a button that makes one."""
    name = studies(session.project()).get(study)
    fitted = session.fitted(name) if name else None
    if fitted and not fitted.stale:
        question = BeforeAndAfter(outcome=study.outcome, treatment=study.treatment)
        show_answer(fitted, question, "did", ask_threshold=True)
        st.caption(escape_markdown(f"This study is kept as the model variant '{name}'."))
        return
    if st.button("Estimate the effect", type="primary", icon=":material/play_arrow:"):
        session.change(add_study, study)
        session.start_fit(studies(session.project())[study])
        st.rerun()
    if name:
        session.show_fit_progress(name)
