"""The model editor: CodeMirror, whose source is in editor_source/ and whose bundle is static/editor.js.

Save what was typed first, so that the problems found are those of the text on screen:

    save_typing()
    problems = ...  # SpecError.problems, from session.model()
    spec_editor(columns, problems)
"""

import re
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from zlib import crc32

import streamlit as st

from components import tab
from components.faults import callback
from pathmc_core.errors import Problem
from pathmc_core.project import edits
from pathmc_core.spec.functions import TERM_FUNCTIONS
from pathmc_core.spec.tokens import quote_name

MAX_PROBLEMS = 50
_KEY = "spec"

_BUNDLE_VERSION = crc32((Path(__file__).parents[1] / "static" / "editor.js").read_bytes())
# Inline code is sent again on every run, so it only loads the bundle, which the browser keeps.
_LOADER = f"""
const bundle = import(new URL("app/static/editor.js?v={_BUNDLE_VERSION}", document.baseURI));
export default function (component) {{
  bundle.then((editor) => editor.default(component));
}}
"""
_FUNCTIONS = [{"name": name, "example": item.example, "help": item.help} for name, item in TERM_FUNCTIONS.items()]


def save_typing() -> None:
    """Typing counts only for the revision of the text that it was typed in."""
    typed = st.session_state.get(_KEY, {}).get("typed")
    if typed and typed["revision"] == tab.required().spec_revision:
        tab.change(partial(edits.type_spec, text=typed["text"]), "typing")


def spec_editor(columns: Iterable[str], problems: Sequence[Problem]) -> None:
    """The current variant's text. `problems` are underlined and listed beneath it, each with a button for its fix."""
    open_tab = tab.required()
    text = open_tab.project.variant().recipe.spec
    st.components.v2.component("spec_editor", js=_LOADER)(
        key=_KEY,
        data={
            "key": _KEY,
            "text": _as_in_browser(text),
            "revision": open_tab.spec_revision,
            "columns": [{"name": name, "typed": quote_name(name)} for name in columns],
            "functions": _FUNCTIONS,
            "problems": [_located(problem, text) for problem in problems[:MAX_PROBLEMS]],
        },
        on_typed_change=callback(save_typing),
    )


def _as_in_browser(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def _located(problem: Problem, text: str) -> dict[str, object]:
    # JavaScript counts UTF-16 units, of which an emoji has two.
    start, end = (
        len(_as_in_browser(text[:at]).encode("utf-16-le")) // 2 for at in (problem.span.start, problem.span.end)
    )
    return {"message": problem.message, "start": start, "end": end, "replacement": problem.replacement}
