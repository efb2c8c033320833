"""The frame round every page: login, the sidebar, news, dialogs and toasts."""

from contextlib import suppress

import streamlit as st

from components import dialogs, session, tab
from components.browser_guard import guard_browser, mark_version
from components.faults import show_toasts
from components.fields import saved
from components.fit_status import draw_status, reserve_status, wait_for_saving
from components.news import news_of, show_news
from components.server import needs_login, person, require_readable_secrets, workspace
from components.undo import undo_buttons
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits

# Fifteen links have to fit a laptop's screen.
_STYLE = """<style>
[data-testid="stMainBlockContainer"] { padding: 3rem 3rem 4rem; }
[data-testid="stSidebarHeader"] { height: 2rem; margin-bottom: 0; }
[data-testid="stSidebarUserContent"] { padding-bottom: 1rem; }
.st-key-navigation [data-testid="stElementContainer"], .st-key-navigation [data-testid="stMarkdownContainer"],
.st-key-navigation [data-testid="stCaptionContainer"], .st-key-navigation a { margin: 0; }
.st-key-navigation [data-testid="stCaptionContainer"] p { margin: 0.5rem 0 0; }
.st-key-history button { min-height: 1.5rem; }
[data-testid="stLayoutWrapper"]:has(> .st-key-unseen) { display: none; }
[data-testid="stLayoutWrapper"]:has(> .st-key-news) { position: sticky; top: 3.75rem; z-index: 99; }
.st-key-news { backdrop-filter: blur(2rem); border-radius: 0.4rem; }
[data-testid="stApp"]:not([data-test-connection-state="CONNECTED"])::after {
    content: "Not connected to the app. Changes cannot be saved until it is back.";
    position: fixed; inset: 0 0 auto; z-index: 1000000; padding: 0.5rem; text-align: center;
    background: #D55E00; color: white;
}
</style>"""


def run_page(sections: dict[str, list[st.Page]]) -> None:
    # Streamlit's own menu would drop the project from the URL.
    page = st.navigation([page for pages in sections.values() for page in pages], position="hidden")
    st.html(_STYLE)
    # Streamlit reads the secrets again whenever they are edited.
    require_readable_secrets()
    if needs_login():
        st.title("PathMC Workbench")
        st.button("Log in", type="primary", on_click=st.login)
        return
    # Each is one container whatever it holds, so that the page's elements keep their places.
    unseen, news = st.container(key="unseen"), st.container(key="news", horizontal=True, vertical_alignment="center")
    if switched_page := tab.is_new_page(page.url_path):
        dialogs.forget()
    with news, session.showing_errors():
        tab.resume(switched_page)
    with unseen:
        mark_version(version := st.empty())
        heard = guard_browser()
    shown = _frame_state()
    if (open_tab := tab.current()) and (told := news_of(open_tab)):
        with news:
            show_news(open_tab, *told)
    with st.sidebar:
        _sidebar(sections)
    draw_status()
    dialogs.draw_open()
    show_toasts()
    with suppress(session.PageEnded), session.showing_errors():
        page.run()
    with session.showing_errors():
        wait_for_saving()
        draw_status()
    if _frame_state() != shown:
        st.rerun()
    mark_version(version, heard)


def _frame_state() -> object:
    """If the page changes this, what was drawn before it is out of date, and its widgets' keys may be too."""
    return (open_tab := tab.current()) and (open_tab.changes, news_of(open_tab))


def _sidebar(sections: dict[str, list[st.Page]]) -> None:
    with st.container(gap="xsmall", key="project_status"):
        st.markdown(f"**{escape_markdown(session.project().name) if session.has_project() else 'PathMC Workbench'}**")
        with st.container():
            if session.has_project():
                _variant_picker()
            else:
                st.caption("No project is open.")
        reserve_status()
        with st.container(horizontal=True, key="history"):
            if session.has_project():
                undo_buttons(workspace().store.history(session.project().id))
    with st.container(gap=None, key="navigation"):
        for section, pages in sections.items():
            if section and pages:
                st.caption(section)
            for page in pages:
                st.page_link(page, query_params=tab.url_query(), width="stretch")
    if person():
        st.button("Log out", on_click=st.logout, icon=":material/logout:")


def _variant_picker() -> None:
    project = session.project()
    if len(project.variants) == 1:
        st.caption(escape_markdown(project.current))
        return
    saved(
        st.selectbox,
        "Model variant",
        project.current,
        lambda name: session.change(edits.select_variant, name),
        "variant_picker",
        options=list(project.variants),
        label_visibility="collapsed",
    )
