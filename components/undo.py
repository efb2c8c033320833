"""The one Undo and Redo of the project."""

import streamlit as st

from components import tab
from components.faults import callback, toast
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project.history import Direction, History

_DONE: dict[Direction, str] = {"undo": "Undid", "redo": "Redid"}


def undo_buttons(history: History) -> None:
    for direction in _DONE:
        state = history.next(direction)
        st.button(
            direction.title(),
            key=direction,
            icon=f":material/{direction}:",
            type="tertiary",
            disabled=state is None,
            help=escape_markdown(f"{direction.title()} {state.change}") if state else None,
            on_click=callback(_move, direction),
        )


def _move(direction: Direction) -> None:
    if change := tab.required().move(direction):
        toast(f"{_DONE[direction]} {change}.", direction)
