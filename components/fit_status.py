"""The state of a fit, in the sidebar and on a page."""

import time
from dataclasses import dataclass
from threading import Event

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from components import dialogs, tab
from components.server import jobs, workspace
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project.jobs import Job
from pathmc_core.project.records import FitInputs, Project
from pathmc_core.project.staleness import staleness

# A run waits this long for a fit before it draws the page without it.
PATIENCE_SECONDS = 1.0
POLL_SECONDS = 0.5
_STATUS = f"{tab.SHELL}status"


@dataclass
class _Status:
    """The sidebar's places in this run, and the fits that the run has already put on show."""

    badge: DeltaGenerator
    progress: DeltaGenerator
    watching: bool = False
    bars: int = 0
    # A fit that the page went on without. It must be watched even if it ends before the run does.
    awaited: Job | None = None


def reserve_status() -> None:
    """Keep the place in the sidebar. It is filled before the page runs and again after, as the page may fit."""
    st.session_state[_STATUS] = _Status(st.empty(), st.container())


def draw_status() -> None:
    status: _Status = st.session_state[_STATUS]
    if (open_tab := tab.current()) is None:
        return
    project = open_tab.project
    # Looked for before the badge is drawn, so that a badge which says to wait is always drawn again.
    watched = (status.awaited, status.awaited.ended) if status.awaited else _unfinished(project)
    status.badge.markdown(_badge(project))
    if watched and not status.watching:
        status.watching = True
        with status.progress:
            _watch(*watched, "sidebar")


def _unfinished(project: Project) -> tuple[Job, Event] | None:
    """A fit that is running or being written, with what ends that."""
    for job in filter(None, (jobs().latest(project, name) for name in project.variants)):
        if job.state == "active":
            return job, job.ended
        if job.state == "done" and not job.settled.is_set():
            return job, job.settled
    return None


def show_job(job: Job, inputs: FitInputs) -> None:
    if job.state == "active":
        status: _Status = st.session_state[_STATUS]
        status.bars += 1
        _watch(job, job.ended, f"page_{status.bars}")
    elif job.state == "failed" and job.inputs == inputs:
        st.error(escape_markdown(job.words), icon=":material/error:")


def wait_briefly(job: Job) -> None:
    if not _happens_soon(job.ended):
        st.session_state[_STATUS].awaited = job


def wait_for_saving() -> None:
    """A fit is shown before it is written, but is not called up to date until then."""
    if (open_tab := tab.current()) and (job := jobs().latest(open_tab.project)) and job.state == "done":
        _happens_soon(job.settled)


def _happens_soon(event: Event) -> bool:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not event.wait(0.05) and time.monotonic() < deadline:
        # Reading session state lets Streamlit end this run in favour of a newer one.
        tab.current()
    return event.is_set()


@st.fragment(run_every=POLL_SECONDS)
def _watch(job: Job, until: Event, place: str) -> None:
    # A run of the page would empty the field that is being typed in. Closing the dialog runs the page anyway.
    if until.is_set() and not dialogs.is_open():
        st.rerun()
    if job.state == "active":
        st.progress(job.share, escape_markdown(job.words))
        st.button("Cancel", key=f"cancel_fit_{place}", icon=":material/stop_circle:", on_click=job.cancel)


def _badge(project: Project) -> str:
    if project.data is None:
        return ":gray-badge[No data yet]"
    job = jobs().latest(project)
    last = workspace().last_fit(project)
    if job and job.state == "active":
        return ":blue-badge[:material/hourglass_top: Fitting]"
    if job and job.state == "failed" and job.inputs == project.inputs():
        return ":red-badge[:material/error: The fit failed]"
    if unsaved := workspace().unsaved_fit(project):
        return ":red-badge[:material/error: The fit is not saved]" if unsaved.refusal else ":blue-badge[Saving the fit]"
    if last is None:
        return ":gray-badge[Not fitted yet]"
    if stale := staleness(last.inputs, project.inputs()):
        return f":orange-badge[:material/history: Fit is of {stale}]"
    return ":green-badge[:material/check: Fit is up to date]"
