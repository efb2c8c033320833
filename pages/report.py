"""The report: its title and notes, its answers in order, a preview and the downloads."""

import streamlit as st

from components import report_editor, session

st.title("Report")
st.caption("One file that opens in any browser, without a network. To get a PDF, open it and print.")

session.require_table()
report_editor.downloads()
editing, preview = st.tabs(["Edit", "Preview"], key="report-tab", on_change="rerun")
with editing:
    report_editor.heading_fields()
    report_editor.pinned_answers()
if preview.open:
    with preview:
        report_editor.preview()
