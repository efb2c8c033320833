"""The file's cells as they stand, on which the analyst points at the names, the first row and the last."""

from collections import deque
from collections.abc import Callable
from itertools import islice

import pandas as pd
import streamlit as st
from msgspec.structs import replace

from pathmc_core.data.options import ReadOptions
from pathmc_core.data.read import has_grid, read_grid
from pathmc_core.data.table import Receipt
from pathmc_core.errors import DataError
from pathmc_core.present.escape import escape_markdown
from pathmc_core.project.records import digest

_FIRST_ROWS, _LAST_ROWS, _MOST_COLUMNS, _LONGEST_CELL = 300, 100, 60, 100


def point_at_rows(
    place: str,
    source: str,
    content: Callable[[], bytes],
    options: ReadOptions,
    receipt: Receipt | None,
    *,
    opened: bool,
) -> ReadOptions | None:
    """`place` tells grids apart, and `source` files. Returns new options after a click."""
    label = "Point at the names, the first row and the last"
    icon = ":material/grid_on:"
    # It opens by itself once for each question, and stays open after the answer.
    box_key = f"data_grid_{place}"
    asked_key = f"data_grid_asked_{place}"
    asked = (source, options)
    if opened and st.session_state.get(asked_key) != asked:
        st.session_state[box_key] = True
        st.session_state[asked_key] = asked
    box = st.expander(label, icon=icon, type="compact", key=box_key, on_change="rerun")
    if not box.open:
        return None
    with box:
        kept = f"data_cells_{place}"
        read_as = (source, options.sheet, options.encoding, options.separator)
        if st.session_state.get(kept, (None,))[0] != read_as:
            try:
                st.session_state[kept] = read_as, _cells(content(), options)
            except DataError as error:
                st.caption(escape_markdown(getattr(error, "question", error)))
                return None
        key = f"{place}_{digest(repr(asked).encode())}"
        return _pointer(key, st.session_state[kept][1], options, receipt)


def _cells(content: bytes, options: ReadOptions) -> pd.DataFrame:
    """The first rows and the last, indexed by their numbers in the file."""
    if not has_grid(content):
        raise DataError("This file declares its own names and rows.")
    rows = enumerate(read_grid(content, options)[0].rows(), 1)
    shown = dict([*islice(rows, _FIRST_ROWS), *deque(rows, _LAST_ROWS)])
    cells = [[cell[:_LONGEST_CELL] for cell in row[:_MOST_COLUMNS]] for row in shown.values()]
    return pd.DataFrame(cells, list(shown), dtype="str").fillna("").rename(columns=lambda column: str(column + 1))


def _pointer(key: str, cells: pd.DataFrame, options: ReadOptions, receipt: Receipt | None) -> ReadOptions | None:
    parts = _parts(cells.index, options, receipt)
    table = pd.concat([pd.Series(parts, cells.index, name="Read as").fillna(""), cells], axis=1).rename_axis("Row")
    skipped = f" Rows {_FIRST_ROWS + 1} to {cells.index[-_LAST_ROWS] - 1:,} are not shown." if _has_gap(cells) else ""
    st.caption(f"Tick a row, then say what it is.{skipped}")
    height = min(320, 36 * len(table) + 40)
    ticked = st.dataframe(table, height=height, key=f"data_grid_{key}", on_select="rerun", selection_mode="single-row")
    row = int(cells.index[ticked.selection.rows[0]]) if ticked.selection.rows else None
    with st.container(horizontal=True):
        labels = {"header_row": "Column names", "first_row": "First row of data", "last_row": "Last row of data"}
        pressed = [name for name, label in labels.items() if st.button(label, key=f"{name}_{key}", disabled=not row)]
    was_left_out = bool(receipt and any(row in out.rows for out in receipt.left_out))
    return _pointed(options, pressed[0], row, was_left_out) if pressed and row else None


def _pointed(options: ReadOptions, part: str, row: int, was_left_out: bool) -> ReadOptions:
    """The latest click wins over any earlier choice that contradicts it."""
    header, first, last = options.header_row, options.first_row, options.last_row
    if part == "header_row":
        return replace(options, header_row=row, first_row=None, last_row=last if last and last > row else None)
    first, last = (row, last if last and last >= row else None) if part == "first_row" else (first, row)
    return replace(
        options,
        header_row=None if header and header >= row else header,
        first_row=first if first and first <= row else None,
        last_row=last,
        keep_rows=tuple(sorted({*options.keep_rows, row})) if was_left_out else options.keep_rows,
        drop_rows=tuple(other for other in options.drop_rows if other != row),
    )


def _has_gap(cells: pd.DataFrame) -> bool:
    return bool(len(cells) and cells.index[-1] > len(cells))


def _parts(rows: pd.Index, options: ReadOptions, receipt: Receipt | None) -> dict[int, str]:
    """What each row was read as; while a question is open, only what the analyst has said of it."""
    parts = {options.first_row: "first row of data", options.last_row: "last row of data"}
    for out in receipt.left_out if receipt else ():
        parts |= dict.fromkeys(rows.intersection(out.rows), f"left out: {out.reason.removeprefix('left out ')}")
    parts[(receipt.decided if receipt else options).header_row] = "column names"
    return {row: part for row, part in parts.items() if row}
