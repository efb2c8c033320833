"""The form for a join: the second file, any question about reading it, and the columns to match."""

import pandas as pd
import streamlit as st
from msgspec.structs import replace

from components import session
from components.data_fields import one, several, text
from components.data_reading import ask, table_of
from components.server import workspace
from pathmc_core.data.join import Join, Kept
from pathmc_core.data.options import AmbiguousFileError, ReadOptions
from pathmc_core.data.read import EXTENSIONS
from pathmc_core.data.table import Table
from pathmc_core.errors import listed
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project.records import joined_data

_KEPT: dict[Kept, str] = {
    "these": "All rows of this table",
    "matched": "Only rows with a match",
    "all": "All rows of both",
}


def join(frame: pd.DataFrame, start: Join | None) -> Join | None:
    with session.showing_errors():
        if (step := _with_file(start)) and (read := _read(step)):
            return _matched(frame, *read)
    return None


def _with_file(start: Join | None) -> Join | None:
    label = f"A newer file in place of {escape_markdown(start.file_name)}" if start else "The second file"
    if (file := st.file_uploader(label, list(EXTENSIONS))) is None:
        return start
    source = workspace().store.put_source(session.project().id, file.getvalue())
    return replace(start or Join(file.name, ()), file_name=file.name, source=source, options=ReadOptions())


def _read(step: Join) -> tuple[Join, Table] | None:
    """With the answers given so far about the file; None while one is awaited."""
    key = f"data_join_{step.source}"
    step = replace(step, options=st.session_state.get(key, step.options))
    try:
        table = table_of(joined_data(step))
    except AmbiguousFileError as error:
        options = ask(error, f"{key}_answer")
    else:
        st.caption(escape_markdown(" ".join(table.receipt.lines()[:6])))
        sheets = table.receipt.sheets
        now = table.receipt.decided.sheet
        if len(sheets) < 2 or (sheet := one("Sheet of the second file", sheets, now)) == now:
            return step, table
        options = ReadOptions(sheet=sheet)
    if options:
        st.session_state[key] = options
        st.rerun()
    return None


def _matched(frame: pd.DataFrame, start: Join, other: Table) -> Join | None:
    theirs = other.frame.columns.tolist()
    on = several("Match rows by", frame.columns, start.on or [name for name in frame.columns if name in theirs][:1])
    before = dict(zip(start.on, start.other_on or start.on, strict=False))
    with st.container(horizontal=True):
        other_on = tuple(
            one(escape_markdown(f"{name} in the second file"), theirs, before.get(name, name), placeholder="Choose")
            for name in on
        )
        keep = one("Keep", _KEPT, start.keep)
    suffixes = start.suffixes
    if on and (both := [name for name in theirs if name in frame.columns and name not in other_on]):
        st.caption(escape_markdown(f"Both have {listed(both)}. For before and after, end the names in _pre and _post."))
        with st.container(horizontal=True):
            suffixes = text("Ending for this table's", suffixes[0]), text("Ending for the second file's", suffixes[1])
    if not (on and all(other_on)):
        return None
    return replace(start, on=on, other_on=() if other_on == on else other_on, keep=keep, suffixes=suffixes)
