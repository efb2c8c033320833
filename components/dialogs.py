"""Dialogs that stay open until they are closed, and that the end of a fit does not disturb."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import streamlit as st

from components.faults import showing_errors

_OPEN = "dialog"


def dialog[**P](title: str, **look: Any) -> Callable[[Callable[P, None]], Callable[P, None]]:
    """Makes a function that draws a dialog's contents into a callback that opens it."""

    def decorate(draw: Callable[P, None]) -> Callable[P, None]:
        shown = st.dialog(title, on_dismiss=forget, **look)(showing_errors()(draw))

        def open_dialog(*args: P.args, **kwargs: P.kwargs) -> None:
            st.session_state[_OPEN] = partial(shown, *args, **kwargs)

        return open_dialog

    return decorate


def draw_open() -> None:
    if draw := st.session_state.get(_OPEN):
        draw()


def is_open() -> bool:
    return _OPEN in st.session_state


def forget() -> None:
    st.session_state.pop(_OPEN, None)


def close() -> NoReturn:
    forget()
    st.rerun()
