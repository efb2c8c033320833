"""A project stores its file, and reads it on opening. Where reading has since changed, a fit's own table stands in."""

from collections.abc import Callable
from contextlib import suppress

import pandas as pd

from pathmc_core.data.table import ColumnNote, Receipt, Table, kind_of
from pathmc_core.errors import DataError
from pathmc_core.project.formats import frame_from_bytes
from pathmc_core.project.records import READER_VERSION, Data
from pathmc_core.project.store import Store

KEPT = "This is the table as it was last fitted. This version of the app would read the file differently."


def as_last_fitted(store: Store, project_id: str, data: Data, read: Callable[[], Table]) -> Table:
    """What `read` gives, unless an earlier reader made another table of the same data and a fit has saved it."""
    fits = store.load(project_id).fits.values() if data.reader < READER_VERSION else ()
    if (saved := next((fit for fit in fits if fit.inputs.data == data), None)) is None:
        return read()
    frame = frame_from_bytes(store.read(project_id, saved.table_file))
    with suppress(DataError):
        if _are_same((table := read()).frame, frame):
            return table
    receipt = Receipt(
        name=data.file_name,
        format="as saved in the project",
        rows=len(frame),
        columns=tuple(ColumnNote(name, kind_of(series)) for name, series in frame.items()),
        remarks=(KEPT,),
        steps=tuple(step.describe() for step in data.steps),
        kept=True,
    )
    return Table(frame, receipt)


def _are_same(now: pd.DataFrame, then: pd.DataFrame) -> bool:
    """pandas overlooks the order of unordered categories, which decides the reference level."""
    labelled = now.select_dtypes("category")
    return now.equals(then) and all(now[name].cat.categories.equals(then[name].cat.categories) for name in labelled)
