"""How a page reaches the open project. Everything here is cached, so call it freely on every run.

    from components import session
    from pathmc_core.project import edits

    fitted = session.require_fit()                  # or says what to do next, and stops the page
    question = ...                                  # from a form, starting at session.project().main_question
    with session.showing_errors():                  # a PathError becomes a message
        answer = session.answer(fitted, question)
        st.button("Add to report", on_click=callback(session.pin, question))

    session.change(edits.update_recipe, families={"y": "bernoulli"})    # saved at once, and can be undone

Records are in pathmc_core/project/records.py and changes in pathmc_core/project/edits.py. Tables, models, fits and
answers are shared between runs and sessions: never alter them. `variant=None` means the current variant. Session state
is cleared when another project is opened. Undo and other tabs change the project too, so a widget that shows a part of
it is made by `fields.saved`, or has that part in its key.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePath
from typing import Concatenate, NoReturn

import streamlit as st
from msgspec.structs import replace

from components import tab
from components.faults import callback, showing_errors
from components.fit_status import show_job, wait_briefly
from components.server import jobs, person, workspace
from pathmc_core.data.table import Table
from pathmc_core.errors import PathError
from pathmc_core.fit.settings import Progress
from pathmc_core.model.build import Model
from pathmc_core.model.recipe import Recipe
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits
from pathmc_core.project.jobs import Job
from pathmc_core.project.records import Pin, Project, Variant
from pathmc_core.project.workspace import Fitted
from pathmc_core.questions.find_effect import FindEffect
from pathmc_core.questions.question import Answer, Question
from pathmc_core.questions.registry import question_to_json

# Work that ends sooner than this shows no progress bar.
QUIET_SECONDS = 0.4


class PageEnded(BaseException):
    """A page has nothing more to show. Unlike `st.stop`, it lets the frame round the page finish."""


# The project


def has_project() -> bool:
    return tab.current() is not None


def project() -> Project:
    """The open project, with every change made so far in this run."""
    return tab.required().project


def variant() -> Variant:
    """The current model variant: `.name`, `.recipe`, `.settings`, `.earlier_specs`."""
    return project().variant()


def change[**P](edit: Callable[Concatenate[Project, P], Project], /, *args: P.args, **kwargs: P.kwargs) -> None:
    """Save `edit(project, *args, **kwargs)` as one step for Undo. Free if nothing changes; may raise a PathError."""
    tab.change(lambda before: edit(before, *args, **kwargs))


def upload(name: str, content: bytes, *, new_project: bool = False) -> None:
    """Make a file the data of the open project, which keeps its steps and models, or of a new one.

    A file that cannot be read raises a PathError and changes nothing. An ambiguous one is taken, and `table()` then
    raises its question; answer with `change(edits.update_data, options=choice.options)`.
    """
    if has_project() and not new_project:
        change(edits.update, data=workspace().take_file(project(), name, content))
        return
    store = workspace().store
    created = store.create(Project(name=PurePath(name).stem[: edits.MAX_NAME_LENGTH], owner=person()))
    try:
        data = workspace().take_file(created, name, content)
    except PathError:
        store.delete(created.id)
        raise
    store.change(created.id, lambda empty: replace(empty, data=data))
    open_project(created.id)


def open_project(project_id: str) -> None:
    """Make a saved project (see `components.server.recent_projects`) the open one. Usually followed by `go`."""
    tab.open_project(project_id)


def pin(question: Question, *, variant: str | None = None, note: str = "", threshold: float | None = None) -> None:
    """Add a question to the report, unless it is there already."""
    name = project().variant(variant).name
    change(edits.add_pin, Pin(variant=name, question=question_to_json(question), note=note, threshold=threshold))


# Data, model, fit and answers. Each may raise a PathError.


def table(*, steps: int | None = None) -> Table:
    """The table with all of its steps applied, or only the first `steps` (0 gives the file as read)."""
    data = project().required_data()
    return workspace().table(project().id, replace(data, steps=data.steps[:steps]))


def model(variant: str | None = None) -> Model:
    """The variant as it is written now, built on the table as it is now."""
    return built(project().variant(variant).recipe)


def built(recipe: Recipe) -> Model:
    """Any recipe, built on the table as it is now."""
    return workspace().model(project().id, recipe, project().required_data())


def fitted(variant: str | None = None) -> Fitted | None:
    """The last fit, if any. `.fit` is the Fit; `.stale` is None or, for instance, "an older model".

    Build forms from `.fit.model`, not from `model()`: the spec may have changed since.
    """
    return workspace().fitted(project(), variant)


def answer(fitted: Fitted | None, question: Question) -> Answer:
    """The answer from that fit, with a progress bar if it takes a while. A FindEffect can do without a fit."""
    if fitted is None:
        assert isinstance(question, FindEffect)
        return workspace().effect(project(), question)
    with progress_bar() as progress:
        return workspace().answer(project().id, fitted, question, progress)


def start_fit(variant: str | None = None) -> None:
    """For a Fit button. A quick fit is there on return; a slow one goes on, and the page reruns when it ends."""
    wait_briefly(jobs().start(project(), variant))


def fit_meanwhile() -> None:
    """Start the current variant's first fit, for the pages that will need it, without waiting for it."""
    if workspace().last_fit(project()) is None and fit_job() is None:
        with suppress(PathError):
            jobs().start(project())


