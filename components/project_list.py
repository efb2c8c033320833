"""A saved project with its actions, and the upload of a project file."""

import re
from datetime import UTC, datetime, timedelta
from functools import partial

import streamlit as st

from components import dialogs, session, tab
from components.server import jobs, person, workspace
from pathmc_core.data.table import counted
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits
from pathmc_core.project.archive import SUFFIX, pack, unpack
from pathmc_core.project.records import Project


def project_row(project: Project, saved_at: float | None = None) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"project_{project.id}"):
        with st.container(gap=None):
            st.markdown(
                f"**{escape_markdown(project.name)}**" + (" :blue-badge[Open now]" if _is_open(project) else "")
            )
            st.caption(escape_markdown(_summary(project, saved_at)))
        if st.button("Open", key=f"open_{project.id}"):
            _open(project)
        st.button("Rename", key=f"rename_{project.id}", on_click=_rename, args=(project,))
        st.download_button(
            "Download",
            partial(_packed, project.id),
            file_name=re.sub(r"[^\w ()-]", "_", project.name) + SUFFIX,
            mime="application/zip",
            on_click="ignore",
            key=f"download_{project.id}",
        )
        st.button("Delete", key=f"delete_{project.id}", on_click=_delete, args=(project,))


def project_uploader() -> None:
    st.subheader("Open a project file", anchor=False)
    if file := st.file_uploader(f"A {SUFFIX} file downloaded from this page", key="project_file"):
        with session.showing_errors():
            # Opening can leave the file in the uploader, and it must become one project only.
            if st.session_state.get(f"{tab.SHELL}unpacked") != file.file_id:
                with st.spinner("Opening the project"):
                    project = unpack(workspace(), file.getvalue(), person())
                st.session_state[f"{tab.SHELL}unpacked"] = file.file_id
                _open(project)


def _open(project: Project) -> None:
    session.open_project(project.id)
    session.go("model" if project.variant().recipe.spec else "data")


def _is_open(project: Project) -> bool:
    return session.has_project() and session.project().id == project.id


def _summary(project: Project, saved_at: float | None) -> str:
    facts = [
        project.data.file_name if project.data else "no data",
        counted(len(project.variants), "model"),
        f"{counted(len(project.report.pins), 'answer')} in the report",
    ]
    if saved_at is not None:
        local = datetime.fromtimestamp(saved_at, UTC) - timedelta(minutes=st.context.timezone_offset or 0)
        facts.append(f"saved {local.day} {local:%b %Y, %H:%M}")
    return " · ".join(facts)


def _packed(project_id: str) -> bytes:
    jobs().wait_for_saves(project_id)
    return pack(workspace().store, project_id)


@dialogs.dialog("Rename the project")
def _rename(project: Project) -> None:
    with st.form("rename_project", border=False):
        name = st.text_input("Name", project.name, max_chars=edits.MAX_NAME_LENGTH)
        if st.form_submit_button("Save", type="primary"):
            if _is_open(project):
                session.change(edits.rename, name)
            else:
                workspace().store.change(project.id, partial(edits.rename, name=name), "analyst")
            dialogs.close()


@dialogs.dialog("Delete the project?")
def _delete(project: Project) -> None:
    st.markdown(f"**{escape_markdown(project.name)}** will be deleted with its data, models and report, for good.")
    if st.button("Delete for good", type="primary"):
        jobs().delete_project(project.id)
        if _is_open(project):
            tab.close_project()
        dialogs.close()
