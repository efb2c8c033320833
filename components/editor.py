"""The model editor: CodeMirror, whose source is in editor_source/ and whose bundle is static/editor.js.

Save what was typed first, so that the problems found are those of the text on screen:

    session.type_spec(typed_text(session.variant().recipe.spec, session.spec_revision(), key="spec"))
    problems = ...  # SpecError.problems, from session.model()
    spec_editor(session.variant().recipe.spec, session.spec_revision(), columns, problems, key="spec")
"""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from zlib import crc32

import streamlit as st

from pathmc_core.errors import Problem
from pathmc_core.spec.functions import TERM_FUNCTIONS
from pathmc_core.spec.tokens import quote_name

MAX_PROBLEMS = 50

_BUNDLE_VERSION = crc32((Path(__file__).parents[1] / "static" / "editor.js").read_bytes())
# Inline code is sent again on every run, so it only loads the bundle, which the browser keeps.
_LOADER = f"""
const bundle = import(new URL("app/static/editor.js?v={_BUNDLE_VERSION}", document.baseURI));
export default function (component) {{
  bundle.then((editor) => editor.default(component));
}}
"""
_FUNCTIONS = [{"name": name, "example": item.example, "help": item.help} for name, item in TERM_FUNCTIONS.items()]


def typed_text(text: str, revision: int | str, key: str) -> str:
    """What the editor holds, known before it is drawn: `text`, unless it has been typed in since this `revision`."""
    typed = st.session_state.get(key, {}).get("typed")
    return typed["text"] if typed and typed["revision"] == revision else text


def spec_editor(text: str, revision: int | str, columns: Iterable[str], problems: Sequence[Problem], key: str) -> str:
    """Draw the editor and return what it holds. `text` replaces that only when `revision` changes.

    `problems` are underlined and listed beneath the text, each with a button for its fix; they are shown only if
    `text` is what the editor holds.
    """
    held = typed_text(text, revision, key)
    st.components.v2.component("spec_editor", js=_LOADER)(
        key=key,
        data={
            "key": key,
            "text": _as_in_browser(held),
            "revision": revision,
            "columns": [{"name": name, "typed": quote_name(name)} for name in columns],
            "functions": _FUNCTIONS,
            "problems": [_located(problem, text) for problem in problems[:MAX_PROBLEMS]] if held == text else [],
        },
        on_typed_change=lambda: None,
    )
    return held


def _as_in_browser(text: str) -> str:
    return re.sub(r"\r\n?", "\n", text)


def _located(problem: Problem, text: str) -> dict[str, object]:
    # JavaScript counts UTF-16 units, of which an emoji has two.
    start, end = (
        len(_as_in_browser(text[:at]).encode("utf-16-le")) // 2 for at in (problem.span.start, problem.span.end)
    )
    return {"message": problem.message, "start": start, "end": end, "replacement": problem.replacement}
