"""The server's side of browser_guard.js, and a tab that has outlived its session, as after a restart."""

from pathlib import Path

import streamlit as st
from streamlit.delta_generator import DeltaGenerator
from streamlit.runtime.scriptrunner import get_script_run_ctx

from components import tab

_STARTED, _KEY = f"{tab.SHELL}started", f"{tab.SHELL}guard"
_SCRIPT = Path(__file__).with_suffix(".js").read_text("utf-8")


def guard_browser() -> float:
    """A tab from another session sends its widgets' values. Unless they are of the project as it is, it reloads.

    Returns the time of the browser's last report.
    """
    run = get_script_run_ctx()
    # A page that has just been loaded has no widgets yet.
    is_left_over = _STARTED not in st.session_state and run and run.session_state.get_widget_states()
    told = st.components.v2.component("browser_guard", js=_SCRIPT)(key=_KEY, on_shown_change=lambda: None)
    shown = told.get("shown") or {}
    if is_left_over and shown.get("version") != _version():
        st.info("The connection was lost. If this page does not reload by itself, reload it.")
        st.html("<script>location.reload()</script>", unsafe_allow_javascript=True)
        st.stop()
    st.session_state[_STARTED] = True
    return float(shown.get("at", 0))


def mark_version(slot: DeltaGenerator, heard: float = 0) -> None:
    """`heard` tells the browser that all it had sent by then is dealt with."""
    slot.html(f'<i data-project-version="{_version()}" data-heard="{heard}"></i>')


def _version() -> str:
    return open_tab.version if (open_tab := tab.current()) else ""
