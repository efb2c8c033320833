"""The frame round every page: login, the sidebar, and news of other tabs."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components import session, tab
from components.fit_status import draw_status, reserve_status
from components.reconnect import reload_if_left_over
from components.server import needs_login, person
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
</style>"""


def run_page(sections: dict[str, list[st.Page]]) -> None:
    # Streamlit's own menu would drop the project from the URL.
    page = st.navigation([page for pages in sections.values() for page in pages], position="hidden")
    st.html(_STYLE)
    if needs_login():
        st.title("PathMC Workbench")
        st.button("Log in", type="primary", on_click=st.login)
        return
    reload_if_left_over()
    # One container whatever it holds, so that the page's elements keep their places.
    news = st.container()
    with news, session.showing_errors():
        tab.resume(page.url_path)
    with st.sidebar:
        _sidebar(sections)
    draw_status()
    with news:
        slot = st.empty()
    _tell_of_other_tabs(slot, page)
    with session.showing_errors():
        page.run()
    with session.showing_errors():
        draw_status()
    _tell_of_other_tabs(slot, page)


def _sidebar(sections: dict[str, list[st.Page]]) -> None:
    with st.container(gap="xsmall", key="project_status"):
        st.markdown(f"**{escape_markdown(session.project().name) if session.has_project() else 'PathMC Workbench'}**")
        with st.container():
            if session.has_project():
                _variant_picker()
            else:
                st.caption("No project is open.")
        reserve_status()
    with st.container(gap=None, key="navigation"):
        for section, pages in sections.items():
            if section and pages:
                st.caption(section)
            for page in pages:
                st.page_link(page, query_params=tab.url_query(), width="stretch")
    if person():
        st.button("Log out", on_click=st.logout, icon=":material/logout:")


def _variant_picker() -> None:
    project, key = session.project(), "variant_picker"
    if len(project.variants) == 1:
        st.caption(escape_markdown(project.current))
        return
    st.session_state[key] = project.current
    st.selectbox(
        "Model variant",
        list(project.variants),
        key=key,
        label_visibility="collapsed",
        on_change=lambda: session.change(edits.select_variant, st.session_state[key]),
    )


def _tell_of_other_tabs(slot: DeltaGenerator, page: st.Page) -> None:
    if (open_tab := tab.current()) is None:
        return
    address = f"./{page.url_path}?{tab.URL_KEY}="
    if open_tab.behind:
        slot.info("This project has been changed in another tab. Reload this page to see the changes.")
    elif open_tab.split_from:
        slot.warning(
            "Another tab changed the same thing, so your version was saved as a copy, which you are now in. "
            f"[Open the other version]({address}{open_tab.split_from})"
        )
