"""Open, rename, download, upload and delete projects."""

import streamlit as st

from components import session
from components.project_list import project_row, project_uploader
from components.server import recent_projects

st.title("Projects")
st.caption("Your work is saved as you go. A project downloads as one file, with its data, models, fits and report.")

listings = recent_projects()
if listings is None:
    st.info("This server is shared and has no login, so projects are not listed. Bookmark yours to come back to it.")
    if session.has_project():
        project_row(session.project())
elif not listings:
    st.info("There are no projects yet. Uploading data starts one.")
    session.link("data", "Go to Data")
else:
    for listing in listings:
        project_row(listing.project, listing.saved_at)

project_uploader()
