"""A browser tab that has outlived its session, as after a restart of the server."""

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from components.tab import SHELL

_STARTED = f"{SHELL}started"


def reload_if_left_over() -> None:
    """Such a tab sends its widgets' old values, which would be saved over what other tabs have changed since."""
    if _STARTED in st.session_state:
        return
    # A page that has just been loaded has no widgets yet.
    if (run := get_script_run_ctx()) and run.session_state.get_widget_states():
        st.info("The connection was lost. If this page does not reload by itself, reload it.")
        st.html("<script>location.reload()</script>", unsafe_allow_javascript=True)
        st.stop()
    st.session_state[_STARTED] = True
