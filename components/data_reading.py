"""How the file was read: its receipt, its one question if it is ambiguous, and the analyst's overrides."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import streamlit as st
from msgspec.structs import replace

from components import session
from components.data_grid import point_at_rows
from components.server import workspace
from pathmc_core.data.decoding import ENCODINGS
from pathmc_core.data.limits import MAX_ROWS
from pathmc_core.data.number_lists import row_numbers, rows_listed
from pathmc_core.data.options import AmbiguousFileError, AmbiguousRowsError, ReadOptions
from pathmc_core.data.table import DATE_ORDERS, SEPARATORS, Receipt, Table
from pathmc_core.errors import PathError
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project import edits
from pathmc_core.project.records import READER_VERSION, Data

_LINES_SHOWN = 6
_MOST_ROWS_OFFERED = 500
_ROWS = {"header_row": "Row of names (0 for none)", "first_row": "First row of data", "last_row": "Last row of data"}
_DECIMALS = {"point": "point: 1,234.5", "comma": "comma: 1.234,5"}


def table_of(data: Data) -> Table:
    """The table that `data` would give in the open project. Nothing is saved."""
    return workspace().table(session.project().id, data)


def ask(error: AmbiguousFileError, key: str) -> ReadOptions | None:
    """The file's question. Returns the options of the answer once one is clicked."""
    st.warning(escape_markdown(error.question), icon=":material/help:")
    with st.container(horizontal=True):
        clicked = [c for i, c in enumerate(error.choices) if st.button(escape_markdown(c.label), key=f"{key}_{i}")]
    return clicked[0].options if clicked else None


def reading() -> bool:
    """Draws the receipt or the question, and says whether the file could be read."""
    data = session.project().required_data()
    receipt = None
    rows_in_doubt = False
    if _shows_kept_table(data):
        return True
    with st.container(border=True):
        with st.container():
            try:
                receipt = session.table(steps=0).receipt
                _show_receipt(receipt, data)
            except AmbiguousFileError as error:
                st.markdown(f"**One question about {escape_markdown(data.file_name)}**")
                if options := ask(error, "data_answer"):
                    _read_with(options)
                rows_in_doubt = isinstance(error, AmbiguousRowsError)
            except PathError as error:
                st.error(escape_markdown(error), icon=":material/error:")
        if receipt is None or receipt.format in ("CSV", "Excel"):
            content = partial(workspace().store.read, session.project().id, data.source_file)
            if options := point_at_rows("current", data.source, content, data.options, receipt, opened=rows_in_doubt):
                _read_with(options)
        with st.expander("Change how the file is read", icon=":material/tune:", type="compact"):
            _overrides(data, receipt or Receipt())
    return receipt is not None


def _shows_kept_table(data: Data) -> bool:
    """A table from an earlier version of the app stays until the analyst has the file read again."""
    try:
        receipt = table_of(data).receipt if data.reader < READER_VERSION else Receipt()
    except PathError:
        return False
    if receipt.kept:
        with st.container(border=True):
            _show_receipt(receipt, data)
            st.caption("A change to the steps may also read the file again. Fits are then marked as from older data.")
            if st.button("Read the file again", icon=":material/refresh:"):
                session.change(edits.update_data, reader=READER_VERSION)
                st.rerun()
    return receipt.kept


def _read_with(options: ReadOptions) -> None:
    """Options under which the file cannot be read are refused; those that raise a question are kept."""
    with session.showing_errors():
        with suppress(AmbiguousFileError):
            table_of(replace(session.project().required_data(), options=options, steps=()))
        session.change(edits.update_data, options=options)
        st.rerun()


def _show_receipt(receipt: Receipt, data: Data) -> None:
    summary, *details = (escape_markdown(line) for line in receipt.lines())
    st.markdown("\n- ".join([summary, *details[:_LINES_SHOWN]]))
    if more := details[_LINES_SHOWN:]:
        with st.expander(f"{len(more):,} more", type="compact"):
            st.markdown("- " + "\n- ".join(more))
    if len(receipt.sheets) > 1:
        now = receipt.sheets.index(str(receipt.decided.sheet))
        sheet = st.selectbox("Sheet", receipt.sheets, now, key=f"data_sheet_{data.key}", width=300)
        if sheet != receipt.decided.sheet:
            _read_with(ReadOptions(sheet=sheet))


def _overrides(data: Data, receipt: Receipt) -> None:
    given = data.options

    def choose(label: str, field: str, names: Mapping[Any, str]) -> Any:
        now, found = getattr(given, field), getattr(receipt.decided, field)
        shown: dict[str | None, str] = {
            None: f"automatic ({names.get(found, found).split(':')[0]})" if found and not now else "automatic",
            **names,
        }
        shown.setdefault(now, now)
        return st.selectbox(label, list(shown), list(shown).index(now), shown.__getitem__, placeholder=shown[None])

    with st.form(f"data_overrides_{data.key}", border=False):
        changes: dict[str, Any] = {}
        with st.container(horizontal=True):
            if receipt.format in ("CSV", ""):
                changes["encoding"] = choose("Encoding", "encoding", ENCODINGS)
                changes["separator"] = choose("Separator", "separator", SEPARATORS)
            if receipt.format in ("CSV", "Excel", ""):
                changes["decimal"] = choose("Decimal mark", "decimal", _DECIMALS)
                changes["date_order"] = choose("Dates", "date_order", DATE_ORDERS)
        with st.container(horizontal=True):
            if receipt.format in ("CSV", "Excel", ""):
                for field, label in _ROWS.items():
                    least = int(field != "header_row")
                    now = getattr(given, field)
                    changes[field] = st.number_input(label, least, MAX_ROWS, now, placeholder="automatic")
        with st.container(horizontal=True):
            if receipt.format in ("CSV", "Excel", ""):
                changes["keep_rows"] = _rows_to_keep(given, receipt)
            dropped = st.text_input("Rows to leave out", rows_listed(given.drop_rows), placeholder="7, 31-33")
        if given.types:
            kept = st.multiselect(
                "Types that you chose", given.types, given.types, lambda name: f"{name}: {given.types[name]}"
            )
            changes["types"] = {name: given.types[name] for name in kept}
        with st.container(horizontal=True):
            again, afresh = (
                st.form_submit_button("Read again"),
                st.form_submit_button("Forget my choices", type="tertiary"),
            )
    if again or afresh:
        with session.showing_errors():
            _read_with(replace(given, **changes, drop_rows=row_numbers(dropped)) if again else ReadOptions())


def _rows_to_keep(given: ReadOptions, receipt: Receipt) -> tuple[int, ...]:
    first = receipt.decided.header_row or 0
    reasons = {
        row: out.reason
        for out in receipt.left_out
        for row in out.rows[:_MOST_ROWS_OFFERED]
        if row > first and row not in given.drop_rows
    } | dict.fromkeys(given.keep_rows, "kept")
    return tuple(
        st.multiselect("Rows to keep after all", sorted(reasons), given.keep_rows, lambda row: f"{row}: {reasons[row]}")
    )
