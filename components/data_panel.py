"""The question "Do rows repeat?", which names the current variant's unit and time columns."""

import pandas as pd
import streamlit as st

from components import session
from pathmc_core.data.panel import index_panel
from pathmc_core.data.structure import PanelSuggestion, suggest_panel
from pathmc_core.model.recipe import Panel
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits

_DECLINED = "rows_stand_alone"
_WHY = "Rows of one unit are not independent. Saying so keeps the intervals honest, and a time column allows lags."


def likely_panel() -> PanelSuggestion | None:
    project = session.project()
    return _suggestion(project.id, project.required_data().key, session.table().frame)


@st.cache_data(max_entries=32, show_spinner=False)
def _suggestion(project_id: str, data_key: str, _frame: pd.DataFrame) -> PanelSuggestion | None:
    return suggest_panel(_frame)


def panel_question(frame: pd.DataFrame) -> None:
    panel = session.variant().recipe.panel
    suggestion = None if panel else likely_panel()
    if suggestion and session.project().drafts.get(_DECLINED) != [suggestion.unit, suggestion.time]:
        with st.container(border=True):
            st.markdown(f"**Do rows repeat?** {escape_markdown(suggestion.describe())}")
            _choose(frame, Panel(unit=suggestion.unit, time=suggestion.time), "Yes, rows repeat")
        return
    with st.expander(escape_markdown(_status(panel)), icon=":material/repeat:"):
        _choose(frame, panel or Panel(), "Use these columns")


def _status(panel: Panel | None) -> str:
    if panel is None:
        return "Rows are treated as independent"
    parts = [panel.unit and f"for each {panel.unit}", panel.time and f"over {panel.time}"]
    return f"Rows repeat {' '.join(filter(None, parts))}"


def _choose(frame: pd.DataFrame, start: Panel, confirm: str) -> None:
    names = frame.columns.tolist()
    key = f"data_panel_{session.variant().id}_{start}"

    def column(label: str, now: str | None, empty: str) -> str | None:
        options = [None, *names]
        index = options.index(now) if now in names else 0
        return st.selectbox(label, options, index, lambda name: name or empty, key=f"{key}_{label}", placeholder=empty)

    st.caption(_WHY)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        unit, time = column("Unit", start.unit, "None: one series"), column("Time", start.time, "None: no order")
        yes, no = st.button(confirm, type="primary"), st.button("No, each row stands alone")
    if no:
        unit = time = None
    if yes or no:
        with session.showing_errors():
            if time:
                index_panel(frame, unit, time)
            # Effects for each unit or period need the columns that they were chosen for.
            pooling = session.variant().recipe.pooling
            fits = pooling and unit and (time or not pooling.periods)
            panel = Panel(unit=unit, time=time) if unit or time else None
            session.change(edits.update_recipe, panel=panel, pooling=pooling if fits else None)
            if panel is None and (offered := likely_panel()):
                drafts = session.project().drafts | {_DECLINED: [offered.unit, offered.time]}
                session.change(edits.update, drafts=drafts)
            st.rerun()
