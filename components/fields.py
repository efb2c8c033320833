"""Widgets whose values outlast the session: those that show a part of the project, and those of a question's form."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import msgspec
import streamlit as st

from components import tab
from components.faults import callback

type Field = Callable[..., Any]


@dataclass
class _Shown:
    # What the widget held when it was last heard from.
    held: Any
    edition: int = 0


def saved(
    widget: Callable[..., Any], label: str, value: Any, save: Callable[[Any], object], key: str, /, **look: Any
) -> None:
    """A widget that shows a saved `value`, whatever last changed it, and hands a new one to `save`."""
    if "options" in look and not isinstance(value, list) and value not in look["options"]:
        value = None
    name = f"saved-{key}-{tab.required().project.id}"
    field: _Shown = st.session_state.setdefault(name, _Shown(value))
    # A value put in session state is lost to the browser if that run is cut short, so the widget is made anew instead.
    if field.held != value:
        field.held = value
        field.edition = field.edition + 1
    key = f"{name}-{field.edition}"

    def changed(entered: Any) -> None:
        callback(save, entered)()
        field.held = entered

    if "options" in look:
        look |= _starting_choice(look["options"], value)
    elif "value" in look:
        # Only a number that starts as None can be emptied again.
        st.session_state.setdefault(key, value)
        look["persist_state"] = "session"
    else:
        look["value"] = value
    # Streamlit drops a callback when another click follows at once, and has none after a restart.
    if (entered := widget(label, key=key, on_change=_on_change(key, changed), **look)) != field.held:
        changed(entered)
        st.rerun()


def _on_change(key: str, changed: Callable[[Any], None]) -> Callable[[], None]:
    """A slow browser may still report a widget that has left the page. Streamlit then calls back, but has no value."""
    return callback(lambda: changed(st.session_state[key]) if key in st.session_state else None)


def _starting_choice(options: Sequence[Any], value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {"default": value}
    return {"index": None if value is None else options.index(value)}


def unremembered(widget: Callable[..., Any], label: str, key: str, **look: Any) -> Any:
    """In place of `remembered`, in a form that saves its values in the project by itself."""
    return widget(label, key=key, persist_state="session", **look)


def remembered(widget: Callable[..., Any], label: str, key: str, **look: Any) -> Any:
    """A widget that keeps its value through page switches, reloads and restarts, where that is still on offer."""
    open_tab = tab.required()
    if key not in st.session_state and key in open_tab.forms:
        for value in _decoded(open_tab.forms[key][0], look):
            st.session_state[key] = value

    def changed(entered: Any) -> None:
        open_tab.remember({key: [_plain(entered)]})

    return widget(label, key=key, on_change=_on_change(key, changed), persist_state="session", **look)


def recalled(key: str, start: str) -> Any:
    """The text that a remembered widget holds, before it is drawn."""
    return st.session_state.get(key, tab.required().forms.get(key, [start])[0])


def forget(prefix: str) -> None:
    """Let the remembered widgets whose keys start so begin afresh when they are next drawn."""
    open_tab = tab.required()
    open_tab.remember(dict.fromkeys(key for key in open_tab.forms if key.startswith(prefix)))
    for key in [key for key in st.session_state if str(key).startswith(prefix)]:
        del st.session_state[key]


def _plain(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value, enc_hook=lambda numpy_scalar: numpy_scalar.item()))


def _decoded(kept: Any, look: dict[str, Any]) -> list[Any]:
    """The value that `kept` is the JSON of, or nothing if that has left the options."""
    if "options" not in look:
        return [date.fromisoformat(kept) if kept and isinstance(look.get("value"), date) else kept]
    offered = {repr(_plain(option)): option for option in look["options"]}
    if "default" in look and isinstance(look["default"], list):
        return [[offered[repr(each)] for each in kept if repr(each) in offered]]
    return [offered[repr(kept)]] if repr(kept) in offered else []
