"""Upload a file, open an example, or go back to a project."""

import streamlit as st

from components import session
from components.examples import example_cards
from components.project_list import project_row
from components.server import recent_projects
from pathmc_core.data.read import EXTENSIONS

MOST_RECENT = 3

st.title("PathMC Workbench")
st.markdown("Find out what a change would do, from the data that you have. Say what affects what; no code is needed.")

label = "Upload a table (CSV, Excel, Parquet, SPSS or Stata) with one row for each case. It starts a new project."
if file := st.file_uploader(label, type=list(EXTENSIONS), key="start_upload"):
    with session.showing_errors(), st.spinner("Reading the file"):
        session.upload(file.name, file.getvalue(), new_project=True)
        session.go("data")

with st.container():
    if listings := recent_projects():
        st.subheader("Recent projects", anchor=False)
        for listing in listings[:MOST_RECENT]:
            project_row(listing.project, listing.saved_at)
        if len(listings) > MOST_RECENT:
            session.link("projects", f"All {len(listings)} projects")

st.subheader("Examples", anchor=False)
st.caption("Each opens as a finished project of your own, with its model fitted and its report written.")
example_cards()
