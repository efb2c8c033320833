"""Uploading a first file, and replacing it with a newer one."""

from dataclasses import dataclass, field

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from components import session
from components.data_grid import point_at_rows
from components.data_reading import ask, table_of
from components.server import workspace
from pathmc_core.data.limits import MAX_COLUMNS, MAX_ROWS
from pathmc_core.data.options import AmbiguousFileError, AmbiguousRowsError, ReadOptions, chosen
from pathmc_core.data.read import EXTENSIONS
from pathmc_core.data.steps import StepError
from pathmc_core.errors import PathError
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits
from pathmc_core.project.records import Data

_ROUND, _WAITING = "data_upload_round", "data_upload_waiting"


@dataclass
class _Waiting:
    """A newer file. It replaces the old one only once it has been read, so that a bad file loses nothing."""

    name: str
    content: bytes
    options: ReadOptions = field(default_factory=ReadOptions)
    # Whether the old file's reading choices fill in what `options` leaves open.
    carry: bool = True


def _uploader(label: str) -> UploadedFile | None:
    return st.file_uploader(label, type=list(EXTENSIONS), key=f"data_upload_{st.session_state.get(_ROUND, 0)}")


def _start_again(waiting: _Waiting | None = None) -> None:
    """A new key is the only way to empty an uploader."""
    st.session_state[_ROUND] = st.session_state.get(_ROUND, 0) + 1
    st.session_state[_WAITING] = waiting
    st.rerun()


def first_upload() -> None:
    file = _uploader("Upload a table with one row for each case and one column for each variable")
    st.caption(f"CSV, Excel, Parquet, SPSS or Stata, with up to {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns.")
    if file:
        with session.showing_errors(), st.spinner("Reading the file"):
            session.upload(file.name, file.getvalue())
            _start_again()


def replacement() -> None:
    with st.container():
        with st.expander(
            "Replace with a newer file",
            icon=":material/upload_file:",
            key=f"data_replace_{st.session_state.get(_ROUND)}",
        ):
            if file := _uploader("Your steps are applied to the new file, and your models and report are kept"):
                _start_again(_Waiting(file.name, file.getvalue()))
        if waiting := st.session_state.get(_WAITING):
            with st.container(border=True):
                _take(waiting)


def _take(waiting: _Waiting) -> None:
    st.markdown(f"**{escape_markdown(waiting.name)}** has not replaced your data yet.")
    project = session.project()
    rows_in_doubt = False
    try:
        with st.spinner("Reading the file"):
            data = workspace().take_file(project, waiting.name, waiting.content, waiting.options, carry=waiting.carry)
            table_of(data)
    except AmbiguousFileError as error:
        rows_in_doubt = isinstance(error, AmbiguousRowsError)
        _answer(waiting, ask(error, "data_waiting"))
    except StepError as error:
        st.warning(escape_markdown(error), icon=":material/warning:")
        if st.button("Use it anyway, and mend the steps"):
            _replace(data)
    except PathError as error:
        st.error(escape_markdown(error), icon=":material/error:")
        has_choices = {*chosen(waiting.options), *(chosen(project.required_data().options) if waiting.carry else ())}
        if has_choices and st.button("Try again without my reading choices"):
            waiting.carry = False
            _answer(waiting, ReadOptions())
    else:
        _replace(data)
    source = f"upload {st.session_state[_ROUND]}"
    _answer(
        waiting, point_at_rows("newer", source, lambda: waiting.content, waiting.options, None, opened=rows_in_doubt)
    )
    if st.button("Keep the current file", type="tertiary", icon=":material/undo:"):
        _start_again()


def _answer(waiting: _Waiting, options: ReadOptions | None) -> None:
    if options is not None:
        waiting.options = options
        st.rerun()


def _replace(data: Data) -> None:
    session.change(edits.update, data=data)
    _start_again()
