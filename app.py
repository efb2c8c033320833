"""PathMC Workbench: the pages and their order."""

from pathlib import Path

import streamlit as st

from components.faults import show_fault
from components.server import lifespan
from components.shell import run_page

HERE = Path(__file__).parent
SIDEBAR_WIDTH = 230

# Section, then each page's file, title and icon.
SECTIONS = {
    "": [("start", "Start", "home"), ("projects", "Projects", "folder_open")],
    "Build": [("data", "Data", "table"), ("guide", "Ask a question", "help"), ("model", "Model", "account_tree")],
    "Check": [("diagnostics", "Diagnostics", "stethoscope"), ("compare", "Compare", "balance")],
    "Answers": [
        ("paths", "Paths", "route"),
        ("predictions", "Predictions", "show_chart"),
        ("contrasts", "Contrasts", "compare_arrows"),
        ("slopes", "Slopes", "trending_up"),
        ("benefits", "Who benefits", "groups"),
        ("policies", "Policies", "rule"),
    ],
    "Conclude": [("credibility", "Can it be believed", "verified"), ("report", "Report", "description")],
}


def main() -> None:
    # Without an icon of its own, the browser would fetch each page's icon from Google.
    icon = HERE / "static" / "icon.svg"
    st.set_page_config("PathMC Workbench", icon, layout="wide", initial_sidebar_state=SIDEBAR_WIDTH)
    sections = {
        section: [st.Page(f"pages/{name}.py", title=title, icon=f":material/{icon}:") for name, title, icon in pages]
        for section, pages in SECTIONS.items()
    }
    run_page(sections)


app = st.App(main, lifespan=lifespan, on_script_error=show_fault)
