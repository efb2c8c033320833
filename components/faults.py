"""What the analyst sees when something goes wrong: a message in plain words, and never Streamlit's crash box."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import streamlit as st

from components.tab import SHELL
from pathmc_core.errors import PathError
from pathmc_core.present.escape import escape_markdown

_FAULT = "That did not work, through a fault in the app. Your saved work is safe; the log has the details."
_TOASTS = f"{SHELL}toasts"


@contextmanager
def showing_errors() -> Iterator[None]:
    """Show a PathError as a message, skip the rest of the block and carry on after it."""
    try:
        yield
    except PathError as error:
        st.error(escape_markdown(error), icon=":material/error:")


def callback(action: Callable[..., object], *args: Any, **kwargs: Any) -> Callable[[], None]:
    """For `on_click` and `on_change`. These run before the page, so an error in one would leave no page at all."""

    def run() -> None:
        try:
            action(*args, **kwargs)
        except PathError as error:
            toast(str(error), "error")
        except Exception:
            logging.getLogger(__name__).exception("A callback failed")
            toast(_FAULT, "error")

    return run


def toast(text: str, icon: str) -> None:
    """Plain text for the next run that gets as far as showing it."""
    st.session_state.setdefault(_TOASTS, []).append((text, icon))


def show_toasts() -> None:
    waiting = st.session_state.get(_TOASTS, [])
    while waiting:
        text, icon = waiting[0]
        st.toast(escape_markdown(text), icon=f":material/{icon}:", duration="long" if icon == "error" else "short")
        del waiting[0]


def show_fault(error: Exception) -> bool:
    """For whatever nothing else has caught. Streamlit has logged it."""
    with st.container():
        st.error(escape_markdown(error) if isinstance(error, PathError) else _FAULT, icon=":material/error:")
        st.button("Try again", key="after_fault")
    return True
