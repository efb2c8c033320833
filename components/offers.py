"""Changes to the text of a model. A button offers one only if the model can still be built after it."""

from collections.abc import Callable

import streamlit as st
from msgspec.structs import replace

from components import session, tab
from pathmc_core.errors import PathError
from pathmc_core.project.asides import breakage, keep_in_step


def keep_choices_in_step() -> None:
    """After a change to the text. Undo takes this back together with that change."""
    tab.change(lambda project: keep_in_step(project, session.table().frame, session.built), "app")


def objection(edit: Callable[[str], str]) -> str | None:
    """Why the current variant's text should not be replaced by `edit(text)`, if there is a reason."""
    try:
        return _breakage(tab.required().version, edit(session.variant().recipe.spec))
    except PathError as error:
        return str(error)


@st.cache_data(max_entries=256, show_spinner=False)
def _breakage(project_version: str, spec: str) -> str | None:
    recipe = replace(session.variant().recipe, spec=spec)
    return breakage(session.project(), recipe, session.table().frame, session.built)
