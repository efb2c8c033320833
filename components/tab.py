"""Which project this browser tab has open. Its id is kept in the URL, which is all that a refresh leaves."""

from collections.abc import Callable

import streamlit as st

from components.server import person, workspace
from pathmc_core.errors import ProjectError
from pathmc_core.project.history import Origin
from pathmc_core.project.records import Project
from pathmc_core.project.tab import Tab, save_held

URL_KEY = "project"
# Session state under this prefix belongs to the frame round the pages, and outlasts a change of project.
SHELL = "_shell_"
_TAB, _PAGE = f"{SHELL}tab", f"{SHELL}page"


def current() -> Tab | None:
    return st.session_state.get(_TAB)


def required() -> Tab:
    if (tab := current()) is None:
        raise ProjectError("No project is open. Upload a file on the Data page, or open a project.")
    return tab


def url_query() -> dict[str, str]:
    return {URL_KEY: tab.project.id} if (tab := current()) else {}


def change(edit: Callable[[Project], Project], origin: Origin = "analyst") -> None:
    required().change(edit, origin)
    _update_url()


def open_project(project_id: str) -> None:
    store = workspace().store
    _hold(Tab.open(store, store.open(project_id, person())))


def close_project() -> None:
    _hold(None)


def is_new_page(page: str) -> bool:
    """Whether the last run was of another page. To be asked once in a run."""
    last = st.session_state.get(_PAGE)
    st.session_state[_PAGE] = page
    return last != page


def resume(switched_page: bool) -> None:
    """At the start of a run, open the project that the URL names, or else stay with the one that is open."""
    save_held(workspace().store)
    tab = current()
    wanted = st.query_params.get(URL_KEY)
    try:
        if wanted and not (tab and wanted in (tab.project.id, tab.split_from)):
            open_project(wanted)
        elif tab:
            tab.refresh()
            # Between pages no widget holds an old value, so another tab's changes can be taken up safely.
            if tab.behind and switched_page:
                tab.catch_up()
            _update_url()
    except ProjectError:
        close_project()
        raise


def _hold(tab: Tab | None) -> None:
    if current():
        for key in list(st.session_state):
            if not str(key).startswith(SHELL):
                del st.session_state[key]
    st.session_state[_TAB] = tab
    _update_url()


def _update_url() -> None:
    wanted = url_query().get(URL_KEY)
    if wanted is None:
        st.query_params.pop(URL_KEY, None)
    elif st.query_params.get(URL_KEY) != wanted:
        st.query_params[URL_KEY] = wanted
