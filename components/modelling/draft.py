"""The model as it is being written: saving what is typed and chosen, and how far it can be understood."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from components import session
from components.editor import typed_text
from components.server import workspace
from pathmc_core.errors import ModelError, PathError, Problem, SpecError
from pathmc_core.graph.dag import Dag, build_dag
from pathmc_core.model.build import Model, read_diagram
from pathmc_core.model.recipe import Recipe
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits
from pathmc_core.project.choices import aside_of, keep_in_step, latent_in_step
from pathmc_core.spec.nodes import Spec

EDITOR_KEY = "spec"
_FAULT = "A fault in the app keeps this model from being built. Take back your last change; the log has the details."


@dataclass(frozen=True)
class Draft:
    """`spec` and `dag` are None while the text has mistakes, and `model` while anything keeps it from being built."""

    spec: Spec | None = None
    dag: Dag | None = None
    model: Model | None = None
    error: PathError | None = None

    @property
    def problems(self) -> tuple[Problem, ...]:
        return self.error.problems if isinstance(self.error, SpecError) else ()


def recipe() -> Recipe:
    return session.variant().recipe


def columns() -> list[str]:
    return list(session.table().frame.columns)


def own_key(name: str) -> str:
    """A session key that belongs to the current variant."""
    return f"model_{session.variant().id}_{name}"


def save_typing() -> None:
    session.type_spec(typed_text(recipe().spec, session.spec_revision(), EDITOR_KEY))


def read_text() -> Draft:
    """As far as the diagram, which needs no rows. No text is no mistake: the menus can add a first arrow."""
    if not recipe().spec.strip():
        blank = Spec(recipe().spec, (), (), ())
        return Draft(blank, build_dag(blank, ()))
    try:
        return Draft(*read_diagram(latent_in_step(recipe(), aside_of(session.project()))[0], columns()))
    except SpecError as error:
        return Draft(error=error)


def build(draft: Draft) -> Draft:
    """Bring the analyst's choices in step with the text, and build the model on the rows."""
    try:
        if st.session_state.get(own_key("in_step")) != (recipe(), session.project().data):
            session.change(keep_in_step, session.table().frame, built)
            st.session_state[own_key("in_step")] = (recipe(), session.project().data)
        return replace(draft, model=session.model()) if draft.spec and draft.spec.equations else draft
    except PathError as error:
        return replace(draft, error=error)
    except Exception:
        # The change is saved already, so the page has to go on: only its controls can take the change back.
        logging.getLogger(__name__).exception("A model could not be built")
        return replace(draft, error=ModelError(_FAULT))


def built(other: Recipe) -> Model:
    return workspace().model(session.project().id, other, session.project().required_data())


def is_suggested(outcome: str) -> bool:
    return outcome in aside_of(session.project()).suggested


@contextmanager
def refusal_as_toast() -> Iterator[None]:
    """A callback has no place on the page for its message."""
    try:
        save_typing()
        yield
    except PathError as error:
        st.toast(escape_markdown(error), icon=":material/error:", duration="long")


def choose(**fields: Any) -> None:
    """A callback that sets fields of the recipe."""
    with refusal_as_toast():
        session.change(edits.update_recipe, **fields)


def rewrite(edit: Callable[..., str], *arguments: Any) -> None:
    """A callback that replaces the text by `edit(text, *arguments)`."""
    with refusal_as_toast():
        session.change(edits.update_recipe, spec=edit(recipe().spec, *arguments))


def saved(
    widget: Callable[..., Any], label: str, value: Any, save: Callable[[Any], None], key: str, **look: Any
) -> None:
    """A widget that shows a saved `value`, whatever last changed it, and hands a new one to `save`."""
    # A value put in session state is lost to the browser if that run is cut short, so the widget is made anew instead.
    edition = own_key(f"{key}_edition")
    if st.session_state.get(f"{edition}_{st.session_state.setdefault(edition, 0)}", value) != value:
        st.session_state[edition] += 1
    key = f"{edition}_{st.session_state[edition]}"

    def changed() -> None:
        with refusal_as_toast():
            save(st.session_state[key])

    if "options" not in look:
        look["value"] = value
    elif isinstance(value, list):
        look["default"] = value
    else:
        look["index"] = look["options"].index(value) if value in look["options"] else None
    widget(label, key=key, on_change=changed, **look)


def saved_column(
    label: str, value: str | None, save: Callable[[str | None], None], key: str, names: list[str], explanation: str
) -> None:
    """One of `names`, or none. A column that has left the data stays on show, to be replaced."""
    options = list(dict.fromkeys(["", *names, value or ""]))
    look = {"options": options, "format_func": lambda name: name or "None", "help": explanation}
    saved(st.selectbox, label, value or "", lambda name: save(name or None), key, **look)