def live_fit() -> None:
    """Refit the current variant if the live-fit switch is on, it has changed, it is valid and it is quick."""
    now = project()
    if now.live_fit and now.data and not tab.required().behind:
        last = workspace().last_fit(now)
        if last is None or last.inputs != now.inputs():
            with suppress(PathError):
                if (job := jobs().start(now, live=True)).live:
                    wait_briefly(job)


def fit_job(variant: str | None = None) -> Job | None:
    """The latest attempt to fit, whose `.state` is "active", "done", "failed", "cancelled" or "slow"."""
    return jobs().latest(project(), variant)


def show_fit_progress(variant: str | None = None) -> None:
    """Draw a running fit's progress and its Cancel button, or why the last one failed; otherwise nothing."""
    if job := fit_job(variant):
        show_job(job, project().inputs(variant))


# Messages, links and guards. `page` is a file's name in pages/, such as "model".


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A `progress` callback for work done during the run. Its bar shows only if the work is slow."""
    slot = st.empty()
    script_thread = threading.current_thread()
    due = time.monotonic() + QUIET_SECONDS

    def progress(share: float, words: str) -> None:
        nonlocal due
        if threading.current_thread() is script_thread and time.monotonic() > due:
            due = time.monotonic() + QUIET_SECONDS / 2
            slot.progress(min(max(float(share), 0.0), 1.0), escape_markdown(words))

    try:
        yield progress
    finally:
        slot.empty()


def link(page: str, label: str) -> None:
    """A link to another page that keeps the project in the URL."""
    st.page_link(f"pages/{page}.py", label=label, icon=":material/arrow_forward:", query_params=tab.url_query())


def go(page: str) -> NoReturn:
    """Switch to another page now."""
    st.switch_page(f"pages/{page}.py", query_params=tab.url_query())


def stop(message: str, page: str, label: str) -> NoReturn:
    """End an empty page by saying what to do next (plain text) and linking there."""
    st.info(escape_markdown(message), icon=":material/info:")
    link(page, label)
    raise PageEnded


def require_table() -> Table:
    """The table; or the page ends with a link to Data."""
    if not has_project() or project().data is None:
        stop("There is no data yet. Upload a file, or open an example.", "data", "Go to Data")
    try:
        return table()
    except PathError as error:
        stop(f"The data needs your attention first. {error}", "data", "Go to Data")


def require_model() -> Model:
    """The current variant, built; or the page ends with a link to Data or Model."""
    require_table()
    if not variant().recipe.spec.strip():
        st.info("There is no model yet. Answer six questions, or write it yourself.", icon=":material/info:")
        link("guide", "Ask a question")
        link("model", "Go to Model")
        raise PageEnded
    try:
        return model()
    except PathError as error:
        stop(f"The model needs your attention first. {error}", "model", "Go to Model")


def require_fit() -> Fitted:
    """The current variant's last fit, under a warning if it is stale; or the page ends with a Fit button."""
    found = None
    # One container whatever it holds, so that the elements below keep their places.
    with st.container(), showing_errors():
        if has_project():
            live_fit()
            found = fitted()
        if found and found.stale:
            _offer_refit(found.stale)
    if found is None:
        require_model()
        waiting = "The model is being fitted. This page fills in when that is done; you can use the others meanwhile."
        st.info(waiting if _is_fitting() else "This page needs the model to be fitted first.", icon=":material/info:")
        _offer_fit("Fit the model")
        raise PageEnded
    return found


def _offer_refit(stale: str) -> None:
    try:
        model()
    except PathError as error:
        words = f"These results are from {stale}. The model cannot be fitted as it is now. {error}"
        st.warning(escape_markdown(words), icon=":material/history:")
        link("model", "Go to Model")
    else:
        st.warning(f"These results are from {stale}. Fit again to update them.", icon=":material/history:")
        _offer_fit("Fit again")


def _is_fitting() -> bool:
    return (job := fit_job()) is not None and job.state == "active"


def _offer_fit(label: str) -> None:
    if not _is_fitting():
        st.button(label, type="primary", icon=":material/play_arrow:", on_click=callback(start_fit))
    show_fit_progress()
